// Pad and its gradient. To the planner, padding is a window of one tap; each pane is then a strided
// copy or a fill.
#include "padless/pad.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "src/base/limits.h"
#include "src/exec/panes.h"
#include "src/ops/copy_blocks.h"
#include "src/ops/element_types.h"
#include "src/ops/operator_impl.h"
#include "src/ops/scatter.h"
#include "src/planner/geometry.h"

namespace padless {
namespace internal {
namespace {

template <class T>
Result<std::vector<uint8_t>> BytesOf(double value, DataType type) {
  using Limits = std::numeric_limits<T>;
  // The upper bound is exclusive because a double cannot hold the largest int64.
  if (Limits::is_integer &&
      !(value == std::trunc(value) && value >= static_cast<double>(Limits::min()) &&
        value < std::ldexp(1.0, Limits::digits))) {
    return Invalid("value is ", value, "; ", type, " must hold it exactly");
  }
  const auto element = static_cast<T>(value);
  std::vector<uint8_t> bytes(sizeof(T));
  std::memcpy(bytes.data(), &element, sizeof(T));
  return bytes;
}

Result<std::vector<uint8_t>> FillElement(const PadOptions& options) {
  const int size = ElementSize(options.type);
  if (size == 0) return Invalid("type is ", options.type, "; it must be a DataType");
  if (!options.value_bytes.empty()) {
    if (std::ssize(options.value_bytes) == size) return options.value_bytes;
    return Invalid("value_bytes has ", options.value_bytes.size(), " bytes; an element has ", size);
  }
  if (options.type < OpaqueType(0)) {
    return VisitType(options.type,
                     [&](auto tag) { return BytesOf<decltype(tag)>(options.value, options.type); });
  }
  if (options.value == 0) return std::vector<uint8_t>(size);
  return Invalid("value is ", options.value, "; an opaque type takes 0, or value_bytes");
}

Status CheckPadOptions(const PadOptions& options) {
  if (options.pads.empty()) return Invalid("pads is empty; it needs a pair for each dimension");
  if (options.pads.size() > kMaxRank) {
    return Unsupported("pads has ", options.pads.size(), " pairs; the rank must be at most ",
                       kMaxRank);
  }
  PADLESS_RETURN_IF_ERROR(CheckAxisList("borders", options.borders, options.pads.size()));
  for (size_t i = 0; i < options.pads.size(); ++i) {
    const auto [lo, hi] = options.pads[i];
    Status status = CheckWindow({.border = AxisEntry(options.borders, i, Border::kConstant)});
    if (std::min(lo, hi) < -kMaxElements || std::max(lo, hi) > kMaxElements) {
      status = Invalid("pads ", options.pads[i], " overflow: a tensor may have ", kMaxElements,
                       " elements at most");
    }
    if (!status.ok()) return OnAxis(i, status);
  }
  return {};
}

Result<AxisPlan> PlanPaddedAxis(int64_t size, Pads pads, Border border) {
  const Pads crop = {std::max<int64_t>(-pads.lo, 0), std::max<int64_t>(-pads.hi, 0)};
  if (crop.lo + crop.hi > size) {
    return Invalid("pads ", pads, " crop more than the size ", size);
  }
  PADLESS_ASSIGN_OR_RETURN(AxisPlan plan, PlanAxis({.input_size = size - crop.lo - crop.hi,
                                                    .padding = PaddingKind::kExplicit,
                                                    .pads = {pads.lo + crop.lo, pads.hi + crop.hi},
                                                    .border = border}));
  for (AxisRun& run : plan.runs) {
    for (TapSpan& span : run.taps) span.first_input += crop.lo;
  }
  return plan;
}

// A task's panes interleave in memory, so it is kept small enough to stay in cache between them.
Cost CostOfElements(const Box& elements, DataType type, const CacheSizes& caches) {
  return {.cycles = static_cast<double>(elements.Volume() * ElementSize(type)) / 16,
          .max_pixels = caches.l2 / 4 / ElementSize(type)};
}

class PadStage final : public OperatorStage {
 public:
  PadStage(const Machine& machine, Geometry&& planned, DataType type, const std::vector<char>& fill)
      : OperatorStage(std::move(planned), {type, type}, {1, 1}), machine_(machine), fill_(fill) {}

  const char* algorithm() const override { return "pad"; }
  Cost CostOf(const Box& pixels) const override {
    return CostOfElements(pixels, signature().output, machine_.caches);
  }

 private:
  void ComputeRegion(const Region& region, const Operands& operands,
                     Scratch /*scratch*/) const override {
    const Addressing addressing(operands.input, operands.output);
    ForEachPane</*kInOrder=*/true>(geometry().axes, region.pixels,
                                   [&](const Pane& pane) { WritePane(pane, addressing); });
  }

  // The innermost loop, where contiguous, becomes a block of bytes, and the next one a CopyBlocks.
  void WritePane(const Pane& pane, const Addressing& addressing) const {
    const int64_t size = ElementSize(signature().output);
    const bool copies = pane.HasTaps();
    const Loops loops = PaneLoops(pane, addressing);
    const bool contiguous = loops.levels > 0 && loops.steps[0].output == size &&
                            (!copies || loops.steps[0].input == size);
    const int64_t bytes = contiguous ? loops.counts[0] * size : size;
    const int level = contiguous ? 1 : 0;
    const int64_t count = level < loops.levels ? loops.counts[level] : 1;
    const Offsets step = level < loops.levels ? loops.steps[level] : Offsets{};
    ForEachOuter(loops, level + 1, [&](const Offsets& at) {
      char* const to = addressing.buffers.output + at.output;
      if (copies) return CopyBlocks(to, addressing.buffers.input + at.input, bytes, count, step);
      for (int64_t done = 0; done < bytes; done += std::ssize(fill_)) {
        CopyBlocks(to + done, fill_.data(), std::min<int64_t>(bytes - done, std::ssize(fill_)),
                   count, step);
      }
    });
  }

  const Machine& machine_;
  const std::vector<char>& fill_;
};

class PadGradientStage final : public GradientStage {
 public:
  PadGradientStage(const Machine& machine, Geometry&& planned, DataType type)
      : GradientStage(std::move(planned), {type, type}, {1, 1}), machine_(machine) {}

  const char* algorithm() const override { return "pad_gradient"; }
  Cost CostOf(const Box& pixels) const override {
    return CostOfElements(pixels, signature().output, machine_.caches);
  }

 private:
  void AddTerms(const Box& box, const Operands& operands, const Sums& sums,
                Scratch /*scratch*/) const override {
    Scatter(*machine_.kernels, geometry().axes, operands.input, sums, box, Divisor::kDataTaps);
  }

  const Machine& machine_;
};

class PadOperator final : public OperatorImpl {
 public:
  PadOperator(const Machine& machine, PadOptions options, const std::vector<uint8_t>& fill,
              bool gradient)
      : OperatorImpl(machine), options_(std::move(options)), gradient_(gradient) {
    constexpr size_t kFillBytes = 4096;
    while (fill_.size() < kFillBytes) fill_.insert(fill_.end(), fill.begin(), fill.end());
  }

  Result<StagePointer> Prepare(const Shape& input_shape,
                               const PrepareOptions& prepare_options) const override {
    PADLESS_RETURN_IF_ERROR(RefuseOutputSize(prepare_options));
    PADLESS_ASSIGN_OR_RETURN(Geometry geometry, PlanAllAxes(input_shape));
    if (gradient_) return Staged<PadGradientStage>(machine(), std::move(geometry), options_.type);
    return Staged<PadStage>(machine(), std::move(geometry), options_.type, fill_);
  }

 private:
  Result<Geometry> PlanAllAxes(const Shape& input_shape) const {
    if (input_shape.size() != std::ssize(options_.pads)) {
      return Invalid("input shape is ", input_shape, "; its rank must be ", options_.pads.size(),
                     ", the length of pads");
    }
    Geometry geometry = {input_shape, {}, {}, gradient_, options_.pads};
    for (int i = 0; i < input_shape.size(); ++i) {
      const Pads pads = options_.pads[i];
      const int64_t unpadded = input_shape[i] - (gradient_ ? pads.lo + pads.hi : 0);
      if (unpadded < 0) {
        return OnAxis(i, Invalid("input size ", input_shape[i], " is less than the pads ", pads));
      }
      Result<AxisPlan> axis =
          PlanPaddedAxis(unpadded, pads, AxisEntry(options_.borders, i, Border::kConstant));
      if (!axis.ok()) return OnAxis(i, axis.status());
      geometry.output_shape.push_back(gradient_ ? unpadded : axis->geometry.output_size);
      geometry.axes.push_back(*std::move(axis));
    }
    PADLESS_RETURN_IF_ERROR(CheckShape("output", geometry.output_shape).status());
    return geometry;
  }

  PadOptions options_;
  bool gradient_;
  std::vector<char> fill_;  // The constant, many times over.
};

Result<Operator> MakePadOperator(const PadOptions& options, bool gradient) {
  return MakeOperator(options.max_isa, [&](const Machine& machine) -> MadeOperator {
    PADLESS_RETURN_IF_ERROR(CheckPadOptions(options));
    PADLESS_ASSIGN_OR_RETURN(const std::vector<uint8_t> fill, FillElement(options));
    if (gradient && options.type != DataType::kFloat32) {
      return Unsupported("type is ", options.type, "; only float32 has a gradient");
    }
    return Made<PadOperator>(machine, options, fill, gradient);
  });
}

}  // namespace
}  // namespace internal

Result<Operator> MakePad(const PadOptions& options) {
  return internal::MakePadOperator(options, /*gradient=*/false);
}

Result<Operator> MakePadGradient(const PadOptions& options) {
  return internal::MakePadOperator(options, /*gradient=*/true);
}

Result<Tensor> Pad(const ConstTensorView& input, const PadOptions& options) {
  return internal::CatchOutOfMemory([&] {
    PadOptions typed = options;
    typed.type = input.type();
    return internal::ApplyOnce(MakePad(typed), input);
  });
}

}  // namespace padless
