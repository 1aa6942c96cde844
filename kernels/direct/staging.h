// Converting a tile's 8-bit inputs to the type that ByteDot multiplies; see Staging in args.h. Done
// to each word as it is broadcast, that would take a fifth of the vector operations or more.
#ifndef PADLESS_KERNELS_DIRECT_STAGING_H_
#define PADLESS_KERNELS_DIRECT_STAGING_H_

#include "kernels/simd.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

inline constexpr int64_t kStagedBytes = kLaneBytes / ByteDot::kDepth;  // Of one input.
inline constexpr int kStagedAtOnce = kVectorBytes / kStagedBytes;

template <int kCount>
PADLESS_INLINE void StagePiece(char* to, const char* from, uint8_t flip) {
  if constexpr (kCount == kVectorBytes) {
    Store(to, Load<Bytes>(from) ^ Splat(flip));
  } else if constexpr (kStagedBytes == 1) {
    Lanes<uint8_t, kCount> bytes;
    __builtin_memcpy(&bytes, from, kCount);
    bytes ^= flip;
    __builtin_memcpy(to, &bytes, kCount);
  } else {
    const Shorts shorts = WidenPiece<kCount>(from, uint8_t{}) ^ Splat(int16_t{flip});
    StorePiece<kStagedBytes * kCount>(to, shorts, 0);
  }
}

// Stages `count` inputs of each pixel, in the longest pieces that fit. The last piece overlaps the
// one before, so nothing beyond them is read or written.
template <int kPiece = kStagedAtOnce>
PADLESS_INLINE void StageInputs(char* row, int64_t row_bytes, const char* input, int64_t count,
                                const Offsets* pixel, const Offsets* end, uint8_t flip) {
  if constexpr (kPiece > 1) {
    if (count < kPiece)
      return StageInputs<kPiece / 2>(row, row_bytes, input, count, pixel, end, flip);
  }
  const int64_t last = count - kPiece;
  for (; pixel != end; ++pixel, row += row_bytes) {
    const char* const from = input + pixel->input;
    for (int64_t i = 0; i < last; i += kPiece) {
      StagePiece<kPiece>(row + i * kStagedBytes, from + i, flip);
      if (kPiece < kStagedAtOnce) break;
    }
    StagePiece<kPiece>(row + last * kStagedBytes, from + last, flip);
  }
}

// Stages the channels from `first` up to `end` of each tap. One function for all tile shapes.
[[gnu::noinline]] inline void StageTile(const DirectArgs& args, int64_t first, int64_t end,
                                        const Offsets* pixels, const Offsets* last) {
  const Staging staging = args.staging;
  const auto flip = static_cast<uint8_t>(args.flip);
  for (int64_t i = 0; i < staging.source_count; ++i) {
    const TapRange source = staging.sources[i];
    char* row = staging.rows + source.first_tap * staging.channels * kStagedBytes;
    const int64_t input = first + source.input;
    const int64_t count = source.taps * (end - first);
    if (source.addresses == nullptr) {
      StageInputs(row, staging.row_bytes, args.buffers.input + input, count, pixels, last, flip);
      continue;
    }
    static constexpr Offsets kHere = {};
    for (const Offsets* pixel = pixels; pixel != last; ++pixel, row += staging.row_bytes) {
      StageInputs(row, 0, source.addresses[pixel->position] + input, count, &kHere, &kHere + 1,
                  flip);
    }
  }
}

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_DIRECT_STAGING_H_
