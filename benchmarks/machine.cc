#include "benchmarks/machine.h"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <fstream>
#include <map>
#include <vector>

#include "benchmarks/timing.h"

namespace padless::bench {
namespace {

constexpr int kChains = 12;
constexpr int kSteps = 20000;

template <int kLanes>
struct VectorOf {
  using Type [[gnu::vector_size(kLanes * sizeof(float))]] = float;
};

// This file is compiled with -O2 and -ffp-contract=fast, so these become FMAs where there are any.
template <int kLanes>
[[gnu::always_inline]] inline void MultiplyAddChains() {
  using Vector = typename VectorOf<kLanes>::Type;
  volatile float opaque = 0.5F;
  const Vector factor = Vector{} + opaque;
  Vector sums[kChains];
#pragma GCC unroll 12
  for (Vector& sum : sums) sum = Vector{} + opaque;
  for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 12
    for (Vector& sum : sums) sum = sum * factor + factor;
  }
  Vector total = {};
#pragma GCC unroll 12
  for (const Vector& sum : sums) total += sum;
  for (int lane = 0; lane < kLanes; ++lane) opaque = total[lane];
}

void Chains128() { MultiplyAddChains<4>(); }
#if defined(__x86_64__)
[[gnu::target("avx2,fma")]] void Chains256() { MultiplyAddChains<8>(); }
[[gnu::target("avx512f")]] void Chains512() { MultiplyAddChains<16>(); }
#endif

template <class Call>
double BestSeconds(const Call& call, int64_t repeats, int tries) {
  double best = INFINITY;
  for (int i = 0; i < tries; ++i) best = std::min(best, SecondsPerCall(call, repeats));
  return best;
}

}  // namespace

std::string CpuName() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with("model name")) return line.substr(line.find(':') + 2);
  }
  return "an unnamed CPU";
}

double MeasureFmaPeak([[maybe_unused]] Isa isa) {
  const auto measure = [](void (*chains)(), int lanes) {
    return 2.0 * kChains * kSteps * lanes / BestSeconds(chains, 10, 100);
  };
#if defined(__x86_64__)
  if (isa == Isa::kAvx512 || isa == Isa::kAvx512Vnni) return measure(Chains512, 16);
  if (isa == Isa::kAvx2 || isa == Isa::kAvxVnni) return measure(Chains256, 8);
#endif
  return measure(Chains128, 4);
}

double CopyBandwidth(double bytes) {
  static std::map<int, double> by_size;
  const int log_size = std::clamp(static_cast<int>(std::lround(std::log2(bytes))), 13, 28);
  if (!by_size.contains(log_size)) {
    std::vector<char> memory(size_t{1} << log_size, 1);
    const auto copy = [&] {
      std::memcpy(memory.data(), memory.data() + memory.size() / 2, memory.size() / 2);
      benchmark::DoNotOptimize(memory.data());
      benchmark::ClobberMemory();
    };
    by_size[log_size] = static_cast<double>(memory.size()) /
                        BestSeconds(copy, std::max(1, (1 << 24) >> log_size), 7);
  }
  return by_size[log_size];
}

}  // namespace padless::bench
