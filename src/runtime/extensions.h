// Units that a CPU may have beside its instruction set. They are no rungs of Isa's ladder: each
// only adds kernels for dense layers.
#ifndef PADLESS_SRC_RUNTIME_EXTENSIONS_H_
#define PADLESS_SRC_RUNTIME_EXTENSIONS_H_

#include <array>

#include "kernels/direct/args.h"
#include "padless/status.h"

namespace padless::internal {

struct Extension {
  const kernels::Rows<kernels::DirectKernel>* kernels = nullptr;  // Null if it is absent.
  // Whether the kernels may run. That may ask the operating system, so ask only to use one.
  bool (*acquire)() = [] { return true; };
};

struct Extensions {
  bool empty() const { return units[0].kernels == nullptr && units[1].kernels == nullptr; }

  std::array<Extension, 2> units = {};  // AMX and AVX-512 BF16, the faster first.
  bool ignores_cost = false;            // For tests: a unit runs every layer that it can.
};

// Those that the CPU has, of the ones that PADLESS_EXTENSIONS names or else the default ones.
Result<Extensions> SelectExtensions();

// For tests: operators that this thread makes within the scope have these instead.
class ScopedExtensions {
 public:
  explicit ScopedExtensions(const Extensions& extensions);
  ScopedExtensions(const ScopedExtensions&) = delete;
  ScopedExtensions& operator=(const ScopedExtensions&) = delete;
  ~ScopedExtensions();

 private:
  Extensions extensions_;
  const Extensions* outer_;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_RUNTIME_EXTENSIONS_H_
