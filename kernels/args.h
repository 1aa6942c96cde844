// The contract between the operators and the kernels: plain structs, and tables of functions.
//
// Kernels never validate, allocate or start a thread, and touch no byte that the arguments do not
// name. The order in which one output is summed depends on nothing but the list of taps, so any
// split of the pixels or channels gives the same bits.
//
// Nothing here may have a member function: it would be compiled once per instruction set under one
// name, and the linker could hand everyone the AVX-512 copy.
#ifndef PADLESS_KERNELS_ARGS_H_
#define PADLESS_KERNELS_ARGS_H_

#include <cstdint>

namespace padless::kernels {

// ---- Pixels

struct Buffers {
  const char* input;
  char* output;
  char* extra;  // A convolution's residual (only read) or a pool's indices; may be null.
};

// A pixel's byte offset in each buffer, and the input's row-major position, for indices.
struct Offsets {
  int64_t input;
  int64_t output;
  int64_t extra;
  int64_t position;
};

inline constexpr int kBoxLevels = 4;  // The batch and three spatial axes.

// The pixels of one pane as nested loops, innermost first. Every count is at least 1.
struct PixelBox {
  Offsets first;
  int64_t counts[kBoxLevels];
  Offsets steps[kBoxLevels];
};

// ---- Convolution

// Taps that lie back to back in both the input and the packed weights.
struct Segment {
  int64_t input;  // Bytes from the pixel.
  int64_t step;   // The first step of the panel's weights.
  int64_t taps;
};

// The output channels that one register tile computes. Its weights are [step][vector][lane].
struct Panel {
  const char* weights;
  int64_t input;      // Bytes from a tap's pixel to the first channel that the panel reads.
  int64_t tap_bytes;  // Bytes that it reads from there.
  int64_t channel;    // The first output channel.
  int32_t width;      // Output channels.
  int32_t vectors;    // Accumulators per pixel.
};

// kFloor applies only the clamp's `min`, and kClamp both ends.
enum class Curve : int32_t {
  kNone,
  kFloor,
  kClamp,
  kLeakyRelu,
  kSigmoid,
  kSilu,
  kHardSwish,
  kGelu
};

// What happens to a sum on its way to the output. Arrays are indexed by output channel, and can be
// read for kMaxOverread entries past the last.
struct Epilogue {
  const void* bias;  // float, or int32_t when quantized.
  Curve curve;
  // The clamp; infinite where the curve has none. When quantized it always applies, and is in
  // output steps, before the zero point is added.
  float min;
  float max;
  float slope;

