// The functions that read or write 16-bit floats.
#ifndef PADLESS_KERNELS_ELEMENTWISE_HALF_FUNCTIONS_H_
#define PADLESS_KERNELS_ELEMENTWISE_HALF_FUNCTIONS_H_

#include "kernels/elementwise/args.h"
#include "kernels/half_floats.h"
#include "kernels/simd.h"

namespace padless::kernels::PADLESS_KERNEL_NAMESPACE {

// `convert` takes a vector of From, and returns one of To.
template <class From, class To, class Convert>
PADLESS_INLINE void ConvertElements(const ElementwiseArgs& shared_args, const Convert& convert) {
  const ElementwiseArgs args = shared_args;  // A copy, which the stores cannot alias.
  for (int64_t row = 0; row < args.rows; ++row) {
    const char* const from = args.inputs[0].data + row * args.inputs[0].row_bytes;
    char* const to = args.output + row * args.output_row_bytes;
    const auto convert_at = [&](int64_t column, int64_t count) __attribute__((always_inline)) {
      Lanes<From, kLanes> x = {};
      __builtin_memcpy(&x, from + column * sizeof(From), count * sizeof(From));
      const Lanes<To, kLanes> y = convert(x);
      __builtin_memcpy(to + column * sizeof(To), &y, count * sizeof(To));
    };
    int64_t column = 0;
    for (; column + kLanes <= args.columns; column += kLanes) convert_at(column, kLanes);
    for (; column < args.columns; ++column) convert_at(column, 1);
  }
}

template <class Format>
[[gnu::flatten]] static void WidenHalves(const ElementwiseArgs& args) {
  ConvertElements<uint16_t, float>(args, [](Lanes<uint16_t, kLanes> x) {
    return Format::template Widen<Lanes<float, kLanes>>(
        __builtin_convertvector(x, Lanes<uint32_t, kLanes>));
  });
}

template <class Format>
[[gnu::flatten]] static void NarrowToHalves(const ElementwiseArgs& args) {
  ConvertElements<float, uint16_t>(args, [](Lanes<float, kLanes> x) {
    return __builtin_convertvector(Format::template Narrow<Lanes<uint32_t, kLanes>>(x),
                                   Lanes<uint16_t, kLanes>);
  });
}

}  // namespace padless::kernels::PADLESS_KERNEL_NAMESPACE

#endif  // PADLESS_KERNELS_ELEMENTWISE_HALF_FUNCTIONS_H_
