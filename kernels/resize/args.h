// Resizing, one line of pixels at a time.
#ifndef PADLESS_KERNELS_RESIZE_ARGS_H_
#define PADLESS_KERNELS_RESIZE_ARGS_H_

#include "kernels/common.h"

namespace padless::kernels {

// The two pixels that an output mixes, in bytes from the start of their line.
struct ResizeTaps {
  int64_t first;
  int64_t second;
  float first_weight;
  float second_weight;
};

// At least one pixel, of at least one byte.
struct OutputLine {
  char* data;
  int64_t pixels;
  int64_t pixel_bytes;
  int64_t pixel_step;
};

struct ResizeKernels {
  // Pixel i is a copy of the first of taps[i]. For any element type.
  void (*pick)(const char* input, const ResizeTaps* taps, OutputLine output);
  // Pixel i mixes the floats of taps[i].
  void (*interpolate)(const char* input, const ResizeTaps* taps, OutputLine output);

  // The inputs of these have no gaps between their pixels, and do not overlap the output.
  void (*copy)(const char* input, OutputLine output);
  // (1 - weight) * first + weight * second
  void (*blend)(const char* first, const char* second, float weight, OutputLine output);

  // `interpolate` from bytes to floats, and `blend` from floats to bytes. Those floats count steps
  // of the input, whose factor applies only after mixing.
  void (*interpolate_bytes)(const char* input, const ResizeTaps* taps, OutputLine output,
                            ByteTerms bytes);
  void (*blend_to_bytes)(const char* first, const char* second, float weight, OutputLine output,
                         ByteTerms bytes);
};

}  // namespace padless::kernels

#endif  // PADLESS_KERNELS_RESIZE_ARGS_H_
