// Matrix transposition, for layout conversion. It is bound by memory, so 128-bit squares suffice.
#include "kernels/simd.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {
namespace {

// Each round interleaves row i with row i + kSide / 2; log2(kSide) rounds transpose the square.
template <class T>
PADLESS_INLINE void TransposeSquare(const char* input, int64_t input_stride, char* output,
                                    int64_t output_stride) {
  constexpr int kSide = 16 / sizeof(T);
  Vector128<T> rows[kSide];
  PADLESS_UNROLL
  for (int i = 0; i < kSide; ++i)
    __builtin_memcpy(static_cast<void*>(&rows[i]), input + i * input_stride, 16);
  PADLESS_UNROLL
  for (int round = 1; round < kSide; round *= 2) {
    Vector128<T> zipped[kSide];
    PADLESS_UNROLL
    for (int64_t i = 0; i < kSide / 2; ++i) {
      zipped[2 * i] = Zip<false>(rows[i], rows[i + kSide / 2]);
      zipped[2 * i + 1] = Zip<true>(rows[i], rows[i + kSide / 2]);
    }
    PADLESS_UNROLL
    for (int i = 0; i < kSide; ++i) rows[i] = zipped[i];
  }
  PADLESS_UNROLL
  for (int i = 0; i < kSide; ++i) __builtin_memcpy(output + i * output_stride, &rows[i], 16);
}

// For matrices narrower than a square. The inner loop takes the long side.
PADLESS_INLINE void TransposeElements(TransposeArgs args, int64_t size) {
  const bool tall = args.rows > args.columns;
  const int64_t input_steps[2] = {tall ? size : args.input_stride, tall ? args.input_stride : size};
  const int64_t output_steps[2] = {tall ? args.output_stride : size,
                                   tall ? size : args.output_stride};
  for (int64_t i = 0; i < (tall ? args.columns : args.rows); ++i) {
    for (int64_t j = 0; j < (tall ? args.rows : args.columns); ++j) {
      __builtin_memcpy(args.output + i * output_steps[0] + j * output_steps[1],
                       args.input + i * input_steps[0] + j * input_steps[1], size);
    }
  }
}

// Two rows become one, as in a shuffle of two groups. The last vector overlaps the one before.
template <class T>
void InterleaveRows(TransposeArgs args) {
  const int64_t bytes = args.columns * int64_t{sizeof(T)};
  for (int64_t next = 0; next < bytes; next += 16) {
    const int64_t at = next + 16 > bytes ? bytes - 16 : next;
    Vector128<T> upper;
    Vector128<T> lower;
    __builtin_memcpy(static_cast<void*>(&upper), args.input + at, 16);
    __builtin_memcpy(static_cast<void*>(&lower), args.input + args.input_stride + at, 16);
    const Vector128<T> zipped[2] = {Zip<false>(upper, lower), Zip<true>(upper, lower)};
    __builtin_memcpy(args.output + 2 * at, zipped, 32);
  }
}

// Goes down the input in strips one cache line wide, so that each line that it reads or writes is
// finished before power-of-two strides can evict it. The last square overlaps the one before.
template <class T>
void TransposeAs(TransposeArgs args) {
  constexpr int64_t kSize = sizeof(T);
  constexpr int64_t kSide = 16 / kSize;
  constexpr int64_t kStrip = 64 / kSize;
  if (args.rows == 2 && args.columns >= kSide && args.output_stride == 2 * kSize) {
    InterleaveRows<T>(args);
    return;
  }
  if (args.rows < kSide || args.columns < kSide) {
    TransposeElements(args, kSize);
    return;
  }
  const auto block = [&](int64_t first_row, int64_t first_column) {
    for (int64_t c = first_column; c < first_column + kStrip && c < args.columns; c += kSide) {
      const int64_t column = c + kSide > args.columns ? args.columns - kSide : c;
      for (int64_t r = first_row; r < first_row + kStrip && r < args.rows; r += kSide) {
        const int64_t row = r + kSide > args.rows ? args.rows - kSide : r;
        TransposeSquare<T>(args.input + row * args.input_stride + column * kSize, args.input_stride,
                           args.output + column * args.output_stride + row * kSize,
                           args.output_stride);
      }
    }
  };
  for (int64_t column = 0; column < args.columns; column += kStrip) {
    for (int64_t row = 0; row < args.rows; row += kStrip) block(row, column);
  }
}

void Transpose(const TransposeArgs& args) {
  switch (args.element_size) {
    case 1:
      return TransposeAs<uint8_t>(args);
    case 2:
      return TransposeAs<uint16_t>(args);
    case 4:
      return TransposeAs<uint32_t>(args);
    case 8:
      return TransposeAs<uint64_t>(args);
    default:
      return TransposeElements(args, args.element_size);
  }
}

}  // namespace

constinit const LayoutKernels kLayoutKernels = {Transpose};

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE
