// The matrix tile: over the model on every machine, and on the units that this CPU has.
#include <cstring>

#include "src/runtime/caches.h"
#include "src/runtime/cpu_features.h"
#include "tests/graph/dense_buffer.h"
#include "tests/harness.h"
#include "tests/matrix/model.h"

#if defined(__x86_64__)
#include "kernels/isa/amx.h"
#endif

namespace padless::testing {
namespace {

using internal::Extension;
using internal::ScopedExtensions;

const Window kSame = {.padding = Padding::Same()};

struct Unit {
  const char* name;
  Extension extension;
};

// The CPU's own, or an absent one.
Extension HostUnit(int index) {
  const ScopedVariable all("PADLESS_EXTENSIONS", "amx,avx512_bf16");
  const Extension unit = internal::SelectExtensions()->units[index];
  return unit.acquire() ? unit : Extension();
}

std::vector<Unit> Present(std::vector<Unit> units) {
  std::erase_if(units, [](const Unit& unit) { return unit.extension.kernels == nullptr; });
  return units;
}

std::vector<Unit> ByteUnits() {
  return Present({{"model_of_amx", ModelOfAmx()}, {"amx", HostUnit(0)}});
}

std::vector<Unit> BfloatUnits() {
  return Present({{"model_of_amx", ModelOfAmx()},
                  {"model_of_avx512_bf16", ModelOfBfloatDot()},
                  {"amx", HostUnit(0)},
                  {"avx512_bf16", HostUnit(1)}});
}

Problem ByteConv(const Shape& input, const Shape& weights, const Window& window = kSame,
                 DataType type = DataType::kInt8) {
  const int lowest = type == DataType::kInt8 ? -128 : 0;
  Problem problem = GaussianConv(input, weights, {.window = window});
  problem.conv.quantization = {{type, 1, lowest + 125}, {DataType::kInt8, 1, 3}, {0.0003F}};
  problem.input = WholeNumbers(input, lowest, lowest + 255, 1);
  problem.weights = WholeNumbers(weights, -128, 127, 2);
  problem.bias = WholeNumbers({weights[0]}, -999, 999, 3);
  return problem;
}

Problem BfloatConv(const Shape& input, const Shape& weights) {
  return GaussianConv(input, weights, {.window = kSame, .precision = Precision::kBfloat16});
}

std::string AlgorithmFor(const Problem& problem, Isa cap = Isa::kAuto) {
  return MakeOperator(problem, cap)->Prepare(problem.input.shape)->algorithm();
}

// Also in small caches, which cut the work elsewhere.
void ExpectCorrectOnTheUnit(Problem problem, const std::string& algorithm, Dice& dice) {
  problem.conv.algorithm = ConvAlgorithm::kDirect;
  const internal::ScopedCaches caches({32 << 10, dice.Pick({1 << 10, 16 << 10, 2 << 20})});
  const std::string chosen = ExpectCorrectInAnyStyle(problem, Isa::kAuto, dice);
  const std::vector<double>& weights = problem.weights.values;
  const bool finite = std::ranges::all_of(weights, [](double x) { return std::isfinite(x); });
  EXPECT_EQ(chosen == algorithm, finite && !weights.empty()) << chosen;
}

class UncappedTest : public ::testing::Test {
  ScopedVariable uncapped_{"PADLESS_ISA", ""};
};

class UnitTest : public UncappedTest, public ::testing::WithParamInterface<Unit> {
  ScopedExtensions only_{{.units = {GetParam().extension}, .ignores_cost = true}};
};

using ByteUnitTest = UnitTest;
using BfloatUnitTest = UnitTest;

TEST_P(ByteUnitTest, RandomLayersAreExact) {
  ForEachSeed([](Dice& dice) {
    ExpectCorrectOnTheUnit(RandomProblem(Family::kQuantized, dice), "direct_amx", dice);
  });
}

// Channels in whole blocks, which are read in place, and maps with whole and broken rows of 16.
TEST_P(ByteUnitTest, WideLayersAreExact) {
  Dice dice(1);
  const Window strided = {.strides = {2}, .dilations = {2}, .padding = Padding::Same()};
  const Window mirrored = {.padding = Padding::Same(), .borders = {Border::kReflect}};
  for (const DataType type : {DataType::kInt8, DataType::kUint8}) {
    Problem transposed = ByteConv({1, 3, 20, 64}, {33, 4, 4, 64}, strided, type);
    transposed.op = Op::kConvTranspose;
    Problem offset = ByteConv({1, 3, 20, 64}, {40, 3, 3, 64}, kSame, type);
    offset.conv.quantization->weight_zero_points = {-100};
    for (const Problem& problem :
         {ByteConv({2, 5, 7, 128}, {80, 1, 1, 128}, kSame, type),
          ByteConv({1, 5, 43, 64}, {48, 3, 3, 64}, kSame, type),
          ByteConv({1, 4, 35, 64}, {20, 3, 3, 64}, mirrored, type),
          ByteConv({1, 5, 70, 128}, {66, 3, 3, 64}, strided, type),
          ByteConv({1, 5, 5, 64}, {17, 5, 5, 64}, kSame, type), transposed, offset}) {
      ExpectCorrectOnTheUnit(problem, "direct_amx", dice);
    }
  }
}

// Operands that bfloat16 holds leave only the error of a float sum.
TEST_P(BfloatUnitTest, RandomLayersSumInFloat) {
  ForEachSeed([](Dice& dice) {
    const Family family =
        dice.Pick({Family::kDense, Family::kGrouped, Family::kUpsampled, Family::kTransposed});
    Problem problem = InBfloat16(RandomProblem(family, dice));
    problem.conv.precision = Precision::kBfloat16;
    ExpectCorrectOnTheUnit(problem, "direct_bf16", dice);
  });
}

TEST_P(BfloatUnitTest, OperandsAreRoundedToNearestEven) {
  Problem problem = BfloatConv({1, 6, 9, 70}, {40, 3, 3, 70});
  problem.input.values[100] = problem.weights.values[100] = 1 + 0x1p-8;
  problem.input.values[101] = problem.weights.values[101] = 1 + 0x3p-8;
  EXPECT_TRUE(SameBits(Solve(problem)->output, Solve(InBfloat16(problem))->output));
}

TEST_P(BfloatUnitTest, TheErrorIsAsStated) {
  const Problem gaussian = BfloatConv({1, 6, 9, 64}, {40, 3, 3, 64});
  const Array exact = Reference(gaussian).output;
  const double largest = LargestFinite(exact);
  EXPECT_EQ(Difference(Solve(gaussian)->output, exact, 4e-3 * largest), "");
  EXPECT_NE(Difference(Solve(gaussian)->output, exact, 1e-4 * largest), "");

  Problem worst = gaussian;  // Every operand is a tie, and all round down.
  worst.input = Array(worst.input.shape, 1 + 0x1p-8);
  worst.weights = Array(worst.weights.shape, 1 + 0x1p-8);
  worst.bias = {};
  const Array magnitudes = Reference(worst).output;
  const auto within = [&](double share) {
    return Difference(Solve(worst)->output, magnitudes,
                      [&](size_t i) { return share * magnitudes.values[i]; });
  };
  EXPECT_EQ(within(0x1p-7), "");
  EXPECT_NE(within(0x1p-8), "");
}

TEST_P(BfloatUnitTest, ItNeedsPermissionAndWeightsThatStayFinite) {
  Problem problem = BfloatConv({1, 4, 4, 32}, {32, 1, 1, 32});
  EXPECT_EQ(AlgorithmFor(problem), "direct_bf16");
  for (const Precision precision : {Precision::kDefault, Precision::kFloat32}) {
    Problem plain = problem;
    plain.conv.precision = precision;
    EXPECT_EQ(AlgorithmFor(plain), "direct");
  }
  problem.weights.values[5] = std::numeric_limits<float>::max();
  EXPECT_EQ(AlgorithmFor(problem), "direct");
}

TEST_P(BfloatUnitTest, AGraphsPrecisionHoldsUnlessALayerHasItsOwn) {
  const DenseBuffer weights(Gaussian({32, 32, 1}, 1), DataType::kFloat32);
  const auto rounds = [&](const GraphOptions& graph, const ConvOptions& conv) {
    GraphBuilder g(graph);
    g.Output(
        g.Conv(g.Input(DataType::kFloat32, 3), {weights.view(), WeightLayout::kOIHW}, {}, conv));
    return g.Build()->Prepare({{1, 40, 32}})->Describe()->find("direct_bf16") != std::string::npos;
  };
  EXPECT_FALSE(rounds({}, {}));
  EXPECT_TRUE(rounds({.precision = Precision::kBfloat16}, {}));
  EXPECT_TRUE(rounds({}, {.precision = Precision::kBfloat16}));
  EXPECT_FALSE(rounds({.precision = Precision::kBfloat16}, {.precision = Precision::kFloat32}));
  EXPECT_FALSE(rounds({.precision = Precision::kBfloat16}, {.max_isa = *SelectIsa()}));
  EXPECT_FALSE(rounds({.max_isa = *SelectIsa()}, {.precision = Precision::kBfloat16}));
}

// Such a block is a chain in small caches, whose rows have strides of their own.
TEST_P(BfloatUnitTest, AFusedGraphHasTheBitsOfItsLayers) {
  Problem first = BfloatConv({1, 40, 24, 8}, {64, 3, 3, 8});
  first.conv.activation = Activation::Silu();
  Problem second = BfloatConv({1, 40, 24, 64}, {8, 1, 1, 64});
  second.input = Solve(first)->output;
  second.residual = first.input;

  const internal::ScopedCaches caches({32 << 10, 128 << 10});
  GraphBuilder g;
  const auto conv = [&](GraphValue x, const Problem& layer) {
    const DenseBuffer weights(layer.weights, DataType::kFloat32);
    const DenseBuffer bias(layer.bias, DataType::kFloat32);
    return g.Conv(x, {weights.view(), WeightLayout::kOHWI}, bias.view(), layer.conv);
  };
  const GraphValue x = g.Input(DataType::kFloat32, 4);
  g.Output(g.Add(conv(conv(x, first), second), x));
  const DenseBuffer input(first.input, DataType::kFloat32);
  const DenseBuffer output(Array(first.input.shape), DataType::kFloat32);
  ASSERT_TRUE(IsOk(g.Build()->Prepare({first.input.shape})->Run({input.view()}, {output.view()})));
  EXPECT_TRUE(SameBits(output.Read(), Solve(second)->output));
}

const auto kNameOfUnit = [](const auto& test) { return std::string(test.param.name); };
INSTANTIATE_TEST_SUITE_P(On, ByteUnitTest, ::testing::ValuesIn(ByteUnits()), kNameOfUnit);
INSTANTIATE_TEST_SUITE_P(On, BfloatUnitTest, ::testing::ValuesIn(BfloatUnits()), kNameOfUnit);

using ExtensionsTest = UncappedTest;

template <class Tiles>
void ExpectTheCallersConfigurationToLast(Extension amx) {
  const ScopedExtensions only({.units = {amx}, .ignores_cost = true});
  for (const kernels::TileConfig& own : {kernels::TileConfig{1, 0, {}, {8, 12}, {3, 5}}, {}}) {
    Tiles::LoadConfig(own);
    EXPECT_EQ(ExpectCorrect(ByteConv({1, 6, 6, 8}, {8, 3, 3, 8}), Isa::kAuto, {.executor = {1}}),
              "direct_amx");
    kernels::TileConfig after;
    Tiles::StoreConfig(after);
    EXPECT_EQ(std::memcmp(&after, &own, sizeof(own)), 0);
  }
}

TEST_F(ExtensionsTest, AThreadKeepsItsTileConfigurationOrItsLackOfOne) {
  ExpectTheCallersConfigurationToLast<ModelTiles>(ModelOfAmx());
#if defined(__x86_64__)
  if (HostUnit(0).kernels != nullptr)
    ExpectTheCallersConfigurationToLast<kernels::Amx>(HostUnit(0));
#endif
}

TEST_F(ExtensionsTest, EvenRowsOfWholeBlocksAreReadInPlace) {
  const ScopedExtensions only({.units = {ModelOfAmx()}, .ignores_cost = true});
  const Problem problem = ByteConv({1, 4, 8, 64}, {16, 1, 1, 64});
  Tensor input = *Tensor::Allocate(DataType::kInt8, problem.input.shape);
  std::ranges::copy(problem.input.values, input.data<int8_t>());
  std::vector<const void*> loads;
  ModelTiles::on_load = [&](const char* from) { loads.push_back(from); };
  EXPECT_TRUE(MakeOperator(problem, Isa::kAuto)->Apply(input, {}, {.executor = {1}}).ok());
  ModelTiles::on_load = nullptr;
  EXPECT_EQ(std::ranges::count(loads, input.view().data()), 1);
}

TEST_F(ExtensionsTest, DenseLayersTakeThemAndDepthwiseOnesDoNot) {
  const ScopedExtensions both({.units = {ModelOfAmx(), ModelOfBfloatDot()}});
  EXPECT_EQ(AlgorithmFor(ByteConv({1, 20, 20, 256}, {256, 1, 1, 256})), "direct_amx");
  EXPECT_EQ(AlgorithmFor(ByteConv({1, 20, 20, 128}, {128, 3, 3, 128})), "direct_amx");
  EXPECT_EQ(AlgorithmFor(BfloatConv({1, 20, 20, 256}, {256, 1, 1, 256})), "direct_bf16");
  EXPECT_EQ(AlgorithmFor(ByteConv({1, 20, 20, 64}, {64, 3, 3, 1})), "depthwise_sliding");
  EXPECT_EQ(AlgorithmFor(BfloatConv({1, 20, 20, 64}, {64, 3, 3, 1})), "depthwise_sliding");
}

TEST_F(ExtensionsTest, LayersThatAreFasterInFloat32DoNotRound) {
  if (*SelectIsa() < Isa::kAvx512 || *SelectIsa() > Isa::kAvx512Vnni)
    GTEST_SKIP() << "needs AVX-512's costs";
  const ScopedExtensions dot({.units = {Extension(), ModelOfBfloatDot()}});
  const auto chosen = [](Problem problem, int64_t dilation = 1) {
    problem.conv.input_size_hint = {problem.input.shape[1], problem.input.shape[2]};
    problem.conv.window.dilations = {dilation};
    return AlgorithmFor(problem);
  };
  EXPECT_EQ(chosen(BfloatConv({1, 17, 17, 192}, {192, 7, 1, 192})), "winograd");
  EXPECT_EQ(chosen(BfloatConv({1, 28, 28, 24}, {4, 3, 3, 24})), "direct");
  EXPECT_EQ(chosen(BfloatConv({1, 56, 56, 3}, {64, 3, 3, 3})), "direct");
  EXPECT_EQ(chosen(BfloatConv({1, 1, 1, 20}, {480, 1, 1, 20})), "direct");
  EXPECT_EQ(chosen(BfloatConv({1, 14, 14, 256}, {64, 1, 1, 256})), "direct_bf16");
  EXPECT_EQ(chosen(BfloatConv({1, 33, 33, 320}, {256, 3, 3, 320}), 18), "direct_bf16");
}

TEST_F(ExtensionsTest, OnlyALayerThatWouldUseAmxAsksForItAndARefusalIsQuiet) {
  static int requests;
  requests = 0;
  const auto refuse = [] { return ++requests < 0; };
  const ScopedExtensions refused(
      {.units = {Extension{ModelOfAmx().kernels, refuse}}, .ignores_cost = true});
  const Problem bytes = ByteConv({1, 4, 4, 64}, {32, 1, 1, 64});
  EXPECT_EQ(AlgorithmFor(GaussianConv({1, 4, 4, 64}, {32, 1, 1, 64})), "direct");
  for (const Isa cap : AvailableIsas()) EXPECT_EQ(AlgorithmFor(bytes, cap), "direct");
  {
    const ScopedVariable cap("PADLESS_ISA", IsaName(*SelectIsa()));
    EXPECT_EQ(AlgorithmFor(bytes), "direct");
  }
  {
    const ScopedExtensions by_cost({.units = {Extension{ModelOfAmx().kernels, refuse}}});
    EXPECT_EQ(AlgorithmFor(ByteConv({1, 20, 20, 64}, {64, 3, 3, 1})), "depthwise_sliding");
  }
  EXPECT_EQ(requests, 0);
  EXPECT_EQ(ExpectCorrect(bytes, Isa::kAuto), "direct");
  EXPECT_GT(requests, 0);
}

TEST_F(ExtensionsTest, TheVariableNamesThemAndOnlyTimedOnesAreOnWithoutIt) {
  const auto units_for = [](const char* value) {
    const ScopedVariable variable("PADLESS_EXTENSIONS", value);
    const auto units = internal::SelectExtensions()->units;
    return std::pair(units[0].kernels != nullptr, units[1].kernels != nullptr);
  };
  const auto [amx, bfloats] = units_for("avx512_bf16,amx");
  EXPECT_EQ(amx, internal::HostFeatures().amx && *SelectIsa() != Isa::kPortable);
  EXPECT_EQ(bfloats, internal::HostFeatures().avx512_bf16 && *SelectIsa() != Isa::kPortable);
  EXPECT_EQ(units_for("amx"), std::pair(amx, false));
  EXPECT_EQ(units_for("avx512_bf16"), std::pair(false, bfloats));
  EXPECT_EQ(units_for("none"), std::pair(false, false));
  EXPECT_EQ(units_for(""), std::pair(false, bfloats && internal::HostFeatures().amd));
  for (const char* wrong : {"AMX", "amx,", ",amx", "amx,none", "1"}) {
    const ScopedVariable variable("PADLESS_EXTENSIONS", wrong);
    EXPECT_TRUE(Refuses(SelectIsa().status(), "PADLESS_EXTENSIONS is")) << wrong;
  }
}

}  // namespace
}  // namespace padless::testing
