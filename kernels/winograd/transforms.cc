// The input and output transforms of Winograd's F(2,3) and F(4,3), a vector of channels at a time.
#include "kernels/epilogue/store.h"
#include "kernels/simd.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {
namespace {

// The one-dimensional transforms for kTile outputs.
template <int kTile>
struct Transform;

template <>
struct Transform<2> {
  PADLESS_INLINE static void Input(const Floats (&d)[4], Floats (&v)[4]) {
    v[0] = d[0] - d[2];
    v[1] = d[1] + d[2];
    v[2] = d[2] - d[1];
    v[3] = d[3] - d[1];
  }
  PADLESS_INLINE static void Output(const Floats (&m)[4], Floats (&y)[2]) {
    y[0] = m[0] + (m[1] + m[2]);
    y[1] = m[3] + (m[1] - m[2]);
  }
};

template <>
struct Transform<4> {
  static constexpr float kA = kWinogradNear;
  static constexpr float kB = kWinogradFar;

  PADLESS_INLINE static Floats AddTimes(Floats sum, float factor, Floats x) {
    return Fma(Splat(factor), x, sum);
  }
  // Row p holds the coefficients of the product of (x - q) over the other finite points q.
  PADLESS_INLINE static void Input(const Floats (&d)[6], Floats (&v)[6]) {
    const Floats near_even = AddTimes(d[4], -kB * kB, d[2]);
    const Floats near_odd = AddTimes(d[3], -kB * kB, d[1]);
    const Floats far_even = AddTimes(d[4], -kA * kA, d[2]);
    const Floats far_odd = AddTimes(d[3], -kA * kA, d[1]);
    v[0] = AddTimes(near_even, -kA * kA, AddTimes(d[2], -kB * kB, d[0]));
    v[1] = AddTimes(near_even, kA, near_odd);
    v[2] = AddTimes(near_even, -kA, near_odd);
    v[3] = AddTimes(far_even, kB, far_odd);
    v[4] = AddTimes(far_even, -kB, far_odd);
    v[5] = AddTimes(AddTimes(d[5], -kB * kB, d[3]), -kA * kA, near_odd);
  }
  // Output i is the sum of point^i times the product at that point.
  PADLESS_INLINE static void Output(const Floats (&m)[6], Floats (&y)[4]) {
    const Floats near_even = m[1] + m[2];
    const Floats near_odd = m[1] - m[2];
    const Floats far_even = m[3] + m[4];
    const Floats far_odd = m[3] - m[4];
    y[0] = m[0] + near_even + far_even;
    y[1] = AddTimes(near_odd * Splat(kA), kB, far_odd);
    y[2] = AddTimes(near_even * Splat(kA * kA), kB * kB, far_even);
    y[3] = AddTimes(AddTimes(m[5], kA * kA * kA, near_odd), kB * kB * kB, far_odd);
  }
};

template <int kTile, bool kPartial>
PADLESS_INLINE void TransformInputVector(const WinogradInputArgs& args, int64_t channel,
                                         int count) {
  constexpr int kSide = kTile + 2;
  Floats halfway[kSide][kSide];  // [column][row]
  PADLESS_UNROLL
  for (int column = 0; column < kSide; ++column) {
    Floats inputs[kSide];
    PADLESS_UNROLL
    for (int row = 0; row < kSide; ++row) {
      inputs[row] =
          LoadLanes<kPartial>(args.pixels[row * kSide + column] + channel * kFloatBytes, count);
    }
    Transform<kTile>::Input(inputs, halfway[column]);
  }
  float* to = args.points + channel;
  PADLESS_UNROLL
  for (int row = 0; row < kSide; ++row) {
    Floats inputs[kSide];
    Floats points[kSide];
    PADLESS_UNROLL
    for (int column = 0; column < kSide; ++column) inputs[column] = halfway[column][row];
    Transform<kTile>::Input(inputs, points);
    PADLESS_UNROLL
    for (int column = 0; column < kSide; ++column, to += args.point_stride) {
      Store(to, points[column]);
    }
  }
}

// The next tile shares this one's last two columns.
template <int kTile>
PADLESS_INLINE void PrefetchNextInputs(const WinogradInputArgs& args, int64_t channel) {
  constexpr int kSide = kTile + 2;
  PADLESS_UNROLL
  for (int i = 0; i < kSide * kSide; ++i) {
    if (i % kSide >= 2) Prefetch(args.pixels[i], args.lookahead + channel * kFloatBytes);
  }
}

template <int kTile>
void TransformInput(const WinogradInputArgs& shared_args) {
  const WinogradInputArgs args = shared_args;  // A copy, which the stores cannot alias.
  int64_t channel = 0;
  for (; channel + kLanes <= args.channels; channel += kLanes) {
    if (args.lookahead != 0 && channel * kFloatBytes % kLineBytes == 0) {
      PrefetchNextInputs<kTile>(args, channel);
    }
    TransformInputVector<kTile, false>(args, channel, kLanes);
  }
  if (channel < args.channels) {
    TransformInputVector<kTile, true>(args, channel, LanesFor(args.channels - channel));
  }
}

template <int kTile>
PADLESS_INLINE void PrefetchNextOutputs(const WinogradOutputArgs& args, int64_t channel) {
  for (int64_t row = 0; row < args.rows; ++row) {
    const int64_t line = args.pixels[row * kTile].output + channel * kFloatBytes;
    PADLESS_UNROLL
    for (int column = kTile; column < 2 * kTile; ++column) {
      Prefetch(args.buffers.output, line + column * args.pixel_bytes);
    }
  }
}

template <int kTile>
uint64_t TransformOutput(const WinogradOutputArgs& args) {
  constexpr int kSide = kTile + 2;
  PADLESS_CHECK(args.channels <= int64_t{64} * kLanes);
  PADLESS_CHECK(args.first_row + args.rows <= kTile && args.first_column + args.columns <= kTile);
  const int64_t point_stride = args.point_stride;
  // Row-major. A stored part that starts within a row is read a whole row's length from there.
  Floats outputs[kTile * kTile + kTile - 1];
  for (int i = kTile * kTile; i < kTile * kTile + kTile - 1; ++i) outputs[i] = Splat(0.0F);
  const Floats* const stored = outputs + (args.first_row * kTile + args.first_column);
  uint64_t unstored = 0;
  for (int64_t done = 0; done < args.channels; done += kLanes) {
    if (done * kFloatBytes % kLineBytes == 0) PrefetchNextOutputs<kTile>(args, args.channel + done);
    Floats halfway[kSide][kTile];  // [row of points][column of outputs]
    const float* from = args.points + done;
    PADLESS_UNROLL
    for (int row = 0; row < kSide; ++row) {
      Floats points[kSide];
      PADLESS_UNROLL
      for (int column = 0; column < kSide; ++column, from += point_stride) {
        points[column] = Load(from);
      }
      Transform<kTile>::Output(points, halfway[row]);
    }

    const int64_t channel = args.channel + done;
    const Floats bias = Load(BiasAt(args.epilogue, channel));
    Floats total = Splat(0.0F);  // Not finite if any output is not.
    PADLESS_UNROLL
    for (int column = 0; column < kTile; ++column) {
      Floats points[kSide];
      Floats sums[kTile];
      PADLESS_UNROLL
      for (int row = 0; row < kSide; ++row) points[row] = halfway[row][column];
      Transform<kTile>::Output(points, sums);
      Floats column_total = sums[0];
      PADLESS_UNROLL
      for (int row = 0; row < kTile; ++row) {
        if (row > 0) column_total += sums[row];
        outputs[row * kTile + column] = sums[row] + bias;
      }
      total += column_total;
    }

    if (Any(IsNan(total * Splat(0.0F)))) {
      unstored |= uint64_t{1} << (done / kLanes);
      continue;
    }
    for (int64_t row = 0; row < args.rows; ++row) {
      Floats line[kTile][1];
      ForEachSum(line, [&](Floats& sum, int column, int) { sum = stored[row * kTile + column]; });
      StoreTile(args.epilogue, args.buffers, line,
                {args.pixels + row * kTile, args.columns, channel, LanesFor(args.channels - done)});
    }
  }
  return unstored;
}

constexpr WinogradKernel kRows[] = {{2, TransformInput<2>, TransformOutput<2>},
                                    {4, TransformInput<4>, TransformOutput<4>}};

}  // namespace

constinit const Rows<WinogradKernel> kWinogradKernels(kRows);

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE
