#include "src/runtime/cpu_features.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "src/runtime/system.h"

namespace padless::internal {
namespace {

#if defined(__x86_64__)

struct Registers {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
};

// Zeros for a leaf that the CPU lacks.
Registers Cpuid(unsigned leaf, unsigned subleaf) {
  Registers r;
  __get_cpuid_count(leaf, subleaf, &r.eax, &r.ebx, &r.ecx, &r.edx);
  return r;
}

bool HasAll(unsigned word, unsigned bits) { return (word & bits) == bits; }

// XCR0, which lists the registers that the operating system saves.
unsigned SavedRegisters() {
  unsigned low = 0;
  asm volatile("xgetbv" : "=a"(low) : "c"(0) : "edx");
  return low;
}

// The bits are read here because __builtin_cpu_supports knows only Intel's and AMD's CPUs, and
// xsimd 8.1 does not ask the operating system.
CpuFeatures Detect() {
  constexpr unsigned kYmmState = 0x06;
  constexpr unsigned kZmmState = 0xE6;
  constexpr unsigned kTileState = 3U << 17U;
  constexpr unsigned kAvxVnniBit = 1U << 4U;
  constexpr unsigned kAvx512Bf16Bit = 1U << 5U;
  constexpr unsigned kAmxBits = 1U << 22U | 1U << 24U | 1U << 25U;  // BF16, TILE and INT8.
  if (!HasAll(Cpuid(1, 0).ecx, bit_OSXSAVE | bit_AVX | bit_FMA)) return {};
  const Registers extended = Cpuid(7, 0);
  const unsigned saved = SavedRegisters();
  if (!HasAll(saved, kYmmState) || !HasAll(extended.ebx, bit_AVX2)) return {};
#if defined(PADLESS_EMULATE_ABOVE_AVX2)
  // A test build compiles those sets over SIMDe, so that any AVX2 machine can run them.
  return {.avx2 = true, .avx_vnni = true, .avx512 = true, .avx512_vnni = true};
#endif
  const bool avx512 =
      HasAll(saved, kZmmState) &&
      HasAll(extended.ebx, bit_AVX512F | bit_AVX512CD | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL);
  const unsigned newer = extended.eax >= 1 ? Cpuid(7, 1).eax : 0;
  const bool avx512_bf16 = avx512 && HasAll(newer, kAvx512Bf16Bit);
  return {.amd = Cpuid(0, 0).ebx == signature_AMD_ebx,
          .avx2 = true,
          .avx_vnni = HasAll(newer, kAvxVnniBit),
          .avx512 = avx512,
          .avx512_vnni = avx512 && HasAll(extended.ecx, bit_AVX512VNNI),
          .avx512_bf16 = avx512_bf16,
          .amx = avx512_bf16 && HasAll(saved, kTileState) && HasAll(extended.edx, kAmxBits)};
}

#elif defined(__aarch64__)

CpuFeatures Detect() { return {.neon_dot = HasNeonDotProducts()}; }

#else

CpuFeatures Detect() { return {}; }

#endif

}  // namespace

const CpuFeatures& HostFeatures() {
  static const CpuFeatures kFeatures = Detect();  // Once: cpuid traps in a virtual machine.
  return kFeatures;
}

}  // namespace padless::internal
