// Uses the C++ API of release 0.2.0 for graphs, and checks the results. It relies on nothing that
// may change: no message, description or last bit.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <vector>

#include "padless/padless.h"

namespace {

using namespace padless;
using Floats = std::vector<float>;
using Nodes = std::function<GraphValue(GraphBuilder&, GraphValue)>;

void Check(bool holds, int line) {
  if (holds) return;
  std::fprintf(stderr, "graphs.cc, line %d: the check failed\n", line);
  std::exit(1);
}

// The input is 1, 2, 3 and 4, as two pixels of two channels.
void Expect(int line, const Nodes& nodes, const Floats& expected) {
  GraphBuilder builder(GraphOptions{Isa::kAuto, Precision::kFloat32});
  builder.Output(nodes(builder, builder.Input(DataType::kFloat32, 3)));
  Check(builder.status().ok(), line);
  const Result<GraphPlan> plan = builder.Build()->Prepare({{1, 2, 2}});
  Check(plan.ok() && plan->Describe().ok() && plan->output_types()[0] == DataType::kFloat32, line);
  const Floats input = {1, 2, 3, 4};
  Result<Tensor> output = Tensor::Allocate(DataType::kFloat32, plan->output_shapes()[0]);
  std::vector<char> workspace(plan->WorkspaceBytes(1));
  const GraphRunOptions options = {workspace.data(), workspace.size(), {1}};
  Check(plan->Run({{input.data(), {1, 2, 2}}}, {output->view()}, options).ok(), line);
  Check(static_cast<size_t>(output->size()) == expected.size(), line);
  for (size_t i = 0; i < expected.size(); ++i) {
    Check(std::abs(output->data<float>()[i] - expected[i]) < 1e-4F, line);
  }
}
#define GIVES(nodes, ...) \
  Expect(__LINE__, [&](GraphBuilder& b, GraphValue x) { return nodes; }, {__VA_ARGS__})

void Operators() {
  const Floats numbers = {1, 10, 100, 1000};
  const Weights weights({numbers.data(), {1, 2, 2}}, WeightLayout::kOHWI);
  ConvOptions options;
  options.batch_hint = 1;
  options.precision = Precision::kDefault;
  GIVES(b.Conv(x, weights, {numbers.data(), {1}}, options), 4322);
  GIVES(b.ConvTranspose(x, weights, {}, options, {3}), 21, 2143, 4300);
  GIVES(b.MatMul(x, {numbers.data(), {2, 1}}), 21, 43);
  const PoolOptions pool = {PoolKind::kMax, {2}};
  GIVES(b.Pool(x, pool), 3, 4);
  GIVES(b.Apply(*MakePool(pool), x), 3, 4);
  const PadOptions pad = {{{}, {}, {1, 0}}};
  GIVES(b.Pad(x, pad), 0, 1, 2, 0, 3, 4);
  const ResizeOptions resize = {
      ResizeMode::kLinear, {}, ResizeCoordinates::kAlignCorners, NearestRounding::kFloor};
  GIVES(b.Resize(x, resize, {3}), 1, 2, 2, 3, 3, 4);
}

void Types() {
  const Quantization steps = {DataType::kUint8, 3, 5};
  GIVES(b.Dequantize(b.Quantize(x, steps), steps), 0, 3, 3, 3);
  GIVES(b.Cast(b.Cast(b.Add(x, b.Scalar(256)), DataType::kBfloat16), DataType::kFloat32), 256, 258,
        260, 260);
  const std::vector<uint8_t> matrix = {3, 4};
  const ConvQuantization product = {steps, {DataType::kFloat32}, {1}, Rounding::kFp32, {2}};
  GIVES(b.MatMul(b.Quantize(x, steps), {matrix.data(), {2, 1}}, {}, product), 6, 9);
}

void Arithmetic() {
  const Floats pair = {1, 4};
  const ConstTensorView by_channel(pair.data(), {2});
  GIVES(b.Divide(b.Multiply(x, b.Subtract(x, b.Constant(by_channel))), b.Scalar(2)), 0, -2, 3, 0);
  GIVES(b.Binary(BinaryOp::kMinimum, x, b.Scalar(2)), 1, 2, 2, 2);
  GIVES(b.Unary(UnaryOp::kSqrt, b.Multiply(x, x)), 1, 2, 3, 4);
  GIVES(b.Elu(b.Activate(x, Activation::Clamp(2, 3)), 1), 2, 2, 3, 3);
  GIVES(b.HardSigmoid(x, 0.5F, -0.75F), 0, 0.25F, 0.75F, 1);
  GIVES(b.Reduce(ReduceOp::kMean, x, {-2}), 2, 3);
  GIVES(b.Softmax(b.Unary(UnaryOp::kLog, x), 1), 0.25F, 1 / 3.0F, 0.75F, 2 / 3.0F);
  GIVES(b.Normalize(x, {2}, 0), -1, 1, -1, 1);
  GIVES(b.GroupNorm(x, 2, 0), -1, -1, 1, 1);
  GIVES(b.BatchNorm(x, by_channel, by_channel, 0), 0, -1, 2, 0);
}

void Moves() {
  GIVES(b.Transpose(x, {0, 2, 1}), 1, 3, 2, 4);
  GIVES(b.ToChannelsFirst(b.Slice(b.ToChannelsLast(x), 1, 1, b.SizeOf(x, 1))), 2, 4);
  GIVES(b.Concat({x, b.Split(x, 2, {1, 1})[1]}, -1), 1, 2, 2, 3, 4, 4);
  GIVES(b.ShuffleChannels(
            b.Reshape(x, {b.CombineSizes(BinaryOp::kAdd, b.SizeOf(x, 0), b.RankOf(x))}), 2),
        1, 3, 2, 4);
  GIVES(b.DepthToSpace(b.Reshape(x, {1, 1, -1}), 2, BlockOrder::kChannelMajor), 1, 3, 2, 4);
}

}  // namespace

int main() {
  Operators();
  Types();
  Arithmetic();
  Moves();
  std::puts("all checks passed");
}
