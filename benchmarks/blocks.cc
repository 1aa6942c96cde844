#include "benchmarks/blocks.h"

#include <cstdio>
#include <cstring>
#include <stdexcept>

#include "benchmarks/timing.h"
#include "src/base/errors.h"

namespace padless::bench {
namespace {

Shape InputShapeOf(const Layer& layer) {
  return {layer.batch, layer.size[0], layer.size[1], layer.in_channels};
}

int64_t BytesOf(const Tensor& tensor) { return tensor.size() * ElementSize(tensor.type()); }

testing::Problem ProblemOf(const Layer& layer, const Settings& settings) {
  return ProblemFor(layer, settings);
}

// Spares the test data of an input, which for a large frame would take gigabytes.
Operator OperatorOf(const Layer& layer, const Settings& settings) {
  Layer one_pixel = layer;
  one_pixel.size = {1, 1};
  testing::Problem problem = ProblemOf(one_pixel, settings);
  problem.input.shape = InputShapeOf(layer);
  return MakePadlessOperator(problem, settings);
}

// The layers one after the other, each with a whole tensor for its output.
class SeparateLayers {
 public:
  SeparateLayers(std::span<const Layer> layers, const Settings& settings) : settings_(settings) {
    const testing::Problem first = ProblemOf(layers.front(), settings);
    tensors_.push_back(ToTensor(first.input, first.InputType()));
    for (const Layer& layer : layers) NamingLayer(layer, [&] { Append(layer); });
  }

  const Tensor& input() const { return tensors_.front(); }
  const Tensor& output() const { return tensors_.back(); }
  int64_t extra_bytes() const {
    int64_t bytes = std::ssize(workspace_);
    for (size_t i = 1; i + 1 < tensors_.size(); ++i) bytes += BytesOf(tensors_[i]);
    return bytes;
  }

  void Run() {
    for (size_t i = 0; i < plans_.size(); ++i) {
      OrThrow(plans_[i].Run(tensors_[i], tensors_[i + 1],
                            {workspace_.data(), workspace_.size(), {settings_.threads}}));
    }
  }

  // Of the very same operators.
  GraphPlan AsGraph() const {
    GraphBuilder builder;
    GraphValue x = builder.Input(input().type(), input().shape().size());
    for (const Operator& op : operators_) x = builder.Apply(op, x);
    builder.Output(x);
    return OrThrow(OrThrow(builder.Build()).Prepare({input().shape()}));
  }

 private:
  void Append(const Layer& layer) {
    if (InputShapeOf(layer) != output().shape()) {
      throw std::runtime_error(internal::Concat("its input is ", InputShapeOf(layer),
                                                "; with --graph it must be ", output().shape(),
                                                ", the output of the layer before"));
    }
    if (layer.count != 1) throw std::runtime_error("with --graph, count must be 1");
    operators_.push_back(OperatorOf(layer, settings_));
    const Plan& plan = plans_.emplace_back(OrThrow(operators_.back().Prepare(output().shape())));
    tensors_.push_back(OrThrow(Tensor::Allocate(plan.output_type(), plan.output_shape())));
    workspace_.resize(std::max(workspace_.size(), plan.WorkspaceBytes(settings_.threads)));
  }

  const Settings& settings_;
  std::vector<Operator> operators_;
  std::vector<Plan> plans_;
  std::vector<Tensor> tensors_;
  std::vector<char> workspace_;
};

void CompareBlock(const std::string& name, SeparateLayers& layers, const Options& options) {
  const GraphPlan plan = layers.AsGraph();
  Tensor output = OrThrow(Tensor::Allocate(layers.output().type(), layers.output().shape()));
  const int threads = options.settings.threads;
  std::vector<char> workspace(plan.WorkspaceBytes(threads));
  const auto run_graph = [&] {
    OrThrow(plan.Run({layers.input()}, {output}, {workspace.data(), workspace.size(), {threads}}));
  };
  const auto run_layers = [&] { layers.Run(); };
  run_graph();
  run_layers();
  if (std::memcmp(output.view().data(), layers.output().view().data(), BytesOf(output)) != 0) {
    throw std::runtime_error(name + ": the graph's output differs from that of its layers");
  }

  const int64_t repeats = RepeatsPerTurn(run_layers);
  std::vector<double> graph_seconds;
  std::vector<double> layer_seconds;
  for (int round = 0; round < options.rounds; ++round) {
    graph_seconds.push_back(SecondsPerWarmCall(run_graph, repeats));
    layer_seconds.push_back(SecondsPerWarmCall(run_layers, repeats));
  }
  std::printf("  %-30s %10.1f %10.1f %10.1f %10.1f %6.2f\n", name.c_str(),
              Median(graph_seconds) * 1e6, static_cast<double>(workspace.size()) / 1e3,
              Median(layer_seconds) * 1e6, static_cast<double>(layers.extra_bytes()) / 1e3,
              Median(layer_seconds) / Median(graph_seconds));
}

}  // namespace

void CompareBlocks(const std::vector<std::span<const Layer>>& blocks, const Options& options) {
  if (!options.explain) {
    std::printf("%s; ratio is the layers' time over the graph's\n\n",
                DescribeSettings(options.settings).c_str());
    std::printf("%-32s %10s %10s %10s %10s %6s\n", "blocks", "graph us", "extra kB", "layers us",
                "extra kB", "ratio");
  }
  for (const std::span<const Layer> block : blocks) {
    const std::string& name = block.front().network;
    SeparateLayers layers(block, options.settings);
    if (options.explain) {
      std::printf("%s: %s\n", name.c_str(), OrThrow(layers.AsGraph().Describe()).c_str());
    } else {
      CompareBlock(name, layers, options);
    }
  }
}

}  // namespace padless::bench
