// The clock and the median.
#ifndef PADLESS_BENCHMARKS_TIMING_H_
#define PADLESS_BENCHMARKS_TIMING_H_

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <vector>

namespace padless::bench {

template <class Call>
double SecondsPerCall(const Call& call, int64_t repeats) {
  const auto start = std::chrono::steady_clock::now();
  for (int64_t i = 0; i < repeats; ++i) call();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  return elapsed.count() / static_cast<double>(repeats);
}

// How many calls fill one side's turn of about 2 ms.
template <class Call>
int64_t RepeatsPerTurn(const Call& call) {
  constexpr double kSecondsPerTurn = 0.002;
  const double seconds = std::min(SecondsPerCall(call, 1), SecondsPerCall(call, 1));
  return static_cast<int64_t>(kSecondsPerTurn / std::max(seconds, 1e-7)) + 1;
}

// For a turn after another side has had the caches.
template <class Call>
double SecondsPerWarmCall(const Call& call, int64_t repeats) {
  if (repeats > 1) call();
  return SecondsPerCall(call, repeats);
}

inline double Median(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  return (samples[samples.size() / 2] + samples[(samples.size() - 1) / 2]) / 2;
}

}  // namespace padless::bench

#endif  // PADLESS_BENCHMARKS_TIMING_H_
