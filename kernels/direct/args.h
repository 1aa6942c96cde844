// The direct tile, which computes any convolution's pane.
#ifndef PADLESS_KERNELS_DIRECT_ARGS_H_
#define PADLESS_KERNELS_DIRECT_ARGS_H_

#include "kernels/direct/layout.h"
#include "kernels/epilogue/args.h"

namespace padless::kernels {

inline constexpr int kMaxVectors = 8;

// Taps that lie back to back in both the input and the kernel.
struct TapRange {
  int64_t input;      // Bytes from the pixel.
  int64_t first_tap;  // In row-major order.
  int64_t taps;
  // For mixed pixels, the address of each, which `input` then counts from. Otherwise null.
  const char* const* addresses;
};

// Steps that lie back to back in the packed weights, and unless they are listed, in the input too.
struct Segment {
  int64_t input;   // Bytes from the pixel.
  int64_t length;  // In bytes, or with DirectArgs::step_offsets in steps.
  int64_t first_step;
  const char* const* addresses;  // As in TapRange.
};

// The output channels that one register tile computes.
struct Panel {
  const char* weights;
  int64_t input;      // Bytes from a tap's pixel to the first channel that the panel reads.
  int64_t tap_bytes;  // Bytes that it reads from there.
  int64_t channel;    // The first output channel.
  int32_t width;      // Output channels.
  int32_t vectors;    // Accumulators per pixel.
};

// For a layout with a depth. Inputs that the kernel cannot multiply as they are go through scratch,
// one tile at a time, with a row for each pixel: channel c of tap t is element t * channels + c.
// The places of left-out taps are not written, and must hold 0 where a block of steps reaches into
// them. DirectArgs::segments then describe a row, in whole blocks.
struct Staging {
  char* rows;  // Null if the inputs are read in place.
  int64_t row_bytes;
  int64_t channels;  // Those of a group, or of several. Then each source is a single tap.
  const TapRange* sources;
  int64_t source_count;
};

// For every pixel and panel: output = epilogue(bias + sum over the segments).
struct DirectArgs {
  Buffers buffers;
  PixelBox pixels;
  // A list of pixels, which the box then only counts; otherwise null. If the segments have
  // addresses, each pixel's `position` is its place in this list and among those.
  const Offsets* mixed_pixels;
  const Segment* segments;
  int64_t segment_count;
  const Panel* panels;
  int64_t panel_count;
  Epilogue epilogue;
  int64_t output_lookahead;  // If not 0, float outputs are prefetched this many bytes ahead.
  // Weights are prefetched from here on, which the call then moves: as many as the panels have, in
  // the time that `task_pixels` take.
  const char** next_weights;
  uint32_t task_pixels;
  // Whether each pixel's `position` leads from the bias to sums of its own, which it starts from.
  // It is only for float lanes that are outputs.
  bool resumes;
  // If not null, the bytes from a segment's input to that of each of its steps. Lanes that span
  // groups need this list, and float lanes that are outputs allow it.
  const int64_t* step_offsets;
  int32_t flip;           // XORed with an 8-bit input, this gives the kernel's input type.
  const int32_t* spread;  // LaneUse::kSpread: for each output channel, its input lane.
  Staging staging;
  // For a depth of 4, whose weights are int8: by output channel, what each of its weights is above
  // the packed one. Null if that is 0 for all.
  const int32_t* weight_offsets;
};

// The sparse tile, which gives the bits of the direct one without the multiplies by zero. It takes
// one pixel at a time, through several panels that are equally wide and read the same inputs.
inline constexpr int kLeastSparseVectors = 6;  // Over all its panels.
inline constexpr int kMostSparseVectors = 12;
inline constexpr int kMostSparseSteps = 64;

// The weights must be finite.
struct SparseArgs {
  Buffers buffers;
  const Offsets* pixels;
  int count;
  // [tap][pixel]: the first input that the panels read, or null where a pixel lacks the tap.
  const char* const* inputs;
  int64_t taps;
  int64_t channels;  // Of a tap.
  // All pixels go through so many steps before the next, whose weights then stay in L1. It is a
  // multiple of the lanes.
  int block_steps;
  const Panel* panels;
  int panel_count;
  Epilogue epilogue;
  char* sums;  // Room for kMostSparseVectors of each pixel.
};

// The pruned tile, for a 1x1 layer whose weights are mostly zero. Its lanes are pixels, so that it
// can leave out any one weight.
inline constexpr int kPrunedVectors = 8;   // Of pixels.
inline constexpr int kPrunedOutputs = 32;  // It stores so many channels at a time.
inline constexpr int kLeastPrunedSlab = 4;

// The weights of some neighbouring inputs that are not zero, output by output.
struct PrunedSlab {
  int64_t first_input;
  int inputs;
  // Where each output's weights begin in the lists, and where the last one's end.
  const uint32_t* starts;
};

struct PrunedArgs {
  Buffers buffers;
  const Offsets* pixels;
  int count;  // At most kPrunedVectors of lanes.
  const PrunedSlab* slabs;
  int64_t slab_count;
  const float* weights;
  const uint16_t* rows;  // For each weight, the bytes from `planes` to its input.
  int64_t first_output;  // A multiple of kPrunedOutputs.
  int64_t end_output;
  Epilogue epilogue;
  // Scratch, in rows of kPrunedVectors.
  char* planes;  // One for each input of a slab.
  char* sums;    // One for each output, rounded up to kPrunedOutputs. With one slab, only so many.
  char* tile;    // kPrunedOutputs.
};

struct SparseKernel {
  // It returns false, and stores nothing, if adding a zero would have changed a sum.
  bool (*run)(const SparseArgs& args);
  int64_t (*count_zeros)(const char* floats, int64_t count);
  void (*run_pruned)(const PrunedArgs& args);
};

// The type of a packed weight. An 8-bit one is widened to fill its share of a lane.
enum class PackedType { kFloat32, kBfloat16, kInt32, kInt16, kInt8 };

struct DirectKernel {
  PADLESS_INLINE constexpr PackedType Packed() const {
    if (types.weights == DataType::kFloat32) return PackedType::kFloat32;
    if (types.weights == DataType::kBfloat16) return PackedType::kBfloat16;
    if (layout.depth == 1) return PackedType::kInt32;
    return layout.depth == 2 ? PackedType::kInt16 : PackedType::kInt8;
  }

  const char* name;
  ElementTypes types;
  PanelLayout layout;
  int tile_pixels[kMaxVectors + 1];  // By Panel::vectors; 0 where there is no such tile.
  void (*run)(const DirectArgs& args);
  double vectors_per_cycle = 2;          // Of packed weights, that one pixel is multiplied by.
  const SparseKernel* sparse = nullptr;  // One that reads the same panels.
};

}  // namespace padless::kernels

#endif  // PADLESS_KERNELS_DIRECT_ARGS_H_
