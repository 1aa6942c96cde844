// What the families of kernels have in common. Each family's args.h holds its contract with the
// operators: plain structs of arguments, and a row type that describes one kernel.
//
// Kernels never validate, allocate or start a thread, and touch no byte that the arguments do not
// name. The order in which one output is summed depends on nothing but the list of taps, so any
// split of the pixels or channels gives the same bits.
//
// A function in these headers must be PADLESS_INLINE. Any other would be compiled once per
// instruction set under one name, and the linker could hand everyone the AVX-512 copy.
#ifndef PADLESS_KERNELS_COMMON_H_
#define PADLESS_KERNELS_COMMON_H_

#include <cstdint>

#include "padless/tensor.h"

#define PADLESS_INLINE [[gnu::always_inline]] inline

namespace padless::kernels {

// Every accumulator has 32-bit lanes, whatever it sums.
inline constexpr int64_t kLaneBytes = 4;
inline constexpr int kMaxLanes = 16;

// What a convolution reads, multiplies by, sums in and writes. The bias has the type of the sum.
struct ElementTypes {
  DataType input = DataType::kFloat32;
  DataType weights = DataType::kFloat32;
  DataType sum = DataType::kFloat32;
  DataType output = DataType::kFloat32;
};

// The types of an 8-bit kernel. Its epilogue writes uint8, int32 and float32 as well.
PADLESS_INLINE constexpr ElementTypes ByteTypes(DataType input) {
  return {input, DataType::kInt8, DataType::kInt32, DataType::kInt8};
}

// An 8-bit input is read as ((byte ^ flip) - zero_point) * factor, with the byte unsigned.
struct ByteInput {
  int32_t flip;
  int32_t zero_point;
  float factor;
};

// An 8-bit result is clamped to these steps from its zero point, which is then added.
struct ByteOutput {
  float min;
  float max;
  int32_t zero_point;
};

// What a function, a pool or a resize knows of the 8-bit tensors on its two sides.
struct ByteTerms {
  ByteInput inputs[2];
  // A kernel that works out real values divides them by this. In the others, the inputs' factors
  // give steps of the output.
  float output_scale;
  ByteOutput output;
};

// The kernels that one source file defines.
template <class Kernel>
class Rows {
 public:
  template <size_t kCount>
  PADLESS_INLINE explicit constexpr Rows(const Kernel (&rows)[kCount])
      : begin_(rows), end_(rows + kCount) {}

  PADLESS_INLINE const Kernel* begin() const { return begin_; }
  PADLESS_INLINE const Kernel* end() const { return end_; }

 private:
  const Kernel* begin_;
  const Kernel* end_;
};

struct Buffers {
  const char* input;
  char* output;
  const char* residual;  // Null without one.
};

// A pixel's byte offset in each buffer.
struct Offsets {
  int64_t input;
  int64_t output;
  int64_t residual;
  int64_t position;  // Counts the input's pixels in row-major order, for a pool's indices.
};

inline constexpr int kBoxLevels = 4;  // The batch and three spatial axes.

// The pixels of one pane as nested loops, innermost first. Every count is at least 1.
struct PixelBox {
  Offsets first;
  int64_t counts[kBoxLevels];
  Offsets steps[kBoxLevels];
};

}  // namespace padless::kernels

#endif  // PADLESS_KERNELS_COMMON_H_
