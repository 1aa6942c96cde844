#include "src/exec/row_chain.h"

#include <algorithm>
#include <utility>

#include "src/exec/driver.h"
#include "src/runtime/memory.h"

namespace padless::internal {

RowChainStage::RowChainStage(std::vector<RowLink> links, const Box& pixels, int64_t row_floats,
                             const CacheSizes& caches)
    : Stage({1, 1}),
      links_(std::move(links)),
      row_floats_(row_floats),
      row_bytes_(RoundUpToOddLines(row_floats * kFloatBytes)) {
  // Tiles of every height divide this. A thinner band would not repay the reading of the weights.
  constexpr int64_t kUnitRows = 24;
  const int64_t units = std::max<int64_t>(caches.l2 / 4 / row_bytes_ / kUnitRows, 1);
  band_rows_ = std::min(units * kUnitRows, pixels.Volume());
  int64_t bytes = 0;
  for (const RowLink& link : links_) bytes = std::max(bytes, link.stage->scratch_layout().bytes());
  link_scratch_ = mutable_scratch_layout().Add<char>(bytes);
  band_ = mutable_scratch_layout().Add<char>(band_rows_ * row_bytes_);
}

Cost RowChainStage::CostOf(const Box& pixels) const {
  Cost cost;
  for (const RowLink& link : links_) cost.cycles += link.stage->CostOf(pixels).cycles;
  return cost;
}

void RowChainStage::ComputeRegion(const Region& region, const Operands& operands,
                                  Scratch scratch) const {
  std::array<Operand, kMaxLinkArguments> arguments;
  const Grid bands(region.pixels, band_rows_);
  for (int64_t index = 0; index < bands.size(); ++index) {
    const Box band = bands[index];
    const Operand inner = Operand::Holding(band.With({0, row_floats_}), scratch[band_].data(),
                                           kFloatBytes, row_bytes_);
    const auto locate = [&](const Source& source) {
      if (source.link != kNone) return inner;
      return source.argument != kNone ? operands.arguments[source.argument] : Operand();
    };
    for (const RowLink& link : links_) {
      std::ranges::transform(link.arguments, arguments.begin(), locate);
      RunStage(*link.stage, band,
               {.input = locate(link.input),
                .output = locate(link.output),
                .residual = locate(link.residual),
                .weights = locate(link.weights),
                .arguments = std::span(arguments).first(link.arguments.size())},
               {.scratch = scratch[link_scratch_].data()});
    }
  }
}

}  // namespace padless::internal
