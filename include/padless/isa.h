// Which instruction set the kernels use. One binary holds all those of its CPU family.
#ifndef PADLESS_ISA_H_
#define PADLESS_ISA_H_

#include <cstdint>

#include "padless/export.h"
#include "padless/status.h"

namespace padless {

// Within a family, each is preferred to those listed before it.
enum class Isa : int32_t {
  kAuto = 0,      // As a cap: none.
  kPortable = 1,  // What other CPUs get. As a cap: the lowest set of any family.
  // x86-64
  kSse2 = 2,
  kAvx2 = 3,  // With FMA.
  kAvxVnni = 4,
  kAvx512 = 5,  // F, CD, BW, DQ and VL.
  kAvx512Vnni = 6,
  // AArch64
  kNeon = 7,
  kNeonDot = 8,
};

// "auto", "portable", "sse2", "avx2", "avx_vnni", "avx512", "avx512_vnni", "neon" or "neon_dot";
// "unknown" for any other value. The text is static.
PADLESS_API const char* IsaName(Isa isa);

// The instruction set of an operator made now with this cap: the best one that the CPU and the OS
// support, and that exceeds neither `max_isa` nor the environment variable PADLESS_ISA. A cap from
// another family has no effect. A PADLESS_ISA that is neither empty nor a name above is an error.
//
// AMX and AVX-512 BF16 are not sets. The variable PADLESS_EXTENSIONS chooses among them, and any
// cap of the CPU's family turns them off; see docs/precision.md.
PADLESS_API Result<Isa> SelectIsa(Isa max_isa = Isa::kAuto);

}  // namespace padless

#endif  // PADLESS_ISA_H_
