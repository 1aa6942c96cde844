// ByteDot and AddPairProducts for x86. The includer defines MultiplyPairs (pmaddwd),
// or, if it defines PADLESS_HAS_VNNI, DotQuads (vpdpbusd) and DotPairs (vpdpwssd).
#ifndef PADLESS_KERNELS_ISA_X86_BYTE_DOT_H_
#define PADLESS_KERNELS_ISA_X86_BYTE_DOT_H_

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

// The intrinsics' own type has 64-bit lanes. Held in that, and not in the lanes that the
// instruction has, a sum or an operand costs GCC copies and spills.
using Int32Lanes = Lanes<int32_t, kLanes>;

inline constexpr bool kPairsInterleave = true;

#if defined(PADLESS_HAS_VNNI)

PADLESS_INLINE Int32Lanes AddPairProducts(Shorts x, Shorts w, Int32Lanes sum) {
  return __builtin_bit_cast(Int32Lanes, DotPairs(x.data, w.data, __builtin_bit_cast(Ints, sum)));
}

struct ByteDot {
  using Sum = Int32Lanes;
  using Words = Int32Lanes;
  static constexpr bool kSignedInputs = false;
  static constexpr int kDepth = 4;

  PADLESS_INLINE static Sum MultiplyAdd(Words x, Words w, Sum sum) {
    return __builtin_bit_cast(Sum,
                              DotQuads(__builtin_bit_cast(Ints, x), __builtin_bit_cast(Ints, w),
                                       __builtin_bit_cast(Ints, sum)));
  }
};

#else

template <class Vector>
PADLESS_INLINE Int32Lanes AddPairProducts(Vector x, Vector w, Int32Lanes sum) {
  const auto products = __builtin_bit_cast(
      Int32Lanes, MultiplyPairs(__builtin_bit_cast(Ints, x), __builtin_bit_cast(Ints, w)));
  // Left to itself, the compiler adds products to each other first, or moves the sum into their
  // register, and then spills.
#if !defined(PADLESS_VECTOR_REGISTER)
  sum += products;
#elif defined(__AVX__)
  asm volatile("vpaddd %1, %0, %0" : "+v"(sum) : "v"(products));
#else
  asm volatile("paddd %1, %0" : "+x"(sum) : "x"(products));
#endif
  return sum;
}

// pmaddubsw would save an instruction in four, but it saturates on full-range bytes.
struct ByteDot {
  using Sum = Int32Lanes;
  using Words = Lanes<int16_t, 2 * kLanes>;
  static constexpr bool kSignedInputs = false;
  static constexpr int kDepth = 2;

  PADLESS_INLINE static Sum MultiplyAdd(Words x, Words w, Sum sum) {
    return AddPairProducts(x, w, sum);
  }
};

#endif

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_ISA_X86_BYTE_DOT_H_
