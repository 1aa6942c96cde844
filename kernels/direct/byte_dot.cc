// The 8-bit dense tile, in a file of its own because the dot-product instruction sets replace it.
#include "kernels/direct/byte_product.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {
namespace {

// In this namespace, so that the tiles have no names for the linker to keep.
struct DenseBytes : ByteBroadcast {
  using ByteBroadcast::ByteBroadcast;
};

constexpr DirectKernel kRows[] = {KernelOf<DenseBytes>()};

}  // namespace

constinit const Rows<DirectKernel> kByteDotKernels(kRows);

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE
