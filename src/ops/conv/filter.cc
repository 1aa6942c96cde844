#include "src/ops/conv/filter.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "src/base/errors.h"
#include "src/base/integers.h"
#include "src/base/limits.h"
#include "src/ops/checked_view.h"
#include "src/ops/quantization.h"
#include "src/planner/geometry.h"
#include "src/runtime/memory.h"

namespace padless::internal {
namespace {

// Where a layout keeps its dimensions; negative positions count from the end.
struct LayoutRoles {
  int output;
  int input;
  int first_kernel;
  bool groups_in_input;  // Whether the input dimension spans all groups, or the output one does.
};

LayoutRoles RolesOf(WeightLayout layout, int rank) {
  static constexpr std::array<LayoutRoles, 7> kRoles = {{{0, -1, 1, false},    // kOHWI
                                                         {-1, -2, 0, false},   // kHWIO
                                                         {0, 1, 2, false},     // kOIHW
                                                         {-1, -2, 0, true},    // kHWIM
                                                         {-1, 0, 1, false},    // k1HWO
                                                         {1, 0, 2, true},      // kIOHW
                                                         {-2, -1, 0, true}}};  // kHWOI
  LayoutRoles roles = kRoles[static_cast<size_t>(layout)];
  if (roles.output < 0) roles.output += rank;
  if (roles.input < 0) roles.input += rank;
  return roles;
}

std::vector<int64_t> TapOffsets(const CheckedView& source, const LayoutRoles& roles,
                                const Dims& kernel) {
  std::vector<int64_t> offsets = {0};
  for (int axis = 0; axis < kernel.size(); ++axis) {
    std::vector<int64_t> finer;
    for (const int64_t offset : offsets) {
      for (int64_t tap = 0; tap < kernel[axis]; ++tap) {
        finer.push_back(offset + tap * source.strides[roles.first_kernel + axis]);
      }
    }
    offsets = std::move(finer);
  }
  return offsets;
}

template <class T>
void GatherLine(const char* from, int64_t stride, int64_t count, float* to) {
  if (stride == sizeof(T)) {
    std::copy_n(reinterpret_cast<const T*>(from), count, to);
    return;
  }
  for (int64_t i = 0; i < count; ++i) {
    to[i] = static_cast<float>(*reinterpret_cast<const T*>(from + i * stride));
  }
}

// Reads the weights of a few outputs of one group, which start at `from`.
class BlockReader {
 public:
  BlockReader(const kernels::LayoutKernels& kernels, const CheckedView& source, DataType type,
              const LayoutRoles& roles, const FilterShape& shape)
      : kernels_(kernels),
        are_floats_(type == DataType::kFloat32),
        element_bytes_(source.element_size),
        gather_line_(VisitType(type, []<class T>(T /*tag*/) { return &GatherLine<T>; })),
        tap_offsets_(TapOffsets(source, roles, shape.kernel)),
        taps_(shape.taps()),
        inputs_(shape.group_inputs),
        output_stride_(source.strides[roles.output]),
        input_stride_(source.strides[roles.input]) {
    taps_adjoin_ = taps_ > 1;
    for (int64_t tap = 0; tap < taps_; ++tap)
      taps_adjoin_ &= tap_offsets_[tap] == tap * element_bytes_;
    if (!are_floats_ && taps_adjoin_ && input_stride_ == taps_ * element_bytes_)
      converted_.resize(taps_ * inputs_);
  }

  void Read(const char* from, int64_t outputs, float* to) {
    const int64_t row_length = taps_ * inputs_;
    if (are_floats_ && output_stride_ == kFloatBytes && input_stride_ != kFloatBytes) {
      for (int64_t tap = 0; tap < taps_; ++tap) {
        Transpose(from + tap_offsets_[tap], input_stride_, outputs, to + tap * inputs_, row_length);
      }
      return;
    }
    for (int64_t i = 0; i < outputs; ++i, from += output_stride_, to += row_length) {
      if (are_floats_ && taps_adjoin_) {
        Transpose(from, input_stride_, taps_, to, inputs_);
      } else if (!converted_.empty()) {
        gather_line_(from, element_bytes_, row_length, converted_.data());
        Transpose(converted_.data(), taps_ * kFloatBytes, taps_, to, inputs_);
      } else {
        for (int64_t tap = 0; tap < taps_; ++tap)
          gather_line_(from + tap_offsets_[tap], input_stride_, inputs_, to + tap * inputs_);
      }
    }
  }

