// A libFuzzer target for the C API. The input picks a sound problem, and then spoils its options,
// shapes and strides. Whatever comes of that must be a clear error or the reference's answer.
#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "tests/fuzz/fuzzing.h"
#include "tests/support/c_call.h"
#include "tests/support/random_problem.h"

namespace padless::testing {
namespace {

int64_t Wild(Dice& dice) {
  if (!dice.OneIn(3)) return dice.Between(-2, 12);
  const int64_t power = (int64_t{1} << dice.Between(4, 62)) + dice.Between(-1, 1);
  return dice.Pick({power, power, -power, std::numeric_limits<int64_t>::max(),
                    std::numeric_limits<int64_t>::min()});
}

float WildFloat(Dice& dice) {
  return dice.Pick({0.0F, -1.0F, 0.5F, 3.0F, NAN, INFINITY, -INFINITY});
}

template <class Enum>
Enum WildEnum(Dice& dice) {
  return static_cast<Enum>(dice.Between(-1, 9));
}

// Changes an entry, or the list's length.
template <class T>
void Spoil(Dice& dice, std::vector<T>& list, T value) {
  if (list.empty() || dice.OneIn(5)) list.resize(dice.Between(0, 7), value);
  if (!list.empty()) list[dice.Between(0, std::ssize(list) - 1)] = value;
}

Shape Spoiled(Dice& dice, const Shape& shape, int64_t value) {
  std::vector<int64_t> sizes(shape.begin(), shape.end());
  Spoil(dice, sizes, value);
  return sizes;
}

void SpoilOnce(Dice& dice, Problem& problem) {
  ConvOptions& conv = problem.conv;
  PoolOptions& pool = problem.pool;
  Window& window = problem.IsConv() ? conv.window : pool.window;
  const auto reshape = [&](Array& array) {
    const Shape shape = Spoiled(dice, array.shape, dice.Between(0, 5));
    if (Volume(shape) < 100000) array = WholeNumbers(shape, 0, 9, 1);
  };
  const std::vector<std::function<void()>> changes = {
      [&] { Spoil(dice, window.strides, Wild(dice)); },
      [&] { Spoil(dice, window.dilations, Wild(dice)); },
      [&] {
        Spoil(dice, problem.IsPad() ? problem.pad.pads : window.padding.pads,
              {Wild(dice), Wild(dice)});
      },
      [&] {
        Spoil(dice, problem.IsPad() ? problem.pad.borders : window.borders, WildEnum<Border>(dice));
      },
      [&] { Spoil(dice, problem.IsConv() ? conv.upsample : pool.kernel, Wild(dice)); },
      [&] { Spoil(dice, problem.IsConv() ? conv.output_padding : pool.adaptive_size, Wild(dice)); },
      [&] { Spoil(dice, conv.input_size_hint, Wild(dice)); },
      [&] { Spoil(dice, problem.prepare.output_size, Wild(dice)); },
      [&] { window.padding.kind = WildEnum<PaddingKind>(dice); },
      [&] { conv.groups = Wild(dice); },
      [&] { conv.batch_hint = Wild(dice); },
      [&] { conv.precision = WildEnum<Precision>(dice); },
      [&] { conv.algorithm = WildEnum<ConvAlgorithm>(dice); },
      [&] {
        conv.activation = {WildEnum<ActivationKind>(dice), WildFloat(dice), WildFloat(dice), 0.5F};
      },
      [&] { pool.p = conv.border_value = WildFloat(dice); },
      [&] { pool.kind = WildEnum<PoolKind>(dice); },
      [&] { pool.zero_point = static_cast<int32_t>(Wild(dice)); },
      [&] { (dice.OneIn(2) ? pool.global : pool.ceil_mode) = dice.OneIn(2); },
      [&] {
        if (!conv.quantization) return;
        Quantization& side = dice.OneIn(2) ? conv.quantization->input : conv.quantization->output;
        side = {side.type, WildFloat(dice), static_cast<int32_t>(Wild(dice))};
        Spoil(dice, conv.quantization->weight_scales, WildFloat(dice));
      },
      [&] {
        if (!conv.quantization) return;
        Spoil(dice, conv.quantization->weight_zero_points, static_cast<int32_t>(Wild(dice)));
      },
      [&] {
        pool.quantization = {WildFloat(dice), WildFloat(dice), static_cast<int32_t>(Wild(dice))};
      },
      [&] {
        Spoil(dice, problem.resize.scales,
              dice.OneIn(2) ? WildFloat(dice) : static_cast<float>(Wild(dice)) / 4);
      },
      [&] { problem.resize.mode = WildEnum<ResizeMode>(dice); },
      [&] { problem.resize.coordinates = WildEnum<ResizeCoordinates>(dice); },
      [&] { problem.resize.rounding = WildEnum<NearestRounding>(dice); },
      [&] { reshape(problem.input); },
      [&] { reshape(problem.weights); },
      [&] {
        reshape(*dice.Pick({&problem.bias, &problem.residual, &problem.forward_input}));
      },
  };
  changes[dice.Between(0, std::ssize(changes) - 1)]();
}

// Whether the reference, which builds the padded copy, can afford it.
bool IsModest(const Problem& problem, const CPlan& plan) {
  const Window& window = problem.IsConv() ? problem.conv.window : problem.pool.window;
  const auto product = [](const auto& list) {
    double total = 1;
    for (const int64_t x : list) total *= static_cast<double>(std::max<int64_t>(x, 1));
    return total;
  };
  const auto largest = [](const std::vector<int64_t>& list) {
    return list.empty() ? 1.0 : static_cast<double>(*std::max_element(list.begin(), list.end()));
  };
  double padded = product(problem.input.shape);
  const padless_pads_list pads = padless_plan_pads(plan.get());
  for (size_t i = 0; i < pads.count; ++i) {
    const auto size =
        static_cast<double>(problem.input.shape[static_cast<int>(i) + (problem.IsPad() ? 0 : 1)]);
    const double reach = problem.op == Op::kConvTranspose
                             ? 7 * largest(window.dilations) + size * largest(window.strides)
                             : size * largest(problem.conv.upsample);
    padded *= (reach + largest(window.strides) + std::abs(static_cast<double>(pads.values[i].lo)) +
               std::abs(static_cast<double>(pads.values[i].hi))) /
              std::max(size, 1.0);
  }
  const double taps = problem.IsConv()
                          ? product(problem.weights.shape) /
                                static_cast<double>(std::max<int64_t>(problem.weights.shape[0], 1))
                          : product(problem.pool.kernel);
  return padded < 1e6 && product(OutputShapeOf(plan)) * std::max(taps, 20.0) < 4e6;
}

// Strides, bands and placement at random, inside one arena. Only memory safety can be checked here.
void RunWithWildViews(Dice& dice, const Problem& problem, const CPlan& plan) {
  constexpr int64_t kArenaBytes = 1 << 20;
  static const GuardedMemory kArena(kArenaBytes, Guard::kAfter);
  struct View {
    Shape shape;
    Dims strides;
    padless_tensor tensor;
  };
  std::array<View, 2> views = {{{problem.input.shape, {}, {}}, {OutputShapeOf(plan), {}, {}}}};
  const std::array types = {problem.InputType(),
                            static_cast<DataType>(padless_plan_output_type(plan.get()))};
  for (size_t i = 0; i < views.size(); ++i) {
    auto& [shape, strides, tensor] = views[i];
    if (dice.OneIn(3)) shape = Spoiled(dice, shape, dice.Between(0, 9));
    strides = shape;
    double span = 1;
    for (int axis = shape.size() - 1; axis >= 0; --axis) {
      strides[axis] = dice.OneIn(8) ? Wild(dice) : static_cast<int64_t>(std::min(span, 1e18));
      span += static_cast<double>(std::max<int64_t>(shape[axis] - 1, 0)) *
              std::max(0.0, static_cast<double>(strides[axis]));
    }
    // A view that leaves the arena would be our fault, unless it is past the limits and so refused.
    const double bytes = span * ElementSize(types[i]);
    if (bytes > kArenaBytes / 2.0 && span < 0x1p47) return;
    const int64_t offset = bytes > kArenaBytes / 2.0
                               ? 0
                               : kArenaBytes - static_cast<int64_t>(bytes) -
                                     dice.Pick<int64_t>({0, 1, 16, kArenaBytes / 2});
    tensor = {kArena.data() + offset, static_cast<int32_t>(types[i]),
              static_cast<size_t>(shape.size()), shape.begin(), strides.begin()};
  }
  const padless_tensor& from = views[0].tensor;
  const padless_const_tensor input = {from.data, from.type, from.rank, from.shape, from.strides};
  const padless_interval rows = {Wild(dice), Wild(dice)};
  padless_run_options options = padless_run_options_init();
  options.executor.concurrency = 1;
  if (dice.OneIn(2)) {
    options.output_rows = &rows;
    options.input_first_row = dice.OneIn(2) ? Wild(dice) : 0;
    options.output_first_row = dice.OneIn(2) ? Wild(dice) : 0;
  }
  IsOkOrClear(LastError(padless_run(plan.get(), &input, &views[1].tensor, &options)));
}

void FuzzPlanner(Dice& dice) {
  padless_axis_spec axis = padless_axis_spec_init();
  for (int64_t* field : {&axis.input_size, &axis.kernel, &axis.stride, &axis.dilation,
                         &axis.upsample, &axis.pads.lo, &axis.pads.hi}) {
    if (dice.OneIn(2)) *field = Wild(dice);
  }
  axis.padding = static_cast<int32_t>(dice.Between(0, 4));
  axis.border = static_cast<int32_t>(dice.Between(0, 5));
  axis.ceil_mode = dice.OneIn(2);
  padless_tap_span span = {};
  IsOkOrClear(LastError(padless_clip_window(&axis, Wild(dice), &span)));
  padless_axis_plan* plan = nullptr;
  if (!IsOkOrClear(LastError(padless_plan_axis(&axis, &plan)))) return;
  const padless_axis_run* runs = nullptr;
  size_t count = 0;
  padless_axis_geometry geometry = {};
  Require(padless_axis_plan_runs(plan, &runs, &count) == PADLESS_OK &&
              padless_measure_axis(&axis, &geometry) == PADLESS_OK,
          "a planned axis cannot be read");
  for (const padless_axis_run& run : std::span(runs, count)) geometry.output_size -= run.count;
  Require(geometry.output_size == 0, "the runs do not add up to the output");
  padless_axis_plan_destroy(plan);
}

void Fuzz(Dice& dice) {
  const int64_t family = dice.Between(0, kFamilyCount);
  if (family == kFamilyCount) return FuzzPlanner(dice);
  static const std::vector<Isa> kIsas = AvailableIsas();
  const Isa isa = kIsas[dice.Between(0, std::ssize(kIsas) - 1)];
  Problem problem = RandomProblem(static_cast<Family>(family), dice);
  for (int64_t left = dice.Between(0, 3); left > 0; --left) SpoilOnce(dice, problem);
  // Merged taps may turn the NaN of an infinite input into infinity.
  for (double& x : problem.input.values)
    x = std::isinf(x) && !problem.conv.upsample.empty() ? 1 : x;

  if (dice.OneIn(6))
    IsOkOrClear(
        PrepareThroughC(problem, isa, Spoiled(dice, problem.input.shape, Wild(dice))).status());
  const Result<CPlan> plan = PrepareThroughC(problem, isa, problem.input.shape);
  if (!IsOkOrClear(plan.status()) || !IsModest(problem, *plan)) return;
  if (dice.OneIn(4)) return RunWithWildViews(dice, problem, *plan);
  const Result<Answer> answer = SolveThroughC(*plan, problem, dice.Between(0, 5));
  if (!IsOkOrClear(answer.status())) return;
  const std::string difference =
      DifferenceFromReference(problem, *answer, padless_plan_algorithm(plan->get()));
  Require(difference.empty(), difference + " in " + padless_plan_algorithm(plan->get()));
}

}  // namespace
}  // namespace padless::testing

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return padless::testing::FuzzWith(padless::testing::Fuzz, data, size);
}
