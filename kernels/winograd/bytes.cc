// Winograd's kernels for 8 bits. Transformed inputs and weights have 16 bits, and sums 32.
#include "kernels/direct/byte_product.h"
#include "kernels/winograd/products.h"
#include "kernels/winograd/transforms.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {
namespace {

static_assert(ByteDot::kDepth == 2);

class ByteReader {
 public:
  using Vector = Shorts;
  static constexpr int64_t kElementBytes = 1;
  static constexpr int kChannels = 2 * kLanes;

  explicit ByteReader(const WinogradGatherArgs& args)
      : flip_(Splat(static_cast<int16_t>(args.flip))),
        zero_point_(Splat(static_cast<int16_t>(args.zero_point))) {}

  template <bool kPartial>
  PADLESS_INLINE Shorts Read(const char* from, int count) const {
    const Shorts bytes = kPartial ? WidenFirst(from, count) : WidenToShorts(from, uint8_t{});
    return (bytes ^ flip_) - zero_point_;
  }

 private:
  [[gnu::noinline]] static Shorts WidenFirst(const char* from, int count) {
    if (count == kLanes) return WidenPiece<kLanes>(from, uint8_t{});
    char bytes[kChannels] = {};
    for (int i = 0; i < count; ++i) bytes[i] = from[i];
    return WidenToShorts(bytes, uint8_t{});
  }

  Shorts flip_;
  Shorts zero_point_;
};

// Finishes `width` channels of one pixel, from the `done`-th on.
template <int kVectors>
PADLESS_INLINE void StoreSums(const WinogradStoreArgs& args, const Offsets& pixel, int64_t done,
                              int width) {
  const int64_t channel = args.channel + done;
  Ints sums[1][kVectors];
  ForEachSum(sums, [&](Ints& sum, int, int64_t v) {
    const char* const from = args.buffers.input + (pixel.input + (done + v * kLanes) * kLaneBytes);
    const auto scaled = __builtin_bit_cast(Lanes<int32_t, kLanes>, Load<Ints>(from));
    sum = __builtin_bit_cast(Ints, scaled * args.inverse >> args.shift) +
          Load<Ints>(BiasAt(args.epilogue, channel + v * kLanes));
  });
  StoreTile(args.epilogue, args.buffers, sums, {&pixel, 1, channel, width});
}

[[gnu::flatten]] void StoreOutputs(const WinogradStoreArgs& shared_args) {
  const WinogradStoreArgs args = shared_args;  // A copy, which the stores cannot alias.
  constexpr int kWide = 4 * kLanes;
  for (int64_t row = 0; row < args.row_count; ++row) {
    for (int64_t column = 0; column < args.column_count; ++column) {
      const Offsets& a = args.rows[row];
      const Offsets& b = args.columns[column];
      const Offsets pixel = {a.input + b.input, a.output + b.output, a.residual + b.residual, 0};
      int64_t done = 0;
      for (; done + kWide <= args.channels; done += kWide) StoreSums<4>(args, pixel, done, kWide);
      for (; done < args.channels; done += kLanes) {
        StoreSums<1>(args, pixel, done, LanesFor(args.channels - done));
      }
    }
  }
}

constexpr WinogradKernel kRows[] = {TransformsOf<4, ByteReader, Ints>(),
                                    TransformsOf<6, ByteReader, Ints>()};

}  // namespace

constinit const WinogradKernels kByteWinogradKernels = {Rows(kRows), ByteBroadcast::kLayout,
                                                        Multiply<ByteBroadcast>, StoreOutputs};

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE
