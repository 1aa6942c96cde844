// A region is cut into blocks whose lines stay in L1. The taps of a block are worked out when it
// runs, so a plan's size does not depend on the image's. Every tensor counts as 3-D here: planes of
// rows of columns.
#include "src/ops/resize/resize_stage.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "src/ops/element_types.h"
#include "src/ops/quantization.h"
#include "src/runtime/float_mode.h"
#include "src/runtime/memory.h"

namespace padless::internal {
namespace {

using kernels::OutputLine;
using kernels::ResizeTaps;

// One image's part of a block.
struct ResizeBlock {
  // Planes or rows. Their taps count lines, not bytes: a stride of 0 must not merge two of them.
  struct OuterAxis {
    std::span<const ResizeTaps> taps;
    int64_t input_step;
    int64_t output_step;
  };

  const char* InputAt(int64_t plane, int64_t row) const {
    return input + plane * planes.input_step + row * rows.input_step;
  }
  OutputLine OutputAt(int64_t plane, int64_t row) const {
    OutputLine moved = line;
    moved.data += plane * planes.output_step + row * rows.output_step;
    return moved;
  }

  // The first pixel that it reads, and the first line that it writes.
  const char* input;
  OutputLine line;
  OuterAxis planes;
  OuterAxis rows;
  const ResizeTaps* columns;
};

class ResizeStage : public OperatorStage {
 public:
  // The input's and the output's elements have one size. Those of a line have `line_type`.
  ResizeStage(const Machine& machine, Geometry&& planned, Signature types, DataType line_type,
              const ResizeAxes& axes)
      : OperatorStage(std::move(planned), types,
                      {planned.output_shape.back(), CeilDiv(kCacheLine, ElementSize(types.input))}),
        kernels_(machine.kernels->resize),
        axes_(axes),
        rank_(geometry().output_shape.size() - 2),
        element_bytes_(ElementSize(types.input)) {
    const Shape& shape = geometry().output_shape;
    const int64_t line_elements =
        std::max<int64_t>(1, machine.caches.l1 / 4 / ElementSize(line_type));
    const int64_t channels = std::clamp<int64_t>(shape.back(), 1, line_elements);
    max_lengths_ = {kUnlimited};
    for (int axis = 1; axis <= rank_; ++axis) {
      const int64_t most = axis < rank_ ? kMaxTaps : std::min(kMaxTaps, line_elements / channels);
      max_lengths_.push_back(std::clamp<int64_t>(shape[axis], 1, most));
      taps_[axis - 1] = mutable_scratch_layout().Add<ResizeTaps>(max_lengths_.back());
    }
    pairs_ = mutable_scratch_layout().Add<TapPair>(
        *std::max_element(max_lengths_.begin() + 1, max_lengths_.end()));
    max_lengths_.push_back(channels);
  }

  void VisitInputs(int axis, Interval outputs, FunctionRef<Interval> visit) const override {
    if (Length(outputs) == 0) return;
    visit(axis == 0 ? outputs : InputsRead(axes_[axis - 1], outputs));
  }

  Cost CostOf(const Box& pixels) const override {
    const auto bytes = static_cast<double>(geometry().output_shape.back() * element_bytes_);
    return {.cycles = static_cast<double>(pixels.Volume()) * (1 + bytes / 16)};
  }

 protected:
  const kernels::ResizeKernels& kernels() const { return kernels_; }
  int64_t MaxLineElements() const { return max_lengths_[rank_] * max_lengths_.back(); }

 private:
  static constexpr int64_t kMaxTaps = 512;
  static constexpr ResizeTaps kOnlyTaps = {0, 0, 0.5F, 0.5F};

  virtual void ComputeBlock(const ResizeBlock& block, Scratch scratch) const = 0;

  static Interval InputsRead(const ResampledAxis& axis, Interval outputs) {
    const ScopedFloatMode mode(FloatMode::Default());
    return {axis.TapsOf(outputs.begin).first, axis.TapsOf(outputs.end - 1).second + 1};
  }

