// What the random graphs leave out of softmax and attention: long rows, infinities and memory.
#include <cmath>
#include <limits>

#include "src/graph/hosting/front_end.h"
#include "tests/harness.h"

namespace padless::testing {
namespace {

using Floats = std::vector<float>;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

class AttentionTest : public IsaTest {
 protected:
  GraphValue Input(int rank) { return g_.Input(DataType::kFloat32, rank); }

  GraphPlan PlanOf(const std::vector<GraphValue>& outputs, const std::vector<Shape>& shapes) {
    for (const GraphValue output : outputs) g_.Output(output);
    const Result<Graph> graph = g_.Build();
    const Result<GraphPlan> plan = graph.ok() ? graph->Prepare(shapes) : graph.status();
    if (!plan.ok()) throw std::runtime_error(plan.status().message());
    return *plan;
  }

  // Returns the first output. The graph has one input.
  Floats Run(const std::vector<GraphValue>& outputs, const Floats& x, const Shape& shape) {
    const GraphPlan plan = PlanOf(outputs, {shape});
    std::vector<Floats> results(outputs.size());
    std::vector<TensorView> views;
    for (size_t i = 0; i < outputs.size(); ++i) {
      results[i].resize(Volume(plan.output_shapes()[i]));
      views.emplace_back(results[i].data(), plan.output_shapes()[i]);
    }
    EXPECT_TRUE(IsOk(plan.Run({{x.data(), shape}}, views, {.executor = ShuffledExecutor(3)})));
    return results[0];
  }

