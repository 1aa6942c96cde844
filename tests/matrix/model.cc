#include "tests/matrix/model.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <stdexcept>

namespace padless::testing {
namespace {

using kernels::kTileRegisters;
using kernels::kTileRowBytes;
using kernels::kTileRows;
using kernels::TileConfig;

using Tile = std::array<std::array<char, kTileRowBytes>, kTileRows>;

struct TileState {
  TileConfig config = {};
  std::array<Tile, kTileRegisters> tiles = {};
};
thread_local TileState state;

void FaultUnless(bool condition, const char* fault) {
  if (!condition) throw std::logic_error(fault);
}

struct TileShape {
  int64_t rows;
  int64_t words;
};

TileShape ShapeOf(int tile) {
  FaultUnless(state.config.palette != 0, "#UD: the tiles are not configured");
  FaultUnless(tile < kTileRegisters && state.config.rows[tile] > 0, "#UD: the tile is not valid");
  FaultUnless(state.config.row_bytes[tile] % 4 == 0, "#UD: a row is not whole words");
  return {state.config.rows[tile], state.config.row_bytes[tile] / 4};
}

template <class T>
T ElementAt(const char* data, int64_t index) {
  T element;
  std::memcpy(&element, data + index * sizeof(T), sizeof(T));
  return element;
}

float Flushed(float x) { return std::fpclassify(x) == FP_SUBNORMAL ? std::copysign(0.0F, x) : x; }

// Adds the product of two bfloat16, with subnormals as zero on the way in and out.
float AddProduct(float sum, uint16_t a, uint16_t b) {
  const auto widened = [](uint32_t half) { return Flushed(std::bit_cast<float>(half << 16U)); };
  return Flushed(static_cast<float>(double{widened(a)} * widened(b) + Flushed(sum)));
}

// One sum of TDPBSSD or TDPBUSD. It wraps.
template <class Input>
uint32_t AddQuads(uint32_t sum, const char* inputs, const Tile& weights, int64_t column,
                  int64_t words) {
  for (int64_t k = 0; k < 4 * words; ++k) {
    sum +=
        ElementAt<Input>(inputs, k) * ElementAt<int8_t>(weights[k / 4].data(), 4 * column + k % 4);
  }
  return sum;
}

// One sum of TDPBF16PS. The first and the second halves of the pairs are summed apart.
float AddHalves(float sum, const char* inputs, const Tile& weights, int64_t column, int64_t words) {
  std::array<float, 2> parts = {};
  for (int64_t k = 0; k < 2 * words; ++k) {
    parts[k % 2] = AddProduct(parts[k % 2], ElementAt<uint16_t>(inputs, k),
                              ElementAt<uint16_t>(weights[k / 2].data(), 2 * column + k % 2));
  }
  return Flushed(Flushed(sum) + Flushed(parts[0] + parts[1]));
}

}  // namespace

thread_local std::function<void(const char*)> ModelTiles::on_load;

void ModelTiles::LoadConfig(const TileConfig& config) {
  FaultUnless(config.palette <= 1, "#GP: there is no such palette");
  if (config.palette == 0) return Release();
  FaultUnless(std::ranges::max(config.reserved) == 0, "#GP: a reserved byte is set");
  for (int tile = 0; tile < std::ssize(config.rows); ++tile) {
    const int rows = config.rows[tile];
    const int bytes = config.row_bytes[tile];
    FaultUnless(tile < kTileRegisters || rows + bytes == 0, "#GP: the palette has no such tile");
    FaultUnless(rows <= kTileRows && bytes <= kTileRowBytes, "#GP: a tile is too large");
    FaultUnless((rows == 0) == (bytes == 0), "#GP: a tile has rows or columns, but not both");
  }
  state = {config};
}

void ModelTiles::StoreConfig(TileConfig& config) { config = state.config; }

void ModelTiles::Release() { state = {}; }

void ModelTiles::Load(int tile, const char* from, int64_t row_bytes) {
  const auto [rows, words] = ShapeOf(tile);
  if (on_load) on_load(from);
  for (int64_t row = state.config.start_row; row < rows; ++row) {
    std::memcpy(state.tiles[tile][row].data(), from + row * row_bytes, 4 * words);
  }
  state.config.start_row = 0;
}

void ModelTiles::Store(int tile, char* to, int64_t row_bytes) {
  const auto [rows, words] = ShapeOf(tile);
  for (int64_t row = state.config.start_row; row < rows; ++row) {
    std::memcpy(to + row * row_bytes, state.tiles[tile][row].data(), 4 * words);
  }
  state.config.start_row = 0;
}

void ModelTiles::Multiply(DataType input, int sums, int inputs, int weights) {
  FaultUnless(sums != inputs && sums != weights && inputs != weights, "#UD: a tile is named twice");
  const TileShape c = ShapeOf(sums);
  const TileShape a = ShapeOf(inputs);
  const TileShape b = ShapeOf(weights);
  FaultUnless(a.rows == c.rows && a.words == b.rows && b.words == c.words,
              "#UD: the shapes do not match");
  const Tile& matrix = state.tiles[weights];
  for (int64_t row = 0; row < c.rows; ++row) {
    const char* const x = state.tiles[inputs][row].data();
    char* const line = state.tiles[sums][row].data();
    for (int64_t column = 0; column < c.words; ++column) {
      auto sum = ElementAt<uint32_t>(line, column);
      if (input == DataType::kInt8) {
        sum = AddQuads<int8_t>(sum, x, matrix, column, a.words);
      } else if (input == DataType::kUint8) {
        sum = AddQuads<uint8_t>(sum, x, matrix, column, a.words);
      } else {
        sum = std::bit_cast<uint32_t>(
            AddHalves(std::bit_cast<float>(sum), x, matrix, column, a.words));
      }
      std::memcpy(line + 4 * column, &sum, sizeof(sum));
    }
  }
  state.config.start_row = 0;
}

void ModelVectors::CopyBytes(char* to, const char* from, int count) {
  FaultUnless(count >= 1 && count <= 64, "the count does not fit a mask");
  std::memcpy(to, from, count);
}

// VCVTNE2PS2BF16.
void ModelVectors::RoundFloats(char* to, const char* from, int count) {
  FaultUnless(count >= 1 && count <= 32, "the count does not fit a mask");
  for (int64_t i = 0; i < count; ++i) {
    const float x = Flushed(ElementAt<float>(from, i));
    const auto bits = std::bit_cast<uint32_t>(x);
    const uint32_t rounded = std::isnan(x) ? bits | 1U << 22U : bits + 0x7FFF + (bits >> 16U & 1U);
    const auto half = static_cast<uint16_t>(rounded >> 16U);
    std::memcpy(to + 2 * i, &half, sizeof(half));
  }
}

ModelVectors::Sums ModelVectors::LoadSums(const char* from) { return ElementAt<Sums>(from, 0); }

void ModelVectors::StoreSums(char* to, const Sums& sums) { std::memcpy(to, &sums, sizeof(sums)); }

// VDPBF16PS, which takes the second of a pair first.
ModelVectors::Sums ModelVectors::AddPairs(Sums sums, const char* pair, const char* weights) {
  for (int lane = 0; lane < std::ssize(sums.lanes); ++lane) {
    for (const int k : {1, 0}) {
      sums.lanes[lane] = AddProduct(sums.lanes[lane], ElementAt<uint16_t>(pair, k),
                                    ElementAt<uint16_t>(weights, 2 * lane + k));
    }
  }
  return sums;
}

}  // namespace padless::testing