  // A lone sample is taken as two halves, since a weight of 0 would turn infinity into NaN.
  std::span<const ResizeTaps> ListTaps(int axis, Interval outputs, int64_t stride,
                                       Scratch scratch) const {
    const ScopedFloatMode mode(FloatMode::Default());
    const std::span<ResizeTaps> taps = scratch[taps_[axis - 1]].first(Length(outputs));
    const std::span<TapPair> pairs = scratch[pairs_].first(taps.size());
    axes_[axis - 1].ListTaps(outputs.begin, pairs);
    // From the block's first input, since index 0 may lie outside the operand's memory.
    const int64_t origin = pairs[0].first;
    for (int64_t i = 0; i < Length(outputs); ++i) {
      const TapPair& pair = pairs[i];
      const float weight = pair.weight > 0 ? pair.weight : 0.5F;
      taps[i] = {(pair.first - origin) * stride, (pair.second - origin) * stride, 1 - weight,
                 weight};
    }
    return taps;
  }

  void ComputeRegion(const Region& region, const Operands& operands, Scratch scratch) const final {
    const Operand& input = operands.input;
    const Operand& output = operands.output;
    const Grid grid(region.pixels.With(region.channels), max_lengths_);
    for (int64_t i = 0; i < grid.size(); ++i) {
      const Box box = grid[i];
      const Interval channels = box.ranges[rank_ + 1];
      int64_t from = input.origin + channels.begin * element_bytes_;
      int64_t to = output.origin + channels.begin * element_bytes_;
      for (int axis = 1; axis <= rank_; ++axis) {
        from += InputsOf(axis, box.ranges[axis]).begin * input.strides[axis];
        to += box.ranges[axis].begin * output.strides[axis];
      }
      const auto outer_axis = [&](int axis) -> ResizeBlock::OuterAxis {
        if (axis < 1) return {{&kOnlyTaps, 1}, 0, 0};
        return {ListTaps(axis, box.ranges[axis], 1, scratch), input.strides[axis],
                output.strides[axis]};
      };
      ResizeBlock block = {
          .input = nullptr,
          .line = {nullptr, Length(box.ranges[rank_]), Length(channels) * element_bytes_,
                   output.strides[rank_]},
          .planes = outer_axis(rank_ - 2),
          .rows = outer_axis(rank_ - 1),
          .columns = ListTaps(rank_, box.ranges[rank_], input.strides[rank_], scratch).data()};
      for (int64_t image = box.ranges[0].begin; image < box.ranges[0].end; ++image) {
        block.input = input.data + (from + image * input.strides[0]);
        block.line.data = output.data + (to + image * output.strides[0]);
        ComputeBlock(block, scratch);
      }
    }
  }

  const kernels::ResizeKernels& kernels_;
  ResizeAxes axes_;
  int rank_;  // Spatial.
  int64_t element_bytes_;
  Dims max_lengths_;  // Of a block, channels included.
  std::array<ScratchArray<ResizeTaps>, kMaxSpatialRank> taps_;
  ScratchArray<TapPair> pairs_;  // Of one axis, on their way to `taps_`.
};

class NearestStage final : public ResizeStage {
 public:
  using ResizeStage::ResizeStage;

  const char* algorithm() const override { return "resize_nearest"; }

 private:
  void ComputeBlock(const ResizeBlock& block, Scratch /*scratch*/) const override {
    const bool dense = block.line.pixel_step == block.line.pixel_bytes;
    const std::span<const ResizeTaps> planes = block.planes.taps;
    const std::span<const ResizeTaps> rows = block.rows.taps;
    for (int64_t plane = 0; plane < std::ssize(planes); ++plane) {
      for (int64_t row = 0; row < std::ssize(rows); ++row) {
        const OutputLine line = block.OutputAt(plane, row);
        if (dense && row > 0 && rows[row].first == rows[row - 1].first) {
          kernels().copy(block.OutputAt(plane, row - 1).data, line);
        } else {
          kernels().pick(block.InputAt(planes[plane].first, rows[row].first), block.columns, line);
        }
      }
    }
  }
};

// Input rows are brought to the output's columns and plane once, and kept for all the output rows
// that lie between them.
class LinearStage final : public ResizeStage {
 public:
  LinearStage(const Machine& machine, Geometry&& planned, const ResizeAxes& axes,
              const std::optional<ByteResize>& bytes)
      : ResizeStage(machine, std::move(planned),
                    {bytes ? bytes->from.type : DataType::kFloat32,
                     bytes ? bytes->to.type : DataType::kFloat32},
                    DataType::kFloat32, axes) {
    if (bytes) bytes_ = MixingOf(*bytes);
    // Two lines for each axis but the last. Bytes always go through one.
    const int count = std::max(2 * (geometry().output_shape.size() - 3), bytes ? 1 : 0);
    for (int i = 0; i < count; ++i)
      lines_[i] = mutable_scratch_layout().Add<char>(MaxLineElements() * kFloatBytes);
  }

