// A libFuzzer target for graphs. The input picks a sound graph, which must give the reference's
// answer. Wild arguments and shapes are then added to it, which must give a clear error or a plan
// that runs within its tensors.
#include <algorithm>
#include <cmath>
#include <limits>

#include "tests/fuzz/fuzzing.h"
#include "tests/graph/check_model.h"
#include "tests/graph/random_model.h"

namespace padless::testing {
namespace {

int64_t WildNumber(Dice& dice) {
  if (!dice.OneIn(4)) return dice.Between(-2, 8);
  const int64_t power = int64_t{1} << dice.Between(4, 62);
  return dice.Pick(
      {power, -power, std::numeric_limits<int64_t>::max(), std::numeric_limits<int64_t>::min()});
}

GraphValue AddWildNode(Dice& dice, Replay& replay) {
  internal::FrontEnd& b = replay.builder;
  const auto value = [&] { return replay.values[dice.Between(0, std::ssize(replay.values) - 1)]; };
  const GraphValue x = value();
  const GraphValue y = value();
  const int64_t number = WildNumber(dice);
  const auto small = static_cast<int>(dice.Between(-4, 6));
  const float real = dice.Pick({0.0F, -1.0F, 0.5F, 1e30F, NAN, INFINITY});
  std::vector<int> axes(dice.Between(0, 5));
  for (int& axis : axes) axis = static_cast<int>(dice.Between(-1, 4));
  std::vector<GraphSize> sizes(dice.Between(0, 5));
  for (GraphSize& size : sizes) {
    size = dice.OneIn(2) && b.RankOf(x) > 0 ? b.SizeOf(x, -1) : WildNumber(dice);
    if (!dice.OneIn(4)) continue;
    const auto op = static_cast<BinaryOp>(dice.Between(0, 6));
    size = b.CombineSizes(op, size, WildNumber(dice));
  }
  const GraphSize bound = sizes.empty() ? GraphSize() : sizes[0];
  const Quantization steps = {dice.Pick({DataType::kInt8, DataType::kUint8}),
                              dice.OneIn(4) ? real : 0.1F, small};
  const std::vector<std::function<GraphValue()>> nodes = {
      [&] { return b.Binary(static_cast<BinaryOp>(small), x, y); },
      [&] { return b.Unary(static_cast<UnaryOp>(dice.Between(-1, 16)), x); },
      [&] { return b.Cast(x, static_cast<DataType>(small + 1)); },
      [&] { return b.Add(b.Cast(x, DataType::kFloat16), b.Cast(y, DataType::kBfloat16)); },
      [&] { return b.Quantize(x, steps); },
      [&] { return b.Quantize(b.Add(b.Dequantize(b.Quantize(x, steps), steps), y), steps); },
      [&] { return b.HardSigmoid(x, real, 0); },
      [&] { return b.Reduce(static_cast<ReduceOp>(small), x, axes); },
      [&] { return b.Softmax(x, small); },
      [&] { return b.BatchMatMul(x, y); },
      [&] { return b.MultiplyValues(x, b.SwapLastAxes(y)); },
      [&] {
        return b.Attend(
            {x, y, value(), dice.OneIn(2), {}, dice.OneIn(2) ? value() : GraphValue(), real});
      },
      [&] {
        return b.ConvolveByValue(x, y, dice.Pick({WeightLayout::kOIHW, WeightLayout::kOHWI}),
                                 {.groups = dice.OneIn(2) ? 1 : number}, false);
      },
      [&] { return b.Where(b.Compare(Comparison::kLess, x, y), b.Number(bound), value()); },
      [&] { return b.Broadcast(x, sizes); },
      [&] { return b.SpaceToDepth(x, number, BlockOrder::kBlockMajor); },
      [&] { return b.Normalize(x, axes, real); },
      [&] { return b.GroupNorm(x, number, real); },
      [&] { return b.Transpose(x, axes); },
      [&] { return b.Reshape(x, sizes); },
      [&] {
        return b.Concat({x, y, x}, small);
      },
      [&] { return b.Slice(x, small, bound, WildNumber(dice), number); },
      [&] { return sizes.empty() ? x : b.Split(x, small, sizes).back(); },
      [&] { return b.ShuffleChannels(x, number); },
      [&] { return b.DepthToSpace(x, number, static_cast<BlockOrder>(small / 3)); },
      [&] { return b.Resize(x, {}, sizes); },
      [&] { return b.Resize(x, {.scales = {real}}); },
      [&] {
        return b.Pad(x, {.pads = std::vector<Pads>(axes.size(), {number, small})});
      },
      [&] { return b.Pool(x, {.kernel = std::vector<int64_t>(axes.size(), small)}); },
  };
  return nodes[dice.Between(0, std::ssize(nodes) - 1)]();
}

bool IsModest(const std::vector<Shape>& shapes) {
  return std::ranges::all_of(shapes, [](const Shape& shape) {
    double volume = 1;
    for (const int64_t size : shape) volume *= static_cast<double>(std::max<int64_t>(size, 1));
    return volume < 1e6;
  });
}

void FuzzWildly(Dice& dice, const Model& model, Isa isa) {
  Replay replay = model.ReplayOn(isa, model.outputs());
  for (int64_t left = dice.Between(0, 2); left > 0; --left) {
    replay.builder.Output(replay.values.emplace_back(AddWildNode(dice, replay)));
  }
  const Result<Graph> graph = replay.builder.Build();
  if (!IsOkOrClear(graph.status())) return;
  std::vector<Shape> shapes = InputShapes(model, 0);
  for (Shape& shape : shapes) {
    if (shape.empty() || dice.OneIn(2)) continue;
    const auto axis = static_cast<int>(dice.Between(0, shape.size() - 1));
    shape[axis] = WildNumber(dice);
  }
  const Result<GraphPlan> plan = graph->Prepare(shapes);
  if (!IsOkOrClear(plan.status()) || !IsOkOrClear(plan->Describe().status())) return;
  if (!IsModest(shapes) || !IsModest(plan->output_shapes()) || plan->WorkspaceBytes(1) > 1 << 24) {
    return;
  }
  const GraphCall call(model, shapes, *plan);
  const GuardedMemory workspace(plan->WorkspaceBytes(1), Guard::kAfter);
  const Status status =
      plan->Run(call.inputs, call.outputs, {workspace.data(), workspace.size(), {1}});
  Require(status.ok(), "a plan refused its own shapes: " + status.message());
}

void FuzzGraph(Dice& dice) {
  const std::vector<Isa> isas = AvailableIsas();
  const Isa isa = isas[dice.Between(0, std::ssize(isas) - 1)];
  const Model model = RandomModel(dice);
  const auto backwards = [](void* /*context*/, int count, Executor::Task task, void* context) {
    while (count > 0) task(context, --count);
  };
  const std::string fault = FaultOf(model, isa, {{3, backwards}, {256, 1 << 10}});
  Require(fault.empty(), fault);
  for (int round = 0; round < 4; ++round) FuzzWildly(dice, model, isa);
}

}  // namespace
}  // namespace padless::testing

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return padless::testing::FuzzWith(padless::testing::FuzzGraph, data, size);
}