 private:
  // For `lines` neighbouring floats of each input.
  void Transpose(const void* from, int64_t input_stride, int64_t lines, float* to,
                 int64_t line_stride) const {
    kernels_.transpose({static_cast<const char*>(from), input_stride, reinterpret_cast<char*>(to),
                        line_stride * kFloatBytes, inputs_, lines, kFloatBytes});
  }

  const kernels::LayoutKernels& kernels_;
  bool are_floats_;
  int64_t element_bytes_;
  decltype(&GatherLine<float>) gather_line_;
  std::vector<int64_t> tap_offsets_;
  int64_t taps_;
  int64_t inputs_;
  int64_t output_stride_;
  int64_t input_stride_;
  bool taps_adjoin_;
  std::vector<float> converted_;  // Room for a dense row of another type, before it is transposed.
};

// Goes by blocks of outputs, each of which is cleared and filled while it is in cache.
void GatherWeights(const kernels::LayoutKernels& kernels, const CheckedView& source, DataType type,
                   const LayoutRoles& roles, Filter& filter) {
  constexpr int64_t kBlockOutputs = 16;
  BlockReader reader(kernels, source, type, roles, filter);
  const int64_t row_length = filter.taps() * filter.group_inputs;
  const int64_t output_stride = source.strides[roles.output];
  const int64_t group_stride = roles.groups_in_input
                                   ? filter.group_inputs * source.strides[roles.input]
                                   : filter.group_outputs * output_stride;
  filter.weights.reserve(filter.outputs() * row_length);
  for (int64_t group = 0; group < filter.groups; ++group) {
    for (int64_t first = 0; first < filter.group_outputs; first += kBlockOutputs) {
      const int64_t count = std::min(kBlockOutputs, filter.group_outputs - first);
      filter.weights.resize(filter.weights.size() + count * row_length);
      const std::span<float> block = std::span(filter.weights).last(count * row_length);
      reader.Read(source.data + group * group_stride + first * output_stride, count, block.data());
    }
  }
}

}  // namespace

// On the bits and without an early exit, so that it vectorizes.
bool AllFinite(std::span<const float> weights) {
  constexpr uint32_t kExponent = 0x7F800000;
  uint32_t found = 0;
  for (const float weight : weights) {
    found |= (std::bit_cast<uint32_t>(weight) & kExponent) == kExponent ? 1 : 0;
  }
  return found == 0;
}

// On the bits, which have the same order, so that it vectorizes.
float LargestMagnitude(std::span<const float> weights) {
  int32_t most = 0;
  for (const float weight : weights)
    most = std::max(most, std::bit_cast<int32_t>(weight) & INT32_MAX);
  return std::bit_cast<float>(most);
}

bool AllWhole(std::span<const float> weights) {
  return std::ranges::all_of(weights, [](float weight) { return weight == std::trunc(weight); });
}

// In the narrowest types that will do, so that it vectorizes.
WholeWeights SurveyWholeWeights(std::span<const float> weights) {
  constexpr size_t kSummedIn16Bits = 128;
  WholeWeights all;
  int16_t least = 0;
  int16_t most = 0;
  for (size_t done = 0; done < weights.size(); done += kSummedIn16Bits) {
    int16_t negative = 0;
    int16_t positive = 0;
    for (const float value :
         weights.subspan(done, std::min(kSummedIn16Bits, weights.size() - done))) {
      const auto weight = static_cast<int16_t>(value);
      least = std::min(least, weight);
      most = std::max(most, weight);
      negative = static_cast<int16_t>(negative + std::min<int16_t>(weight, 0));
      positive = static_cast<int16_t>(positive + std::max<int16_t>(weight, 0));
    }
    all = {least, most, all.negative_sum + negative, all.positive_sum + positive};
  }
  return all;
}

Result<FilterShape> MeasureFilter(const Weights& weights, int64_t groups) {
  const Shape& shape = weights.tensor.shape();
  PADLESS_RETURN_IF_ERROR(CheckShape("weights", shape).status());
  if (!IsKnown(weights.layout, WeightLayout::kHWOI)) {
    return Invalid("weights layout is ", static_cast<int>(weights.layout),
                   "; it must be a WeightLayout");
  }
  if (shape.size() < 3) {
    return Invalid("weights shape is ", shape, "; it needs two channel dimensions and a kernel");
  }
  if (groups < 1) return Invalid("groups is ", groups, "; it must be at least 1");

  const LayoutRoles roles = RolesOf(weights.layout, shape.size());
  FilterShape filter = {groups, shape[roles.input], shape[roles.output], {}};
  if (weights.layout == WeightLayout::kHWIM && groups != filter.group_inputs) {
    return Invalid("groups is ", groups, "; kHWIM weights are depthwise, so it must equal their ",
                   filter.group_inputs, " input channels");
  }
  if (weights.layout == WeightLayout::k1HWO && shape[0] != 1) {
    return Invalid("weights shape is ", shape, "; in k1HWO the first size must be 1");
  }
  int64_t& grouped = roles.groups_in_input ? filter.group_inputs : filter.group_outputs;
  if (grouped % groups != 0) {
    return Invalid("groups is ", groups, "; it must divide the weights' ", grouped,
                   roles.groups_in_input ? " input" : " output", " channels");
  }
  grouped /= groups;
  for (int axis = 0; axis + 2 < shape.size(); ++axis) {
    filter.kernel.push_back(shape[roles.first_kernel + axis]);
  }
  if (!(Checked(groups) * std::max<int64_t>(filter.group_inputs, 1) *
        std::max<int64_t>(filter.group_outputs, 1) * filter.taps())
           .AtMost(kMaxWeights)) {
    return Unsupported("weights shape is ", shape, " in ", groups, " groups; the limit is ",
                       kMaxWeights, " weights");
  }
  return filter;
}

Result<Filter> ReadFilter(const kernels::LayoutKernels& kernels, const FilterShape& shape,
                          const Weights& weights, const ConstTensorView& bias,
                          const ElementTypes& types, WeightUse use) {
  const DataType type = StoredType(weights.tensor.type(), types.weights);
  CheckedView source;
  PADLESS_RETURN_IF_ERROR(CheckView("weights", weights.tensor, type, Access::kGather, source));
  CheckedView bias_source;
  if (!bias.absent()) {
    PADLESS_RETURN_IF_ERROR(
        CheckView("bias", bias, StoredType(bias.type(), types.sum), Access::kGather, bias_source));
    if (bias.shape() != Shape{shape.outputs()}) {
      return Invalid("bias shape is ", bias.shape(), "; it must be [", shape.outputs(),
                     "], one for each output channel");
    }
  }

  Filter filter = {shape, {}, std::vector<double>(shape.outputs())};
  if (use == WeightUse::kCopy && shape.outputs() * shape.taps() * shape.group_inputs > 0) {
    const LayoutRoles roles = RolesOf(weights.layout, source.shape.size());
    GatherWeights(kernels, source, type, roles, filter);
  }
  for (int64_t output = 0; !bias.absent() && output < shape.outputs(); ++output) {
    filter.bias[output] = ValueAt(bias.type(), bias_source.data + output * bias_source.strides[0]);
  }
  return filter;
}

Status SubtractZeroPoints(const std::vector<int32_t>& zero_points, DataType type, Filter& filter) {
  if (zero_points.size() > 1 && std::ssize(zero_points) != filter.outputs()) {
    return Invalid("weight_zero_points has ", zero_points.size(),
                   " entries; it needs none, one, or one for each of ", filter.outputs(),
                   " output channels");
  }
  for (const int32_t zero_point : zero_points) {
    PADLESS_RETURN_IF_ERROR(CheckZeroPoint("an entry of weight_zero_points", zero_point, type));
  }
  const int64_t length = filter.taps() * filter.group_inputs;
  for (int64_t output = 0; output * length < std::ssize(filter.weights); ++output) {
    const auto zero_point = static_cast<float>(AxisEntry(zero_points, output, 0));
    if (zero_point == 0) continue;
    for (float& weight : std::span(filter.weights).subspan(output * length, length)) {
      weight -= zero_point;
    }
  }
  return {};
}

}  // namespace padless::internal