  const char* algorithm() const override { return "resize_linear"; }

 private:
  struct KeptRow {
    char* data;
    int64_t row = -1;
  };

  static kernels::ByteTerms MixingOf(const ByteResize& bytes) {
    const auto& [from, to] = bytes;
    const float factor = std::min(from.scale / to.scale, std::numeric_limits<float>::max());
    return {{ByteInputOf(from, factor)}, to.scale, ByteOutputOf(to)};
  }

  // Of floats.
  OutputLine DenseLine(const ResizeBlock& block, char* data) const {
    const int64_t pixel_bytes = block.line.pixel_bytes * (bytes_ ? kFloatBytes : 1);
    return {data, block.line.pixels, pixel_bytes, pixel_bytes};
  }

  void Interpolate(const char* input, const ResizeTaps* columns, const OutputLine& line) const {
    if (bytes_) return kernels().interpolate_bytes(input, columns, line, *bytes_);
    kernels().interpolate(input, columns, line);
  }

  void ResampleRow(const ResizeBlock& block, const ResizeTaps& plane, int64_t row,
                   const OutputLine& line, Scratch scratch) const {
    if (plane.first == plane.second) {
      Interpolate(block.InputAt(plane.first, row), block.columns, line);
      return;
    }
    char* const front = scratch[lines_[2]].data();
    char* const back = scratch[lines_[3]].data();
    Interpolate(block.InputAt(plane.first, row), block.columns, DenseLine(block, front));
    Interpolate(block.InputAt(plane.second, row), block.columns, DenseLine(block, back));
    kernels().blend(front, back, plane.second_weight, line);
  }

  void ComputeBlock(const ResizeBlock& block, Scratch scratch) const override {
    const std::span<const ResizeTaps> planes = block.planes.taps;
    for (int64_t plane = 0; plane < std::ssize(planes); ++plane) {
      KeptRow upper = {scratch[lines_[0]].data()};
      KeptRow lower = {scratch[lines_[1]].data()};
      const auto keep = [&](KeptRow& kept, int64_t row) {
        if (std::exchange(kept.row, row) == row) return;
        ResampleRow(block, planes[plane], row, DenseLine(block, kept.data), scratch);
      };
      for (int64_t row = 0; row < std::ssize(block.rows.taps); ++row) {
        const ResizeTaps& taps = block.rows.taps[row];
        const OutputLine line = block.OutputAt(plane, row);
        if (lower.row == taps.first) std::swap(upper, lower);
        if (bytes_) {
          const bool is_lone = taps.first == taps.second;
          keep(upper, taps.first);
          if (!is_lone) keep(lower, taps.second);
          kernels().blend_to_bytes(upper.data, (is_lone ? upper : lower).data, taps.second_weight,
                                   line, *bytes_);
        } else if (taps.first != taps.second) {
          keep(upper, taps.first);
          keep(lower, taps.second);
          kernels().blend(upper.data, lower.data, taps.second_weight, line);
        } else if (upper.row == taps.first) {
          kernels().copy(upper.data, line);
        } else {
          ResampleRow(block, planes[plane], taps.first, line, scratch);
        }
      }
    }
  }

  std::array<ScratchArray<char>, 4> lines_;
  std::optional<kernels::ByteTerms> bytes_;
};

}  // namespace

StagePointer MakeResizeStage(const Machine& machine, Geometry&& geometry,
                             const ResizeOptions& options, const ResizeAxes& axes,
                             const std::optional<ByteResize>& bytes) {
  if (options.mode == ResizeMode::kLinear) {
    return Staged<LinearStage>(machine, std::move(geometry), axes, bytes);
  }
  return Staged<NearestStage>(machine, std::move(geometry), Signature{options.type, options.type},
                              options.type, axes);
}

}  // namespace padless::internal
