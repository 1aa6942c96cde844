// The gradients of max and average pooling. A task owns a part of the result, and visits the
// windows that touch it in one fixed order, so there are no races and the bits do not depend on the
// split.
#include <algorithm>
#include <optional>

#include "padless/pool.h"
#include "src/ops/pool/pooler.h"
#include "src/ops/pool/stretches.h"
#include "src/ops/scatter.h"
#include "src/planner/geometry.h"
#include "src/runtime/memory.h"

namespace padless {
namespace internal {
namespace {

// The maxima of this many pixels and channels are located at a time.
constexpr int64_t kBlockPixels = 32;
constexpr int64_t kBlockChannels = 64;

class PoolGradientStage : public GradientStage {
 public:
  PoolGradientStage(const Machine& machine, const Pooler& pooler, Geometry&& planned,
                    int passes = 1)
      : GradientStage(std::move(planned),
                      {.input = pooler.options().type,
                       .output = pooler.options().type,
                       .needs_forward_input = pooler.options().kind == PoolKind::kMax},
                      {planned.output_shape.back(), kBlockChannels}, passes),
        machine_(machine),
        pooler_(pooler) {}

  const char* algorithm() const override { return "pool_gradient"; }
  Cost CostOf(const Box& pixels) const override {
    const int64_t outputs = pixels.Volume() * geometry().output_shape.back();
    const int64_t row_bytes = outputs / Box{2, pixels.ranges}.Volume() * kFloatBytes;
    return {.cycles = static_cast<double>(outputs),
            .max_pixels = std::max<int64_t>(16, machine_.caches.l2 / 2 / row_bytes),
            .whole_axes = pixels.rank - 2};
  }

 protected:
  const Machine& machine() const { return machine_; }
  const Pooler& pooler() const { return pooler_; }

 private:
  const Machine& machine_;
  const Pooler& pooler_;
};

class AverageGradientStage final : public PoolGradientStage {
 public:
  using PoolGradientStage::PoolGradientStage;

 private:
  void AddTerms(const Box& box, const Operands& operands, const Sums& sums,
                Scratch /*scratch*/) const override {
    Scatter(*machine().kernels, geometry().axes, operands.input, sums, box,
            pooler().options().count_padding ? Divisor::kPaddedTaps : Divisor::kDataTaps);
  }
};

// For large overlapping windows: goes back along the outer axes, a few rows at a time, and from
// there along the last.
class SeparableGradientStage final : public OperatorStage {
 public:
  static bool Pays(const Geometry& geometry) {
    double outer = 1;
    double last = 1;
    for (size_t axis = 1; axis < geometry.axes.size(); ++axis) {
      outer *= last;
      last =
          TotalTaps(geometry.axes[axis]) /
          static_cast<double>(std::max<int64_t>(geometry.output_shape[static_cast<int>(axis)], 1));
    }
    return outer * last > 2 * (outer + last + 2);
  }

  SeparableGradientStage(const Machine& machine, const Pooler& pooler, Geometry&& planned)
      : OperatorStage(std::move(planned), {DataType::kFloat32, DataType::kFloat32},
                      {planned.output_shape.back(), kBlockChannels}),
        last_(geometry().input_shape.size() - 2),
        down_(machine, pooler, PassDown(), 2),
        across_(machine, pooler, PassAcross(), 2),
        at_once_(machine, pooler, Geometry(geometry())) {
    const int64_t line_bytes = std::min(geometry().input_shape[last_], kMaxStretchInputs) *
                               kFloatBytes *
                               std::min(geometry().input_shape.back(), kBlockChannels);
    max_lines_ = std::max<int64_t>(1, machine.caches.l2 / 4 / std::max<int64_t>(line_bytes, 1));
    lines_ = mutable_scratch_layout().Add<char>(max_lines_ * line_bytes);
    pass_scratch_ = mutable_scratch_layout().Add<char>(
        std::max({down_.scratch_layout().bytes(), across_.scratch_layout().bytes(),
                  at_once_.scratch_layout().bytes()}));
  }

  const char* algorithm() const override { return down_.algorithm(); }
  Cost CostOf(const Box& pixels) const override {
    return {.cycles = down_.CostOf(pixels).cycles * 2,
            .max_pixels = max_lines_,
            .max_blocks = 1,
            .whole_axes = 1};
  }

 private:
  Geometry PassDown() const {
    Geometry pass = geometry();
    pass.output_shape[last_] = pass.input_shape[last_];
    pass.axes[last_] = PlanIdentityAxis(pass.input_shape[last_]);
    return pass;
  }

