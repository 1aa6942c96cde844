#include "padless/compat.h"

#include <algorithm>
#include <limits>

#include "padless/planner.h"
#include "src/base/errors.h"
#include "src/planner/geometry.h"

namespace padless::compat {

using internal::CatchOutOfMemory;
using internal::Checked;
using internal::Invalid;

namespace tf {
namespace {

Status CheckStride(const char* name, int stride, int kernel) {
  if (stride <= kernel) return {};
  return Invalid(name, " is ", stride, "; it must not exceed the kernel size ", kernel);
}

Result<AxisGeometry> Measure(const char* stride_name, int size, int kernel, int stride,
                             Padding padding) {
  if (padding != VALID && padding != SAME) {
    return Invalid("padding is ", static_cast<int>(padding), "; it must be VALID or SAME");
  }
  PADLESS_RETURN_IF_ERROR(CheckStride(stride_name, stride, kernel));
  return MeasureAxis({.input_size = size,
                      .kernel = kernel,
                      .stride = stride,
                      .padding = padding == SAME ? PaddingKind::kSame : PaddingKind::kValid});
}

// Writes all the results or none. Each is at most an input or a kernel size, so it fits an int.
Status Store(std::initializer_list<std::pair<int*, int64_t>> results) {
  for (const auto& [target, value] : results) {
    if (target == nullptr) return Invalid("an output pointer is null; each must point to an int");
  }
  for (const auto& [target, value] : results) *target = static_cast<int>(value);
  return {};
}

}  // namespace

Status Get2dOutputSizeVerbose(int in_height, int in_width, int filter_height, int filter_width,
                              int row_stride, int col_stride, Padding padding, int* new_height,
                              int* new_width, int* pad_top, int* pad_bottom, int* pad_left,
                              int* pad_right) {
  return CatchOutOfMemory([&]() -> Status {
    PADLESS_ASSIGN_OR_RETURN(const AxisGeometry rows,
                             Measure("row_stride", in_height, filter_height, row_stride, padding));
    PADLESS_ASSIGN_OR_RETURN(const AxisGeometry columns,
                             Measure("col_stride", in_width, filter_width, col_stride, padding));
    return Store({{new_height, rows.output_size},
                  {new_width, columns.output_size},
                  {pad_top, rows.pads.lo},
                  {pad_bottom, rows.pads.hi},
                  {pad_left, columns.pads.lo},
                  {pad_right, columns.pads.hi}});
  });
}

Status Get2dOutputSize(int in_height, int in_width, int filter_height, int filter_width,
                       int row_stride, int col_stride, Padding padding, int* new_height,
                       int* new_width, int* pad_rows, int* pad_cols) {
  int unused = 0;
  return Get2dOutputSizeVerbose(in_height, in_width, filter_height, filter_width, row_stride,
                                col_stride, padding, new_height, new_width, pad_rows, &unused,
                                pad_cols, &unused);
}

Status GetBroadcastSize(int index, int in_size, int ksize, int stride, int pad_size, int* bindex,
                        int* bsize) {
  return CatchOutOfMemory([&]() -> Status {
    PADLESS_RETURN_IF_ERROR(CheckStride("stride", stride, ksize));
    const int64_t start = int64_t{index} * stride;
    if (index < 0 || start > in_size) {
      return Invalid("index is ", index, "; index * stride must lie between 0 and in_size ",
                     in_size);
    }
    // A trailing pad of one kernel makes room for every window that passed the test above.
    const AxisSpec axis = {in_size, ksize, stride, 1, PaddingKind::kExplicit, {pad_size, ksize}};
    PADLESS_ASSIGN_OR_RETURN(const TapSpan window, ClipWindow(axis, index));
    return Store({{bindex, std::max<int64_t>(start - pad_size, 0)}, {bsize, window.count}});
  });
}

}  // namespace tf

namespace xla {

Status ValidatePaddingValues(const std::vector<int64_t>& input_dimensions,
                             const std::vector<int64_t>& window_dimensions,
                             const std::vector<int64_t>& window_strides) {
  const size_t rank = input_dimensions.size();
  if (window_dimensions.size() == rank && window_strides.size() == rank) return {};
  return CatchOutOfMemory([&] {
    return Invalid("input_dimensions, window_dimensions and window_strides have ", rank, ", ",
                   window_dimensions.size(), " and ", window_strides.size(),
                   " entries; they must be equally long");
  });
}

Result<std::vector<std::pair<int64_t, int64_t>>> MakePadding(
    const std::vector<int64_t>& input_dimensions, const std::vector<int64_t>& window_dimensions,
    const std::vector<int64_t>& window_strides, Padding padding) {
  using Pairs = std::vector<std::pair<int64_t, int64_t>>;
  return CatchOutOfMemory([&]() -> Result<Pairs> {
    PADLESS_RETURN_IF_ERROR(
        ValidatePaddingValues(input_dimensions, window_dimensions, window_strides));
    Pairs pairs(input_dimensions.size());
    if (padding == Padding::kValid) return pairs;
    if (padding != Padding::kSame) {
      return Invalid("padding is ", static_cast<int>(padding), "; it must be kSame or kValid");
    }
    for (size_t i = 0; i < pairs.size(); ++i) {
      const Result<AxisGeometry> geometry = MeasureAxis(
          {input_dimensions[i], window_dimensions[i], window_strides[i], 1, PaddingKind::kSame});
      if (!geometry.ok()) return internal::OnAxis(i, geometry.status());
      pairs[i] = {geometry->pads.lo, geometry->pads.hi};
    }
    return pairs;
  });
}

}  // namespace xla

namespace tflite {
namespace {

int NarrowOrZero(int64_t value) {
  using Limits = std::numeric_limits<int>;
  return value >= Limits::min() && value <= Limits::max() ? static_cast<int>(value) : 0;
}

}  // namespace

int ComputeOutSize(TfLitePadding padding, int image_size, int filter_size, int stride,
                   int dilation_rate) {
  if (stride == 0 || (padding != kTfLitePaddingSame && padding != kTfLitePaddingValid)) return 0;
  const int64_t extent = padding == kTfLitePaddingSame
                             ? 1
                             : internal::WindowExtent(filter_size, dilation_rate).value();
  return NarrowOrZero((int64_t{image_size} + stride - extent) / stride);
}

int ComputePaddingWithOffset(int stride, int dilation_rate, int in_size, int filter_size,
                             int out_size, int* offset) {
  const Checked extent = internal::WindowExtent(filter_size, dilation_rate);
  const bool fits = ((Checked(out_size) - 1) * stride - in_size + extent)
                        .AtMost(int64_t{2} * std::numeric_limits<int>::max() + 1);
  const int64_t total =
      fits ? internal::TotalPadding(in_size, extent.value(), stride, out_size) : 0;
  if (offset != nullptr) *offset = static_cast<int>(total % 2);
  return static_cast<int>(total / 2);
}

int ComputePadding(int stride, int dilation_rate, int in_size, int filter_size, int out_size) {
  return ComputePaddingWithOffset(stride, dilation_rate, in_size, filter_size, out_size, nullptr);
}

TfLitePaddingValues ComputePaddingHeightWidth(int stride_height, int stride_width,
                                              int dilation_rate_height, int dilation_rate_width,
                                              int in_height, int in_width, int filter_height,
                                              int filter_width, TfLitePadding padding,
                                              int* out_height, int* out_width) {
  const int height =
      ComputeOutSize(padding, in_height, filter_height, stride_height, dilation_rate_height);
  const int width =
      ComputeOutSize(padding, in_width, filter_width, stride_width, dilation_rate_width);
  if (out_height != nullptr) *out_height = height;
  if (out_width != nullptr) *out_width = width;
  TfLitePaddingValues values = {};
  values.height = ComputePaddingWithOffset(stride_height, dilation_rate_height, in_height,
                                           filter_height, height, &values.height_offset);
  values.width = ComputePaddingWithOffset(stride_width, dilation_rate_width, in_width, filter_width,
                                          width, &values.width_offset);
  return values;
}

}  // namespace tflite

}  // namespace padless::compat
