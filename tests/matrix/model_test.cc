// The model of the tile instructions refuses what a CPU does, so code that passes over it is valid.
#include "tests/matrix/model.h"

#include <gtest/gtest.h>

#include <array>
#include <vector>

namespace padless::testing {
namespace {

using kernels::TileConfig;

// Sums of 1 x 2, inputs of 1 x 4 bytes, and their weights.
constexpr TileConfig kSmall = {1, 0, {}, {8, 4, 8}, {1, 1, 1}};

class TileModelTest : public ::testing::Test {
  void TearDown() override { ModelTiles::Release(); }
};

TEST_F(TileModelTest, RefusesAnInvalidConfiguration) {
  const std::vector<void (*)(TileConfig&)> faults = {
      [](TileConfig& c) { c.palette = 2; },
      [](TileConfig& c) { c.reserved[13] = 1; },
      [](TileConfig& c) { c.rows[0] = 17; },
      [](TileConfig& c) { c.row_bytes[0] = 68; },
      [](TileConfig& c) { c.rows[3] = 1; },
      [](TileConfig& c) { c.row_bytes[3] = 4; },
      [](TileConfig& c) { c.row_bytes[8] = c.rows[8] = 4; }};
  EXPECT_NO_THROW(ModelTiles::LoadConfig(kSmall));
  for (const auto spoil : faults) {
    TileConfig config = kSmall;
    spoil(config);
    EXPECT_THROW(ModelTiles::LoadConfig(config), std::logic_error);
  }
}

TEST_F(TileModelTest, RefusesTilesThatAreAbsentOrDoNotFit) {
  std::array<char, 8> row = {};
  EXPECT_THROW(ModelTiles::Load<0>(row.data(), 0), std::logic_error);
  ModelTiles::LoadConfig(kSmall);
  EXPECT_THROW(ModelTiles::Store<3>(row.data(), 0), std::logic_error);
  EXPECT_THROW((ModelTiles::Multiply<DataType::kInt8, 0, 2, 1>()), std::logic_error);
  EXPECT_THROW((ModelTiles::Multiply<DataType::kInt8, 0, 1, 0>()), std::logic_error);
}

TEST_F(TileModelTest, MultipliesSignedAndUnsignedInputs) {
  const std::array<int8_t, 4> inputs = {-1, 2, 3, 4};
  const std::array<int8_t, 8> weights = {1, 1, 1, 1, -2, 0, 0, 10};
  std::array<int32_t, 2> sums = {};
  ModelTiles::LoadConfig(kSmall);
  ModelTiles::Load<1>(inputs.data(), 0);
  ModelTiles::Load<2>(weights.data(), 0);
  ModelTiles::Multiply<DataType::kInt8, 0, 1, 2>();
  ModelTiles::Store<0>(sums.data(), 0);
  EXPECT_EQ(sums, (std::array{8, 42}));
  ModelTiles::Multiply<DataType::kUint8, 0, 1, 2>();
  ModelTiles::Store<0>(sums.data(), 0);
  EXPECT_EQ(sums, (std::array{8 + 264, 42 - 470}));
}

}  // namespace
}  // namespace padless::testing
