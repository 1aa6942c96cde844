// A convolution's weights and bias in one plain form, whatever their layout and type. It exists
// only while an operator is being made.
#ifndef PADLESS_SRC_OPS_CONV_FILTER_H_
#define PADLESS_SRC_OPS_CONV_FILTER_H_

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/layout/args.h"
#include "padless/conv.h"
#include "src/ops/element_types.h"

namespace padless::internal {

struct FilterShape {
  int64_t groups = 1;
  int64_t group_inputs = 0;
  int64_t group_outputs = 0;
  Dims kernel;

  int64_t inputs() const { return groups * group_inputs; }
  int64_t outputs() const { return groups * group_outputs; }
  int64_t taps() const {
    int64_t taps = 1;
    for (const int64_t size : kernel) taps *= size;
    return taps;
  }
};

// The last axis along which the kernel has more than one tap, or else the first.
inline int LastWideAxis(const Dims& kernel) {
  int axis = kernel.size() - 1;
  while (axis > 0 && kernel[axis] == 1) --axis;
  return axis;
}

struct Filter : FilterShape {
  // [output][tap][group input]. 8-bit ones are less their zero point, which a float holds exactly.
  std::vector<float> weights;
  std::vector<double> bias;  // [output]. A double holds a float or an int32 exactly.
  bool finite = true;        // Of the weights. PackConv finds that out.

  // The weights of one output channel.
  std::span<const float> Row(int64_t output) const {
    const int64_t length = taps() * group_inputs;
    return std::span(weights).subspan(output * length, length);
  }
};

template <class T>
std::vector<T> Repeated(const std::vector<T>& values, int64_t count) {
  std::vector<T> result;
  result.reserve(values.size() * count);
  for (int64_t i = 0; i < count; ++i) result.insert(result.end(), values.begin(), values.end());
  return result;
}

bool AllFinite(std::span<const float> weights);
// Of finite weights; 0 if there are none.
float LargestMagnitude(std::span<const float> weights);
bool AllWhole(std::span<const float> weights);

// Of some 8-bit weights and 0.
struct WholeWeights {
  int32_t least = 0;
  int32_t most = 0;
  int64_t negative_sum = 0;
  int64_t positive_sum = 0;
};
WholeWeights SurveyWholeWeights(std::span<const float> weights);

// Checks the weights' shape against their layout and the groups, without reading them.
Result<FilterShape> MeasureFilter(const Weights& weights, int64_t groups);

// kLeave reads no weights, so it is for 8-bit ones only if their sums are known to fit.
enum class WeightUse { kCopy, kLeave };

// Where `types` has int8, uint8 will do too, and for float32 a 16-bit float.
Result<Filter> ReadFilter(const kernels::LayoutKernels& kernels, const FilterShape& shape,
                          const Weights& weights, const ConstTensorView& bias,
                          const ElementTypes& types, WeightUse use = WeightUse::kCopy);

// Checks the zero points of weights of this type, and takes them off.
Status SubtractZeroPoints(const std::vector<int32_t>& zero_points, DataType type, Filter& filter);

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_FILTER_H_
