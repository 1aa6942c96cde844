// Walks the tables of kernels and algorithms, so that a new row is tested as soon as it is there.
#include <set>

#include "src/ops/conv/algorithm.h"
#include "src/ops/conv/direct/kernel_choice.h"
#include "tests/harness.h"

namespace padless::testing {
namespace {

class TableTest : public IsaTest {
 protected:
  static const internal::KernelSet& Set() { return *internal::SelectMachine(GetParam())->kernels; }
};
PADLESS_ON_EVERY_ISA(TableTest);

// A convolution of these types on a map with borders and remainders.
Problem ConvOf(const kernels::ElementTypes& types, const internal::FilterShape& filter,
               const ConvOptions& options) {
  const Shape input = {1, 6, 17, filter.inputs()};
  const Shape weights = {filter.outputs(), filter.kernel[0], filter.kernel[1], filter.group_inputs};
  Problem problem = GaussianConv(input, weights, options);
  problem.conv.window.padding = Padding::Same();
  if (types.input == DataType::kFloat32) return problem;
  const int lowest = internal::LowestByte(types.input);
  problem.conv.quantization = {{types.input, 1, lowest + 9}, {types.output, 1, 3}, {0.001F}};
  problem.input = WholeNumbers(input, lowest, lowest + 255, 1);
  problem.weights = WholeNumbers(weights, -128, 127, 2);
  problem.bias = WholeNumbers({filter.outputs()}, -999, 999, 3);
  return problem;
}

std::vector<internal::FilterShape> SmallFilters() {
  std::vector<internal::FilterShape> filters;
  for (const int64_t groups : {1, 19}) {
    for (const int64_t inputs : {1, 2, 4, 8, 37}) {
      for (const int64_t outputs : {1, 2, 4, 8, 21})
        filters.push_back({groups, inputs, outputs, {3, 2}});
    }
  }
  return filters;
}

TEST_P(TableTest, EveryDirectKernelIsChosenForSomeFilterAndIsRight) {
  const std::vector<internal::FilterShape> filters = SmallFilters();
  for (const auto* rows : Set().direct) {
    for (const kernels::DirectKernel& kernel : *rows) {
      // Small groups have no tiles where a vector is no wider than a group.
      if (std::ranges::max(kernel.tile_pixels) == 0) continue;
      const auto chosen = std::find_if(filters.rbegin(), filters.rend(), [&](const auto& filter) {
        return internal::ChooseDirectKernel(Set(), kernel.types, filter).kernel == &kernel;
      });
      ASSERT_NE(chosen, filters.rend()) << kernel.name;
      // No sliding tile takes this stride.
      const Problem problem = ConvOf(kernel.types, *chosen, {.window = {.strides = {3}}});
      ExpectCorrect(problem, GetParam());
      const std::string description =
          *MakeOperator(problem, GetParam())->Prepare(problem.input.shape)->Describe();
      EXPECT_NE(description.find(std::string(kernel.name) + " tiles"), std::string::npos)
          << description;
    }
  }
}

TEST_P(TableTest, EverySlidingKernelIsRight) {
  for (const auto* rows : Set().sliding) {
    for (const kernels::SlidingKernel& kernel : *rows) {
      const int64_t channels = 2 * kernel.layout.BlockChannels() + 1;
      const int64_t width = kernel.width == kernels::kAnyWidth ? 9 : kernel.width;
      const Problem problem = ConvOf(kernel.types, {channels, 1, 1, {3, width}},
                                     {.window = {.strides = {kernel.stride}}});
      EXPECT_EQ(ExpectCorrect(problem, GetParam()), "depthwise_sliding");
    }
  }
}

TEST_P(TableTest, EveryPoolKernelIsRight) {
  for (const kernels::PoolKernel& kernel : Set().pool) {
    Problem problem = {.op = Op::kPool,
                       .pool = {PoolKind::kLp, {3, 2}, {.padding = Padding::Same()}},
                       .input = WholeNumbers({1, 5, 6, 37}, 0, 127, 1)};
    problem.pool.type = kernel.input;
    switch (kernel.reduction) {  // Without a default, so that a new reduction does not compile.
      case kernels::Reduction::kArgMax:
        problem.with_indices = true;
        [[fallthrough]];
      case kernels::Reduction::kMax:
        problem.pool.kind = PoolKind::kMax;
        break;
      case kernels::Reduction::kRealMax:
        problem.pool.kind = PoolKind::kMax;
        problem.pool.quantization = {0.3F, 0.4F, 5};
        break;
      case kernels::Reduction::kRealAverage:
        problem.pool.quantization = {0.3F, 0.4F, 5};
        [[fallthrough]];
      case kernels::Reduction::kAverage:
        problem.pool.kind = PoolKind::kAverage;
        break;
      case kernels::Reduction::kL1:
        problem.pool.p = 1;
        break;
      case kernels::Reduction::kL2:
        problem.pool.p = 2;
        break;
      case kernels::Reduction::kLp:
        problem.pool.p = 2.5F;
        break;
    }
    ExpectCorrect(problem, GetParam());
  }
}

TEST_P(TableTest, EveryAlgorithmIsReachedByItsOptionAndIsRight) {
  std::set<std::string> reached;
  for (const internal::Algorithm* algorithm : internal::Algorithms()) {
    // No instruction set has these; matrix_test.cc reaches them.
    if (algorithm == &internal::kAmxAlgorithm || algorithm == &internal::kBfloatAlgorithm) continue;
    Problem transposed = ConvOf({}, {1, 3, 1, {1, 16}},
                                {.window = {.strides = {1, 16}}, .algorithm = algorithm->option});
    transposed.op = Op::kConvTranspose;
    Problem pruned = ConvOf({}, {1, 200, 200, {1, 1}}, {.algorithm = algorithm->option});
    Scatter(pruned.weights, 0, 97, 1);
    if (algorithm == &internal::kPrunedAlgorithm && !HasSparseTiles(GetParam())) continue;
    for (const Problem& problem :
         {transposed, pruned, ConvOf({}, {1, 9, 10, {3, 3}}, {.algorithm = algorithm->option}),
          ConvOf({}, {1, 9, 10, {3, 3}}, {.upsample = {2}, .algorithm = algorithm->option}),
          ConvOf({}, {16, 1, 1, {3, 3}}, {.algorithm = algorithm->option})}) {
      if (MakeOperator(problem, GetParam()).ok())
        reached.insert(ExpectCorrect(problem, GetParam()));
    }
    EXPECT_TRUE(reached.contains(algorithm->name)) << algorithm->name;
  }
}

TEST(Table, TheTestsRunOnEverySetThatTheCpuHas) {
  const ScopedVariable uncapped("PADLESS_ISA", "");
  std::vector<Isa> supported;
  for (const internal::KernelSet& set : internal::KernelSets()) {
    EXPECT_STRNE(IsaName(set.isa), "unknown");
    if (set.IsSupported()) supported.push_back(set.isa);
  }
  EXPECT_EQ(AvailableIsas(), supported);
  EXPECT_EQ(*SelectIsa(), supported.back());
}

}  // namespace
}  // namespace padless::testing
