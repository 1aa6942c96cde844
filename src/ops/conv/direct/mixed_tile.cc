#include "src/ops/conv/direct/mixed_tile.h"

#include <algorithm>

#include "src/ops/conv/conv_operator.h"
#include "src/runtime/memory.h"

namespace padless::internal {
namespace {

// A pane of so many pixels repays the loads of its weights.
constexpr int64_t kEnoughPixels = 6;
// So many neighbours fill tiles of any height.
constexpr int64_t kNeighbours = 12;
// Keeps the addresses to a few megabytes.
constexpr int64_t kMaxMixedTaps = 1 << 13;

// As in Mixing::multiples_.
int64_t MultipleFor(const AxisSpec& axis, const Filter& filter) {
  if (axis.border != Border::kConstant) return axis.kernel > 1 ? 1 : 0;
  // Three taps share too few to gain. An infinite weight must not meet the border.
  return axis.kernel > 3 && filter.finite ? CeilDiv(kNeighbours * axis.stride, axis.dilation) : 0;
}

}  // namespace

Mixing::Mixing(const ConvSpec& spec, const Filter& filter) : kernel_(filter.kernel) {
  const auto has_phases = [&](const AxisSpec& axis) {
    return axis.upsample > 1 || (spec.transposed && axis.stride > 1);
  };
  const bool possible = std::ranges::none_of(spec.axes, has_phases) && !filter.weights.empty() &&
                        filter.taps() <= kMaxMixedTaps;
  for (const AxisSpec& axis : spec.axes)
    multiples_.push_back(possible ? MultipleFor(axis, filter) : 0);
  if (std::ranges::max(multiples_) > 1) {
    border_line_ = BorderValues(spec, filter.inputs() * kernel_.back());
  }
}

int64_t Mixing::ScratchAddresses() const {
  if (std::ranges::max(multiples_) == 0) return 0;
  int64_t taps = 1;
  for (const int64_t size : kernel_) taps *= size;
  return (std::ranges::max(kernel_) + (border_line_.empty() ? 0 : taps)) * MixedTile::kMaxPixels;
}

int Mixing::AxisFor(std::span<const AxisPlan> axes) const {
  constexpr int64_t kLeastRows = 4;
  const int last = kernel_.size();
  if (last > 1 && multiples_[last - 2] > 0 &&
      (axes[last - 1].geometry.output_size >= kLeastRows || multiples_[last - 1] == 0)) {
    return last - 1;
  }
  return multiples_[last - 1] > 0 ? last : 0;
}

bool MixedTile::StartPaneIfSmall(const Pane& pane, FunctionRef<> run) {
  if (!pane.HasTaps()) return false;
  const int64_t first = pane.runs[axis_]->taps.front().first_tap;
  const int64_t end = first + CountTaps(*pane.runs[axis_]);
  const int64_t multiple = mixing_.multiples_[axis_ - 1];
  const Interval taps = {first - first % multiple,
                         end + (mixing_.kernel_[axis_ - 1] - end) % multiple};
  // Even a zero that is added can change the sign of a sum, so whether a pixel reads the border
  // must not depend on the region or the batch.
  const bool reads_border = Length(taps) > end - first;
  int64_t pixels = reads_border ? 1 : Length(pane.js[0]);
  bool joins = taps == taps_;
  for (int axis = 1; axis < pane.rank; ++axis) {
    pixels *= reads_border ? pane.runs[axis]->count : Length(pane.js[axis]);
    joins = joins && (axis == axis_ || pane.runs[axis] == pane_.runs[axis]);
  }
  if (pixels >= kEnoughPixels) return false;

  if (!joins) run();
  pane_ = pane;
  taps_ = taps;
  return true;
}

void MixedTile::Add(const Offsets& pixel, FunctionRef<> run) {
  if (count_ == kMaxPixels) run();
  const std::vector<TapSpan>& spans = pane_.runs[axis_]->taps;
  const int64_t stride = addressing_.strides[axis_].input;
  const char* const first = addressing_.buffers.input + pixel.input;
  int64_t tap = taps_.begin;
  const auto border_up_to = [&](int64_t end) {
    for (; tap < end; ++tap) AddressesOf(tap)[count_] = mixing_.border_line_.data();
  };
  border_up_to(spans.front().first_tap);
  for (const TapSpan& span : spans) {
    const int64_t start = span.first_input - spans.front().first_input;
    for (int64_t i = 0; i < span.count; ++i, ++tap) {
      AddressesOf(tap)[count_] = first + (start + i * span.input_step) * stride;
    }
  }
  border_up_to(taps_.end);
  pixels_[count_] = {pixel.input, pixel.output, pixel.residual, count_};
  ++count_;
}

void MixedTile::ListTaps(TapList& list) const {
  const int64_t size = mixing_.kernel_[axis_ - 1];
  ForEachTap(pane_, axis_, mixing_.kernel_, addressing_, [&](int64_t outer, const Offsets& at) {
    if (axis_ + 1 == pane_.rank) return ListColumns(outer, at.input, list);
    for (int64_t tap = taps_.begin; tap < taps_.end; ++tap) {
      list.AddRow(pane_.runs[axis_ + 1]->taps, (outer * size + tap) * mixing_.kernel_.back(),
                  at.input, addressing_.strides[axis_ + 1].input, AddressesOf(tap));
    }
  });
  if (!mixing_.border_line_.empty()) KeepOnBorderLine(list.ranges());
}

// The pixels differ along the last axis. Taps adjoin only if they do for all of them.
void MixedTile::ListColumns(int64_t row, int64_t input, TapList& list) const {
  const int64_t step = list.tap_bytes();
  const auto follows = [step](const char* next, const char* previous) {
    return reinterpret_cast<intptr_t>(next) - reinterpret_cast<intptr_t>(previous) == step;
  };
  for (int64_t first = taps_.begin, end = first; first < taps_.end; first = end) {
    ++end;
    while (step > 0 && end < taps_.end &&
           std::equal(AddressesOf(end), AddressesOf(end) + count_, AddressesOf(end - 1), follows)) {
      ++end;
    }
    list.Add({input, row * mixing_.kernel_.back() + first, end - first, AddressesOf(first)});
  }
}

// A range's offset must not move an address off the border's line, so it goes into the others.
void MixedTile::KeepOnBorderLine(std::span<kernels::TapRange> ranges) const {
  const char* const border = mixing_.border_line_.data();
  const char** moved = AddressesOf(std::ranges::max(mixing_.kernel_));
  for (kernels::TapRange& range : ranges) {
    const char* const* const end = range.addresses + count_;
    if (range.input == 0 || std::find(range.addresses, end, border) == end) continue;
    std::transform(range.addresses, end, moved,
                   [&](const char* at) { return at == border ? at : at + range.input; });
    range.addresses = moved;
    range.input = 0;
    moved += kMaxPixels;
  }
}

}  // namespace padless::internal
