// The kernel table: every kernel in the library, by instruction set.
#ifndef PADLESS_SRC_RUNTIME_KERNEL_SETS_H_
#define PADLESS_SRC_RUNTIME_KERNEL_SETS_H_

#include <array>
#include <span>

#include "kernels/declare.h"
#include "padless/isa.h"
#include "src/runtime/cpu_features.h"

namespace padless::internal {

// Of the two lists of a family, the second holds the kernels that use dot products.
struct KernelSet {
  Isa isa;
  bool CpuFeatures::*feature;  // Null if every CPU of the family has the set.
  std::array<const kernels::Rows<kernels::DirectKernel>*, 2> direct;
  std::array<const kernels::Rows<kernels::SlidingKernel>*, 2> sliding;
  const kernels::WinogradKernels& winograd;
  const kernels::WinogradKernels& byte_winograd;
  const kernels::Rows<kernels::PoolKernel>& pool;
  const kernels::ScatterKernels& scatter;
  const kernels::Rows<kernels::ElementwiseKernel>& elementwise;
  const kernels::ReduceKernels& reduce;
  const kernels::ResizeKernels& resize;
  const kernels::RowKernels& rows;
  const kernels::LayoutKernels& layout;

  bool IsSupported() const { return feature == nullptr || HostFeatures().*feature; }
};

// This build's sets, from the lowest, which is always supported.
std::span<const KernelSet> KernelSets();

// The best supported set below `set`, or null.
const KernelSet* SetBelow(const KernelSet& set);

}  // namespace padless::internal

#endif  // PADLESS_SRC_RUNTIME_KERNEL_SETS_H_
