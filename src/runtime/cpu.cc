#include "src/runtime/cpu.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>

#include "src/base/errors.h"

// Two instruction sets that differ only in dot products share all other kernels.
#define PADLESS_KERNELS_OF(isa, dot_isa)                                                       \
  kernels::isa::kConvKernels, kernels::dot_isa::kByteDotKernel, kernels::isa::kSlidingKernels, \
      kernels::dot_isa::kByteSlidingKernels, kernels::isa::kWinogradKernels,                   \
      kernels::isa::kPoolKernels, kernels::isa::kLayoutKernels

#if defined(PADLESS_KERNELS_X86)
#include <cpuid.h>
PADLESS_DECLARE_KERNELS(sse2)
PADLESS_DECLARE_KERNELS(avx2)
PADLESS_DECLARE_KERNELS(avx_vnni)
PADLESS_DECLARE_KERNELS(avx512)
PADLESS_DECLARE_KERNELS(avx512_vnni)
#elif defined(PADLESS_KERNELS_NEON)
#if defined(__linux__)
#include <sys/auxv.h>
#endif
PADLESS_DECLARE_KERNELS(neon)
PADLESS_DECLARE_KERNELS(neon_dot)
#else
PADLESS_DECLARE_KERNELS(portable)
#endif

namespace padless::internal {
namespace {

bool Always() { return true; }

#if defined(PADLESS_KERNELS_X86)

// A test build compiles the sets above AVX2 over SIMDe, so that any AVX2 machine can run them.
#if defined(PADLESS_EMULATE_ABOVE_AVX2)
constexpr bool kEmulated = true;
#else
constexpr bool kEmulated = false;
#endif

// The compiler's tests, unlike xsimd 8.1's, also ask whether the OS saves the wide registers.
bool HasAvx2() {
  __builtin_cpu_init();  // In case a static constructor calls us before the runtime's own has run.
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

bool HasAvxVnni() {
  // Clang 14 has no name for this feature. It is cached because cpuid traps in a virtual machine.
  static const bool kHasBit = [] {
    std::array<unsigned, 4> r{};
    return __get_cpuid_count(7, 1, r.data(), &r[1], &r[2], &r[3]) != 0 && (r[0] & 1U << 4U) != 0;
  }();
  return HasAvx2() && (kEmulated || kHasBit);
}

bool HasAvx512() {
  return HasAvx2() &&
         (kEmulated || (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
                        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                        __builtin_cpu_supports("avx512vl")));
}

bool HasAvx512Vnni() { return HasAvx512() && (kEmulated || __builtin_cpu_supports("avx512vnni")); }

constexpr std::array kTables = {
    KernelTable{Isa::kSse2, Always, PADLESS_KERNELS_OF(sse2, sse2)},
    KernelTable{Isa::kAvx2, HasAvx2, PADLESS_KERNELS_OF(avx2, avx2)},
    KernelTable{Isa::kAvxVnni, HasAvxVnni, PADLESS_KERNELS_OF(avx2, avx_vnni)},
    KernelTable{Isa::kAvx512, HasAvx512, PADLESS_KERNELS_OF(avx512, avx512)},
    KernelTable{Isa::kAvx512Vnni, HasAvx512Vnni, PADLESS_KERNELS_OF(avx512, avx512_vnni)}};

#elif defined(PADLESS_KERNELS_NEON)

bool HasNeonDot() {
#if defined(__linux__)
  return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#elif defined(__ARM_FEATURE_DOTPROD)
  return true;
#else
  return false;
#endif
}

constexpr std::array kTables = {
    KernelTable{Isa::kNeon, Always, PADLESS_KERNELS_OF(neon, neon)},
    KernelTable{Isa::kNeonDot, HasNeonDot, PADLESS_KERNELS_OF(neon, neon_dot)}};

#else

constexpr std::array kTables = {
    KernelTable{Isa::kPortable, Always, PADLESS_KERNELS_OF(portable, portable)}};

#endif

constexpr std::array kIsaNames = {"auto",   "portable",    "sse2", "avx2",    "avx_vnni",
                                  "avx512", "avx512_vnni", "neon", "neon_dot"};

Result<Isa> EnvironmentCap() {
  const char* const value = std::getenv("PADLESS_ISA");
  if (value == nullptr || *value == '\0') return Isa::kAuto;
  const auto* const name = std::find(kIsaNames.begin(), kIsaNames.end(), std::string_view(value));
  if (name != kIsaNames.end()) return static_cast<Isa>(name - kIsaNames.begin());
  std::string names;
  for (const char* known : kIsaNames) names += Concat(names.empty() ? "" : ", ", known);
  return Invalid("PADLESS_ISA is \"", value, "\"; it must be one of ", names);
}

}  // namespace

Result<const KernelTable*> SelectKernels(Isa max_isa) {
  if (!IsKnown(max_isa, static_cast<Isa>(kIsaNames.size() - 1))) {
    return Invalid("max_isa is ", static_cast<int>(max_isa), "; it must be an Isa");
  }
  PADLESS_ASSIGN_OR_RETURN(const Isa environment_cap, EnvironmentCap());
  const KernelTable* best = kTables.data();
  if (max_isa == Isa::kPortable || environment_cap == Isa::kPortable) return best;
  for (const KernelTable& table : kTables) {
    if (table.is_supported()) best = &table;
    if (table.isa == max_isa || table.isa == environment_cap) break;
  }
  return best;
}

const KernelTable& NarrowKernels(const KernelTable& table, int64_t lanes) {
  const KernelTable* best = &table;
  while (best != kTables.data() && (best->conv.lanes > lanes || !best->is_supported())) --best;
  return *best;
}

const CacheSizes& Caches() {
  static const CacheSizes kSizes = [] {
    CacheSizes sizes = {32 << 10, 512 << 10};
#if defined(_SC_LEVEL2_CACHE_SIZE)
    // Virtual machines may report 0, and some CPUs an L2 that many cores share.
    if (const int64_t l1 = sysconf(_SC_LEVEL1_DCACHE_SIZE); l1 > 0) {
      sizes.l1 = std::clamp<int64_t>(l1, 16 << 10, 128 << 10);
    }
    if (const int64_t l2 = sysconf(_SC_LEVEL2_CACHE_SIZE); l2 > 0) {
      sizes.l2 = std::clamp<int64_t>(l2, 128 << 10, 2 << 20);
    }
#endif
    return sizes;
  }();
  return kSizes;
}

}  // namespace padless::internal

namespace padless {

const char* IsaName(Isa isa) {
  const auto index = static_cast<size_t>(isa);
  return index < internal::kIsaNames.size() ? internal::kIsaNames[index] : "unknown";
}

Result<Isa> SelectIsa(Isa max_isa) {
  return internal::CatchOutOfMemory([&]() -> Result<Isa> {
    PADLESS_ASSIGN_OR_RETURN(const internal::KernelTable* table, internal::SelectKernels(max_isa));
    return table->isa;
  });
}

}  // namespace padless
