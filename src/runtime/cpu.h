// The CPU at hand: which kernels it can run, and how large its caches are.
#ifndef PADLESS_SRC_RUNTIME_CPU_H_
#define PADLESS_SRC_RUNTIME_CPU_H_

#include <cstdint>

#include "kernels/args.h"
#include "padless/isa.h"
#include "padless/status.h"

namespace padless::internal {

struct KernelTable {
  Isa isa;
  bool (*is_supported)();
  const kernels::ConvKernels& conv;
  const kernels::ByteDotKernel& byte_dot;
  const kernels::SlidingKernels& sliding;
  const kernels::ByteSlidingKernels& byte_sliding;
  const kernels::WinogradKernels& winograd;
  const kernels::PoolKernels& pool;
  const kernels::LayoutKernels& layout;
};

// The table of the instruction set that SelectIsa names. It lives as long as the program.
Result<const KernelTable*> SelectKernels(Isa max_isa);

// The best table up to `table` whose vectors have at most `lanes`; failing that, the narrowest.
const KernelTable& NarrowKernels(const KernelTable& table, int64_t lanes);

// Bytes per core. They may steer blocking, but nothing that changes a result's bits.
struct CacheSizes {
  int64_t l1;
  int64_t l2;
};
const CacheSizes& Caches();

}  // namespace padless::internal

#endif  // PADLESS_SRC_RUNTIME_CPU_H_
