// A convolution with its options checked, as every algorithm gets it.
#ifndef PADLESS_SRC_OPS_CONV_SPEC_H_
#define PADLESS_SRC_OPS_CONV_SPEC_H_

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "padless/planner.h"
#include "src/ops/conv/filter.h"
#include "src/ops/conv/requantizer.h"
#include "src/planner/geometry.h"
#include "src/runtime/machine.h"

namespace padless::internal {

// All that an operator keeps of it.
struct ConvSpec {
  FilterShape filter;
  std::vector<AxisSpec> axes;  // Without input sizes.
  bool transposed = false;
  std::vector<int64_t> output_padding;

  ElementTypes types;
  int32_t input_zero_point = 0;
  // What a left-out tap stands for; for an 8-bit input, in steps from the zero point.
  float border_value = 0;
  kernels::Curve curve = {};
  Requantizer requantizer;  // For an 8-bit output.

  const char* algorithm = "";  // Once it is chosen.
};

inline bool HasPads(const AxisSpec& axis) {
  return IsSame(axis.padding) ? axis.kernel > 1 : axis.pads != Pads{};
}

inline bool HasConstantPads(const AxisSpec& axis) {
  return HasPads(axis) && axis.border == Border::kConstant;
}

// Whether the kernel is longer than its stride on some axis, as Winograd's transforms need.
inline bool WindowsOverlap(const ConvSpec& spec) {
  return std::ranges::any_of(spec.axes,
                             [](const AxisSpec& axis) { return axis.kernel > axis.stride; });
}

struct ConvProblem {
  CpuFamily family() const { return FamilyOf(*machine.kernels); }

  Machine machine;
  ConvSpec spec;
  Filter filter;
  ConvAlgorithm allowed = ConvAlgorithm::kAuto;
  std::vector<int64_t> size_hint = {};
  int64_t batch_hint = 1;
  bool follows_relu = false;  // A hint too: about half of the inputs will be zero.
  Precision precision = Precision::kDefault;
  std::optional<ConvQuantization> quantization = {};  // As it was given, for folding.
  // Winograd's survey of the float weights, which both its cost and its packing need.
  mutable std::optional<double> concentration = {};
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_SPEC_H_