  internal::FrontEnd g_{{GetParam()}};  // NOLINT(readability-identifier-naming)
};
PADLESS_ON_EVERY_ISA(AttentionTest);

Floats Noise(const Shape& shape, double spread) {
  Floats values;
  for (const double value : Gaussian(shape, 1).values)
    values.push_back(static_cast<float>(spread * value));
  return values;
}

// The bound is that of docs/functions.md.
TEST_P(AttentionTest, SoftmaxIsAccurateOnRowsOfAnyLength) {
  for (const int64_t length : {1, 2, 7, 8, 17, 33, 384, 1000, 1023, 40001}) {
    for (const double spread : {1e-3, 30.0}) {
      const Floats x = Noise({5, length}, spread);
      const Floats y = Run({g_.Softmax(Input(2), -1)}, x, {5, length});
      for (int64_t first = 0; first < std::ssize(x); first += length) {
        const double top = *std::max_element(&x[first], &x[first] + length);
        double sum = 0;
        for (int64_t i = first; i < first + length; ++i) sum += std::exp(x[i] - top);
        for (int64_t i = first; i < first + length; ++i) {
          const double exact = std::exp(x[i] - top) / sum;
          ASSERT_NEAR(y[i], exact, (8 + 2 * (top - x[i])) * 0x1p-23 * exact + 2e-38) << length;
        }
      }
    }
  }
}

TEST_P(AttentionTest, OnlyANanOrAnInfiniteMaximumSpoilsARow) {
  const Floats x = {0, -kInfinity, 0,         3e38F, -3e38F,     0,          1,         NAN,
                    2, 1,          kInfinity, 2,     -kInfinity, -kInfinity, -kInfinity};
  const Floats y = Run({g_.Softmax(Input(2), -1)}, x, {5, 3});
  EXPECT_EQ(Floats(y.begin(), y.begin() + 6), (Floats{0.5F, 0, 0.5F, 1, 0, 0}));
  EXPECT_TRUE(std::all_of(y.begin() + 6, y.end(), [](float value) { return std::isnan(value); }));
}

// Long rows overlap in time with their neighbours.
TEST_P(AttentionTest, ASpoiledRowLeavesTheLongRowsBesideItAlone) {
  constexpr int64_t kLength = 1003;
  const Floats row = Noise({kLength}, 3);
  const Floats alone = Run({g_.Softmax(Input(2), -1)}, row, {1, kLength});
  for (const float spoiler : {NAN, kInfinity}) {
    Floats x;
    for (int i = 0; i < 5; ++i) x.insert(x.end(), row.begin(), row.end());
    x[kLength + 40] = x[4 * kLength - 1] = spoiler;
    const Floats y = Run({g_.Softmax(g_.Add(Input(2), g_.Scalar(0)), -1)}, x, {5, kLength});
    for (int64_t i = 0; i < 5 * kLength; ++i)
      ASSERT_TRUE(i / kLength % 2 == 1 ? std::isnan(y[i]) : y[i] == alone[i % kLength]) << i;
  }
}

TEST_P(AttentionTest, AQueryThatIsMaskedThroughoutGetsZerosOnRequest) {
  const Floats mask = {-kInfinity, -kInfinity, -kInfinity, 0};
  const GraphValue x = Input(2);
  const GraphValue y = g_.Attend({.queries = x,
                                  .keys = x,
                                  .values = x,
                                  .mask = g_.Constant({mask.data(), {2, 2}}),
                                  .masked_below = std::numeric_limits<float>::lowest()});
  EXPECT_EQ(Run({y}, {1, 2, 3, 4}, {2, 2}), (Floats{0, 0, 3, 4}));
}

TEST_P(AttentionTest, AChainGivesTheBitsOfItsSteps) {
  const Shape shape = {2, 3, 301, 20};
  const auto attend = [&](bool keeps_shares) {
    const GraphValue x = Input(4);
    const GraphValue shares =
        g_.Softmax(g_.Multiply(g_.BatchMatMul(x, g_.SwapLastAxes(x)), g_.Scalar(0.1F)), -1);
    std::vector outputs = {g_.BatchMatMul(shares, x)};
    if (keeps_shares) outputs.push_back(shares);
    return Run(outputs, Noise(shape, 1), shape);
  };
  EXPECT_EQ(attend(false), attend(true));
}

TEST_P(AttentionTest, MemoryGrowsWithTheTokensOnAnyNumberOfThreads) {
  const auto workspace = [&](int64_t tokens, int threads, bool is_channels_first) {
    const GraphValue x = Input(4);
    const GraphValue scores = g_.BatchMatMul(x, g_.SwapLastAxes(x));
    const GraphValue shares =
        g_.Softmax(g_.Add(g_.Multiply(scores, g_.Scalar(0.1F)), Input(1)), -1);
    const GraphValue y = is_channels_first
                             ? g_.BatchMatMul(g_.SwapLastAxes(x), g_.SwapLastAxes(shares))
                             : g_.BatchMatMul(shares, x);
    return PlanOf({y}, {{1, 8, tokens, 64}, {tokens}}).WorkspaceBytes(threads);
  };
  for (const int threads : {1, 64}) {
    for (const bool is_channels_first : {false, true}) {
      const size_t bytes = workspace(4096, threads, is_channels_first);
      EXPECT_LT(bytes, size_t{8} * 4096 * 4096 * sizeof(float) / 4);
      EXPECT_LT(workspace(16384, threads, is_channels_first), 4.1 * static_cast<double>(bytes));
    }
  }
}

TEST_P(AttentionTest, ProductsThatDoNotFitAreRefused) {
  const auto error = [&](const Shape& a, const Shape& b) {
    const GraphValue left = Input(a.size());
    g_.Output(g_.BatchMatMul(left, Input(b.size())));
    const Result<Graph> graph = g_.Build();
    return graph.ok() ? graph->Prepare({a, b}).status() : graph.status();
  };
  EXPECT_TRUE(Refuses(error({3}, {3, 2}), "a rank is 1"));
  EXPECT_TRUE(Refuses(error({2, 3}, {4, 2}), "[2, 3] and [4, 2]"));
  EXPECT_TRUE(Refuses(error({2, 2, 3}, {3, 3, 2}), "broadcast"));
}

}  // namespace
}  // namespace padless::testing
