#include "src/ops/conv/filter_forms.h"

#include <algorithm>
#include <cmath>

namespace padless::internal {

Filter MergeFilterTaps(const Filter& filter, int axis, const MergedTaps& merged) {
  int64_t inner = filter.group_inputs;
  for (int i = axis + 1; i < filter.kernel.size(); ++i) inner *= filter.kernel[i];
  Filter result = {static_cast<const FilterShape&>(filter), {}, filter.bias, filter.finite};
  result.kernel[axis] = std::ssize(merged);
  result.weights.reserve(result.outputs() * result.taps() * result.group_inputs);
  for (int64_t line = 0; line < std::ssize(filter.weights); line += filter.kernel[axis] * inner) {
    for (const Interval group : merged) {
      for (int64_t i = 0; i < inner; ++i) {
        double sum = 0;
        for (int64_t tap = group.begin; tap < group.end; ++tap) {
          sum += filter.weights[line + tap * inner + i];
        }
        result.weights.push_back(static_cast<float>(sum));
        result.finite &= std::isfinite(result.weights.back());
      }
    }
  }
  return result;
}

Filter MergeGroups(const Filter& filter, int64_t count) {
  const int64_t inputs = filter.group_inputs;
  Filter result = {
      {filter.groups / count, inputs * count, filter.group_outputs * count, filter.kernel},
      std::vector<float>(filter.weights.size() * count),
      filter.bias,
      filter.finite};
  const int64_t taps = filter.taps();
  for (int64_t line = 0; line < filter.outputs() * taps; ++line) {
    const int64_t place = line / taps / filter.group_outputs % count;
    std::copy_n(filter.weights.begin() + line * inputs, inputs,
                result.weights.begin() + (line * count + place) * inputs);
  }
  return result;
}

Filter RepeatGroups(const Filter& filter, int64_t count) {
  Filter result = {static_cast<const FilterShape&>(filter), Repeated(filter.weights, count),
                   Repeated(filter.bias, count), filter.finite};
  result.groups *= count;
  return result;
}

Filter PhasesAsOutputs(const Filter& filter, int64_t stride) {
  Filter result = {
      static_cast<const FilterShape&>(filter), {}, Repeated(filter.bias, stride), filter.finite};
  result.group_outputs *= stride;
  result.kernel[filter.kernel.size() - 1] /= stride;
  result.weights.reserve(filter.weights.size());
  const int64_t inputs = filter.group_inputs;
  for (int64_t phase = 0; phase < stride; ++phase) {
    for (int64_t line = phase; line < filter.outputs() * filter.taps(); line += stride) {
      const auto tap = filter.weights.begin() + line * inputs;
      result.weights.insert(result.weights.end(), tap, tap + inputs);
    }
  }
  return result;
}

}  // namespace padless::internal
