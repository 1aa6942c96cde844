// Integer division with a stated rounding, and arithmetic that remembers an overflow.
#ifndef PADLESS_SRC_BASE_INTEGERS_H_
#define PADLESS_SRC_BASE_INTEGERS_H_

#include <algorithm>
#include <cstdint>

#include "padless/window.h"

namespace padless::internal {

// The divisor is positive in all of these; the dividend may have either sign.
constexpr int64_t FloorDiv(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }
constexpr int64_t CeilDiv(int64_t a, int64_t b) { return a / b + (a % b > 0 ? 1 : 0); }
constexpr int64_t FloorMod(int64_t a, int64_t b) { return a % b + (a % b < 0 ? b : 0); }
constexpr int64_t RoundUp(int64_t a, int64_t b) { return CeilDiv(a, b) * b; }

constexpr int64_t Length(Interval interval) { return interval.end - interval.begin; }

constexpr bool Contains(Interval interval, int64_t value) {
  return value >= interval.begin && value < interval.end;
}

// The two must overlap.
constexpr Interval Intersection(Interval a, Interval b) {
  return {std::max(a.begin, b.begin), std::min(a.end, b.end)};
}

// From the first of either to the last. An empty one does not count.
constexpr Interval Hull(Interval a, Interval b) {
  if (Length(a) == 0 || Length(b) == 0) return Length(a) == 0 ? b : a;
  return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

// The i in [0, count) for which first + i * step lies in `range`. The step may have any sign.
constexpr Interval IndicesWithin(int64_t first, int64_t step, int64_t count, Interval range) {
  if (step == 0) return {0, Contains(range, first) ? count : 0};
  if (step < 0) return IndicesWithin(-first, -step, count, {1 - range.end, 1 - range.begin});
  const auto reaching = [&](int64_t bound) {
    return step == 1 ? bound - first : CeilDiv(bound - first, step);
  };
  const int64_t begin = std::clamp<int64_t>(reaching(range.begin), 0, count);
  return {begin, std::clamp(reaching(range.end), begin, count)};
}

// Part `index` of `range` cut into `parts` whose lengths differ by at most 1.
constexpr Interval EvenPart(Interval range, int64_t parts, int64_t index) {
  if (parts == 1) return range;
  const int64_t length = Length(range) / parts;
  const int64_t longer = Length(range) % parts;
  const int64_t begin = range.begin + index * length + std::min(index, longer);
  return {begin, begin + length + (index < longer ? 1 : 0)};
}

// A 64-bit integer for sizes that come from outside. Once a step overflows, the result says so.
class Checked {
 public:
  constexpr Checked(int64_t value) : value_(value) {}  // NOLINT(google-explicit-constructor)

  bool overflowed() const { return overflowed_; }
  bool AtMost(int64_t limit) const { return !overflowed_ && value_ <= limit; }
  int64_t value() const { return value_; }

  friend Checked operator+(Checked a, Checked b) {
    a.overflowed_ |= __builtin_add_overflow(a.value_, b.value_, &a.value_) || b.overflowed_;
    return a;
  }
  friend Checked operator-(Checked a, Checked b) {
    a.overflowed_ |= __builtin_sub_overflow(a.value_, b.value_, &a.value_) || b.overflowed_;
    return a;
  }
  friend Checked operator*(Checked a, Checked b) {
    a.overflowed_ |= __builtin_mul_overflow(a.value_, b.value_, &a.value_) || b.overflowed_;
    return a;
  }

 private:
  int64_t value_;
  bool overflowed_ = false;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_BASE_INTEGERS_H_
