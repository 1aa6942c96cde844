// All that an operator knows of the computer. It is fixed when the operator is made.
#ifndef PADLESS_SRC_RUNTIME_MACHINE_H_
#define PADLESS_SRC_RUNTIME_MACHINE_H_

#include "padless/isa.h"
#include "padless/status.h"
#include "src/runtime/caches.h"
#include "src/runtime/extensions.h"
#include "src/runtime/kernel_sets.h"
#include "src/runtime/tuning.h"

namespace padless::internal {

struct Machine {
  const KernelSet* kernels;
  CacheSizes caches;
  Extensions extensions = {};
};

// With the instruction set that SelectIsa names. A cap that applies leaves no extensions.
Result<Machine> SelectMachine(Isa max_isa);

}  // namespace padless::internal

#endif  // PADLESS_SRC_RUNTIME_MACHINE_H_
