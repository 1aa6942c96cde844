// Two walks, each for any statistic. Both gather a few terms in a float, the part, and then add the
// part to a total, so that the rounding error does not grow with the number of terms.
#include "kernels/reduce/join_lanes.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {
namespace {

struct Summing {
  static constexpr float kStart = 0;
  static constexpr bool kCentred = false;
  static constexpr bool kIgnoresZeros = true;

  // An array, because GCC moves a vector that is wider than a register through scalar ones.
  struct Total {
    PADLESS_INLINE void Add(Floats part) {
      float terms[kLanes];
      Store(terms, part);
      for (int i = 0; i < kLanes; ++i) sums[i] += terms[i];
    }
    PADLESS_INLINE Floats Rounded() const {
      float rounded[kLanes];
      for (int i = 0; i < kLanes; ++i) rounded[i] = static_cast<float>(sums[i]);
      return Load(rounded);
    }
    double sums[kLanes] = {};
  };

  PADLESS_INLINE static Floats Join(Floats a, Floats b) { return a + b; }
  PADLESS_INLINE static Floats Add(Floats part, Floats x, Floats /*centre*/) { return part + x; }
  PADLESS_INLINE static Floats Finish(Floats total, float divisor) {
    return Divide(total, Splat(divisor));
  }
};

struct SquaredDistances : Summing {
  static constexpr bool kCentred = true;
  static constexpr bool kIgnoresZeros = false;

  PADLESS_INLINE static Floats Add(Floats part, Floats x, Floats centre) {
    return Fma(x - centre, x - centre, part);
  }
};

struct Distances : SquaredDistances {
  PADLESS_INLINE static Floats Add(Floats part, Floats x, Floats centre) {
    return part + (x - centre);
  }
};

struct Largest {
  static constexpr float kStart = -kInfinity;
  static constexpr bool kCentred = false;
  static constexpr bool kIgnoresZeros = false;

  struct Total {
    PADLESS_INLINE void Add(Floats part) { best = Join(best, part); }
    PADLESS_INLINE Floats Rounded() const { return best; }
    Floats best = Splat(kStart);
  };

  PADLESS_INLINE static Floats Join(Floats a, Floats b) {
    return AsFloats(AsInts(Max(a, b)) | AsInts(MarkNans(Splat(0.0F), a)));
  }
  PADLESS_INLINE static Floats Add(Floats part, Floats x, Floats /*centre*/) {
    return Join(part, x);
  }
  // Which of two zeros wins depends on the lane, so the sign is dropped.
  PADLESS_INLINE static Floats Finish(Floats total, float /*divisor*/) {
    return total + Splat(0.0F);
  }
};

// Steps through the lines of one output.
class LineCursor {
 public:
  explicit LineCursor(const ReduceArgs& args)
      : loops_(args.line_loops), loop_count_(args.line_loop_count), left_(loops_[0].count) {}

  int64_t offset() const { return offset_; }
  // How many lines, from this one on, are a step of the innermost loop apart.
  int64_t left() const { return left_; }

  // By no more than left().
  PADLESS_INLINE void Advance(int64_t lines) {
    offset_ += lines * loops_[0].input;
    left_ -= lines;
    if (left_ > 0) return;
    left_ = loops_[0].count;
    offset_ -= left_ * loops_[0].input;
    for (int level = 1; level < loop_count_; ++level) {
      offset_ += loops_[level].input;
      if (++indices_[level] < loops_[level].count) return;
      offset_ -= indices_[level] * loops_[level].input;
      indices_[level] = 0;
    }
  }

