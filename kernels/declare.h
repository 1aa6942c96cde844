// The rows that the kernel sources define for one instruction set.
#ifndef PADLESS_KERNELS_DECLARE_H_
#define PADLESS_KERNELS_DECLARE_H_

#include "kernels/depthwise/args.h"
#include "kernels/direct/args.h"
#include "kernels/elementwise/args.h"
#include "kernels/layout/args.h"
#include "kernels/pool/args.h"
#include "kernels/reduce/args.h"
#include "kernels/resize/args.h"
#include "kernels/rows/args.h"
#include "kernels/winograd/args.h"

#define PADLESS_DECLARE_KERNELS(isa)                        \
  namespace padless::kernels::isa {                         \
  extern const Rows<DirectKernel> kDirectKernels;           \
  extern const Rows<DirectKernel> kByteDotKernels;          \
  extern const Rows<SlidingKernel> kSlidingKernels;         \
  extern const Rows<SlidingKernel> kByteSlidingKernels;     \
  extern const WinogradKernels kWinogradKernels;            \
  extern const WinogradKernels kByteWinogradKernels;        \
  extern const Rows<PoolKernel> kPoolKernels;               \
  extern const ScatterKernels kScatterKernels;              \
  extern const Rows<ElementwiseKernel> kElementwiseKernels; \
  extern const ReduceKernels kReduceKernels;                \
  extern const ResizeKernels kResizeKernels;                \
  extern const RowKernels kRowKernels;                      \
  extern const LayoutKernels kLayoutKernels;                \
  }

// Those of the matrix tile, which belong to no set; see src/runtime/extensions.h.
#define PADLESS_DECLARE_MATRIX_KERNELS(name)         \
  namespace padless::kernels::name {                 \
  extern const Rows<DirectKernel> kAmxKernels;       \
  extern const Rows<DirectKernel> kBfloatDotKernels; \
  }

#endif  // PADLESS_KERNELS_DECLARE_H_