  Geometry PassAcross() const {
    Geometry pass = geometry();
    for (int axis = 1; axis < last_; ++axis) {
      pass.input_shape[axis] = pass.output_shape[axis];
      pass.axes[axis] = PlanIdentityAxis(pass.output_shape[axis]);
    }
    return pass;
  }

  void ComputeRegion(const Region& region, const Operands& operands,
                     Scratch scratch) const override {
    const Box lines = {last_, region.pixels.ranges};
    CutIntoStretches(
        *this, last_, region.pixels.ranges[last_],
        [&](Interval outputs, Interval inputs) {
          ComputeTwice({lines.With(outputs), region.channels}, inputs, operands, scratch);
        },
        [&](Interval output) {
          at_once_.Compute({lines.With(output), region.channels}, operands,
                           scratch[pass_scratch_].data());
        });
  }

  void ComputeTwice(const Region& region, Interval inputs, const Operands& operands,
                    Scratch scratch) const {
    const Interval outputs = region.pixels.ranges[last_];
    const Grid grid({last_, region.pixels.ranges}, max_lines_);
    char* const pass_scratch = scratch[pass_scratch_].data();
    for (int64_t first = region.channels.begin; first < region.channels.end;
         first += kBlockChannels) {
      const Interval channels = {first, std::min(first + kBlockChannels, region.channels.end)};
      for (int64_t i = 0; i < grid.size(); ++i) {
        const Box lines = grid[i];
        const Operand halfway =
            Operand::Holding(lines.With(inputs).With(channels), scratch[lines_].data(), kFloatBytes,
                             Length(channels) * kFloatBytes);
        if (Length(inputs) > 0) {
          down_.Compute({lines.With(inputs), channels}, {operands.input, halfway}, pass_scratch);
        }
        across_.Compute({lines.With(outputs), channels}, {halfway, operands.output}, pass_scratch);
      }
    }
  }

  int last_;
  AverageGradientStage down_;
  AverageGradientStage across_;
  AverageGradientStage at_once_;
  int64_t max_lines_;
  ScratchArray<char> lines_;
  ScratchArray<char> pass_scratch_;
};

// Locates the maxima again, and routes each incoming gradient to its own.
class MaxGradientStage final : public PoolGradientStage {
 public:
  MaxGradientStage(const Machine& machine, const Pooler& pooler, Geometry&& planned)
      : PoolGradientStage(machine, pooler, std::move(planned)),
        indices_(mutable_scratch_layout().Add<int64_t>(kBlockPixels * kBlockChannels)),
        patches_(mutable_scratch_layout().Add<kernels::Patch>(MostPatches(geometry().axes))) {}

  // A window is searched again by each task that it touches, so tasks must be much taller.
  Cost CostOf(const Box& pixels) const override {
    Cost cost = PoolGradientStage::CostOf(pixels);
    const int64_t window_rows = LargestWindow(std::span(geometry().axes).subspan(1, 1));
    cost.max_pixels = std::max(cost.max_pixels, 8 * window_rows);
    cost.max_blocks = 1;
    cost.few_tasks = true;
    return cost;
  }

 private:
  void AddTerms(const Box& box, const Operands& operands, const Sums& sums,
                Scratch scratch) const override {
    const int rank = box.rank - 1;
    Box windows = InputsOf({{rank, box.ranges}, box.ranges[rank]}).pixels;
    if (windows.Volume() == 0) return;
    // Across a wrap border, the rows between the intervals are most of the image.
    VisitInputs(1, box.ranges[1], [&](Interval rows) {
      windows.ranges[1] = rows;
      const Grid pixels(windows, kBlockPixels);
      const Grid channels(Box().With(box.ranges[rank]), kBlockChannels);
      for (int64_t i = 0; i < pixels.size() * channels.size(); ++i) {
        const Region block = {pixels[i / channels.size()], channels[i % channels.size()].ranges[0]};
        const Operand indices =
            Operand::Holding(block.pixels.With(block.channels), scratch[indices_].data(),
                             sizeof(int64_t), kBlockChannels * sizeof(int64_t));
        pooler().Locate(geometry().axes, block, operands.forward_input, geometry().output_shape,
                        indices, scratch[patches_]);
        if (sums.type == DataType::kFloat64) {
          Route<double>(block, operands.input, indices, sums.operand, box);
        } else {
          Route<float>(block, operands.input, indices, sums.operand, box);
        }
      }
    });
  }