 private:
  const ReduceLoop* loops_;
  int loop_count_;
  int64_t left_;
  int64_t offset_ = 0;
  int64_t indices_[kMaxRank] = {};
};

// Columns: a lane is an output. A part takes few lines, since each is a stream for the prefetcher.
constexpr int kPartLines = 16;
constexpr int kTileVectors = 4;
constexpr int kStripVectors = 1024 / kLanes;

// The lines of one part, and the outputs that they are added to.
struct ColumnPart {
  const char* input;
  const char* centre;
  const int64_t* offsets;
  int lines;
};

template <class Kind, int kVectors, bool kPartial, class Take>
PADLESS_INLINE void ReduceTile(const ColumnPart& part, int64_t vector, int lanes,
                               const Take& take) {
  Floats parts[kVectors];
  Floats centres[kVectors];
  PADLESS_UNROLL
  for (int i = 0; i < kVectors; ++i) {
    parts[i] = centres[i] = Splat(Kind::kStart);
    if constexpr (Kind::kCentred) {
      centres[i] = LoadLanes<kPartial>(part.centre + (vector + i) * kVectorBytes, lanes);
    }
  }
  for (int line = 0; line < part.lines; ++line) {
    const char* const from = part.input + vector * kVectorBytes + part.offsets[line];
    PADLESS_UNROLL
    for (int i = 0; i < kVectors; ++i) {
      const Floats x = LoadLanes<kPartial>(from + i * kVectorBytes, lanes);
      parts[i] = Kind::Add(parts[i], x, centres[i]);
    }
  }
  PADLESS_UNROLL
  for (int i = 0; i < kVectors; ++i) take(vector + i, parts[i], lanes);
}

// Calls take(index, result, lanes) for each vector of `width` outputs.
template <class Kind, class Take>
PADLESS_INLINE void ReducePart(const ColumnPart& part, int64_t width, const Take& take) {
  const int64_t vectors = width / kLanes;
  int64_t vector = 0;
  for (; vector + kTileVectors <= vectors; vector += kTileVectors) {
    ReduceTile<Kind, kTileVectors, false>(part, vector, kLanes, take);
  }
  if (vector + 2 <= vectors) {
    ReduceTile<Kind, 2, false>(part, vector, kLanes, take);
    vector += 2;
  }
  if (vector < vectors) ReduceTile<Kind, 1, false>(part, vector, kLanes, take);
  const auto lanes = static_cast<int>(width % kLanes);
  if (lanes > 0) ReduceTile<Kind, 1, true>(part, vectors, lanes, take);
}

template <class Kind>
[[gnu::noinline]] void ReduceStrip(const ReduceArgs& args, int64_t first, int64_t width) {
  using Total = typename Kind::Total;
  // Raw bytes, since a narrow strip should not pay for starting every total.
  alignas(Total) char memory[kStripVectors * sizeof(Total)];
  auto* const totals = reinterpret_cast<Total*>(memory);
  for (int64_t i = 0; i * kLanes < width; ++i) totals[i] = Total();

  const char* const input = args.input + first * kFloatBytes;
  const char* const centre = Kind::kCentred ? args.centre + first * kFloatBytes : nullptr;
  int64_t even[kPartLines];
  for (int i = 0; i < kPartLines; ++i) even[i] = i * args.line_loops[0].input;
  int64_t uneven[kPartLines];
  LineCursor cursor(args);
  for (int64_t left = args.lines; left > 0; left -= kPartLines) {
    ColumnPart part = {input, centre, uneven,
                       left < kPartLines ? static_cast<int>(left) : kPartLines};
    if (cursor.left() >= part.lines) {
      part.input += cursor.offset();
      part.offsets = even;
      cursor.Advance(part.lines);
    } else {
      for (int i = 0; i < part.lines; ++i, cursor.Advance(1)) uneven[i] = cursor.offset();
    }
    ReducePart<Kind>(
        part,
        width, [=](int64_t vector, Floats result, int /*lanes*/) __attribute__((always_inline)) {
          totals[vector].Add(result);
        });
  }

  for (int64_t done = 0; done < width; done += kLanes) {
    StoreLanes(args.output + (first + done) * kFloatBytes,
               Kind::Finish(totals[done / kLanes].Rounded(), args.divisor), LanesFor(width - done));
  }
}

// A total of one part is that part.
template <class Kind>
PADLESS_INLINE void ReduceFewLines(const ReduceArgs& args) {
  int64_t offsets[kPartLines];
  const ColumnPart part = {args.input, args.centre, offsets, static_cast<int>(args.lines)};
  for (int i = 0; i < part.lines; ++i) offsets[i] = i * args.line_loops[0].input;
  ReducePart<Kind>(
      part, args.outputs.count,
      [&](int64_t vector, Floats result, int lanes) __attribute__((always_inline)) {
        StoreLanes(args.output + vector * kVectorBytes, Kind::Finish(result, args.divisor), lanes);
      });
}

template <class Kind>
[[gnu::noinline]] void ReduceColumns(const ReduceArgs& args) {
  if (args.lines <= kPartLines && args.line_loop_count == 1) return ReduceFewLines<Kind>(args);
  constexpr int64_t kStrip = int64_t{kStripVectors} * kLanes;
  for (int64_t first = 0; first < args.outputs.count; first += kStrip) {
    const int64_t left = args.outputs.count - first;
    ReduceStrip<Kind>(args, first, left < kStrip ? left : kStrip);
  }
}

// Rows: a vector of parts is an output. Only the totals have a lane for each.
constexpr int kPartVectors = 32;

// Reduces kRows outputs side by side: kLanes of them, or one.
template <class Kind, int kRows>
class RowGroup {
 public:
  PADLESS_INLINE RowGroup(const ReduceArgs& args, int64_t first) : step_(args.outputs.input) {
    PADLESS_UNROLL
    for (int i = 0; i < kRows; ++i) {
      parts_[i] = Splat(Kind::kStart);
      if constexpr (Kind::kCentred) {
        __builtin_memcpy(&centres_[i], args.centre + (first + i) * args.outputs.centre,
                         kFloatBytes);
      }
    }
  }

  // Takes the next `lanes` elements of every row. `from` is the first row's.
  template <bool kPartial>
  PADLESS_INLINE void Add(const char* from, int lanes) {
    if (added_ == kPartVectors) EndPart();
    ++added_;
    const Mask used = ToFloats(LaneNumbers()) < Splat(static_cast<float>(lanes));
    PADLESS_UNROLL
    for (int i = 0; i < kRows; ++i) {
      const Floats x = LoadLanes<kPartial>(from + i * step_, lanes);
      const Floats part = Kind::Add(parts_[i], x, Splat(centres_[i]));
      parts_[i] = kPartial && !Kind::kIgnoresZeros ? Select(used, part, parts_[i]) : part;
    }
  }

