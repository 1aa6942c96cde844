#include "tests/graph/random_model.h"

#include <array>
#include <utility>

#include "tests/graph/draft.h"

namespace padless::testing {
namespace {

struct WeightedPattern {
  Id (*add)(Draft&, Id);
  int weight;
};

constexpr auto kPatterns = std::to_array<WeightedPattern>({
    {patterns::ConvBlock, 5},       {patterns::AnyConv, 2},
    {patterns::AnyPool, 1},         {patterns::AnyResize, 1},
    {patterns::AnyPad, 1},          {patterns::PadOrResizeThenWindow, 3},
    {patterns::ExportedWindow, 4},  {patterns::Gradient, 1},
    {patterns::Product, 1},         {patterns::SqueezeExcite, 1},
    {patterns::Curve, 1},           {patterns::SpelledCurve, 1},
    {patterns::ScaleAndShift, 1},   {patterns::Residual, 1},
    {patterns::Broadcast, 2},       {patterns::LongRun, 1},
    {patterns::Statistic, 2},       {patterns::AnyTranspose, 2},
    {patterns::AnyReshape, 2},      {patterns::AnySlice, 2},
    {patterns::AnyConcat, 2},       {patterns::DenseBlock, 1},
    {patterns::SplitAndJoin, 2},    {patterns::Shuffle, 1},
    {patterns::PixelShuffle, 1},    {patterns::QuantizedBlock, 6},
    {patterns::Narrowed, 1},        {patterns::ComputedConv, 2},
    {patterns::ProductOfValues, 1}, {patterns::Attention, 3},
    {patterns::Choice, 1},          {patterns::Expand, 1},
    {patterns::PixelUnshuffle, 1},
});

Id AnyPattern(Draft& d, Id x) {
  std::vector<WeightedPattern> lots;
  for (const WeightedPattern& pattern : kPatterns) lots.insert(lots.end(), pattern.weight, pattern);
  return lots[d.dice.Between(0, std::ssize(lots) - 1)].add(d, x);
}

// The channels are the same in all trials. A few images are large enough to be split among threads.
Id FirstInput(Draft& d, bool channels_first) {
  Dice& dice = d.dice;
  const auto rank = dice.Pick<size_t>({2, 2, 2, 1, 3});
  const bool large = dice.OneIn(24);
  const int64_t channels = d.DrawChannels();
  std::vector<Shape> shapes(d.trials());
  for (Shape& shape : shapes) {
    const bool is_first = &shape == shapes.data();
    const int64_t most =
        (large && is_first ? std::array{900, 36, 11} : std::array{30, 8, 4})[rank - 1];
    shape = {dice.Pick<int64_t>({1, 1, 1, 2, 3})};
    if (channels_first) shape.push_back(channels);
    for (size_t i = 0; i < rank; ++i)
      shape.push_back(dice.Between(dice.OneIn(4) ? 1 : most / 2, most));
    if (!channels_first) shape.push_back(channels);
    if (!is_first && dice.OneIn(8)) shape[dice.Pick({0, 0, channels_first ? 2 : 1})] = 0;
  }
  const DataType type =
      dice.OneIn(8) ? dice.Pick({DataType::kInt8, DataType::kUint8, DataType::kInt8,
                                 DataType::kUint8, DataType::kInt64, OpaqueType(2), OpaqueType(3)})
                    : DataType::kFloat32;
  return d.NewInput(type, shapes);
}

}  // namespace

Model RandomModel(Dice& dice) {
  const bool channels_first = dice.OneIn(2);
  Draft d(dice, dice.Pick({1, 2, 2, 3}), channels_first);
  Id x = FirstInput(d, channels_first);
  const auto any_value = [&] { return static_cast<Id>(dice.Between(0, d.Last())); };
  int64_t patterns_left = dice.Between(1, 6);
  for (int attempt = 0; attempt < 30 && patterns_left > 0; ++attempt) {
    // What a failed pattern has added stays, as values that nothing reads yet.
    try {
      const bool branches = dice.OneIn(5);
      const Id y = AnyPattern(d, branches ? any_value() : x);
      if (branches && !dice.OneIn(4)) d.Output(x);
      x = y;
      --patterns_left;
    } catch (const Misfit&) {
      continue;
    }
  }
  // Any value may be an output too: the middle of a pattern, an input, a constant, or one twice.
  while (dice.OneIn(3) && d.outputs().size() < 8) d.Output(any_value());
  d.Output(dice.OneIn(8) && d.RankOf(x) >= 3 && d.RankOf(x) <= 5
               ? (channels_first ? d.ToChannelsLast(x) : d.ToChannelsFirst(x))
               : x);
  if (dice.OneIn(16)) d.Output(x);
  return std::move(static_cast<Model&>(d));
}

}  // namespace padless::testing
