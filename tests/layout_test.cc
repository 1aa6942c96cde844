#include "tests/harness.h"

namespace padless::testing {
namespace {

// Layout conversion takes its instruction set from the environment.
class LayoutTest : public IsaTest {
 protected:
  ScopedVariable variable_{"PADLESS_ISA", IsaName(GetParam())};
};
PADLESS_ON_EVERY_ISA(LayoutTest);

TEST_P(LayoutTest, ConvertsBothWays) {
  ForEachSeed([](Dice& dice) {
    const int64_t channels = dice.Pick<int64_t>({1, 2, 3, 5, 16, 33, 70});
    Shape first = {dice.Between(0, 3), channels};
    Shape last = {first[0]};
    for (int64_t rank = dice.Between(1, 3), i = 0; i < rank; ++i) {
      last.push_back(dice.Between(1, rank == 1 ? 300 : 40 / rank));
      first.push_back(last.back());
    }
    last.push_back(channels);
    const DataType type = dice.Pick(
        {DataType::kFloat32, DataType::kInt8, DataType::kFloat64, OpaqueType(2), OpaqueType(3)});
    const Array planar = WholeNumbers(first, 0, 127, channels);
    Array interleaved(last);
    const int64_t pixels = Volume({first.begin() + 2, first.end()});
    for (int64_t i = 0; i < Volume(first); ++i) {
      interleaved.values[(i / pixels / channels * pixels + i % pixels) * channels +
                         i / pixels % channels] = planar.values[i];
    }

    const auto check = [&](const auto& convert, const Array& from, const Array& to) {
      const Guard guard = dice.Pick({Guard::kBefore, Guard::kAfter});
      const Buffer input(from, type, guard, dice.Pick({0, 0, 3}));
      const Buffer output(type, to.shape, guard, dice.Pick({0, 0, 2}));
      ASSERT_TRUE(IsOk(convert(input.view(), output.view(), ShuffledExecutor(3))));
      EXPECT_EQ(Difference(output.Read(), to), "");
      EXPECT_TRUE(output.GapsUntouched());
    };
    check(ToChannelsLast, planar, interleaved);
    check(ToChannelsFirst, interleaved, planar);
  });
}

TEST(Layout, RefusesAndWritesNothing) {
  const Buffer input(Array({1, 2, 3, 4}), DataType::kFloat32);
  const Buffer output(DataType::kFloat32, {1, 2, 3, 4});
  const Buffer square(DataType::kFloat32, {1, 3, 3});
  EXPECT_TRUE(Refuses(ToChannelsLast(input.view(), output.view()), "it must be [1, 3, 4, 2]"));
  EXPECT_TRUE(Refuses(ToChannelsFirst(input.view(), output.view()), "it must be [1, 4, 2, 3]"));
  EXPECT_TRUE(Refuses(ToChannelsLast(square.view(), square.view()), "output overlaps input"));
  EXPECT_TRUE(output.Untouched());
}

}  // namespace
}  // namespace padless::testing
