// The padding helpers of TensorFlow, XLA and TFLite, with their names, argument order and refusals.
// New code should use planner.h.
//
// The types here are padless's own, and do not convert to or from a framework's. The padding enums
// have the originals' numbers, so pass yours through a static_cast. Copy TfLitePaddingValues field
// by field, and turn a Status into yours from ok() and message(): its codes have other numbers.
// docs/padding.md has an example.
//
// Where an original would abort, divide by zero or overflow, these return an error or, lacking a
// way to, 0. After an error the output arguments are untouched.
#ifndef PADLESS_COMPAT_H_
#define PADLESS_COMPAT_H_

#include <cstdint>
#include <utility>
#include <vector>

#include "padless/export.h"
#include "padless/status.h"

namespace padless::compat {

namespace tf {

enum Padding : int { VALID = 1, SAME = 2 };  // NOLINT(readability-identifier-naming)

// Refuses a stride above the filter size, and a negative output size.
PADLESS_API Status Get2dOutputSizeVerbose(int in_height, int in_width, int filter_height,
                                          int filter_width, int row_stride, int col_stride,
                                          Padding padding, int* new_height, int* new_width,
                                          int* pad_top, int* pad_bottom, int* pad_left,
                                          int* pad_right);

// The same, with only the top and left pads.
PADLESS_API Status Get2dOutputSize(int in_height, int in_width, int filter_height, int filter_width,
                                   int row_stride, int col_stride, Padding padding, int* new_height,
                                   int* new_width, int* pad_rows, int* pad_cols);

// The start and length of window `index` inside the input. Refuses a stride above the kernel size,
// and index * stride > in_size. Unlike the original, it clips both ends of one window.
PADLESS_API Status GetBroadcastSize(int index, int in_size, int ksize, int stride, int pad_size,
                                    int* bindex, int* bsize);

}  // namespace tf

namespace xla {

enum class Padding : int { kSame = 0, kValid = 1 };

// Refuses lists that differ in length.
PADLESS_API Status ValidatePaddingValues(const std::vector<int64_t>& input_dimensions,
                                         const std::vector<int64_t>& window_dimensions,
                                         const std::vector<int64_t>& window_strides);

// One (low, high) pair per axis.
PADLESS_API Result<std::vector<std::pair<int64_t, int64_t>>> MakePadding(
    const std::vector<int64_t>& input_dimensions, const std::vector<int64_t>& window_dimensions,
    const std::vector<int64_t>& window_strides, Padding padding);

}  // namespace xla

namespace tflite {

enum TfLitePadding : int { kTfLitePaddingUnknown = 0, kTfLitePaddingSame, kTfLitePaddingValid };

struct TfLitePaddingValues {
  int width;
  int height;
  int width_offset;
  int height_offset;
};

// Divides as the original does, toward zero, so a VALID result can be negative.
PADLESS_API int ComputeOutSize(TfLitePadding padding, int image_size, int filter_size, int stride,
                               int dilation_rate = 1);

// The leading pad that gives `out_size` outputs.
PADLESS_API int ComputePadding(int stride, int dilation_rate, int in_size, int filter_size,
                               int out_size);

// The same; `offset` receives what the trailing pad has more, 0 or 1.
PADLESS_API int ComputePaddingWithOffset(int stride, int dilation_rate, int in_size,
                                         int filter_size, int out_size, int* offset);

PADLESS_API TfLitePaddingValues ComputePaddingHeightWidth(int stride_height, int stride_width,
                                                          int dilation_rate_height,
                                                          int dilation_rate_width, int in_height,
                                                          int in_width, int filter_height,
                                                          int filter_width, TfLitePadding padding,
                                                          int* out_height, int* out_width);

}  // namespace tflite

}  // namespace padless::compat

#endif  // PADLESS_COMPAT_H_
