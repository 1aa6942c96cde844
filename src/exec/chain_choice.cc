// The model counts the bytes that pass between L2 and what lies beyond it.
#include "src/exec/chain_choice.h"

#include <algorithm>

#include "src/base/limits.h"
#include "src/runtime/tuning.h"

namespace padless::internal {
namespace {

// Threads share out parts of a band.
constexpr int64_t kUnitsPerBand = 4;
// Planning looks at every unit of an image.
constexpr int64_t kMaxUnits = 1 << 16;

double Real(int64_t count) { return static_cast<double>(count); }
double RowBytes(const Link& link) {
  return Real(link.RowPixels() * link.channels() * link.element_size);
}

// The share of an array that has left L2 by the time that it is used again. It has company there:
// an input, an output and weights.
double Evicted(double bytes, const CacheSizes& caches) {
  return std::clamp(4 * bytes / Real(caches.l2) - 1.25, 0.0, 1.0);
}

// Finding a band's panes, and the short tiles at their ends, cost each link as much as moving this
// many bytes. The cap by L2 lets tests make chains of small tensors.
double LinkStartBytes(const CacheSizes& caches) {
  return std::min(tuning::kLinkStartBytes[HostFamily()], Real(caches.l2) / 8);
}

// What the links' outputs cost when they are written and read whole.
double TrafficBetween(std::span<const Link> links, const CacheSizes& caches) {
  double traffic = 0;
  for (const Link& link : links.first(links.size() - 1)) {
    const double bytes = Real(link.images() * link.rows()) * RowBytes(link);
    traffic += (link.output == kNone ? 2 : 1) * bytes * Evicted(bytes, caches);
  }
  return traffic;
}

// Sums over the links. Rows are those of the last one.
struct Totals {
  explicit Totals(std::span<const Link> links) {
    const int64_t rows = links.back().rows();
    for (const Link& link : links) {
      row_multiple = std::max(row_multiple, CeilDiv(link.cost.row_multiple * rows, link.rows()));
    }
    row_multiple = std::min(RoundUp(row_multiple, links.back().cost.row_multiple), rows);
    const int64_t middle = rows / 2 / row_multiple * row_multiple;
    const Band above(links, {std::max<int64_t>(middle - row_multiple, 0), middle});
    const Band below(links, {middle, std::min(middle + row_multiple, rows)});
    for (size_t i = 0; i < links.size(); ++i) {
      const Link& link = links[i];
      const double halo = Real(std::max<int64_t>(above.needed[i].end - below.needed[i].begin, 0));
      cycles += link.cost.cycles;
      weight_bytes += link.cost.weight_bytes;
      row_bytes += RowBytes(link) * Real(link.rows()) / Real(rows);
      halo_bytes += halo * RowBytes(link);
      halo_cycles += halo / Real(link.images() * link.rows()) * link.cost.cycles;
    }
  }

  int64_t row_multiple = 1;
  double cycles = 0;
  double weight_bytes = 0;
  double row_bytes = 0;  // What each row adds to a band.
  // Of the rows that two neighbouring bands both need.
  double halo_bytes = 0;
  double halo_cycles = 0;
};

BandSize LargestCachedBand(const Totals& totals, int64_t rows, const CacheSizes& caches) {
  const double room = tuning::kBandShareOfL2[HostFamily()] * Real(caches.l2);
  const double spare = room - totals.halo_bytes - std::min(totals.weight_bytes, room / 2);
  const auto fitting = static_cast<int64_t>(std::clamp(spare / totals.row_bytes, 1.0, Real(rows)));
  const int64_t unit = std::max(fitting / totals.row_multiple / kUnitsPerBand * totals.row_multiple,
                                RoundUp(CeilDiv(rows, kMaxUnits), totals.row_multiple));
  return {unit, fitting == rows ? CeilDiv(rows, unit) : std::max<int64_t>(fitting / unit, 1)};
}

double NeededBytes(std::span<const Link> links, Interval rows) {
  const Band band(links, rows);
  double bytes = 0;
  for (size_t i = 0; i < links.size(); ++i)
    bytes += Real(Length(band.needed[i])) * RowBytes(links[i]);
  return bytes;
}

double TrafficSaved(std::span<const Link> links, const Totals& totals, int64_t band_rows,
                    const CacheSizes& caches) {
  const double band_bytes = totals.halo_bytes + totals.row_bytes * Real(band_rows);
  // Across a wrap border, the first or the last row needs all the rows before it.
  const int64_t rows = links.back().rows();
  for (const int64_t row : {int64_t{0}, rows - 1}) {
    if (NeededBytes(links, {row, row + 1}) > 2 * band_bytes) return 0;
  }
  const double traffic = TrafficBetween(links, caches);
  if (band_bytes <= tuning::kMostBandShareOfL2[HostFamily()] * Real(caches.l2)) return traffic;
  // A band that outgrows L2 still saves the way to memory, if it is a small part of tensors that
  // would outgrow L3.
  return traffic > std::max(32 * Real(caches.l2), 16 * band_bytes) ? traffic / 2 : 0;
}

}  // namespace

bool MayLeaveCache(int64_t bytes, const CacheSizes& caches) {
  return Evicted(Real(bytes), caches) > 0;
}

ChainChoice ChooseBands(std::span<const Link> links, const CacheSizes& caches) {
  const Totals totals(links);
  const Link& last = links.back();
  const BandSize band = LargestCachedBand(totals, last.rows(), caches);
  const double units = Real(last.images() * CeilDiv(last.rows(), band.unit_rows));

  const double saved = TrafficSaved(links, totals, band.unit_rows * band.units, caches);
  const double spent_per_band = totals.weight_bytes * Evicted(totals.weight_bytes, caches) +
                                totals.halo_bytes / 4 +
                                Real(std::ssize(links)) * LinkStartBytes(caches);
  const double gain = (saved - units / Real(band.units) * spent_per_band) /
                      tuning::kChainBytesPerCycle[HostFamily()];
  const double loss_per_slot = totals.halo_cycles + totals.cycles / units / 2;
  const double slots = std::min(1 + gain / std::max(loss_per_slot, 1.0), units);
  return {band, gain, static_cast<int>(std::clamp<double>(slots, 1, kMaxConcurrency))};
}

}  // namespace padless::internal
