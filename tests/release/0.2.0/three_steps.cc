// How an engine uses padless: make an operator per model, a plan per shape, and run per inference.
#include <cstdio>
#include <vector>

#include "padless/padless.h"

namespace {

int Fail(const padless::Status& status) {
  std::fprintf(stderr, "%s\n", status.message().c_str());
  return 1;
}

}  // namespace

int main() {
  // A 3x3 convolution from 3 channels to 16, over a panorama that wraps sideways.
  const std::vector<float> weights(size_t{16} * 3 * 3 * 3, 0.5F);
  padless::ConvOptions options;
  options.window.strides = {2, 2};
  options.window.padding = padless::Padding::Same();
  options.window.borders = {padless::Border::kReflect, padless::Border::kWrap};
  options.activation = padless::Activation::Relu();
  const padless::Result<padless::Operator> conv = padless::MakeConv(
      {{weights.data(), {16, 3, 3, 3}}, padless::WeightLayout::kOHWI}, /*bias=*/{}, options);
  if (!conv.ok()) return Fail(conv.status());

  const padless::Shape shape = {1, 64, 128, 3};
  const padless::Result<padless::Plan> plan = conv->Prepare(shape);
  if (!plan.ok()) return Fail(plan.status());

  const std::vector<float> image(size_t{64} * 128 * 3, 1.0F);
  padless::Result<padless::Tensor> output =
      padless::Tensor::Allocate(plan->output_type(), plan->output_shape());
  if (!output.ok()) return Fail(output.status());
  padless::RunOptions run;
  run.executor.concurrency = 2;
  std::vector<char> workspace(plan->WorkspaceBytes(run.executor.concurrency));
  run.workspace = workspace.data();
  run.workspace_bytes = workspace.size();
  const padless::Status status = plan->Run({image.data(), shape}, *output, run);
  if (!status.ok()) return Fail(status);

  std::printf("%s on %s: the last output is %g\n", plan->algorithm(), padless::IsaName(conv->isa()),
              output->data<float>()[output->size() - 1]);
}
