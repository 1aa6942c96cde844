#include "benchmarks/contender.h"

#include <algorithm>
#include <memory>
#include <sstream>

#include "benchmarks/machine.h"
#include "benchmarks/timing.h"
#include "tests/support/eigen_tensor.h"
#include "tests/support/random_problem.h"
#include "tests/support/solve.h"

namespace padless::bench {
namespace {

// All that a plan needs to run.
struct Buffers {
  Buffers(const Plan& plan, const testing::Array& values, DataType type, int threads)
      : input(ToTensor(values, type)),
        output(OrThrow(Tensor::Allocate(plan.output_type(), plan.output_shape()))),
        workspace(plan.WorkspaceBytes(threads)),
        options{workspace.data(), workspace.size(), {threads}} {}

  Tensor input;
  Tensor output;
  std::vector<char> workspace;
  RunOptions options;
};

Peer EigenPeer(const Settings& settings) {
  return {
      "Eigen (patches and contraction)",
      [=](const Layer& /*layer*/, const testing::Problem& problem, const Plan& plan) {
        const testing::EigenCall call = testing::MakeEigenCall(problem, settings.threads);
        if (!call) return std::vector<Contender>();
        const auto input = std::make_shared<Tensor>(ToTensor(problem.input, DataType::kFloat32));
        const auto output = std::make_shared<Tensor>(
            OrThrow(Tensor::Allocate(DataType::kFloat32, plan.output_shape())));
        return std::vector<Contender>{{[=] { call(input->data<float>(), output->data<float>()); },
                                       [=] { return ToArray(*output); }}};
      }};
}

// What a library without borders must do: Pad, and then the same layer without padding.
std::vector<Contender> PadFirst(const testing::Problem& problem, const Plan& fused,
                                const Settings& settings) {
  const bool is_pool = problem.op == testing::Op::kPool;
  const Window& window = is_pool ? problem.pool.window : problem.conv.window;
  PadOptions options = {{{}, fused.pads()[0], fused.pads()[1], {}}, window.borders};
  options.type = problem.InputType();
  options.value = settings.kind == ElementKind::kInt8 ? -128 : 0;
  const Plan pad = OrThrow(OrThrow(MakePad(options)).Prepare(problem.input.shape));

  testing::Problem valid = problem;
  valid.input = testing::Array(pad.output_shape());
  (is_pool ? valid.pool.window : valid.conv.window).padding = Padding::Valid();
  const Plan layer = OrThrow(MakePadlessOperator(valid, settings).Prepare(pad.output_shape()));

  const auto first = std::make_shared<Buffers>(pad, problem.input, options.type, settings.threads);
  const auto second = std::make_shared<Buffers>(layer, valid.input, options.type, settings.threads);
  Contender contender = {[=] {
                           OrThrow(pad.Run(first->input, first->output, first->options));
                           OrThrow(layer.Run(first->output, second->output, second->options));
                         },
                         [second] { return ToArray(second->output); },
                         first->output.size() * ElementSize(options.type)};
  // A pool leaves a constant border out, where the copy's counts.
  if (is_pool && window.borders[0] == Border::kConstant) contender.output = nullptr;
  return {contender};
}

Peer PaddedCopyPeer(const Settings& settings) {
  return {"padless after Pad",
          [=](const Layer& layer, const testing::Problem& problem, const Plan& plan) {
            const bool pads = plan.pads()[0] != Pads{} || plan.pads()[1] != Pads{};
            const bool applies = pads && layer.op != LayerOp::kConvTranspose && layer.upsample == 1;
            return applies ? PadFirst(problem, plan, settings) : std::vector<Contender>();
          }};
}

// Comparing padless with itself needs the same alternation as comparing it with another library.
Peer ChangedPadless(const std::string& change, const Settings& ours) {
  Settings settings = ours;
  if (change == "one-thread") settings.threads = 1;
  if (change == "direct") settings.algorithm = ConvAlgorithm::kDirect;
  if (change == "no-hint") settings.size_hint = false;
  if (change == "float") {
    settings.kind = ElementKind::kFloat;
    settings.precision = Precision::kFloat32;
  }
  return {"padless, " + change,
          [=](Layer layer, const testing::Problem& /*problem*/, const Plan& /*plan*/) {
            if (change == "zero-border") layer.border = Border::kConstant;
            Contender contender = MakePadlessLayer(ProblemFor(layer, settings), settings).contender;
            contender.output = nullptr;
            return std::vector{contender};
          }};
}

}  // namespace

testing::Problem ProblemFor(const Layer& layer, const Settings& settings) {
  testing::Problem problem =
      MakeProblem(layer, settings.kind, settings.rounding, settings.activation.value);
  if (settings.zeros > 0)
    testing::Scatter(problem.input, settings.kind == ElementKind::kFloat ? 0 : -128, settings.zeros,
                     4);
  return problem;
}

std::string DescribeSettings(const Settings& settings) {
  std::ostringstream text;
  text << "padless on " << CpuName() << ", " << IsaName(settings.isa) << ", "
       << (settings.kind == ElementKind::kFloat ? "float32" : "int8")
       << (settings.precision == Precision::kBfloat16 ? " with bf16 allowed, " : ", ")
       << settings.activation.name << ", " << settings.threads << " thread(s)";
  if (settings.zeros > 0) text << ", " << settings.zeros << "% zeros";
  return text.str();
}

Operator MakePadlessOperator(testing::Problem problem, const Settings& settings) {
  if (settings.size_hint) {
    problem.conv.batch_hint = problem.input.shape[0];
    problem.conv.input_size_hint = {problem.input.shape[1], problem.input.shape[2]};
  }
  problem.conv.algorithm = settings.algorithm;
  problem.conv.precision = settings.precision;
  const Result<Operator> op = testing::MakeOperator(problem, Isa::kAuto);
  if (op.status().code() != StatusCode::kUnsupported) return OrThrow(op);
  problem.conv.algorithm = ConvAlgorithm::kAuto;  // The layer cannot take the one asked for.
  return OrThrow(testing::MakeOperator(problem, Isa::kAuto));
}

Tensor ToTensor(const testing::Array& array, DataType type) {
  Tensor tensor = OrThrow(Tensor::Allocate(type, array.shape));
  if (type == DataType::kFloat32) {
    std::copy(array.values.begin(), array.values.end(), tensor.data<float>());
  } else {
    std::copy(array.values.begin(), array.values.end(), tensor.data<int8_t>());
  }
  return tensor;
}

testing::Array ToArray(const Tensor& tensor) {
  testing::Array array(tensor.shape());
  if (tensor.type() == DataType::kFloat32) {
    std::copy_n(tensor.data<float>(), tensor.size(), array.values.begin());
  } else {
    std::copy_n(tensor.data<int8_t>(), tensor.size(), array.values.begin());
  }
  return array;
}

PadlessLayer MakePadlessLayer(const testing::Problem& problem, const Settings& settings) {
  const Operator op = MakePadlessOperator(problem, settings);
  const Plan plan = OrThrow(op.Prepare(problem.input.shape));
  std::vector<double> prepare_seconds(9);
  for (double& seconds : prepare_seconds) {
    seconds = SecondsPerCall([&] { OrThrow(op.Prepare(problem.input.shape)); }, 1);
  }

  const auto state =
      std::make_shared<Buffers>(plan, problem.input, problem.InputType(), settings.threads);
  const auto run = [plan, state] {
    OrThrow(plan.Run(state->input, state->output, state->options));
  };
  return {{run, [state] { return ToArray(state->output); }, std::ssize(state->workspace)},
          plan,
          Median(prepare_seconds) * 1e6};
}

Peer FindPeer(const std::string& name, const Settings& settings) {
  if (name == "eigen") return EigenPeer(settings);
  if (name == "padded-copy") return PaddedCopyPeer(settings);
  if (name != "onednn") return ChangedPadless(name, settings);
#if defined(PADLESS_HAVE_ONEDNN)
  return OneDnnPeer(settings);
#else
  throw std::runtime_error(
      "this build has no oneDNN; run ./run bench --compare onednn, or configure with oneDNN 3 in "
      "CMAKE_PREFIX_PATH");
#endif
}

}  // namespace padless::bench