  int32_t output_zero_point;
  // The same for narrow lanes. Each is repeated to fill a word, which a load alone can broadcast.
  struct {
    int32_t minus_min;  // 16 bits.
    int32_t range;      // 8 bits: max - min.
    int32_t lowest;     // 8 bits: the output that min stands for.
  } narrow;
  // Rounding::kTfliteDouble. For a scale of f * 2^e, the factor is then round(f * 2^31) and the
  // shift -e. Otherwise a factor is the bits of the scale.
  bool fixed_point;
  // Scales are below 1, so a scaled sum fits in 32 bits. In fixed point, factors are also below
  // 2^31 and shifts below 32.
  bool shrinks;
  const uint32_t* factors;
  const int32_t* shifts;
};

inline constexpr int kMaxLanes = 16;
inline constexpr int kMaxOverread = 2 * kMaxLanes;
inline constexpr int kMaxVectors = 8;
inline constexpr int kMaxTilePixels = 16;

// Product::kByteDot. Inputs that it cannot multiply as they are go through scratch, one tile at a
// time, with a row for each pixel: channel c of tap t is element t * channels + c. The places of
// left-out taps are not written, and must hold 0 where a step reaches into them. ConvArgs::segments
// then describe a row, each step counting as a tap.
struct Staging {
  char* rows;  // Null if the inputs are read in place.
  int64_t row_bytes;
  const Segment* sources;  // Their steps are tap numbers.
  int64_t source_count;
};

// For every pixel and panel: output = epilogue(bias + sum over the segments).
struct ConvArgs {
  Buffers buffers;
  PixelBox pixels;
  const Segment* segments;
  int64_t segment_count;
  const Panel* panels;
  int64_t panel_count;
  Epilogue epilogue;
  int64_t output_lookahead;   // If not 0, float outputs are prefetched this many bytes ahead.
  int64_t weights_lookahead;  // The broadcasting products prefetch weights this many bytes ahead.
  int32_t flip;               // 8-bit inputs are XORed with this byte before they are multiplied.
  const int32_t* spread;      // Product::kSpread: for each output channel, its input lane.
  Staging staging;
};

// How a step turns inputs into a vector to multiply, with L lanes to a vector.
enum class Product : int32_t {
  kBroadcast,  // One input channel goes to all lanes, which are output channels.
  kDot,        // L input channels; each accumulator is one output channel, summed across lanes.
  kDepthwise,  // L channels, each its own group.
  // L channels in groups of G. Accumulator j holds what input lane i gives to the lane j places
  // before it, cyclically within the group.
  kGroupsOf2,
  kGroupsOf4,
  kGroupsOf8,
  kSpread,         // Depthwise with a multiplier: each input goes to a few neighbouring lanes.
  kByteDot,        // A word of 8-bit inputs goes to all lanes; see ByteDotKernel.
  kByteDepthwise,  // As kDepthwise and kSpread, on unsigned bytes and int32_t weights.
  kByteSpread,
};
inline constexpr int kProductCount = 10;

struct ConvKernel {
  void (*run)(const ConvArgs& args);
  int tile_pixels[kMaxVectors + 1];  // By Panel::vectors; 0 where there is no such tile.
};

struct ByteDotKernel {
  ConvKernel kernel;
  bool signed_inputs;  // What `flip` must turn the inputs into.
  // The inputs of a step: 4 if they and the weights are bytes, 2 if they are widened to 16 bits.
  int depth;
  bool interleaved;  // A lane's weights are neighbours. If not, all the first come before the
                     // second.
};

// ---- Depthwise convolution with a sliding tile

inline constexpr int64_t kSkippedColumn = -1;

// The header of a group of 8-bit weights, which stands in for the Epilogue's arrays.
inline constexpr int64_t kShiftEntry = 0;
inline constexpr int64_t kFactorEntry = 1;
inline constexpr int64_t kBiasEntry = 2;
inline constexpr int64_t kGroupHeaderEntries = 3;

// Computes `outputs` neighbours along the last axis, in each of some rows. Bytes need
// Epilogue::shrinks, and at least a group of channels.
struct SlidingArgs {
  Buffers buffers;
  Offsets first;  // The first row's first output, and the input that `columns` count from.
  int64_t rows;
  Offsets row_step;
  // One for each row of the kernel that meets data; its step is where its weights are in a group,
  // in bytes. Of three rows, the middle one is left out only along with another.
  const Segment* segments;
  int64_t segment_count;
  // Bytes only. The first segments go in twos, with the weights of both at the step of the first.
  int64_t paired_count;
  int64_t fill_count;  // More segments follow, each with the step of a left-out row's fill.
  Epilogue epilogue;

  int64_t outputs;
  Offsets column_step;  // From one column, or output, to its neighbour.
  // Byte offsets within a row: tap t of output o reads columns[o * stride + t]. The list goes on,
  // with kSkippedColumn, for kMaxTilePixels more outputs.
  const int64_t* columns;
  // From the middle tap of the first of these outputs to that of the last, columns are a step
  // apart.
  int64_t regular_begin;
  int64_t regular_end;

  int64_t channel;
  int64_t channels;
  // By group of channels, from channel 0. After the whole groups comes the one that ends with the
  // last channel, if `overlap_tail`.
  //   Floats: a group is a vector of channels, as [row of the kernel][tap][lane].
  //   Bytes: a group is a list of entries, each two vectors with channel c in vector c / 4 % 2,
  //     lane c / 8 * 4 + c % 4. A lane of the header or of a fill has 32 bits, and one of weights
  //     two int16_t. For two rows, entry t has tap t of each. For one, it has taps t - 1 and t, or
  //     0 for none.
  const char* weights;
  int64_t group_bytes;
  const char* partial_weights;  // Floats only: of the channels after the whole groups.

