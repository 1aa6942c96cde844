// padless_copy_bench: Pad and layout conversion on one thread, in turns with a memcpy of as many
// bytes. The counter `of_memcpy` is memcpy's time over ours.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "benchmarks/timing.h"
#include "padless/padless.h"

namespace padless::bench {
namespace {

// call(input, output) returns a Status.
template <class Call>
void AgainstMemcpy(benchmark::State& state, const Shape& from, const Shape& to, const Call& call) {
  Tensor input = *Tensor::Allocate(DataType::kFloat32, from);
  Tensor output = *Tensor::Allocate(DataType::kFloat32, to);
  std::fill_n(input.data<float>(), input.size(), 1.0F);
  const std::vector<float> source(output.size(), 1.0F);
  if (const Status status = call(input, output); !status.ok()) {
    state.SkipWithError(status.message().c_str());
    return;
  }
  std::vector<double> ours;
  std::vector<double> theirs;
  while (state.KeepRunning()) {
    ours.push_back(SecondsPerCall([&] { benchmark::DoNotOptimize(call(input, output).ok()); }, 8));
    theirs.push_back(SecondsPerCall(
        [&] {
          std::memcpy(output.data<float>(), source.data(), source.size() * sizeof(float));
          benchmark::ClobberMemory();
        },
        8));
  }
  state.counters["us"] = Median(ours) * 1e6;
  state.counters["of_memcpy"] = Median(theirs) / Median(ours);
}

void PadBy(benchmark::State& state, const Shape& shape, const std::vector<Pads>& pads,
           Border border) {
  const Plan plan = *MakePad({pads, {border}})->Prepare(shape);
  AgainstMemcpy(state, shape, plan.output_shape(),
                [&](const ConstTensorView& from, const TensorView& to) {
                  return plan.Run(from, to, {.executor = {1}});
                });
}

void Convert(benchmark::State& state, decltype(ToChannelsLast) convert, const Shape& from,
             const Shape& to) {
  AgainstMemcpy(state, from, to, [&](const ConstTensorView& input, const TensorView& output) {
    return convert(input, output, {1});
  });
}

BENCHMARK_CAPTURE(PadBy, nhwc_constant, {1, 112, 112, 64}, {{}, {1, 1}, {1, 1}, {}},
                  Border::kConstant);
BENCHMARK_CAPTURE(PadBy, nhwc_reflect, {1, 112, 112, 64}, {{}, {3, 3}, {3, 3}, {}},
                  Border::kReflect);
BENCHMARK_CAPTURE(PadBy, rgb_reflect, {1, 512, 512, 3}, {{}, {4, 4}, {4, 4}, {}}, Border::kReflect);
BENCHMARK_CAPTURE(PadBy, nchw_reflect, {1, 64, 112, 112}, {{}, {}, {1, 1}, {1, 1}},
                  Border::kReflect);
BENCHMARK_CAPTURE(Convert, to_last, ToChannelsLast, {1, 64, 112, 112}, {1, 112, 112, 64});
BENCHMARK_CAPTURE(Convert, to_first, ToChannelsFirst, {1, 112, 112, 64}, {1, 64, 112, 112});

}  // namespace
}  // namespace padless::bench

BENCHMARK_MAIN();