  // Adds the gradients of `block` whose maxima lie within `owned`.
  template <class Sum>
  void Route(const Region& block, const Operand& gradients, const Operand& indices,
             const Operand& sums, const Box& owned) const {
    const int rank = block.pixels.rank;
    for (int64_t image = block.pixels.ranges[0].begin; image < block.pixels.ranges[0].end;
         ++image) {
      Box pixels = block.pixels.With({block.channels.begin, block.channels.begin + 1});
      pixels.ranges[0] = {image, image + 1};
      const int64_t first =
          sums.origin + image * sums.strides[0] + block.channels.begin * sums.strides[rank];
      ForEachOuter(BoxLoops(pixels, {gradients, indices}), 0, [&](const Offsets& at) {
        const auto* const terms = reinterpret_cast<const float*>(gradients.data + at.input);
        const auto* const positions = reinterpret_cast<const int64_t*>(indices.data + at.output);
        for (int64_t c = 0; c < Length(block.channels); ++c) {
          const std::optional<int64_t> offset = OffsetOf(positions[c], sums, owned);
          if (offset) reinterpret_cast<Sum*>(sums.data + (first + *offset))[c] += terms[c];
        }
      });
    }
  }

  // The bytes from an image's start to the pixel at `position`, if that lies within `owned`.
  std::optional<int64_t> OffsetOf(int64_t position, const Operand& sums, const Box& owned) const {
    if (position < 0) return std::nullopt;
    auto rest = static_cast<uint32_t>(position);  // A narrow division is faster.
    int64_t offset = 0;
    for (int axis = owned.rank - 2; axis > 1; --axis) {
      const auto size = static_cast<uint32_t>(geometry().output_shape[axis]);
      if (!Contains(owned.ranges[axis], rest % size)) return std::nullopt;
      offset += rest % size * sums.strides[axis];
      rest /= size;
    }
    if (!Contains(owned.ranges[1], rest)) return std::nullopt;
    return offset + rest * sums.strides[1];
  }

  ScratchArray<int64_t> indices_;
  ScratchArray<kernels::Patch> patches_;
};

class PoolGradient final : public OperatorImpl {
 public:
  PoolGradient(const Machine& machine, Pooler pooler)
      : OperatorImpl(machine), pooler_(std::move(pooler)) {}

  Result<StagePointer> Prepare(const Shape& input_shape,
                               const PrepareOptions& prepare_options) const override {
    const std::vector<int64_t>& size = prepare_options.output_size;
    if (size.empty()) {
      return Invalid("output_size is empty; a pooling gradient needs the forward input's size");
    }
    const auto rank = static_cast<size_t>(std::max(input_shape.size() - 2, 1));
    PADLESS_RETURN_IF_ERROR(CheckActivationRank(input_shape, rank));
    PADLESS_RETURN_IF_ERROR(CheckAxisList("output_size", size, rank));
    Shape output_shape = input_shape;
    for (size_t i = 0; i < rank; ++i) {
      output_shape[static_cast<int>(i) + 1] = AxisEntry<int64_t>(size, i, 0);
    }
    PADLESS_RETURN_IF_ERROR(CheckShape("output", output_shape).status());
    PADLESS_ASSIGN_OR_RETURN(Geometry geometry, pooler_.PlanWindows(output_shape));
    if (geometry.output_shape != input_shape) {
      return Invalid("input shape is ", input_shape, "; with output_size ", Dims(size),
                     " the pool's output has the shape ", geometry.output_shape);
    }
    std::swap(geometry.input_shape, geometry.output_shape);
    geometry.backward = true;
    if (pooler_.options().kind == PoolKind::kAverage) {
      if (SeparableGradientStage::Pays(geometry)) {
        return Staged<SeparableGradientStage>(machine(), pooler_, std::move(geometry));
      }
      return Staged<AverageGradientStage>(machine(), pooler_, std::move(geometry));
    }
    if (ImagePixels(output_shape) > kMaxIndexedPixels) {
      return Unsupported("output_size is ", Dims(size), "; the limit is ", kMaxIndexedPixels,
                         " pixels");
    }
    return Staged<MaxGradientStage>(machine(), pooler_, std::move(geometry));
  }

 private:
  Pooler pooler_;
};

}  // namespace
}  // namespace internal

Result<Operator> MakePoolGradient(const PoolOptions& options) {
  return internal::MakeOperator(
      options.max_isa, [&](const internal::Machine& machine) -> internal::MadeOperator {
        PADLESS_ASSIGN_OR_RETURN(auto pooler, internal::Pooler::Make(*machine.kernels, options));
        if (options.type != DataType::kFloat32 || options.kind == PoolKind::kLp) {
          return internal::Unsupported(
              options.kind == PoolKind::kLp ? "kind is kLp" : "type is not float32",
              "; only float max and average pooling have a gradient");
        }
        return internal::Made<internal::PoolGradient>(machine, std::move(pooler));
      });
}

}  // namespace padless
