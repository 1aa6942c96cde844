#include "src/runtime/machine.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>

#include "src/base/errors.h"

namespace padless::internal {
namespace {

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

CpuFamily HostFamily() {
  static const CpuFamily kFamily = [] {
    const KernelSet& best = KernelSets().back();
    return FamilyOf(best.IsSupported() ? best : *SetBelow(best));
  }();
  return kFamily;
}

Result<Machine> SelectMachine(Isa max_isa) {
  if (!IsKnown(max_isa, static_cast<Isa>(kIsaNames.size() - 1))) {
    return Invalid("max_isa is ", static_cast<int>(max_isa), "; it must be an Isa");
  }
  PADLESS_ASSIGN_OR_RETURN(const Isa environment_cap, EnvironmentCap());
  PADLESS_ASSIGN_OR_RETURN(const Extensions extensions, SelectExtensions());
  Machine machine = {KernelSets().data(), Caches()};
  if (max_isa == Isa::kPortable || environment_cap == Isa::kPortable) return machine;
  for (const KernelSet& set : KernelSets()) {
    if (set.IsSupported()) machine.kernels = &set;
    if (set.isa == max_isa || set.isa == environment_cap) return machine;
  }
  machine.extensions = extensions;
  return machine;
}

}  // namespace padless::internal

namespace padless {

const char* IsaName(Isa isa) {
  const auto index = static_cast<size_t>(isa);
  return index < internal::kIsaNames.size() ? internal::kIsaNames[index] : "unknown";
}

Result<Isa> SelectIsa(Isa max_isa) {
  return internal::CatchOutOfMemory([&]() -> Result<Isa> {
    PADLESS_ASSIGN_OR_RETURN(const internal::Machine machine, internal::SelectMachine(max_isa));
    return machine.kernels->isa;
  });
}

}  // namespace padless
