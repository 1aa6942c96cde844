// Pooling, and the additions that run its windows backwards.
#ifndef PADLESS_KERNELS_POOL_ARGS_H_
#define PADLESS_KERNELS_POOL_ARGS_H_

#include "kernels/common.h"
#include "padless/window.h"

namespace padless::kernels {

// A grid of at least one tap. Only `input` and `position` of the offsets count.
struct Patch {
  Offsets first;  // From the pixel.
  int64_t rows;
  Offsets row_step;
  int64_t columns;
  Offsets column_step;
};

// Reduces the patches, in order, for every pixel and channel.
struct PoolArgs {
  Buffers buffers;
  PixelBox pixels;
  const Patch* patches;
  int64_t patch_count;
  int64_t channels;
  int64_t divisor;   // Averages; at least 1.
  float p;           // kLp.
  int32_t flip;      // XORed with a byte, makes it unsigned.
  int32_t sum_bias;  // An 8-bit kAverage adds this to the sum.
  // For an 8-bit output with a scale and a zero point of its own. The input's factor is its scale.
  // An 8-bit kAverage may have this, and the real reductions must.
  const ByteTerms* rescaling;
};

// kArgMax writes positions, as int64_t. The others write the input's type. The real ones turn each
// byte into a float first.
enum class Reduction : int32_t { kMax, kArgMax, kAverage, kL1, kL2, kLp, kRealMax, kRealAverage };

inline constexpr int64_t kMaxFewChannels = 8;
// The sum of so many bytes fits in 32 bits. Only `run` takes more, and only when it rescales.
inline constexpr int64_t kMaxByteAverageTaps = int64_t{1} << 23;

// Windows that slide along lines, without a dilation. A coordinate counts from the first input.
struct RunningWindow {
  int64_t kernel;
  int64_t stride;
  int64_t first;  // The coordinate of output 0's first tap.
  int64_t size;   // Of the input.
  // The inputs at the coordinates before the input, and then at those after it; negative for none.
  const int64_t* outside;
  Interval counted;       // The coordinates that an average divides by.
  int64_t block_outputs;  // So many neighbours share a tap.
};

inline constexpr int kRunningVectors = 4;
// At a stride of 1, so few channels go one by one.
inline constexpr int kMostSingleChannels = 3;
// For an average, so that no value passes through more additions than in any other.
inline constexpr int64_t kMaxRunningTaps = 960;

struct RunningArgs {
  Buffers buffers;
  PixelBox lines;  // Index 0 of each.
  Offsets step;    // Along a line.
  Interval outputs;
  int64_t channels;
  RunningWindow window;
  char* scratch;  // kRunningVectors for each output of a block.
};

struct PoolKernel {
  Reduction reduction;
  DataType input;
  void (*run)(const PoolArgs& args);
  // For large windows over at most kMaxFewChannels; it sums in another order. May be null.
  void (*run_along_rows)(const PoolArgs& args);
  // For long windows on one axis; it too sums in another order. May be null.
  void (*run_running)(const RunningArgs& args) = nullptr;
};

// sums[i] += scale * values[i]
struct ScatterKernels {
  void (*add_to_floats)(char* sums, const float* values, float scale, int64_t count);
  void (*add_to_doubles)(char* sums, const float* values, float scale, int64_t count);
};

}  // namespace padless::kernels

#endif  // PADLESS_KERNELS_POOL_ARGS_H_
