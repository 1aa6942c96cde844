// How a window moves over an input, and what it finds outside.
#ifndef PADLESS_WINDOW_H_
#define PADLESS_WINDOW_H_

#include <cstdint>
#include <utility>
#include <vector>

namespace padless {

// The half-open range [begin, end).
struct Interval {
  int64_t begin = 0;
  int64_t end = 0;

  friend bool operator==(Interval a, Interval b) { return a.begin == b.begin && a.end == b.end; }
  friend bool operator!=(Interval a, Interval b) { return !(a == b); }
};

// The samples added before (`lo`) and after (`hi`) one axis.
struct Pads {
  constexpr Pads() = default;
  // Not an aggregate, so that {1} cannot silently mean {1, 0}.
  constexpr Pads(int64_t before, int64_t after) : lo(before), hi(after) {}

  int64_t lo = 0;
  int64_t hi = 0;

  friend bool operator==(Pads a, Pads b) { return a.lo == b.lo && a.hi == b.hi; }
  friend bool operator!=(Pads a, Pads b) { return !(a == b); }
};

enum class PaddingKind : int32_t {
  kValid = 0,      // No padding.
  kSame = 1,       // Just enough for ceil(size / stride) outputs; an odd sample goes after.
  kSameLower = 2,  // The same, but an odd sample goes before.
  kExplicit = 3,
};

// How far each spatial axis is extended.
struct Padding {
  PaddingKind kind = PaddingKind::kValid;
  std::vector<Pads> pads = {};  // For kExplicit only. Never negative.

  static Padding Valid() { return {}; }
  static Padding Same() { return {PaddingKind::kSame}; }
  static Padding SameLower() { return {PaddingKind::kSameLower}; }
  static Padding Explicit(std::vector<Pads> pads) {
    return {PaddingKind::kExplicit, std::move(pads)};
  }
};

// What the extension holds. Each pattern repeats as far as the pads reach.
enum class Border : int32_t {
  kConstant = 0,   // v v | a b c | v v
  kReflect = 1,    // c b | a b c | b a
  kSymmetric = 2,  // b a | a b c | c b
  kEdge = 3,       // a a | a b c | c c
  kWrap = 4,       // b c | a b c | a b
};

// A per-axis list has one entry per axis, outermost first, or a single entry for all axes, or none
// for the default. That holds throughout padless, but for the lists that fix the number of axes.
struct Window {
  std::vector<int64_t> strides = {};    // Default 1. May exceed the kernel.
  std::vector<int64_t> dilations = {};  // Default 1.
  Padding padding = {};
  std::vector<Border> borders = {};  // Default kConstant.
};

}  // namespace padless

#endif  // PADLESS_WINDOW_H_
