// A squeeze-and-excite block as a graph: each channel is scaled by a gate that two small layers
// compute from the means of all channels. One graph serves images of any size.
#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

#include "padless/padless.h"

namespace {

constexpr int64_t kChannels = 32;
constexpr int64_t kSqueezed = 8;

padless::Result<padless::Graph> BuildBlock() {
  // A real model would load these. The builder copies them.
  const std::vector<float> squeeze(kChannels * kSqueezed, 1.0F / kChannels);
  const std::vector<float> excite(kSqueezed * kChannels, 1.0F / kSqueezed);

  // An error sticks to the builder, so only Build needs a test.
  padless::GraphBuilder builder;
  const padless::GraphValue x = builder.Input(padless::DataType::kFloat32, /*rank=*/4);
  padless::GraphValue gate = builder.Reduce(padless::ReduceOp::kMean, x, /*axes=*/{1, 2});
  gate = builder.MatMul(gate, {squeeze.data(), {kChannels, kSqueezed}});
  gate = builder.Activate(gate, padless::Activation::Relu());
  gate = builder.MatMul(gate, {excite.data(), {kSqueezed, kChannels}});
  gate = builder.Activate(gate, padless::Activation::Sigmoid());
  builder.Output(builder.Multiply(x, gate));
  return builder.Build();
}

padless::Status RunOnImage(const padless::Graph& graph, int64_t height, int64_t width) {
  const padless::Shape shape = {1, height, width, kChannels};
  const padless::Result<padless::GraphPlan> plan = graph.Prepare({shape});
  if (!plan.ok()) return plan.status();
  const padless::Result<std::string> steps = plan->Describe();
  if (!steps.ok()) return steps.status();

  // With a workspace, Run allocates nothing.
  padless::GraphRunOptions run;
  run.executor.concurrency = 2;
  std::vector<char> workspace(plan->WorkspaceBytes(run.executor.concurrency));
  run.workspace = workspace.data();
  run.workspace_bytes = workspace.size();

  const std::vector<float> image(static_cast<size_t>(height * width * kChannels), 2.0F);
  std::vector<float> scaled(image.size());
  const padless::ConstTensorView input(image.data(), shape);
  const padless::TensorView output(scaled.data(), plan->output_shapes()[0]);
  padless::Status status = plan->Run({input}, {output}, run);
  if (status.ok()) std::printf("%s2 * sigmoid(2) is %.4f\n\n", steps->c_str(), scaled.back());
  return status;
}

}  // namespace

int main() {
  const padless::Result<padless::Graph> graph = BuildBlock();
  padless::Status status = graph.status();
  if (status.ok()) status = RunOnImage(*graph, 56, 56);
  if (status.ok()) status = RunOnImage(*graph, 30, 40);
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.message().c_str());
  return status.ok() ? 0 : 1;
}
