// Forward pooling, in one pass or, for large overlapping windows, in two.
#include "padless/pool.h"

#include <algorithm>

#include "src/ops/element_types.h"
#include "src/ops/pool/pooler.h"
#include "src/ops/pool/running_axis.h"
#include "src/ops/pool/stretches.h"
#include "src/runtime/memory.h"

namespace padless {
namespace internal {
namespace {

using kernels::kMaxByteAverageTaps;

bool IsByteAverage(const PoolOptions& options) {
  return options.kind == PoolKind::kAverage && IsByteType(options.type);
}

// The one axis on which an output reads anything but its own place; 0 if there are more, or none.
int OnlyPooledAxis(const Pooler& pooler, const Geometry& geometry) {
  int found = 0;
  for (int i = 0; i < std::ssize(pooler.axes()); ++i) {
    const AxisSpec& axis = pooler.axes()[i];
    if (axis.kernel == 1 && axis.stride == 1 && geometry.pads[i] == Pads{}) continue;
    if (found > 0) return 0;
    found = i + 1;
  }
  return found;
}

// In one pass over each window.
class PoolStage : public OperatorStage {
 public:
  PoolStage(const Pooler& pooler, Geometry&& planned)
      : OperatorStage(
            std::move(planned), SignatureOf(pooler, planned),
            {planned.output_shape.back(), kCacheLine / ElementSize(pooler.options().type)}),
        pooler_(pooler),
        patches_(mutable_scratch_layout().Add<kernels::Patch>(MostPatches(geometry().axes))) {}

  const char* algorithm() const override { return "pool"; }
  Cost CostOf(const Box& pixels) const override {
    return CostOfTaps(pixels, LargestWindow(geometry().axes));
  }

 protected:
  const Pooler& pooler() const { return pooler_; }
  std::span<kernels::Patch> Patches(Scratch scratch) const { return scratch[patches_]; }

  Cost CostOfTaps(const Box& pixels, int64_t taps) const {
    const auto outputs = static_cast<double>(pixels.Volume() * geometry().output_shape.back());
    const double inputs =
        outputs * static_cast<double>(Box::Whole(geometry().input_shape, pixels.rank).Volume()) /
        static_cast<double>(geometry().OutputPixels().Volume());
    return {.cycles = (outputs * static_cast<double>(taps + 2) / 40 +
                       inputs / tuning::kSharedBytesPerCycle[HostFamily()]) *
                      ElementSize(signature().input)};
  }

  virtual void Reduce(const Region& region, const Operands& operands, Scratch scratch) const {
    pooler_.Reduce(geometry().axes, region, operands.input, operands.output, scratch[patches_]);
  }

 private:
  static Signature SignatureOf(const Pooler& pooler, const Geometry& geometry) {
    return {.input = pooler.options().type,
            .output = pooler.options().type,
            .takes_indices =
                pooler.can_locate() && ImagePixels(geometry.input_shape) <= kMaxIndexedPixels};
  }

  void ComputeRegion(const Region& region, const Operands& operands, Scratch scratch) const final {
    Reduce(region, operands, scratch);
    if (operands.indices.data == nullptr) return;
    pooler_.Locate(geometry().axes, region, operands.input, geometry().input_shape,
                   operands.indices, scratch[patches_]);
  }

  const Pooler& pooler_;
  ScratchArray<kernels::Patch> patches_;
};

// For few channels: a vector holds neighbouring taps.
class RowPoolStage final : public PoolStage {
 public:
  using PoolStage::PoolStage;

 private:
  void Reduce(const Region& region, const Operands& operands, Scratch scratch) const override {
    pooler().ReduceAlongRows(geometry().axes, region, operands.input, operands.output,
                             Patches(scratch));
  }
};

class RunningPoolStage final : public PoolStage {
 public:
  RunningPoolStage(const Pooler& pooler, Geometry&& planned, int axis)
      : PoolStage(pooler, std::move(planned)),
        axis_(pooler, geometry(), axis, mutable_scratch_layout()) {}

