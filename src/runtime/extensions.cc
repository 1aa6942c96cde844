#include "src/runtime/extensions.h"

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "kernels/declare.h"
#include "src/base/errors.h"
#include "src/runtime/cpu_features.h"
#include "src/runtime/system.h"

#if defined(PADLESS_KERNELS_X86)
PADLESS_DECLARE_MATRIX_KERNELS(x86_matrix)
#endif

namespace padless::internal {
namespace {

thread_local const Extensions* scoped_extensions = nullptr;

// In the order of Extensions::units.
constexpr std::array<std::string_view, 2> kExtensionNames = {"amx", "avx512_bf16"};

// Only what has been timed on a real CPU. How AVX-512 BF16 compares with float32 depends on the
// CPU's maker.
const char* DefaultExtensions() { return HostFeatures().amd ? "avx512_bf16" : "none"; }

Extensions HostExtensions() {
  Extensions host;
#if defined(PADLESS_KERNELS_X86)
  if (HostFeatures().amx) host.units[0] = {&kernels::x86_matrix::kAmxKernels, RequestTileState};
  if (HostFeatures().avx512_bf16) host.units[1] = {&kernels::x86_matrix::kBfloatDotKernels};
#endif
  return host;
}

}  // namespace

Result<Extensions> SelectExtensions() {
  if (scoped_extensions != nullptr) return *scoped_extensions;
  const char* const value = std::getenv("PADLESS_EXTENSIONS");
  const std::string_view list = value != nullptr && *value != '\0' ? value : DefaultExtensions();
  Extensions selected;
  for (size_t begin = 0, end = 0; list != "none" && end < list.size(); begin = end + 1) {
    end = std::min(list.find(',', begin), list.size());
    const auto* const name = std::ranges::find(kExtensionNames, list.substr(begin, end - begin));
    if (name == kExtensionNames.end()) {
      return Invalid("PADLESS_EXTENSIONS is \"", list,
                     "\"; it must be none, amx, avx512_bf16, or those two with a comma between");
    }
    const size_t unit = name - kExtensionNames.begin();
    selected.units[unit] = HostExtensions().units[unit];
  }
  return selected;
}

ScopedExtensions::ScopedExtensions(const Extensions& extensions)
    : extensions_(extensions), outer_(std::exchange(scoped_extensions, &extensions_)) {}

ScopedExtensions::~ScopedExtensions() { scoped_extensions = outer_; }

}  // namespace padless::internal
