// The vector types and operations that kernels are written in.
//
// Every source of kernels/ is compiled once per instruction set, inside the namespace
// PADLESS_KERNEL_NAMESPACE, and the build renames xsimd's namespace likewise. No name is then
// shared between instruction sets, provided that kernels call no function of the standard library.
//
// PADLESS_BASE_NAMESPACE is the same, or for a set that only adds dot products, the set below.
//
// PADLESS_KERNEL_HEADER, one of kernels/isa/, supplies all that is in xsimd_vectors.h, and:
//   kRegisters                 how many vector registers there are
//   PADLESS_VECTOR_REGISTER    optional: their constraint letter in an asm statement
//   Fma(a, b, c)               a * b + c, fused if the CPU can
//   PADLESS_HAS_WORD_OPERANDS  optional: Fma's a and ByteDot's x may be the 32 bits of one float
//   Max(a, b), Min(a, b)       a NaN in b survives
//   MarkNans(marks, x)         marks, which start as 0, made NaN where Max could lose one of x
//   LoadFirst, StoreFirst      the first n lanes only; the others load as 0
//   ZeroLanes(x)               bit i is set if lane i is 0; not needed with PADLESS_FEW_TILES
//   Permute(x, lanes)          lane i of the result is x[lanes[i]]
//   RoundToInts(x)             to nearest, ties to even
//   ScaleFixedPoint(x, m, s)   Rounding::kTfliteDouble, for m below 2^31 and s from 0 to 31
//   WidenBytes, StoreLowBytes  kLanes unsigned bytes to and from Ints
//   PADLESS_FEW_TILES          optional: so few CPUs stop at this set that general tiles will do
//   PADLESS_HAS_BYTE_MASKS     optional: masks are cheap, and it has the next two, found below
//   WidenFirstBytes, StoreFirstBytes
//   SaturateToShorts(a, b)     the lanes of both, in the order that suits the next
//   SaturateToBytes<kOrder>    two such, clamped to 0..255, in channel order if the Ints had kOrder
//   WidenToShorts(from, tag)   2 * kLanes bytes of the tag's type
//   PairUp<kHalf>(a, b)        of every eight lanes, the first or last four of a, each with b's
//   kPairsInterleave           whether a pair's halves are neighbours
//   AddPairProducts(x, w, sum) adds both products of each pair to its lane of the sum
//   PADLESS_HAS_BYTE_TABLE     optional: ByteTable looks up each byte of a vector among 256
//   ByteDot                    adds the kDepth products of a word to its lane
#ifndef PADLESS_KERNELS_SIMD_H_
#define PADLESS_KERNELS_SIMD_H_

#include <cstdint>

#include "kernels/declare.h"
#include "src/base/check.h"

// Register tiles are arrays, which stay in registers only if every loop over them is unrolled and
// every function that takes them is PADLESS_INLINE.
#define PADLESS_UNROLL _Pragma("GCC unroll 64")

namespace padless::kernels {
// How two vectors of sums hold their channels: in a row, or as PairUp's two halves have them.
enum class Order { kChannels, kPairs };

// The compiler's own vector, of any length. GCC ignores the attribute on an alias template itself.
template <class T, int kCount>
struct GenericVector {
  using Type [[gnu::vector_size(kCount * sizeof(T))]] = T;
};
template <class T, int kCount>
using Lanes = typename GenericVector<T, kCount>::Type;
}  // namespace padless::kernels

#include PADLESS_KERNEL_HEADER

PADLESS_DECLARE_KERNELS(PADLESS_KERNEL_NAMESPACE)

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

static_assert(kLanes <= kMaxLanes);

inline constexpr int64_t kFloatBytes = sizeof(float);
inline constexpr int64_t kVectorBytes = kLanes * kFloatBytes;
inline constexpr uint32_t kAllLanes = (1U << kLanes) - 1;  // As ZeroLanes gives them.
inline constexpr float kInfinity = __builtin_huge_valf();

inline constexpr int64_t kLineBytes = 64;

// Into cache level 1 or 2. Any address will do, so the sum is formed as an integer.
template <int kLevel = 1>
PADLESS_INLINE void Prefetch(const char* base, int64_t offset) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(base) + offset), 0,
                     4 - kLevel);
}

// The lanes in use when `remaining` channels are left.
PADLESS_INLINE int LanesFor(int64_t remaining) {
  return remaining < kLanes ? static_cast<int>(remaining) : kLanes;
}

PADLESS_INLINE Floats AsFloats(Ints bits) { return __builtin_bit_cast(Floats, bits); }
PADLESS_INLINE Ints AsInts(Floats bits) { return __builtin_bit_cast(Ints, bits); }

// Repeats a word that is already filled with narrower lanes.
template <class Vector>
PADLESS_INLINE Vector SplatWord(int32_t word) {
  return __builtin_bit_cast(Vector, Splat(word));
}

// The next few emit nothing; they only steer register allocation.

// Hides where a pointer or an offset came from. The compiler would otherwise keep sums of it, or
// what it points to, in more registers than there are.
template <class T>
PADLESS_INLINE void Pin(T& address) {
  asm volatile("" : "+r"(address));
}

// Makes the next use of what was loaded load it again.
PADLESS_INLINE void ForgetLoads() { asm volatile("" : : : "memory"); }

#if defined(PADLESS_VECTOR_REGISTER)
using Register = float __attribute__((vector_size(kVectorBytes)));

