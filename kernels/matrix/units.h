// The units that the matrix tile runs on. They are written over two sets of instructions, so that
// the tests can put a model in their place:
//   Tiles     as in kernels/isa/amx.h
//   Vectors   CopyBytes(to, from, count)        up to 64
//             RoundFloats(to, from, count)      up to 32, to bfloat16
//             Sums, LoadSums, StoreSums         16 floats
//             AddPairs(sums, pair, weights)     adds one pair of bfloat16 times a pair in each lane
#ifndef PADLESS_KERNELS_MATRIX_UNITS_H_
#define PADLESS_KERNELS_MATRIX_UNITS_H_

#include "kernels/matrix/tile.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

inline constexpr ElementTypes kBfloatTypes = {.weights = DataType::kBfloat16};

// Registers 0 to 3 hold the sums, by half and then by vector. The halves' inputs are in 4 and 5,
// and the vectors' weights in 6 and 7.
template <class Tiles, class Vectors, class InputType>
class AmxUnit {
 public:
  using Input = InputType;
  static constexpr DataType kInput = DataTypeOf<Input>();
  static constexpr bool kRounds = kInput == DataType::kFloat32;
  static constexpr const char* kName = "AMX";
  static constexpr ElementTypes kTypes = kRounds ? kBfloatTypes : ByteTypes(kInput);
  static constexpr int kBlockSteps = kTileRows;
  // Half of what Intel states, since a task's weights come from L2.
  static constexpr double kVectorsPerCycle = 8;

  // A host may count on its own configuration to last. The registers' contents no call preserves.
  AmxUnit() {
    Tiles::StoreConfig(callers_);
    Tiles::LoadConfig(kConfig);
  }
  AmxUnit(const AmxUnit&) = delete;
  AmxUnit& operator=(const AmxUnit&) = delete;
  ~AmxUnit() {
    if (callers_.palette == 0) {
      Tiles::Release();
    } else {
      Tiles::LoadConfig(callers_);
    }
  }

  PADLESS_INLINE static void Stage(char* to, const char* from, int count) {
    if constexpr (kRounds) {
      Vectors::RoundFloats(to, from, count);
    } else {
      Vectors::CopyBytes(to, from, count);
    }
  }

  template <int kVectors>
  static void Multiply(const DirectArgs& args, const Panel& panel, const MatrixInputs& inputs,
                       MatrixSums& sums) {
    if (inputs.count > kTileRows) return MultiplyHalves<2, kVectors>(args, panel, inputs, sums);
    MultiplyHalves<1, kVectors>(args, panel, inputs, sums);
  }

 private:
  static constexpr TileConfig kConfig = {
      1, 0, {}, {64, 64, 64, 64, 64, 64, 64, 64}, {16, 16, 16, 16, 16, 16, 16, 16}};

  template <int kHalves, int kVectors>
  static void MultiplyHalves(const DirectArgs& args, const Panel& panel, const MatrixInputs& inputs,
                             MatrixSums& sums) {
    constexpr bool kTall = kHalves == 2;
    constexpr bool kWide = kVectors == 2;
    constexpr int64_t kStepBytes = kVectors * kTileRowBytes;
    const char* const bias = BiasAt(args.epilogue, panel.channel);
    Tiles::template Load<0>(bias, 0);
    if (kWide) Tiles::template Load<1>(bias + kTileRowBytes, 0);
    if (kTall) Tiles::template Load<2>(bias, 0);
    if (kTall && kWide) Tiles::template Load<3>(bias + kTileRowBytes, 0);

    const InputRows upper = inputs.halves[0];
    const InputRows lower = inputs.halves[kHalves - 1];
    for (int64_t i = 0; i < args.segment_count; ++i) {
      const int64_t bytes = args.segments[i].length;
      const char* weights = panel.weights + args.segments[i].first_step * kStepBytes;
      const char* const upper_inputs = upper.OfSegment(args, i);
      const char* const lower_inputs = lower.OfSegment(args, i);
      for (int64_t at = 0; at < bytes; at += kTileRowBytes, weights += kTileRows * kStepBytes) {
        Tiles::template Load<4>(upper_inputs + at, upper.row_bytes);
        Tiles::template Load<6>(weights, kStepBytes);
        Tiles::template Multiply<kInput, 0, 4, 6>();
        if (kWide) Tiles::template Load<7>(weights + kTileRowBytes, kStepBytes);
        if (kWide) Tiles::template Multiply<kInput, 1, 4, 7>();
        if (kTall) Tiles::template Load<5>(lower_inputs + at, lower.row_bytes);
        if (kTall) Tiles::template Multiply<kInput, 2, 5, 6>();
        if (kTall && kWide) Tiles::template Multiply<kInput, 3, 5, 7>();
      }
    }

    constexpr int64_t kPixelBytes = MatrixSums::kPixelBytes;
    Tiles::template Store<0>(sums.of[0], kPixelBytes);
    if (kWide) Tiles::template Store<1>(sums.of[0] + kTileRowBytes, kPixelBytes);
    if (kTall) Tiles::template Store<2>(sums.of[kTileRows], kPixelBytes);
    if (kTall && kWide) Tiles::template Store<3>(sums.of[kTileRows] + kTileRowBytes, kPixelBytes);
  }

