// What the CPU can run, and the operating system allows.
#ifndef PADLESS_SRC_RUNTIME_CPU_FEATURES_H_
#define PADLESS_SRC_RUNTIME_CPU_FEATURES_H_

namespace padless::internal {

struct CpuFeatures {
  bool amd = false;   // Its maker; known only with AVX2.
  bool avx2 = false;  // With FMA.
  bool avx_vnni = false;
  bool avx512 = false;  // F, CD, BW, DQ and VL.
  bool avx512_vnni = false;
  bool avx512_bf16 = false;
  bool amx = false;  // For 8 bits and bfloat16. A process must still ask for it.
  bool neon_dot = false;
};

const CpuFeatures& HostFeatures();

}  // namespace padless::internal

#endif  // PADLESS_SRC_RUNTIME_CPU_FEATURES_H_