// Stops the compiler from loading a value again for each instruction that uses it.
PADLESS_INLINE Floats InRegister(Floats x) {
  auto held = __builtin_bit_cast(Register, x);
  asm("" : "+" PADLESS_VECTOR_REGISTER(held));
  return __builtin_bit_cast(Floats, held);
}

// A bit_cast. After a plain one GCC may keep the value in both types, and spill one of them.
template <class To, class From>
PADLESS_INLINE To Recast(From x) {
  if constexpr (__is_same(To, From)) {
    return x;
  } else if constexpr (__is_class(From)) {
    auto to = __builtin_bit_cast(To, x);
    asm("" : "+" PADLESS_VECTOR_REGISTER(to));
    return to;
  } else {
    asm("" : "+" PADLESS_VECTOR_REGISTER(x));
    return __builtin_bit_cast(To, x);
  }
}

// Demands that a vector is in a register at this point. Without it GCC lets the sums of an unrolled
// loop wander from register to register until some spill.
template <class T>
PADLESS_INLINE void Settle(T x) {
  if constexpr (sizeof(T) == sizeof(Register) && requires { x.data; }) {
    asm volatile("" : : PADLESS_VECTOR_REGISTER(x.data));
  } else if constexpr (sizeof(T) == sizeof(Register) && !__is_class(T)) {
    asm volatile("" : : PADLESS_VECTOR_REGISTER(x));
  }
}
#else
PADLESS_INLINE Floats InRegister(Floats x) { return x; }
template <class To, class From>
PADLESS_INLINE To Recast(From x) {
  return __builtin_bit_cast(To, x);
}
template <class T>
PADLESS_INLINE void Settle(T /*x*/) {}
#endif

// Loads `count` lanes if kPartial, else all.
template <bool kPartial>
PADLESS_INLINE Floats LoadLanes(const void* from, int count) {
  if constexpr (kPartial) return LoadFirst(from, count);
  return Load(from);
}

#if !defined(PADLESS_HAS_BYTE_MASKS)
static_assert(kLanes <= 8);

// One to three bytes, in the low end of a word.
PADLESS_INLINE uint32_t LoadFewBytes(const char* from, int count) {
  const auto at = [from](int i) { return uint32_t{static_cast<uint8_t>(from[i])} << (8 * i); };
  return at(0) | at(count / 2) | at(count - 1);
}

// Gathered in a scalar register: a vector load of separate small stores would stall.
PADLESS_INLINE Ints WidenFirstBytes(const char* from, int count) {
  if (count == kLanes) return WidenBytes(from);
  uint64_t word = count % 4 != 0 ? LoadFewBytes(from + (count & 4), count % 4) : 0;
  if (count >= 4) {
    uint32_t low = 0;
    __builtin_memcpy(&low, from, 4);
    word = word << 32U | low;
  }
  return WidenBytes(&word);
}

PADLESS_INLINE void StoreFirstBytes(char* to, const char* bytes, int count) {
  int done = 0;
  PADLESS_UNROLL
  for (int piece = kLanes / 2; piece > 0; piece /= 2) {
    if ((count & piece) == 0) continue;
    __builtin_memcpy(to + done, bytes + done, piece);
    done += piece;
  }
}
#endif

template <bool kPartial>
PADLESS_INLINE Ints LoadByteLanes(const char* from, int count) {
  return kPartial ? WidenFirstBytes(from, count) : WidenBytes(from);
}

PADLESS_INLINE void StoreLanes(void* to, Floats x, int count) {
  if (count == kLanes) {
    Store(to, x);
  } else {
    StoreFirst(to, x, count);
  }
}

// WidenToShorts of only kCount bytes. They are padded in registers: a vector load of separate small
// stores would stall.
template <int kCount, class Byte>
PADLESS_INLINE Shorts WidenPiece(const char* from, Byte tag) {
  if constexpr (kCount == 2 * kLanes) {
    return WidenToShorts(from, tag);
  } else {
    uint64_t words[2] = {};
    __builtin_memcpy(words, from, kCount);
    const Lanes<uint64_t, (kLanes > 8 ? 4 : 2)> padded = {words[0], words[1]};
    return WidenToShorts(&padded, tag);
  }
}

// Stores the index-th kSize bytes of a vector.
template <int kSize, class Vector>
PADLESS_INLINE void StorePiece(char* to, Vector x, int64_t index) {
  if constexpr (kSize == sizeof(x)) {
    Store(to, x);  // GCC would copy 32 bytes through the stack, in halves.
  } else {
    __builtin_memcpy(to, reinterpret_cast<const char*>(&x) + index * kSize, kSize);
  }
}

PADLESS_INLINE void StoreByteLanes(char* to, Ints x, int count) {
  if (count == kLanes) {
    StoreLowBytes(to, x);
    return;
  }
  char bytes[kLanes];
  StoreLowBytes(bytes, x);
  StoreFirstBytes(to, bytes, count);
}

// 32 bits that multiply all the lanes of a Vector, in the form that the multiply takes.
template <class Vector>
PADLESS_INLINE auto LoadOperand(const void* from) {
  float word = 0;
  __builtin_memcpy(&word, from, sizeof(word));
#if defined(PADLESS_HAS_WORD_OPERANDS)
  return word;
#else
  if constexpr (__is_same(Vector, Floats)) {
    return Splat(word);
  } else {
    return Recast<Vector>(Splat(__builtin_bit_cast(int32_t, word)));
  }
#endif
}
template <class Vector>
using Operand = decltype(LoadOperand<Vector>(nullptr));

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_SIMD_H_
