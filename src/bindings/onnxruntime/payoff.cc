// An estimate of what a partition gains and costs. Its unit is the time to convert one element
// between the layouts. Sizes are the declared ones, since only speed depends on them.
#include <set>

#include "src/bindings/onnxruntime/partition.h"
#include "src/bindings/onnxruntime/scope.h"

namespace padless::onnx {
namespace {

// Entering a partition, and what each node that the CPU provider need not start gives back.
constexpr double kPartitionCost = 6000;
constexpr double kNodeSaving = 1500;

// For each multiply of a convolution. The CPU provider is about as good as we are at a matrix
// product and at a direct 2-D convolution, but has no Winograd.
constexpr double kDirectSaving = 0.001;
constexpr double kDepthwiseSaving = 0.03;
constexpr double kWinogradSaving = 0.015;

// Unless the convolution is 2-D with a vector of output channels, the CPU provider first gathers
// the windows into a copy. This is for each element of that copy.
constexpr double kGatherSaving = 0.6;
constexpr int64_t kVectorOfChannels = 8;

// For each output of an elementwise node or a copy, which becomes part of a neighbour's pass.
constexpr double kFusedSaving = 0.4;

constexpr double kGuessedSize = 64;

double Positions(Value value) {
  const std::optional<Ints> shape = DeclaredShape(value);
  if (!shape) return kGuessedSize * kGuessedSize;
  double positions = 1;
  for (size_t axis = 0; axis < shape->size(); ++axis) {
    const double guess = axis == 0 ? 1 : kGuessedSize;
    if (axis != 1) positions *= (*shape)[axis] >= 0 ? static_cast<double>((*shape)[axis]) : guess;
  }
  return positions;
}

double Elements(Value value) {
  if (!IsFloat(value) && !IsByte(value)) return 0;
  const std::optional<Ints> shape = DeclaredShape(value);
  if (shape && shape->size() < 2) return Positions(value);
  const int64_t channels = DeclaredSize(value, 1);
  return Positions(value) * (channels >= 0 ? static_cast<double>(channels) : kGuessedSize);
}

bool IsConvolution(const Node* node) {
  return node->type() == "Conv" || node->type() == "ConvTranspose" ||
         node->type() == "QLinearConv" || node->type() == "ConvInteger";
}

double ConvolutionSaving(const Node& node) {
  const Value weights = node.input(node.type() == "QLinearConv" ? 3 : 1);
  const Ints kernel = Spatial(DeclaredShape(weights).value_or(Ints()));
  const bool transposed = node.type() == "ConvTranspose";
  const int64_t groups = node.Int("group", 1);
  const double multiplies =
      Elements(weights) * Positions(transposed ? node.input(0) : node.outputs()[0]);
  const double direct = multiplies * kDirectSaving;
  if (AllAre<int64_t>(kernel, 1)) return direct;

  const int64_t filters = DeclaredSize(weights, 0);
  if (kernel.size() != 2 || transposed || filters < kVectorOfChannels) {
    const double gathered = multiplies * static_cast<double>(groups) / static_cast<double>(filters);
    return direct + gathered * kGatherSaving;
  }
  if (groups > 1) return DeclaredSize(weights, 1) == 1 ? multiplies * kDepthwiseSaving : direct;
  const bool winograd =
      AllAre<int64_t>(node.IntList("strides"), 1) && DeclaredSize(weights, 1) >= kVectorOfChannels;
  return winograd ? multiplies * kWinogradSaving : direct;
}

bool GivesBfloat16(const Node* node) {
  return ElementType(node->outputs()[0]) == ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16;
}

// The CPU provider also makes views and fuses clamps, and at the others it is about as fast.
bool GainsNothing(const Node& node) {
  static const std::set<std::string> kTypes = {"Clip", "Flatten", "Gemm",    "Identity", "MatMul",
                                               "Relu", "Reshape", "Squeeze", "Unsqueeze"};
  return kTypes.contains(node.type()) || node.type().ends_with("Pool");
}

}  // namespace

bool PaysForItsEdges(const Partition& partition) {
  // The CPU provider has few kernels for that type, so the model might not load without us.
  if (std::ranges::any_of(partition.nodes, GivesBfloat16)) return true;
  // Without a convolution, taking nodes would only keep the CPU provider from its own fusions, as
  // in attention and between quantizing nodes.
  if (std::none_of(partition.nodes.begin(), partition.nodes.end(), IsConvolution)) return false;
  double balance = -kPartitionCost;
  for (const Node* node : partition.nodes) {
    balance += kNodeSaving;
    if (IsConvolution(node)) {
      balance += ConvolutionSaving(*node);
    } else if (!GainsNothing(*node)) {
      balance += kFusedSaving * Elements(node->outputs()[0]);
    }
  }
  for (const Value& input : partition.inputs) balance -= Elements(input);
  for (const Value& output : partition.outputs) balance -= Elements(output);
  return balance > 0;
}

}  // namespace padless::onnx