  PADLESS_INLINE Floats Finish(float divisor) {
    EndPart();
    return Kind::Finish(total_.Rounded(), divisor);
  }

 private:
  PADLESS_INLINE void EndPart() {
    total_.Add(JoinLanes<Kind, kRows>(parts_));
    PADLESS_UNROLL
    for (int i = 0; i < kRows; ++i) parts_[i] = Splat(Kind::kStart);
    added_ = 0;
  }

  Floats parts_[kRows];
  typename Kind::Total total_;
  float centres_[kRows] = {};
  int64_t step_;
  int added_ = 0;
};

// The cursor ends where it began.
template <class Kind, int kRows>
PADLESS_INLINE void ReduceRowGroup(const ReduceArgs& args, int64_t first, LineCursor& cursor) {
  RowGroup<Kind, kRows> group(args, first);
  const int64_t whole_bytes = args.line_length / kLanes * kVectorBytes;
  const auto lanes = static_cast<int>(args.line_length % kLanes);
  for (int64_t line = 0; line < args.lines; ++line, cursor.Advance(1)) {
    const char* const from = args.input + first * args.outputs.input + cursor.offset();
    for (int64_t at = 0; at < whole_bytes; at += kVectorBytes) {
      group.template Add<false>(from + at, kLanes);
    }
    if (lanes > 0) group.template Add<true>(from + whole_bytes, lanes);
  }

  const Floats results = group.Finish(args.divisor);
  char* const to = args.output + first * args.outputs.output;
  if (kRows == kLanes && args.outputs.output == kFloatBytes) {
    Store(to, results);
    return;
  }
  float values[kLanes];
  Store(values, results);
  for (int i = 0; i < kRows; ++i) {
    __builtin_memcpy(to + i * args.outputs.output, &values[i], kFloatBytes);
  }
}

template <class Kind>
[[gnu::noinline]] void ReduceRows(const ReduceArgs& shared_args) {
  const ReduceArgs args = shared_args;  // No store can change a copy.
  LineCursor cursor(args);
  int64_t row = 0;
  for (; row + kLanes <= args.outputs.count; row += kLanes) {
    ReduceRowGroup<Kind, kLanes>(args, row, cursor);
  }
  for (; row < args.outputs.count; ++row) ReduceRowGroup<Kind, 1>(args, row, cursor);
}

// The first `count` floats that lie `step` bytes apart.
PADLESS_INLINE Floats LoadSpaced(const char* from, int64_t step, int count) {
  if (step == kFloatBytes) return count == kLanes ? Load(from) : LoadFirst(from, count);
  float values[kLanes] = {};
  for (int i = 0; i < count; ++i) __builtin_memcpy(&values[i], from + i * step, kFloatBytes);
  return Load(values);
}

// A norm takes the mean off its inputs and then magnifies what is left. If those are all equal, or
// nearly so, the mean's rounding error would be most of that. Such a mean lies very close to its
// first term, which is otherwise rare. It is then corrected by the mean distance from it, which
// makes the mean of equal terms exact.
template <void (*kSum)(const ReduceArgs&), void (*kSumDistances)(const ReduceArgs&)>
void ReduceToMeans(const ReduceArgs& args) {
  kSum(args);
  const ReduceLoop loop = args.outputs;
  for (int64_t first = 0; first < loop.count; first += kLanes) {
    const int count = LanesFor(loop.count - first);
    const char* const input = args.input + first * loop.input;
    char* const output = args.output + first * loop.output;
    const Floats means = LoadSpaced(output, loop.output, count);
    const Mask is_close =
        Abs(means - LoadSpaced(input, loop.input, count)) < Abs(means) * Splat(0x1p-13F);
    if (!Any(is_close)) continue;

    float values[kLanes] = {};
    ReduceArgs again = args;
    again.input = input;
    again.output = reinterpret_cast<char*>(values);
    again.centre = output;
    again.outputs = {count, loop.input, kFloatBytes, loop.output};
    kSumDistances(again);
    Store(values, Select(is_close, means + Load(values), means));
    for (int i = 0; i < count; ++i)
      __builtin_memcpy(output + i * loop.output, &values[i], kFloatBytes);
  }
}

// One row at a time, which is far less code for a rare case, and gives the same bits.
void SumRowDistances(const ReduceArgs& args) {
  LineCursor cursor(args);
  for (int64_t row = 0; row < args.outputs.count; ++row)
    ReduceRowGroup<Distances, 1>(args, row, cursor);
}

constexpr ReduceKernel kMeanKernel = {
    ReduceToMeans<ReduceColumns<Summing>, ReduceColumns<Distances>>,
    ReduceToMeans<ReduceRows<Summing>, SumRowDistances>};

template <class Kind>
constexpr ReduceKernel kKernel = {ReduceColumns<Kind>, ReduceRows<Kind>};

}  // namespace

constinit const ReduceKernels kReduceKernels = {kKernel<Summing>, kMeanKernel, kKernel<Largest>,
                                                kKernel<SquaredDistances>};

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE
