// float16 and bfloat16: their conversions, as weights, and at a graph's edges.
#include <deque>

#include "tests/graph/dense_buffer.h"
#include "tests/harness.h"

namespace padless::testing {
namespace {

using Halves = std::vector<uint16_t>;

struct Format {
  // By the definition of the format. The bits of infinity give the next power of two.
  double FiniteValue(int bits) const {
    const int exponent = bits >> fraction_bits;
    const int fraction = bits % (1 << fraction_bits) + (exponent > 0 ? 1 << fraction_bits : 0);
    return std::ldexp(fraction, std::max(exponent, 1) - bias - fraction_bits);
  }
  double Value(uint16_t bits) const {
    const int size = bits & 0x7FFF;
    const double special = size == infinity ? INFINITY : NAN;
    return std::copysign(size < infinity ? FiniteValue(size) : special, bits == size ? 1 : -1);
  }
  Array Values(const Halves& halves, const Shape& shape) const {
    Array array(shape);
    std::ranges::transform(halves, array.values.begin(), [&](uint16_t x) { return Value(x); });
    return array;
  }
  // Of either sign, between 1/4 and 4.
  Halves Random(const Shape& shape, uint64_t seed) const {
    Dice dice(seed);
    Halves halves(Volume(shape));
    for (uint16_t& x : halves) {
      x = static_cast<uint16_t>(
          dice.Between(0, 1) << 15 |
          dice.Between((bias - 2) << fraction_bits, (bias + 2) << fraction_bits));
    }
    return halves;
  }

  DataType type;
  int fraction_bits;
  int bias;
  int infinity;
};

constexpr std::array kFormats = {Format{DataType::kFloat16, 10, 15, 0x7C00},
                                 Format{DataType::kBfloat16, 7, 127, 0x7F80}};

class HalfFloatsTest : public IsaTest {
 protected:
  template <class To, class From>
  std::vector<To> Cast(const std::vector<From>& values, DataType from, DataType to) {
    g_.Output(g_.Cast(g_.Input(from, 1), to));
    return Compute<To>({values.data(), from, {std::ssize(values)}});
  }

  template <class T>
  std::vector<T> Compute(const ConstTensorView& input) {
    const GraphPlan plan = *g_.Build()->Prepare({input.shape()});
    steps_ = *plan.Describe();
    std::vector<T> output(Volume(plan.output_shapes()[0]));
    EXPECT_EQ(ElementSize(plan.output_types()[0]), sizeof(T));
    EXPECT_TRUE(IsOk(
        plan.Run({input}, {{output.data(), plan.output_types()[0], plan.output_shapes()[0]}})));
    return output;
  }

  GraphBuilder g_{{.max_isa = GetParam()}};
  std::string steps_;
};
PADLESS_ON_EVERY_ISA(HalfFloatsTest);

TEST_P(HalfFloatsTest, EveryValueWidensExactly) {
  Halves all((1 << 16) + 3);
  std::iota(all.begin(), all.end(), 0);
  for (const Format& format : kFormats) {
    Array widened({std::ssize(all)});
    std::ranges::copy(Cast<float>(all, format.type, DataType::kFloat32), widened.values.begin());
    EXPECT_TRUE(SameBits(widened, format.Values(all, widened.shape)));
  }
}

TEST_P(HalfFloatsTest, EveryValueAndEveryMidpointNarrowsToNearestEven) {
  for (const Format& format : kFormats) {
    std::vector<float> floats;
    Halves expected;
    const auto add = [&](float x, int bits) {
      floats.insert(floats.end(), {x, -x});
      expected.insert(expected.end(),
                      {static_cast<uint16_t>(bits), static_cast<uint16_t>(bits | 0x8000)});
    };
    for (int bits = 0; bits < format.infinity; ++bits) {
      const auto middle =
          static_cast<float>((format.FiniteValue(bits) + format.FiniteValue(bits + 1)) / 2);
      add(static_cast<float>(format.FiniteValue(bits)), bits);
      add(std::nextafter(middle, 0.0F), bits);
      add(middle, bits + bits % 2);
      add(std::nextafter(middle, INFINITY), bits + 1);
    }
    add(std::numeric_limits<float>::max(), format.infinity);
    add(INFINITY, format.infinity);
    EXPECT_TRUE(Cast<uint16_t>(floats, DataType::kFloat32, format.type) == expected);

    const std::vector<uint32_t> nans = {0x7F800001, 0x7FC00000, 0x7FFFFFFF, 0xFFFFFFFF};
    for (const uint16_t half : Cast<uint16_t>(nans, DataType::kFloat32, format.type)) {
      EXPECT_TRUE(std::isnan(format.Value(half)));
    }
  }
}

TEST_P(HalfFloatsTest, AGraphComputesInFloatAndRoundsOnce) {
  const Shape image = {2, 7, 6, 5};
  const Shape filter = {19, 3, 3, 5};
  for (const Format& format : kFormats) {
    const Halves x = format.Random(image, 1);
    const Halves weights = format.Random(filter, 2);
    const Halves numbers = format.Random({19, 19}, 3);
    const Halves variances(19, static_cast<uint16_t>(format.bias << format.fraction_bits | 1));
    const auto add_nodes = [&](DataType type, const auto& view_of) {
      const ConstTensorView vector = view_of(Halves(numbers.begin(), numbers.begin() + 19), {19});
      const GraphValue input = g_.Input(type, 4);
      GraphValue y = g_.Conv(g_.Pad(input, {.pads = {{}, {1, 0}, {}, {}}, .value = 1.5}),
                             {view_of(weights, filter), WeightLayout::kOHWI}, vector);
      y = g_.Multiply(g_.BatchNorm(y, vector, view_of(variances, {19}), 0.5F), g_.Constant(vector));
      y = g_.MatMul(g_.Activate(y, Activation::Silu()), view_of(numbers, {19, 19}), vector);
      const GraphValue pooled = g_.Pool(input, {.kind = PoolKind::kAverage, .global = true});
      return g_.Add(y, g_.Reduce(ReduceOp::kSum, pooled, {-1}));
    };
    std::deque<DenseBuffer> floats;
    const auto widened = [&](const Halves& halves, const Shape& shape) -> ConstTensorView {
      return floats.emplace_back(format.Values(halves, shape), DataType::kFloat32).view();
    };
    g_.Output(add_nodes(DataType::kFloat32, widened));
    const Halves expected =
        Cast<uint16_t>(Compute<float>(widened(x, image)), DataType::kFloat32, format.type);

    std::deque<Halves> kept;
    const auto as_given = [&](const Halves& halves, const Shape& shape) -> ConstTensorView {
      return {kept.emplace_back(halves).data(), format.type, shape};
    };
    g_.Output(g_.Cast(add_nodes(format.type, as_given), format.type));
    EXPECT_EQ(Compute<uint16_t>(as_given(x, image)), expected);
    EXPECT_NE(steps_.find("folded"), std::string::npos) << steps_;
  }
}

TEST_P(HalfFloatsTest, ACastBetweenTheTwoGoesThroughFloat) {
  EXPECT_EQ(Cast<uint16_t>(Halves{0x3C00, 0xFBFF}, DataType::kFloat16, DataType::kBfloat16),
            (Halves{0x3F80, 0xC780}));
  EXPECT_EQ(Cast<uint16_t>(Halves{0x3C01}, DataType::kFloat16, DataType::kFloat16), Halves{0x3C01});
}

TEST_P(HalfFloatsTest, AConcatenationWidensOnlyMixedParts) {
  const Halves x = {0xBC00};
  const ConstTensorView view(x.data(), DataType::kFloat16, {1});
  GraphValue input = g_.Input(DataType::kFloat16, 1);
  g_.Output(g_.Concat({input, input}, 0));
  EXPECT_EQ(Compute<uint16_t>(view), (Halves{0xBC00, 0xBC00}));
  input = g_.Input(DataType::kFloat16, 1);
  g_.Output(g_.Concat({input, g_.Unary(UnaryOp::kAbs, input)}, 0));
  EXPECT_EQ(Compute<float>(view), (std::vector<float>{-1, 1}));
}

TEST(HalfFloats, OtherTypesAreRefused) {
  GraphBuilder g;
  g.Cast(g.Input(DataType::kFloat32, 1), DataType::kInt8);
  EXPECT_TRUE(Refuses(g.Build().status(), "it must be float32, float16 or bfloat16"));
  g.Cast(g.Input(OpaqueType(2), 1), DataType::kFloat32);
  EXPECT_TRUE(Refuses(g.Build().status(), "opaque (2 bytes)", kUnsupported));
#if defined(__FLT16_MAX__) && defined(__x86_64__)  // On Arm, GCC 12 has the macro without the type.
  static_assert(DataTypeOf<_Float16>() == OpaqueType(2));
#endif
}

}  // namespace
}  // namespace padless::testing
