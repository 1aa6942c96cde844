// A 1x1 layer whose weights are mostly zero, as pruning leaves them. Only the others are kept.
#include <algorithm>
#include <limits>

#include "src/exec/panes.h"
#include "src/ops/conv/algorithm.h"
#include "src/ops/conv/conv_operator.h"
#include "src/ops/conv/direct/kernel_choice.h"

namespace padless::internal {
namespace {

using kernels::kPrunedOutputs;
using kernels::kPrunedVectors;

constexpr int64_t kPlanesBytes = 24 << 10;  // A slab's, which suits the smallest L1.
constexpr int64_t kMaxSumsBytes = 128 << 10;
constexpr int64_t kBytesPerWeight = sizeof(float) + sizeof(uint16_t);  // With its row.

int64_t CountNonzero(std::span<const float> weights) {
  return std::ssize(weights) - std::ranges::count(weights, 0.0F);
}

const kernels::DirectKernel& FloatKernel(const KernelSet& set) {
  return GeneralDirectKernel(set, {});
}
int64_t PlaneBytes(const kernels::DirectKernel& kernel) {
  return kPrunedVectors * kernel.layout.VectorBytes();
}
int64_t SlabsFor(const kernels::DirectKernel& kernel, const FilterShape& shape) {
  return CeilDiv(shape.inputs(), kPlanesBytes / PlaneBytes(kernel));
}

// For so many weights that are not zero, in tiles of at most kPrunedVectors.
double PrunedCycles(const kernels::DirectKernel& kernel, const FilterShape& shape, int64_t weights,
                    double pixels) {
  const CpuFamily family = FamilyOf(kernel);
  const double vectors = std::ceil(pixels / kernel.layout.lanes);
  const double tiles = std::ceil(vectors / kPrunedVectors);
  // A weight and its place take two more loads, and fewer than eight sums wait for each other.
  const double loads = static_cast<double>(weights) * std::max(vectors + 2 * tiles, 8 * tiles);
  const auto lists = static_cast<double>(shape.outputs() * SlabsFor(kernel, shape));
  return loads / tuning::kMultipliesPerCycle[family] +
         tiles * lists * tuning::kCyclesPerPrunedList[family] +
         vectors * static_cast<double>(shape.inputs() + shape.outputs()) *
             tuning::kCyclesToTransposeVector[family];
}

class PrunedFilter {
 public:
  PrunedFilter(const kernels::DirectKernel& kernel, const Filter& filter)
      : bias_(filter.bias.begin(), filter.bias.end()) {
    const int64_t slabs = SlabsFor(kernel, filter);
    const int64_t count = CountNonzero(filter.weights);
    weights_.reserve(count);
    rows_.reserve(count);
    starts_.reserve(slabs * filter.outputs() + 1);  // The slabs point into it.
    for (int64_t slab = 0; slab < slabs; ++slab) {
      const Interval inputs = EvenPart({0, filter.inputs()}, slabs, slab);
      slabs_.push_back(
          {inputs.begin, static_cast<int>(Length(inputs)), starts_.data() + starts_.size()});
      for (int64_t output = 0; output < filter.outputs(); ++output) {
        starts_.push_back(static_cast<uint32_t>(weights_.size()));
        for (int64_t i = 0; i < Length(inputs); ++i) {
          const float weight = filter.Row(output)[inputs.begin + i];
          if (weight == 0) continue;
          weights_.push_back(weight);
          rows_.push_back(static_cast<uint16_t>(i * PlaneBytes(kernel)));
        }
      }
    }
    starts_.push_back(static_cast<uint32_t>(weights_.size()));
  }

  int64_t weights() const { return std::ssize(weights_); }
  int64_t bytes() const {
    return weights() * kBytesPerWeight + std::ssize(starts_) * int64_t{sizeof(uint32_t)};
  }

  void FillIn(kernels::PrunedArgs& args) const {
    args.slabs = slabs_.data();
    args.slab_count = std::ssize(slabs_);
    args.weights = weights_.data();
    args.rows = rows_.data();
    args.epilogue.bias = bias_.data();
  }

 private:
  std::vector<float> bias_;
  std::vector<float> weights_;
  std::vector<uint16_t> rows_;
  std::vector<uint32_t> starts_;
  std::vector<kernels::PrunedSlab> slabs_;
};

class PrunedStage final : public ConvStage {
 public:
  PrunedStage(const ConvOperator& op, const PrunedFilter& filter, Geometry&& planned)
      : ConvStage(op, std::move(planned), {op.spec().filter.outputs(), kPrunedOutputs}),
        kernel_(FloatKernel(*op.machine().kernels)),
        filter_(filter),
        tile_pixels_(int64_t{kPrunedVectors} * kernel_.layout.lanes) {
    const int64_t block_bytes = kPrunedOutputs * PlaneBytes(kernel_);
    const bool keeps_sums = SlabsFor(kernel_, spec().filter) > 1;
    blocks_at_once_ =
        keeps_sums ? std::min(blocks().size(), kMaxSumsBytes / block_bytes) : blocks().size();
    ScratchLayout& layout = mutable_scratch_layout();
    pixels_ = layout.Add<Offsets>(tile_pixels_);
    planes_ =
        layout.Add<char>(std::min(kPlanesBytes, spec().filter.inputs() * PlaneBytes(kernel_)));
    sums_ = layout.Add<char>(block_bytes * (keeps_sums ? blocks_at_once_ : 1));
    tile_ = layout.Add<char>(block_bytes);
  }

