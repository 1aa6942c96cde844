// The matrix tile over the model, with the epilogue of the lowest instruction set.
#include "kernels/matrix/units.h"
#include "tests/matrix/model.h"

namespace padless::testing {
namespace {

using Kernels = kernels::PADLESS_KERNEL_NAMESPACE::MatrixKernels<ModelTiles, ModelVectors>;

constexpr kernels::Rows<kernels::DirectKernel> kAmx(Kernels::kAmx);
constexpr kernels::Rows<kernels::DirectKernel> kBfloatDot(Kernels::kBfloatDot);

}  // namespace

internal::Extension ModelOfAmx() { return {&kAmx}; }
internal::Extension ModelOfBfloatDot() { return {&kBfloatDot}; }

}  // namespace padless::testing