  const char* algorithm() const override { return "pool_running"; }
  Cost CostOf(const Box& pixels) const override { return CostOfTaps(pixels, axis_.Taps()); }

 private:
  void Reduce(const Region& region, const Operands& operands, Scratch scratch) const override {
    axis_.Reduce(region, operands.input, operands.output, scratch);
  }

  RunningAxis axis_;
};

// Pools the outer axes first, for every input column, which costs the window's height per column.
// The last axis then costs only its width.
class SeparablePoolStage final : public PoolStage {
 public:
  // An 8-bit average, or a rescaled maximum, would be rounded twice.
  static bool Pays(const PoolOptions& options, const Geometry& geometry, CpuFamily family) {
    const int last = geometry.input_shape.size() - 2;
    const int64_t width = geometry.input_shape[last];
    if (last < 2 || IsByteAverage(options) || options.quantization) return false;
    const auto height = static_cast<double>(LargestWindow(std::span(geometry.axes).first(last)));
    const double width_taps = TotalTaps(geometry.axes.back());
    return (height + tuning::kTapsPerStore[family]) * static_cast<double>(width) + width_taps <
           tuning::kMostSeparableShare[family] * height * width_taps;
  }

  SeparablePoolStage(const Pooler& pooler, Geometry&& planned, const CacheSizes& caches,
                     CpuFamily family)
      : PoolStage(pooler, std::move(planned)), down_(geometry().axes), across_(geometry().axes) {
    const int last = geometry().input_shape.size() - 2;
    down_[last] = PlanIdentityAxis(geometry().input_shape[last]);
    for (int axis = 1; axis < last; ++axis) {
      across_[axis] = PlanIdentityAxis(geometry().output_shape[axis]);
    }
    // Whole pixels go first, since memory is fastest read in order; then as many lines as fill L1.
    const int64_t width = std::min(geometry().input_shape[last], kMaxStretchInputs);
    max_blocks_ = std::clamp<int64_t>(caches.l2 / (width * kCacheLine), 1,
                                      std::clamp<int64_t>(blocks().size(), 1, 64));
    const int64_t line_bytes = width * HalfwayPixelBytes(max_blocks_);
    max_lines_ = std::max<int64_t>(1, caches.l1 / line_bytes);
    lines_ = mutable_scratch_layout().Add<char>(max_lines_ * line_bytes);
    pass_patches_ = mutable_scratch_layout().Add<kernels::Patch>(
        std::max(MostPatches(down_), MostPatches(across_)));
    if (RunningAxis::Pays(pooler, geometry(), last, family))
      running_.emplace(pooler, geometry(), last, mutable_scratch_layout());
  }

  const char* algorithm() const override { return "pool_separable"; }
  Cost CostOf(const Box& pixels) const override {
    Cost cost = CostOfTaps(pixels, LargestWindow(down_) + LargestWindow(across_));
    cost.max_pixels = max_lines_;
    cost.max_blocks = max_blocks_;
    cost.whole_axes = 1;
    return cost;
  }

 private:
  // Whole pixels lie back to back, so that the passes can run along the row.
  int64_t HalfwayPixelBytes(int64_t block_count) const {
    const int64_t all =
        std::max<int64_t>(geometry().input_shape.back(), 1) * ElementSize(signature().input);
    return block_count == blocks().size() ? all : block_count * kCacheLine;
  }

  void Reduce(const Region& region, const Operands& operands, Scratch scratch) const override {
    const int last = region.pixels.rank - 1;
    const Box lines = {last, region.pixels.ranges};
    CutIntoStretches(
        *this, last, region.pixels.ranges[last],
        [&](Interval outputs, Interval inputs) {
          ReduceTwice({lines.With(outputs), region.channels}, inputs, operands, scratch);
        },
        [&](Interval output) {
          PoolStage::Reduce({lines.With(output), region.channels}, operands, scratch);
        });
  }

  void ReduceTwice(const Region& region, Interval inputs, const Operands& operands,
                   Scratch scratch) const {
    const int last = region.pixels.rank - 1;
    const Interval outputs = region.pixels.ranges[last];
    const Interval all = blocks().BlocksOf(region.channels);
    const Grid grid({last, region.pixels.ranges}, max_lines_);
    for (int64_t i = 0; i < grid.size(); ++i) {
      const Box lines = grid[i];
      for (int64_t first = all.begin; first < all.end; first += max_blocks_) {
        const Interval some = {first, std::min(first + max_blocks_, all.end)};
        const Interval channels = blocks().ChannelsOf(some);
        const Operand halfway =
            Operand::Holding(lines.With(inputs).With(channels), scratch[lines_].data(),
                             ElementSize(signature().input), HalfwayPixelBytes(Length(some)));
        pooler().Reduce(down_, {lines.With(inputs), channels}, operands.input, halfway,
                        scratch[pass_patches_]);
        const Region result = {lines.With(outputs), channels};
        if (running_) {
          running_->Reduce(result, halfway, operands.output, scratch);
        } else {
          pooler().Reduce(across_, result, halfway, operands.output, scratch[pass_patches_]);
        }
      }
    }
  }

  // The axes of the two passes.
  std::vector<AxisPlan> down_;
  std::vector<AxisPlan> across_;
  std::optional<RunningAxis> running_;  // It takes the second pass, if there is one.
  // What the scratch between them holds.
  int64_t max_blocks_;
  int64_t max_lines_;
  ScratchArray<char> lines_;
  ScratchArray<kernels::Patch> pass_patches_;
};

class ForwardPool final : public OperatorImpl {
 public:
  ForwardPool(const Machine& machine, Pooler pooler)
      : OperatorImpl(machine), pooler_(std::move(pooler)) {}

  Result<StagePointer> Prepare(const Shape& input_shape,
                               const PrepareOptions& prepare_options) const override {
    PADLESS_RETURN_IF_ERROR(RefuseOutputSize(prepare_options));
    PADLESS_ASSIGN_OR_RETURN(Geometry geometry, pooler_.PlanWindows(input_shape));
    const PoolOptions& options = pooler_.options();
    if (IsByteAverage(options)) {
      const int64_t taps =
          options.kernel.empty() ? LargestWindow(geometry.axes) : KernelTaps(options);
      if (taps > kMaxByteAverageTaps) {
        if (options.quantization) return Staged<PoolStage>(pooler_, std::move(geometry));
        return Unsupported("a window has ", taps, " taps; an 8-bit average could overflow 32 bits ",
                           "above ", kMaxByteAverageTaps);
      }
    }
    const CpuFamily family = FamilyOf(*machine().kernels);
    const int axis = OnlyPooledAxis(pooler_, geometry);
    if (axis > 0 && RunningAxis::Pays(pooler_, geometry, axis, family))
      return Staged<RunningPoolStage>(pooler_, std::move(geometry), axis);
    if (SeparablePoolStage::Pays(options, geometry, family))
      return Staged<SeparablePoolStage>(pooler_, std::move(geometry), machine().caches, family);
    if (pooler_.PrefersRows(geometry)) return Staged<RowPoolStage>(pooler_, std::move(geometry));
    return Staged<PoolStage>(pooler_, std::move(geometry));
  }

 private:
  Pooler pooler_;
};

}  // namespace
}  // namespace internal

Result<Operator> MakePool(const PoolOptions& options) {
  return internal::MakeOperator(
      options.max_isa, [&](const internal::Machine& machine) -> internal::MadeOperator {
        PADLESS_ASSIGN_OR_RETURN(auto pooler, internal::Pooler::Make(*machine.kernels, options));
        return internal::Made<internal::ForwardPool>(machine, std::move(pooler));
      });
}

Result<Tensor> Pool(const ConstTensorView& input, const PoolOptions& options) {
  return internal::CatchOutOfMemory([&] {
    PoolOptions typed = options;
    typed.type = input.type();
    return internal::ApplyOnce(MakePool(typed), input);
  });
}

}  // namespace padless