  Cost CostOf(const Box& pixels) const override {
    const auto count = static_cast<double>(pixels.Volume());
    const int64_t row =
        pixels.Volume() / std::max<int64_t>(Length(pixels.ranges[0]) * Length(pixels.ranges[1]), 1);
    // Threads with different channels would all transpose the inputs.
    return {.cycles = PrunedCycles(kernel_, spec().filter, filter_.weights(), count),
            .weights_over_inputs = count < 2 * static_cast<double>(tile_pixels_) ? 100 : 0.1,
            .few_tasks = true,
            .weight_bytes = static_cast<double>(filter_.bytes()),
            .row_multiple = std::max<int64_t>(tile_pixels_ / std::max<int64_t>(row, 1), 1)};
  }

 private:
  bool NumbersChannelsPlainly() const override { return true; }

  void ComputeRegion(const Region& region, const Operands& operands,
                     Scratch scratch) const override {
    const Addressing addressing(operands.input, operands.output, operands.residual);
    const std::span<Offsets> pixels = scratch[pixels_];
    kernels::PrunedArgs args = {};
    args.buffers = addressing.buffers;
    args.pixels = pixels.data();
    args.epilogue = Epilogue();
    args.planes = scratch[planes_].data();
    args.sums = scratch[sums_].data();
    args.tile = scratch[tile_].data();
    filter_.FillIn(args);
    const Interval all = blocks().BlocksOf(region.channels);
    const int64_t parts = CeilDiv(Length(all), blocks_at_once_);
    const auto run_tile = [&] {
      for (int64_t part = 0; part < parts; ++part) {
        const Interval channels = blocks().ChannelsOf(EvenPart(all, parts, part));
        args.first_output = channels.begin;
        args.end_output = channels.end;
        kernel_.sparse->run_pruned(args);
      }
      args.count = 0;
    };
    const int64_t vectors = CeilDiv(region.pixels.Volume(), kernel_.layout.lanes);
    const int64_t tiles = CeilDiv(vectors, kPrunedVectors);
    int64_t tile = 0;
    int64_t wanted = 0;
    ForEachPane(geometry().axes, region.pixels, [&](const Pane& pane) {
      ForEachOuter(PaneLoops(pane, addressing), 0, [&](const Offsets& pixel) {
        if (args.count == 0)
          wanted = Length(EvenPart({0, vectors}, tiles, tile++)) * kernel_.layout.lanes;
        pixels[args.count++] = pixel;
        if (args.count == wanted) run_tile();
      });
    });
    if (args.count > 0) run_tile();
  }

  const kernels::DirectKernel& kernel_;
  const PrunedFilter& filter_;
  int64_t tile_pixels_;
  int64_t blocks_at_once_;
  ScratchArray<Offsets> pixels_;
  ScratchArray<char> planes_;
  ScratchArray<char> sums_;
  ScratchArray<char> tile_;
};

class PrunedConv final : public ConvOperator {
 public:
  explicit PrunedConv(ConvProblem&& problem)
      : ConvOperator(problem.machine, std::move(problem.spec)),
        filter_(FloatKernel(*machine().kernels), problem.filter) {}

  int64_t PackedBytes() const override { return filter_.bytes(); }
  std::string DescribeKernel() const override { return "pruned"; }

 private:
  Result<StagePointer> MakeStage(Geometry&& geometry) const override {
    return Staged<PrunedStage>(*this, filter_, std::move(geometry));
  }

  PrunedFilter filter_;
};

bool IsPruned(const ConvProblem& problem) {
  const auto& [spec, filter] = std::tie(problem.spec, problem.filter);
  const auto is_plain = [](const AxisSpec& axis) { return axis.upsample == 1 && !HasPads(axis); };
  if (filter.taps() != 1 || filter.groups != 1 || filter.inputs() < kernels::kLeastPrunedSlab ||
      spec.transposed || spec.types.input != DataType::kFloat32 ||
      !std::ranges::all_of(spec.axes, is_plain) ||
      FloatKernel(*problem.machine.kernels).sparse == nullptr ||
      filter.weights.size() > std::numeric_limits<uint32_t>::max()) {
    return false;
  }
  // Most layers have no zero at all, which their first rows show.
  const std::span<const float> all = filter.weights;
  const auto are_half_zero = [](std::span<const float> weights) {
    return 2 * CountNonzero(weights) < std::ssize(weights);
  };
  return are_half_zero(all.first(all.size() / 4)) && are_half_zero(all);
}

double PrunedCost(const ConvProblem& problem, const Workload& workload) {
  const Filter& filter = problem.filter;
  const int64_t weights = CountNonzero(filter.weights);
  return PrunedCycles(FloatKernel(*problem.machine.kernels), filter, weights, workload.taps) +
         static_cast<double>(weights * kBytesPerWeight) /
             tuning::kWeightBytesPerCycle[problem.family()] / 2;
}

}  // namespace

constinit const Algorithm kPrunedAlgorithm = {
    .name = "direct_pruned",
    .option = ConvAlgorithm::kDirect,
    .supports = IsPruned,
    .cost = PrunedCost,
    .make = [](ConvProblem&& problem) { return Made<PrunedConv>(std::move(problem)); }};

}  // namespace padless::internal
