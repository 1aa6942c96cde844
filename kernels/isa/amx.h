// Intel's tile instructions. They are written out because GCC 12's intrinsics do not tell the
// compiler which memory they touch. tests/matrix/model.h has the same functions in software.
#ifndef PADLESS_KERNELS_ISA_AMX_H_
#define PADLESS_KERNELS_ISA_AMX_H_

#include "kernels/matrix/tile_config.h"

namespace padless::kernels {

struct Amx {
  PADLESS_INLINE static void LoadConfig(const TileConfig& config) {
    asm volatile("ldtilecfg %0" : : "m"(config));
  }
  PADLESS_INLINE static void StoreConfig(TileConfig& config) {
    asm volatile("sttilecfg %0" : "=m"(config));
  }
  PADLESS_INLINE static void Release() { asm volatile("tilerelease"); }

  template <int kTile>
  PADLESS_INLINE static void Load(const void* from, int64_t row_bytes) {
    asm volatile("tileloadd (%0,%1,1), %%tmm%c2"
                 :
                 : "r"(from), "r"(row_bytes), "i"(kTile)
                 : "memory");
  }
  template <int kTile>
  PADLESS_INLINE static void Store(void* to, int64_t row_bytes) {
    asm volatile("tilestored %%tmm%c2, (%0,%1,1)"
                 :
                 : "r"(to), "r"(row_bytes), "i"(kTile)
                 : "memory");
  }

  // Sums += inputs times weights, which are int8 for 8-bit inputs, and else bfloat16 as those are.
  template <DataType kInput, int kSums, int kInputs, int kWeights>
  PADLESS_INLINE static void Multiply() {
    // NOLINTNEXTLINE(bugprone-branch-clone): it does not read the instructions.
    if constexpr (kInput == DataType::kInt8) {
      asm volatile("tdpbssd %%tmm%c2, %%tmm%c1, %%tmm%c0"
                   :
                   : "i"(kSums), "i"(kInputs), "i"(kWeights));
    } else if constexpr (kInput == DataType::kUint8) {
      asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0"
                   :
                   : "i"(kSums), "i"(kInputs), "i"(kWeights));
    } else {
      asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0"
                   :
                   : "i"(kSums), "i"(kInputs), "i"(kWeights));
    }
  }
};

}  // namespace padless::kernels

#endif  // PADLESS_KERNELS_ISA_AMX_H_