  bool may_store_twice;  // Not if the residual is the output.
  bool overlap_tail;
  bool prefetch;
  int32_t padding;  // Bytes: what a skipped column reads as, in both halves of the word.
};

struct SlidingKernels {
  void (*run[3][2])(const SlidingArgs& args);  // By [(kernel width - 3) / 2][stride - 1].
};

struct ByteSlidingKernels {
  SlidingKernels int8;
  SlidingKernels uint8;
  bool pairs_interleave;  // If not, a vector has the left halves of its pairs, then the right.
};

// ---- Winograd

// The interpolation points of F(4,3) are 0, ±kNear, ±kFar and infinity. They give half the error of
// the textbook 1 and 2. Those of F(2,3) are 0, ±1 and infinity.
inline constexpr float kWinogradNear = 0.625F;
inline constexpr float kWinogradFar = 1.5F;

struct WinogradInputArgs {
  const char* const* pixels;  // The tile's inputs, row-major.
  int64_t lookahead;  // If not 0, the next tile's are this many bytes on, and are prefetched.
  int64_t channels;
  float* points;  // Point p of channel c goes to points[p * point_stride + c], in whole vectors.
  int64_t point_stride;
};

struct WinogradOutputArgs {
  const float* points;  // As above, with c counted from `channel`.
  int64_t point_stride;
  int64_t channel;
  int64_t channels;  // At most 64 vectors.
  Buffers buffers;
  const Offsets* pixels;  // The tile's outputs, row-major. Only these are stored:
  int first_row;
  int end_row;
  int columns;
  int64_t pixel_bytes;  // The output's step along a row, for prefetching.
  Epilogue epilogue;
};

struct WinogradKernel {
  void (*transform_input)(const WinogradInputArgs& args);
  // Returns a bit for each vector of channels that it left unstored because a sum was not finite.
  uint64_t (*transform_output)(const WinogradOutputArgs& args);
};

struct WinogradKernels {
  WinogradKernel tile2;
  WinogradKernel tile4;
};

// ---- Pooling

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
  int32_t sum_bias;  // kByteAverage: what the padding adds to the sum.
};

enum class Reduction : int32_t { kMax, kArgMax, kAverage, kL1, kL2, kLp, kByteMax, kByteAverage };
inline constexpr int kReductionCount = 8;

struct PoolKernels {
  void (*reduce[kReductionCount])(const PoolArgs& args);
  // sums[i] += scale * values[i]
  void (*accumulate)(float* sums, const float* values, float scale, int64_t count);
};

// ---- Layout

// output[column][row] = input[row][column]. Strides and the element size are in bytes.
struct TransposeArgs {
  const char* input;
  int64_t input_stride;
  char* output;
  int64_t output_stride;
  int64_t rows;
  int64_t columns;
  int64_t element_size;
};

struct LayoutKernels {
  void (*transpose)(const TransposeArgs& args);
};

struct ConvKernels {
  int lanes;
  ConvKernel by_product[kProductCount];  // kByteDot is apart, as more instruction sets have one.
};

}  // namespace padless::kernels

// Declares what the kernel sources define for one instruction set.
#define PADLESS_DECLARE_KERNELS(isa)                   \
  namespace padless::kernels::isa {                    \
  extern const ConvKernels kConvKernels;               \
  extern const ByteDotKernel kByteDotKernel;           \
  extern const SlidingKernels kSlidingKernels;         \
  extern const ByteSlidingKernels kByteSlidingKernels; \
  extern const WinogradKernels kWinogradKernels;       \
  extern const PoolKernels kPoolKernels;               \
  extern const LayoutKernels kLayoutKernels;           \
  }

#endif  // PADLESS_KERNELS_ARGS_H_
