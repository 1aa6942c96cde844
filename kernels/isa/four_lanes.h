// What instruction sets with four lanes and no masks do lane by lane.
#ifndef PADLESS_KERNELS_ISA_FOUR_LANES_H_
#define PADLESS_KERNELS_ISA_FOUR_LANES_H_

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

using FourFloats = float __attribute__((vector_size(16)));

PADLESS_INLINE Floats LoadFirst(const void* from, int count) {
  const auto* values = static_cast<const float*>(from);
  const FourFloats x = {values[0], count > 1 ? values[1] : 0, count > 2 ? values[2] : 0,
                        count > 3 ? values[3] : 0};
  return __builtin_bit_cast(Floats, x);
}

PADLESS_INLINE void StoreFirst(void* to, Floats x, int count) {
  const auto lanes = __builtin_bit_cast(FourFloats, x);
  PADLESS_UNROLL
  for (int i = 0; i < 4; ++i) {
    if (i < count) static_cast<float*>(to)[i] = lanes[i];
  }
}

#if !defined(PADLESS_HAS_PERMUTE)
PADLESS_INLINE Floats Permute(Floats x, Ints lanes) {
  float values[4];
  int32_t from[4];
  Store(values, x);
  Store(from, lanes);
  const FourFloats picked = {values[from[0]], values[from[1]], values[from[2]], values[from[3]]};
  return __builtin_bit_cast(Floats, picked);
}
#endif

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_ISA_FOUR_LANES_H_
