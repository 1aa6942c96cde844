// The matrix tile: the direct tile's job, for units that multiply whole blocks. It takes 32 pixels
// by 32 channels, and its sums reach the epilogue through memory.
//
// Its "vectors" have 16 lanes whatever kLanes is, so the tests can build it for any CPU.
//
// A unit U tells it how to multiply; see units.h:
//   kName, kTypes, kVectorsPerCycle   as in DirectKernel
//   kBlockSteps                       as in PanelLayout; more than 1
//   Input                             the type of an input as it is given
//   U()                               readies the unit for as long as it lives
//   Stage(to, from, count)            copies up to a block of inputs, as the unit takes them
//   Multiply<kVectors>(args, panel, inputs, sums)
#ifndef PADLESS_KERNELS_MATRIX_TILE_H_
#define PADLESS_KERNELS_MATRIX_TILE_H_

#include "kernels/epilogue/store_bytes.h"
#include "kernels/matrix/tile_config.h"
#include "kernels/pixel_cursor.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

inline constexpr int kMatrixPixels = 2 * kTileRows;
inline constexpr int kMatrixLanes = kTileRowBytes / kLaneBytes;

struct alignas(kTileRowBytes) MatrixSums {
  static constexpr int64_t kPixelBytes = 2 * kTileRowBytes;
  char of[kMatrixPixels][kPixelBytes];
};

// The inputs of up to 16 pixels, evenly spaced.
struct InputRows {
  PADLESS_INLINE const char* OfSegment(const DirectArgs& args, int64_t i) const {
    return base + (first + (in_place ? args.staging.sources[i].input : args.segments[i].input));
  }

  const char* base;
  int64_t first;
  int64_t row_bytes;
  bool in_place;  // Segment i is then source i.
};

// Rows past `count` hold anything, and their sums are dropped.
struct MatrixInputs {
  InputRows halves[2];
  const Offsets* pixels;
  int count;
};

template <class U>
inline constexpr int kDepthOf = U::kTypes.sum == DataType::kInt32 ? 4 : 2;

// Whether 16 pixels can be read where they are: unconverted, evenly spaced, and in whole blocks
// that are each one cache line.
template <class U>
bool LieInRows(const DirectArgs& args, int64_t input, const Offsets* pixels) {
  if (sizeof(typename U::Input) != 1 || args.staging.channels % kTileRowBytes != 0 ||
      args.mixed_pixels != nullptr || args.weight_offsets != nullptr) {
    return false;
  }
  const int64_t spacing = pixels[1].input - pixels[0].input;
  for (int m = 2; m < kTileRows; ++m) {
    if (pixels[m].input - pixels[m - 1].input != spacing) return false;
  }
  const auto first = reinterpret_cast<intptr_t>(args.buffers.input) + input + pixels[0].input;
  return (first | spacing) % kTileRowBytes == 0;
}

template <class U>
void StageRows(const DirectArgs& args, int64_t input, const Offsets* pixels, int count,
               char* rows) {
  constexpr int64_t kStagedBytes = kLaneBytes / kDepthOf<U>;
  constexpr int64_t kBlockInputs = kTileRowBytes / kStagedBytes;
  const Staging staging = args.staging;
  for (int64_t i = 0; i < staging.source_count; ++i) {
    const TapRange source = staging.sources[i];
    char* row = rows + source.first_tap * staging.channels * kStagedBytes;
    for (int m = 0; m < count; ++m, row += staging.row_bytes) {
      const char* from = source.addresses != nullptr
                             ? source.addresses[pixels[m].position] + (input + source.input)
                             : args.buffers.input + (pixels[m].input + input + source.input);
      char* to = row;
      int64_t left = source.taps * staging.channels;
      for (; left > kBlockInputs; left -= kBlockInputs) {
        U::Stage(to, from, kBlockInputs);
        to += kTileRowBytes;
        from += kBlockInputs * sizeof(typename U::Input);
      }
      U::Stage(to, from, static_cast<int>(left));
    }
  }
}

// The inputs of the group that starts at `input`.
template <class U>
MatrixInputs GatherInputs(const DirectArgs& args, int64_t input, const Offsets* pixels, int count) {
  MatrixInputs inputs = {{}, pixels, count};
  for (int first = 0; first < count; first += kTileRows, pixels += kTileRows) {
    InputRows& half = inputs.halves[first / kTileRows];
    const bool is_whole = count - first >= kTileRows;
    if (is_whole && LieInRows<U>(args, input, pixels)) {
      half = {args.buffers.input, input + pixels[0].input, pixels[1].input - pixels[0].input, true};
    } else {
      half = {args.staging.rows, first * args.staging.row_bytes, args.staging.row_bytes, false};
      StageRows<U>(args, input, pixels, is_whole ? kTileRows : count - first,
                   args.staging.rows + half.first);
    }
  }
  return inputs;
}

// For each staged pixel, the sum of its inputs, which DirectArgs::weight_offsets multiply.
template <class Input>
void SumStagedInputs(const DirectArgs& args, int count, int32_t* totals) {
  for (int m = 0; m < count; ++m) {
    const auto* const row =
        reinterpret_cast<const Input*>(args.staging.rows + m * args.staging.row_bytes);
    int32_t total = 0;
    for (int64_t i = 0; i < args.segment_count; ++i) {
      const Segment segment = args.segments[i];
      for (int64_t k = 0; k < segment.length; ++k) total += row[segment.input + k];
    }
    totals[m] = total;
  }
}

inline void AddOffsets(const int32_t* offsets, int width, const int32_t* totals, int count,
                       MatrixSums& sums) {
  for (int m = 0; m < count; ++m) {
    for (int64_t lane = 0; lane < width; lane += kLanes) {
      char* const sum = sums.of[m] + lane * kLaneBytes;
      Store(sum, Load<Ints>(sum) + Load<Ints>(offsets + lane) * Splat(totals[m]));
    }
  }
}

// Finishes kVectors of the CPU's own vectors for each pixel, from `lane` on.
template <class Vector, int kVectors>
[[gnu::noinline]] void StoreColumns(const DirectArgs& args, const MatrixSums& sums, int lane,
                                    const Destination& all) {
  constexpr int kPixels = kRegisters > 16 ? 8 : 4;
  for (int first = 0; first < all.count; first += kPixels) {
    Vector tile[kPixels][kVectors];
    ForEachSum(tile, [&](Vector& sum, int m, int v) {
      sum = Load<Vector>(sums.of[first + m] + lane * kLaneBytes + v * kVectorBytes);
    });
    const int left = all.count - first;
    StoreTile(args.epilogue, args.buffers, tile,
              {all.pixels + first, left < kPixels ? left : kPixels, all.channel, all.width});
  }
}

template <class Vector>
void StoreSums(const DirectArgs& args, const MatrixSums& sums, const Destination& to) {
  for (int lane = 0; lane < to.width; lane += 2 * kLanes) {
    const int width = to.width - lane < 2 * kLanes ? to.width - lane : 2 * kLanes;
    const auto store = width > kLanes ? StoreColumns<Vector, 2> : StoreColumns<Vector, 1>;
    store(args, sums, lane, {to.pixels, to.count, to.channel + lane, width});
  }
}

// A tile's inputs are gathered once for all the panels of their group.
template <class U>
void ComputeMatrixTile(const DirectArgs& args, const Offsets* pixels, int count, MatrixSums& sums) {
  constexpr bool kIsExact = U::kTypes.sum == DataType::kInt32;
  const bool has_offsets = kIsExact && args.weight_offsets != nullptr;
  MatrixInputs inputs = {};
  int32_t totals[kMatrixPixels];
  for (int64_t i = 0; i < args.panel_count; ++i) {
    const Panel& panel = args.panels[i];
    if (i == 0 || panel.input != args.panels[i - 1].input) {
      inputs = GatherInputs<U>(args, panel.input, pixels, count);
      if constexpr (kIsExact) {
        if (has_offsets) SumStagedInputs<typename U::Input>(args, count, totals);
      }
    }
    if (panel.vectors == 2) {
      U::template Multiply<2>(args, panel, inputs, sums);
    } else {
      U::template Multiply<1>(args, panel, inputs, sums);
    }
    if (has_offsets)
      AddOffsets(args.weight_offsets + panel.channel, panel.width, totals, count, sums);
    const auto store = kIsExact ? StoreSums<Ints> : StoreSums<Floats>;
    store(args, sums, {pixels, count, panel.channel, panel.width});
  }
}

template <class U>
void ConvolveByMatrices(const DirectArgs& args) {
  [[maybe_unused]] const U unit;
  MatrixSums sums;
  PixelCursor cursor(args.pixels, args.mixed_pixels);
  for (int64_t left = cursor.total(); left > 0; left -= kMatrixPixels) {
    const int count = left < kMatrixPixels ? static_cast<int>(left) : kMatrixPixels;
    Offsets pixels[kMatrixPixels];
    cursor.NextAcrossLines(pixels, count);
    ComputeMatrixTile<U>(args, pixels, count, sums);
  }
}

template <class U>
constexpr DirectKernel MatrixKernelOf() {
  return {U::kName,
          U::kTypes,
          {.use = LaneUse::kOutputs,
           .lanes = kMatrixLanes,
           .depth = kDepthOf<U>,
           .block_steps = U::kBlockSteps},
          {0, kMatrixPixels, kMatrixPixels},
          &ConvolveByMatrices<U>,
          U::kVectorsPerCycle};
}

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_MATRIX_TILE_H_
