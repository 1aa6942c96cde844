// Random problems of every family against the reference, and against other ways of making the call.
#include <tuple>

#include "src/runtime/caches.h"
#include "tests/harness.h"

namespace padless::testing {
namespace {

class RandomTest : public ::testing::TestWithParam<std::tuple<Isa, int>> {
 protected:
  static Isa isa() { return std::get<0>(GetParam()); }
  static Family family() { return static_cast<Family>(std::get<1>(GetParam())); }
};

TEST_P(RandomTest, MatchesTheReferenceWithTheSameBitsInAnyStyle) {
  ForEachSeed([](Dice& dice) {
    const Problem problem = RandomProblem(family(), dice);
    const Result<Operator> op = MakeOperator(problem, isa());
    ASSERT_TRUE(IsOk(op.status()));
    ASSERT_EQ(op->isa(), isa());
    const Result<Plan> plan = op->Prepare(problem.input.shape, problem.prepare);
    ASSERT_TRUE(IsOk(plan.status()));
    SCOPED_TRACE(*plan->Describe());

    const Result<Answer> plain = Solve(*op, problem, {.executor = {1}});
    ASSERT_TRUE(IsOk(plain.status()));
    ASSERT_EQ(DifferenceFromReference(problem, *plain, plan->algorithm()), "");

    Style style = RandomStyle(dice);
    style.executor = ShuffledExecutor(dice.Pick({2, 3, 8}));
    const Result<Answer> styled = Solve(*op, problem, style);
    ASSERT_TRUE(IsOk(styled.status()));
    ASSERT_TRUE(SameBits(styled->output, plain->output))
        << Difference(styled->output, plain->output);
    ASSERT_TRUE(SameBits(styled->indices, plain->indices));

    // Small caches take small problems down the paths of large ones.
    const internal::ScopedCaches caches(
        {dice.Pick({256, 4 << 10, 128 << 10}), dice.Pick({1 << 10, 16 << 10, 2 << 20})});
    const Result<Answer> blocked = Solve(problem, isa(), style);
    ASSERT_TRUE(IsOk(blocked.status()));
    ASSERT_TRUE(SameBits(blocked->output, plain->output))
        << Difference(blocked->output, plain->output);
    ASSERT_TRUE(SameBits(blocked->indices, plain->indices));
  });
}

INSTANTIATE_TEST_SUITE_P(On, RandomTest,
                         ::testing::Combine(::testing::ValuesIn(AvailableIsas()),
                                            ::testing::Range(0, kFamilyCount)),
                         [](const auto& test) {
                           return std::string(IsaName(std::get<0>(test.param))) + "_" +
                                  FamilyName(static_cast<Family>(std::get<1>(test.param)));
                         });

}  // namespace
}  // namespace padless::testing
