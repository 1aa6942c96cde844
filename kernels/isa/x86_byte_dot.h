// ByteDot and AddPairProducts for x86. The includer defines MultiplyPairs (pmaddwd) and HighBytes,
// or, if it defines PADLESS_HAS_VNNI, DotQuads (vpdpbusd) and DotPairs (vpdpwssd).
#ifndef PADLESS_KERNELS_ISA_X86_BYTE_DOT_H_
#define PADLESS_KERNELS_ISA_X86_BYTE_DOT_H_

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

// The intrinsics' own type has 64-bit lanes. Carried around a loop in that, a sum costs GCC a copy
// for each addition.
using Int32Lanes = int32_t __attribute__((vector_size(sizeof(Ints))));

inline constexpr bool kPairsInterleave = true;

#if defined(PADLESS_HAS_VNNI)

PADLESS_INLINE Int32Lanes AddPairProducts(Shorts x, Shorts w, Int32Lanes sum) {
  return __builtin_bit_cast(Int32Lanes, DotPairs(x.data, w.data, __builtin_bit_cast(Ints, sum)));
}

struct ByteDot {
  using Sum = Int32Lanes;
  static constexpr bool kSignedInputs = false;
  static constexpr int kPlanes = 1;
  using Inputs = Ints;
  using Weights = Ints;

  PADLESS_INLINE static Inputs Unpack(Ints quad) { return quad; }
  PADLESS_INLINE static Weights LoadWeights(const char* from) { return Load<Ints>(from); }
  PADLESS_INLINE static Sum MultiplyAdd(Inputs x, Weights w, Sum sum) {
    return __builtin_bit_cast(Sum, DotQuads(x, w, __builtin_bit_cast(Ints, sum)));
  }
};

#else

template <class Vector>
PADLESS_INLINE Int32Lanes AddPairProducts(Vector x, Vector w, Int32Lanes sum) {
  sum += __builtin_bit_cast(
      Int32Lanes, MultiplyPairs(__builtin_bit_cast(Ints, x), __builtin_bit_cast(Ints, w)));
#if defined(PADLESS_VECTOR_REGISTER)
  // Or the compiler adds the products to each other first, which takes more registers.
  asm volatile("" : "+" PADLESS_VECTOR_REGISTER(sum));
#endif
  return sum;
}

// pmaddubsw would save an instruction, but it saturates on full-range bytes. Instead the even and
// the odd bytes are each widened to 16 bits.
struct ByteDot {
  using Sum = Int32Lanes;
  static constexpr bool kSignedInputs = false;
  static constexpr int kPlanes = 2;
  struct Inputs {
    Ints even;
    Ints odd;
  };
  using Weights = Inputs;

  PADLESS_INLINE static Inputs Unpack(Ints quad) {
    return {quad & Splat(0x00FF00FF), HighBytes(quad)};
  }
  PADLESS_INLINE static Weights LoadWeights(const char* from) {
    return {Load<Ints>(from), Load<Ints>(from + sizeof(Ints))};
  }
  PADLESS_INLINE static Sum MultiplyAdd(Inputs x, Weights w, Sum sum) {
    return AddPairProducts(x.odd, w.odd, AddPairProducts(x.even, w.even, sum));
  }
};

#endif

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_ISA_X86_BYTE_DOT_H_
