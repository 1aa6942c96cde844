// The limits of this machine, measured, to hold a layer's speed against.
#ifndef PADLESS_BENCHMARKS_MACHINE_H_
#define PADLESS_BENCHMARKS_MACHINE_H_

#include <string>

#include "padless/isa.h"

namespace padless::bench {

std::string CpuName();

// Float operations a second on one core, in independent multiply-adds.
double MeasureFmaPeak(Isa isa);

// Bytes read plus written a second by memcpy on one core, over about this many bytes in all, so
// that it meets the same cache level as a layer of that size. Results are remembered.
double CopyBandwidth(double bytes);

}  // namespace padless::bench

#endif  // PADLESS_BENCHMARKS_MACHINE_H_
