#include "src/exec/chain.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "src/exec/driver.h"
#include "src/runtime/memory.h"

namespace padless::internal {
namespace {

// Wide pixels start on cache lines, and never so many lines apart that they crowd a few of L1's
// sets. Narrow ones stay dense, which lets a kernel read neighbouring taps in one go.
int64_t PixelStride(int64_t bytes) {
  if (bytes <= 2 * kCacheLine) return bytes;
  const int64_t lines = CeilDiv(bytes, kCacheLine);
  return (lines % 8 == 0 ? lines + 1 : lines) * kCacheLine;
}

Box RowsOfImage(Box whole, int64_t image, Interval rows) {
  whole.ranges[0] = {image, image + 1};
  whole.ranges[1] = rows;
  return whole;
}

}  // namespace

Band::Band(std::span<const Link> links, Interval rows, const RowsByLink& held) {
  needed[links.size() - 1] = rows;
  for (auto i = static_cast<int>(links.size()); i-- > 0;) {
    const Link& link = links[i];
    if (Length(needed[i]) == 0) continue;
    if (link.output == kNone) {
      const int64_t shift = link.cost.row_shift;
      needed[i].end =
          std::min(RoundUp(needed[i].end + shift, link.cost.row_multiple) - shift, link.rows());
    }
    missing[i] = needed[i];
    if (Contains(held[i], needed[i].begin)) missing[i].begin = std::min(held[i].end, needed[i].end);
    if (Length(missing[i]) == 0) continue;

    const auto ask = [&](const Source& source, Interval read) {
      if (source.link == kNone || source.link == i) return;
      needed[source.link] = Hull(needed[source.link], read);
    };
    if (link.input.link != kNone) ask(link.input, link.stage->InputsOf(1, missing[i]));
    ask(link.residual, missing[i]);
    for (const Source& argument : link.arguments) ask(argument, missing[i]);
  }
}

ChainStage::ChainStage(std::vector<Link> links, BandSize band)
    : Stage({1, 1}), links_(std::move(links)), band_(band) {
  PADLESS_CHECK(links_.size() <= kMaxLinks && links_.back().output != kNone);
  int64_t bytes = 0;
  for (const Link& link : links_) bytes = std::max(bytes, link.stage->scratch_layout().bytes());
  link_scratch_ = mutable_scratch_layout().Add<char>(bytes);
  AddStores();
}

Interval ChainStage::RowsOf(Interval units) const {
  return Intersection(
      {units.begin * band_.unit_rows - row_shift(), units.end * band_.unit_rows - row_shift()},
      {0, links_.back().rows()});
}

// A band may start at any unit, and needs the most when nothing is held.
void ChainStage::AddStores() {
  std::array<int64_t, kMaxLinks> most_rows = {};
  for (int64_t first = 0; first + band_.units <= units(); ++first) {
    const Band band(links_, RowsOf({first, first + band_.units}));
    for (size_t i = 0; i < links_.size(); ++i) {
      most_rows[i] = std::max(most_rows[i], Length(band.needed[i]));
    }
  }
  for (size_t i = 0; i < links_.size(); ++i) {
    const Link& link = links_[i];
    if (link.output != kNone) continue;
    const int64_t pixel_bytes = PixelStride(link.channels() * link.element_size);
    const int64_t pixels = std::max<int64_t>(most_rows[i], 1) * link.RowPixels();
    stores_[i] = {mutable_scratch_layout().Add<char>(pixels * pixel_bytes), pixel_bytes};
  }
}

// One task a thread, since each task computes its first band's halo anew.
Cost ChainStage::CostOf(const Box& pixels) const {
  double cycles = 0;
  for (const Link& link : links_) cycles += link.cost.cycles;
  const int64_t images = pixels.Volume();
  return {
      .cycles = cycles * static_cast<double>(images) / static_cast<double>(this->pixels().Volume()),
      .list_length = images * units(),
      .few_tasks = true};
}

void ChainStage::ComputeRegion(const Region& region, const Operands& operands,
                               Scratch scratch) const {
  const Interval images = region.pixels.ranges[0];
  const Interval items = Intersection(region.items, {0, Length(images) * units()});
  for (int64_t image = items.begin / units(); image * units() < items.end; ++image) {
    ComputeBands(images.begin + image, IndicesWithin(image * units(), 1, units(), items), operands,
                 scratch);
  }
}

void ChainStage::ComputeBands(int64_t image, Interval units, const Operands& operands,
                              Scratch scratch) const {
  RowsByLink held = {};
  std::array<Operand, kMaxLinks> outputs;
  std::array<Operand, kMaxLinkArguments> arguments;
  const auto locate = [&](const Source& source) {
    if (source.link != kNone) return outputs[source.link];
    return source.argument != kNone ? operands.arguments[source.argument] : Operand();
  };
  const auto locate_argument = [&](const Source& source) {
    Operand operand = locate(source);
    if (source.link != kNone && links_[source.link].channels() == 1) {
      operand.strides[links_[source.link].elements.rank - 1] = 0;  // It may be broadcast.
    }
    return operand;
  };
  const int64_t bands = CeilDiv(Length(units), band_.units);
  for (int64_t index = 0; index < bands; ++index) {
    const Band band(links_, RowsOf(EvenPart(units, bands, index)), held);
    for (size_t i = 0; i < links_.size(); ++i) {
      const Link& link = links_[i];
      outputs[i] = link.output != kNone ? operands.arguments[link.output]
                                        : MakeRoom(i, image, band, held[i], scratch);
      if (Length(band.missing[i]) == 0) continue;
      std::ranges::transform(link.arguments, arguments.begin(), locate_argument);
      RunStage(*link.stage, RowsOfImage(link.pixels, image, band.missing[i]),
               {.input = locate(link.input),
                .output = outputs[i],
                .residual = locate(link.residual),
                .arguments = std::span(arguments).first(link.arguments.size())},
               {.scratch = scratch[link_scratch_].data()});
    }
  }
}

// Moves the rows that are still needed to the front of the link's store, so that the missing ones
// can follow them.
Operand ChainStage::MakeRoom(size_t link, int64_t image, const Band& band, Interval& held,
                             Scratch scratch) const {
  const Store& store = stores_[link];
  char* const memory = scratch[store.memory].data();
  const Interval missing = band.missing[link];
  if (Length(missing) > 0) {
    const Interval rows = band.needed[link];
    const int64_t row_bytes = links_[link].RowPixels() * store.pixel_bytes;
    PADLESS_CHECK(Length(rows) * row_bytes <= store.memory.count);
    if (missing.begin > rows.begin) {
      std::memmove(memory, memory + (rows.begin - held.begin) * row_bytes,
                   (missing.begin - rows.begin) * row_bytes);
    }
    held = rows;
  }
  return Operand::Holding(RowsOfImage(links_[link].elements, image, held), memory,
                          links_[link].element_size, store.pixel_bytes);
}

}  // namespace padless::internal