  TileConfig callers_;
};

// AVX-512 BF16, a few pixels at a time in registers. Its inputs are always staged, so the two
// halves are one array.
template <class Vectors>
class BfloatDotUnit {
 public:
  using Input = float;
  static constexpr const char* kName = "bfloat16 dot";
  static constexpr ElementTypes kTypes = kBfloatTypes;
  static constexpr int kBlockSteps = 2;
  static constexpr double kVectorsPerCycle = 2;

  PADLESS_INLINE static void Stage(char* to, const char* from, int count) {
    Vectors::RoundFloats(to, from, count);
  }

  template <int kVectors>
  static void Multiply(const DirectArgs& args, const Panel& panel, const MatrixInputs& inputs,
                       MatrixSums& sums) {
    int first = 0;
    for (; inputs.count - first > kMostPixels / 2; first += kMostPixels) {
      PrefetchOutputs(args, panel, inputs, first);
      MultiplyPixels<kMostPixels, kVectors>(args, panel, first, sums);
    }
    if (first < inputs.count) MultiplyPixels<kMostPixels / 2, kVectors>(args, panel, first, sums);
  }

 private:
  static constexpr int kMostPixels = 8;

  // A tile's stores come all at once, with no multiplies to hide their misses behind.
  PADLESS_INLINE static void PrefetchOutputs(const DirectArgs& args, const Panel& panel,
                                             const MatrixInputs& inputs, int first) {
    for (int m = first; m < first + kMostPixels && m < inputs.count; ++m) {
      for (int64_t lane = 0; lane < panel.width; lane += kMatrixLanes) {
        Prefetch(args.buffers.output,
                 inputs.pixels[m].output + (panel.channel + lane) * kFloatBytes);
      }
    }
  }

  template <int kPixels, int kVectors>
  PADLESS_INLINE static void MultiplyPixels(const DirectArgs& args, const Panel& panel, int first,
                                            MatrixSums& sums) {
    using Sums = typename Vectors::Sums;
    constexpr int64_t kStepBytes = kVectors * kTileRowBytes;
    const char* const bias = BiasAt(args.epilogue, panel.channel);
    const int64_t row_bytes = args.staging.row_bytes;
    Sums tile[kPixels][kVectors];
    ForEachSum(tile,
               [&](Sums& sum, int, int v) { sum = Vectors::LoadSums(bias + v * kTileRowBytes); });
    for (int64_t i = 0; i < args.segment_count; ++i) {
      const Segment& segment = args.segments[i];
      const char* weights = panel.weights + segment.first_step * kStepBytes;
      const char* pair = args.staging.rows + first * row_bytes + segment.input;
      // With a second pointer, the rows' offsets fit the registers.
      const char* lower_pair = pair + kPixels / 2 * row_bytes;
      for (const char* const end = pair + segment.length; pair != end;
           pair += kLaneBytes, lower_pair += kLaneBytes, weights += kStepBytes) {
        Pin(pair);
        Pin(lower_pair);
        ForEachSum(tile, [&](Sums& sum, int m, int v) {
          const char* const row =
              (m < kPixels / 2 ? pair : lower_pair) + m % (kPixels / 2) * row_bytes;
          sum = Vectors::AddPairs(sum, row, weights + v * kTileRowBytes);
        });
      }
    }
    ForEachSum(tile, [&](Sums sum, int m, int v) {
      Vectors::StoreSums(sums.of[first + m] + v * kTileRowBytes, sum);
    });
  }
};

template <class Tiles, class Vectors>
struct MatrixKernels {
  static constexpr DirectKernel kAmx[] = {MatrixKernelOf<AmxUnit<Tiles, Vectors, int8_t>>(),
                                          MatrixKernelOf<AmxUnit<Tiles, Vectors, uint8_t>>(),
                                          MatrixKernelOf<AmxUnit<Tiles, Vectors, float>>()};
  static constexpr DirectKernel kBfloatDot[] = {MatrixKernelOf<BfloatDotUnit<Vectors>>()};
};

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_MATRIX_UNITS_H_
