// The operand of LDTILECFG and STTILECFG.
#ifndef PADLESS_KERNELS_MATRIX_TILE_CONFIG_H_
#define PADLESS_KERNELS_MATRIX_TILE_CONFIG_H_

#include "kernels/common.h"

namespace padless::kernels {

// What palette 1 has: eight registers, each of up to 16 rows of 64 bytes.
inline constexpr int kTileRegisters = 8;
inline constexpr int kTileRows = 16;
inline constexpr int64_t kTileRowBytes = 64;

struct alignas(64) TileConfig {
  uint8_t palette;  // 0 if the registers are not in use.
  uint8_t start_row;
  uint8_t reserved[14];
  uint16_t row_bytes[16];
  uint8_t rows[16];
};
static_assert(sizeof(TileConfig) == 64);

}  // namespace padless::kernels

#endif  // PADLESS_KERNELS_MATRIX_TILE_CONFIG_H_
