// The epilogue: what happens to a convolution's sum on its way to the output.
#ifndef PADLESS_KERNELS_EPILOGUE_ARGS_H_
#define PADLESS_KERNELS_EPILOGUE_ARGS_H_

#include "kernels/common.h"

namespace padless::kernels {

// The epilogue's arrays are indexed by output channel, and can be read this far past the last.
inline constexpr int kMaxOverread = 2 * kMaxLanes;

// kFloor applies only the clamp's `min`, and kClamp both ends.
enum class CurveKind : int32_t {
  kNone,
  kFloor,
  kClamp,
  kLeakyRelu,
  kSigmoid,
  kSilu,
  kHardSwish,
  kGelu
};

// The activation of a float sum.
struct Curve {
  CurveKind kind;
  // Infinite where the curve has no such bound.
  float min;
  float max;
  float slope;
};

// The way from a 32-bit sum to 8 bits: scale, round, clamp and add the zero point.
struct Requantization {
  // A float32 output is only scaled, and goes on as a float sum does. An int32 one is the sum.
  DataType output;
  ByteOutput bytes;
  // The same for narrow lanes. Each is repeated to fill a word, which a load alone can broadcast.
  struct {
    int32_t minus_min;  // 16 bits.
    int32_t range;      // 8 bits: max - min.
    int32_t lowest;     // 8 bits: the output that min stands for.
  } narrow;
  // Rounding::kTfliteDouble. For a scale of f * 2^e, the factor is then round(f * 2^31) and the
  // shift -e. Otherwise a factor is the bits of the scale.
  bool fixed_point;
  // The output is 8-bit and scales are below 1, so a scaled sum fits in 32 bits. In fixed point,
  // factors are also below 2^31 and shifts below 32.
  bool shrinks;
  const uint32_t* factors;
  const int32_t* shifts;
};

struct Epilogue {
  const void* bias;               // Of the sum's type.
  Curve curve;                    // For float outputs.
  Requantization requantization;  // For 32-bit integer sums.
  const float* slopes = nullptr;  // For kLeakyRelu: one for each channel, in place of the curve's.
};

// Where a tile goes: `width` channels from `channel` on, of the first `count` pixels. Only the
// tile's last vector may be partial.
struct Destination {
  const Offsets* pixels;
  int count;
  int64_t channel;
  int width;
};

}  // namespace padless::kernels

#endif  // PADLESS_KERNELS_EPILOGUE_ARGS_H_
