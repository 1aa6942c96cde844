#include "src/ops/conv/direct/zero_skipper.h"

#include <algorithm>
#include <cmath>

#include "src/runtime/tuning.h"

namespace padless::internal {
namespace {

// Each group brings the weights into L1 anew. Larger ones gain no more.
constexpr int64_t kMaxGroupPixels = 200;

int64_t PanelsToFillTile(CpuFamily family, const kernels::Panel& panel) {
  return CeilDiv(static_cast<int64_t>(tuning::kSparseVectors[family]), panel.vectors);
}

// How many of the first of these panels go into one tile; 0 if they are too few.
int PanelsOfTile(CpuFamily family, std::span<const kernels::Panel> panels) {
  const kernels::Panel& first = panels.front();
  const auto differs = [&](const kernels::Panel& panel) {
    return panel.vectors != first.vectors || panel.input != first.input;
  };
  const int64_t alike = std::ranges::find_if(panels, differs) - panels.begin();
  const int64_t tiles = std::max(alike / PanelsToFillTile(family, first),
                                 CeilDiv(alike, kernels::kMostSparseVectors / first.vectors));
  const auto count = static_cast<int>(CeilDiv(alike, tiles));
  return first.vectors > 1 && count * first.vectors >= kernels::kLeastSparseVectors ? count : 0;
}

// What the sparse tile's time depends on, beside the zeros.
struct Work {
  int64_t pixels;
  int64_t vectors;
  int64_t steps;
  int64_t block_steps;
};

// The sparse tile's time over the direct tile's.
double SparseOverDirect(CpuFamily family, const Work& work, double zeros) {
  const auto per = [](int64_t count) { return 1 / static_cast<double>(count); };
  // For a single pixel the direct tile too loads a weight for each multiply.
  const double loading =
      work.pixels > 1 ? tuning::kPixelsToLoadBlock[family] * per(work.pixels) : 0;
  const double share = 1 - zeros + loading +
                       tuning::kStepsPerSparseBlock[family] * per(work.block_steps) +
                       tuning::kStepsPerSparseSum[family] * per(work.steps);
  return share * std::max(1.0, 8 * per(work.vectors));  // Fewer sums wait for each other.
}

}  // namespace

bool ZeroSkipper::Serves(const kernels::DirectKernel& kernel, const FilterShape& shape,
                         const ConvSpec& spec) {
  constexpr int64_t kLeastInputs = 32;
  constexpr int64_t kMaxTaps = 64;
  // A border's value would give each pane a bias of its own.
  return kernel.sparse != nullptr && spec.border_value == 0 && shape.group_inputs >= kLeastInputs &&
         shape.taps() <= kMaxTaps &&
         CeilDiv(shape.group_outputs, kernel.layout.lanes) >= kernels::kLeastSparseVectors;
}

double ZeroSkipper::LikelyShareOfTime(const kernels::DirectKernel& kernel,
                                      const ConvProblem& problem, double pixels) {
  if (!problem.follows_relu || !Serves(kernel, problem.filter, problem.spec)) return 1;
  const Filter& filter = problem.filter;
  const Work work = {std::llround(std::min<double>(pixels, kMaxGroupPixels)),
                     CeilDiv(filter.group_outputs, kernel.layout.lanes),
                     filter.taps() * filter.group_inputs, kernels::kMostSparseSteps};
  return std::min(
      1.0, SparseOverDirect(problem.family(), work, tuning::kZerosAfterRelu[problem.family()]));
}

ZeroSkipper::ZeroSkipper(const DirectFilter& filter, const CacheSizes& caches,
                         ScratchLayout& layout)
    : filter_(filter),
      shape_(filter.shape()),
      l1_(caches.l1),
      pixels_(layout.Add<Offsets>(kMaxGroupPixels)),
      inputs_(layout.Add<const char*>(kMaxGroupPixels * shape_.taps())),
      sums_(layout.Add<char>(kMaxGroupPixels * kernels::kMostSparseVectors *
                             filter.kernel().layout.VectorBytes())) {}

int64_t ZeroSkipper::PanelsAtOnce() const {
  return PanelsToFillTile(FamilyOf(filter_.kernel()), filter_.panels().front());
}

void ZeroSkipper::Gather(std::span<const AxisPlan> axes, const Box& pixels, int64_t input,
                         const Addressing& addressing, Scratch scratch) const {
  const int64_t count = pixels.Volume();
  const std::span<const char*> inputs = scratch[inputs_].first(count * shape_.taps());
  std::ranges::fill(inputs, nullptr);
  const std::span<Offsets> list = scratch[pixels_];
  int64_t end = 0;
  ForEachPane(axes, pixels, [&](const Pane& pane) {
    const int64_t begin = end;
    ForEachOuter(PaneLoops(pane, addressing), 0,
                 [&](const Offsets& pixel) { list[end++] = pixel; });
    ForEachTap(pane, pane.rank, shape_.kernel, addressing, [&](int64_t tap, const Offsets& at) {
      for (int64_t m = begin; m < end; ++m)
        inputs[tap * count + m] = addressing.buffers.input + (list[m].input + at.input + input);
    });
  });
}

double ZeroSkipper::ShareOfZeros(int64_t pixels, Scratch scratch) const {
  constexpr int64_t kSamples = 5;
  constexpr int64_t kMaxChannels = 256;
  const std::span<const char*> inputs = scratch[inputs_].first(pixels * shape_.taps());
  const int64_t channels = std::min(shape_.group_inputs, kMaxChannels);
  const int64_t samples = std::min<int64_t>(kSamples, std::ssize(inputs));
  int64_t zeros = 0;
  int64_t all = 0;
  for (int64_t i = 0; i < samples; ++i) {
    const char* const input = inputs[(2 * i + 1) * std::ssize(inputs) / (2 * samples)];
    if (input == nullptr) continue;
    zeros += filter_.kernel().sparse->count_zeros(input, channels);
    all += channels;
  }
  return static_cast<double>(zeros) / static_cast<double>(std::max<int64_t>(all, 1));
}

void ZeroSkipper::Convolve(std::span<const AxisPlan> axes, const Region& region,
                           const Addressing& addressing, const kernels::Epilogue& epilogue,
                           Scratch scratch, FunctionRef<const Region&> dense) const {
  const ChannelBlocks blocks = filter_.blocks();
  const Interval all = blocks.BlocksOf(region.channels);
  const std::span<const kernels::Panel> panels = filter_.panels().first(all.end);
  // One pixel tells apart the inputs that come from no ReLU, at next to no cost.
  Box middle = region.pixels;
  for (Interval& range : std::span(middle.ranges).first(middle.rank))
    range = {(range.begin + range.end) / 2, (range.begin + range.end) / 2 + 1};
  Gather(axes, middle, panels[all.begin].input, addressing, scratch);
  constexpr double kFewZeros = 0.15;
  if (ShareOfZeros(1, scratch) < kFewZeros) return dense(region);

  kernels::SparseArgs args = {.buffers = addressing.buffers,
                              .pixels = scratch[pixels_].data(),
                              .count = 0,
                              .inputs = scratch[inputs_].data(),
                              .taps = shape_.taps(),
                              .channels = shape_.group_inputs,
                              .block_steps = 0,
                              .panels = nullptr,
                              .panel_count = 0,
                              .epilogue = epilogue,
                              .sums = scratch[sums_].data()};
  args.epilogue.bias = filter_.interior_bias();
  const kernels::PanelLayout& layout = filter_.kernel().layout;
  const CpuFamily family = FamilyOf(filter_.kernel());
  const Grid groups(region.pixels, kMaxGroupPixels);
  for (int64_t i = 0; i < groups.size(); ++i) {
    const Box group = groups[i];
    args.count = static_cast<int>(group.Volume());
    double zeros = 0;
    int64_t undone = all.begin;
    const auto run_dense_up_to = [&](int64_t end) {
      if (undone < end) dense({group, blocks.ChannelsOf({undone, end})});
    };
    for (int64_t first = all.begin; first < all.end; first += std::max(args.panel_count, 1)) {
      args.panels = &panels[first];
      if (first == all.begin || args.panels->input != args.panels[-1].input) {
        Gather(axes, group, args.panels->input, addressing, scratch);
        zeros = ShareOfZeros(args.count, scratch);
      }
      args.panel_count = PanelsOfTile(family, panels.subspan(first));
      const int64_t vectors = int64_t{args.panel_count} * args.panels->vectors;
      if (vectors == 0) continue;
      const auto rows =
          static_cast<int64_t>(tuning::kSparseShareOfL1[family] * static_cast<double>(l1_)) /
          (vectors * layout.VectorBytes());
      args.block_steps =
          static_cast<int>(std::clamp<int64_t>(rows / 16 * 16, 16, kernels::kMostSparseSteps));
      const Work work = {args.count, vectors, args.taps * args.channels,
                         std::min<int64_t>(args.block_steps, args.channels)};
      if (SparseOverDirect(family, work, zeros) >= 1 || !filter_.kernel().sparse->run(args))
        continue;
      run_dense_up_to(first);
      undone = first + args.panel_count;
    }
    run_dense_up_to(all.end);
  }
}

}  // namespace padless::internal
