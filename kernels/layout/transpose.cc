// Matrix transposition and widening, for layout conversion and for packing weights.
#include "kernels/layout/squares.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {
namespace {

template <class T, int kSquares>
PADLESS_INLINE void TransposeSquares(const char* input, int64_t input_stride, char* output,
                                     int64_t output_stride) {
  TransposeRows<T, kSquares>([=](int i) { return input + i * input_stride; },
                             [=](int i, auto column) {
                               __builtin_memcpy(output + i * output_stride, &column,
                                                sizeof(column));
                             });
}

// Goes in blocks one cache line wide and high, so that each line is finished before power-of-two
// strides can evict it. Blocks follow each other along the longer side, which leaves the prefetcher
// few streams to follow. The last squares overlap those before.
template <class T, int kSquares>
void TransposeBySquares(TransposeArgs args) {
  constexpr int64_t kSize = sizeof(T);
  constexpr int64_t kBlock = kLineBytes / kSize;
  constexpr int64_t kHeight = kSquares * kSide<T>;
  const bool tall = args.rows > args.columns;
  for (int64_t across = 0; across < (tall ? args.columns : args.rows); across += kBlock) {
    for (int64_t along = 0; along < (tall ? args.rows : args.columns); along += kBlock) {
      const int64_t top = tall ? along : across;
      const int64_t left = tall ? across : along;
      for (int64_t c = left; c < left + kBlock && c < args.columns; c += kSide<T>) {
        const int64_t column = c + kSide<T> > args.columns ? args.columns - kSide<T> : c;
        for (int64_t r = top; r < top + kBlock && r < args.rows; r += kHeight) {
          const int64_t row = r + kHeight > args.rows ? args.rows - kHeight : r;
          TransposeSquares<T, kSquares>(
              args.input + row * args.input_stride + column * kSize, args.input_stride,
              args.output + column * args.output_stride + row * kSize, args.output_stride);
        }
      }
    }
  }
}

// The inner loop takes the long side.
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

// The next two are for a few planes and their dense interleaving: the colours of an image, or a
// shuffle of two groups. Compilers vectorize such loops themselves.
template <int64_t kSize, int kPlanes>
void Interleave(const char* __restrict planes, int64_t stride, int64_t length,
                char* __restrict pixels) {
  for (int64_t i = 0; i < length; ++i) {
    PADLESS_UNROLL
    for (int plane = 0; plane < kPlanes; ++plane) {
      __builtin_memcpy(pixels + (i * kPlanes + plane) * kSize, planes + plane * stride + i * kSize,
                       kSize);
    }
  }
}

template <int64_t kSize, int kPlanes>
void Deinterleave(const char* __restrict pixels, int64_t length, char* __restrict planes,
                  int64_t stride) {
  for (int64_t i = 0; i < length; ++i) {
    PADLESS_UNROLL
    for (int plane = 0; plane < kPlanes; ++plane) {
      __builtin_memcpy(planes + plane * stride + i * kSize, pixels + (i * kPlanes + plane) * kSize,
                       kSize);
    }
  }
}

// Returns whether the matrix is of that kind.
template <int64_t kSize, int kPlanes>
PADLESS_INLINE bool TransposePlanes(const TransposeArgs& args) {
  if (args.rows == kPlanes && args.output_stride == kPlanes * kSize) {
    Interleave<kSize, kPlanes>(args.input, args.input_stride, args.columns, args.output);
    return true;
  }
  if (args.columns == kPlanes && args.input_stride == kPlanes * kSize) {
    Deinterleave<kSize, kPlanes>(args.input, args.rows, args.output, args.output_stride);
    return true;
  }
  return false;
}

template <class T>
void TransposeAs(const TransposeArgs& args) {
  constexpr int kWidest = sizeof(T) == kFloatBytes ? kVectorBytes / 16 : 1;
  if (TransposePlanes<sizeof(T), 2>(args) || TransposePlanes<sizeof(T), 3>(args)) return;
  if (args.rows < kSide<T> || args.columns < kSide<T>) return TransposeElements(args, sizeof(T));
  if (args.rows < kWidest * kSide<T>) return TransposeBySquares<T, 1>(args);
  TransposeBySquares<T, kWidest>(args);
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

void Widen(const int8_t* __restrict from, int16_t* __restrict to, int64_t count) {
  for (int64_t i = 0; i < count; ++i) to[i] = int16_t{from[i]};
}

}  // namespace

constinit const LayoutKernels kLayoutKernels = {Transpose, Widen};

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE
