// What a tile of 8-bit pixels needs before a panel can multiply it: its inputs staged, and its
// sums' share of DirectArgs::weight_offsets.
#ifndef PADLESS_KERNELS_DIRECT_BYTE_FEEDER_H_
#define PADLESS_KERNELS_DIRECT_BYTE_FEEDER_H_

#include "kernels/direct/staging.h"
#include "kernels/direct/tile.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

// Takes a tile's panels in the order of their inputs, up to `last`.
class ByteFeeder {
 public:
  PADLESS_INLINE ByteFeeder(const DirectArgs& args, const Offsets* pixels, int count,
                            const Panel& last)
      : args_(args), pixels_(pixels), count_(count), inputs_end_(last.input + last.tap_bytes) {}

  // Returns the panel as the tile must read it.
  PADLESS_INLINE Panel Feed(Panel panel) {
    const bool starts_group = panel.input != group_;
    group_ = panel.input;
    if (args_.staging.rows != nullptr) {
      if (panel.input >= staged_end_) {
        staged_end_ = panel.input + args_.staging.channels;
        StageTile(args_, panel.input, staged_end_ < inputs_end_ ? staged_end_ : inputs_end_,
                  pixels_, pixels_ + count_);
      }
      panel.input = (panel.input - (staged_end_ - args_.staging.channels)) * kStagedBytes;
    }
    if (HasOffsets() && starts_group) SumInputs(args_, panel.input, pixels_, count_, totals_);
    return panel;
  }

  PADLESS_INLINE Starts StartsFor(const Panel& panel) {
    if (!HasOffsets()) return {BiasAt(args_.epilogue, panel.channel)};
    AddOffsets(args_, panel.channel, panel.vectors, totals_, count_, starts_);
    return {reinterpret_cast<const char*>(starts_), panel.vectors * kVectorBytes};
  }

 private:
  using Words = Lanes<int32_t, kLanes>;

  PADLESS_INLINE bool HasOffsets() const {
    return ByteDot::kDepth == 4 && args_.weight_offsets != nullptr;
  }

  // For each pixel: the sum of all the inputs that the segments cover.
  [[gnu::noinline]] static void SumInputs(const DirectArgs& args, int64_t input,
                                          const Offsets* pixels, int count, int32_t* totals) {
    const auto ones = SplatWord<ByteDot::Words>(0x01010101);
    for (int m = 0; m < count; ++m) {
      const char* pixel = args.staging.rows != nullptr
                              ? args.staging.rows + m * args.staging.row_bytes
                              : args.buffers.input + pixels[m].input;
      auto sum = SplatWord<ByteDot::Sum>(0);
      const auto add = [&](Floats bits) __attribute__((always_inline)) {
        sum = ByteDot::MultiplyAdd(__builtin_bit_cast(ByteDot::Words, bits), ones, sum);
      };
      for (int64_t i = 0; i < args.segment_count; ++i) {
        const Segment& segment = args.segments[i];
        if (segment.addresses != nullptr) pixel = segment.addresses[pixels[m].position];
        const char* from = pixel + (input + segment.input);
        int64_t left = segment.length;
        for (; left >= kVectorBytes; left -= kVectorBytes, from += kVectorBytes) add(Load(from));
        if (left > 0) add(LoadFirstWords(from, static_cast<int>(left / kLaneBytes)));
      }
      const auto words = __builtin_bit_cast(Words, sum);
      int32_t total = 0;
      for (int lane = 0; lane < kLanes; ++lane) total += words[lane];
      totals[m] = total;
    }
  }

  // LoadFirst, from any address.
  PADLESS_INLINE static Floats LoadFirstWords(const char* from, int count) {
    if constexpr (kLanes > 4) return LoadFirst(from, count);
    Words words = {};
    for (int lane = 0; lane < count; ++lane) {
      int32_t word = 0;
      __builtin_memcpy(&word, from + lane * kLaneBytes, kLaneBytes);
      words[lane] = word;
    }
    return __builtin_bit_cast(Floats, words);
  }

  [[gnu::noinline]] static void AddOffsets(const DirectArgs& args, int64_t channel, int vectors,
                                           const int32_t* totals, int count, Words* starts) {
    for (int v = 0; v < vectors; ++v, channel += kLanes) {
      const auto bias = __builtin_bit_cast(Words, Load<Ints>(BiasAt(args.epilogue, channel)));
      const auto offsets = __builtin_bit_cast(Words, Load<Ints>(args.weight_offsets + channel));
      for (int m = 0; m < count; ++m) starts[m * vectors + v] = bias + offsets * totals[m];
    }
  }

  const DirectArgs& args_;
  const Offsets* pixels_;
  int count_;
  int64_t inputs_end_;
  int64_t staged_end_ = 0;
  int64_t group_ = -1;  // The first input of the panel before.
  int32_t totals_[kTallestTile];
  Words starts_[kRegisters];
};

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_DIRECT_BYTE_FEEDER_H_
