#include "src/graph/model/stored_tensor.h"

#include <algorithm>
#include <cmath>

#include "src/planner/geometry.h"

namespace padless::internal {

std::vector<float> StoredTensor::Floats() const {
  std::vector<float> floats(size());
  ForEach(
      [&](int64_t i, double steps, float scale) { floats[i] = static_cast<float>(steps) * scale; });
  return floats;
}

std::vector<double> StoredTensor::Reals() const {
  std::vector<double> reals(size());
  ForEach([&](int64_t i, double steps, float scale) { reals[i] = steps * scale; });
  return reals;
}

bool StoredTensor::SumsFit(std::optional<int> output_axis,
                           const std::vector<double>& whole_bias) const {
  // A reach is the most that the products of one output can sum to.
  const auto fit = [&](const std::vector<double>& reaches) {
    for (size_t i = 0; i < std::max(whole_bias.size(), reaches.size()); ++i) {
      const double reach = AxisEntry(reaches, i, 0.0);
      const double bias = AxisEntry(whole_bias, i, 0.0);
      if (std::isnan(bias) || bias + reach > INT32_MAX || bias - reach < INT32_MIN) return false;
    }
    return true;
  };
  if (size() == 0) return fit({0});
  const int64_t outputs = output_axis ? view.shape()[*output_axis] : 1;
  const int64_t depth = size() / outputs;
  if (fit({255.0 * 255 * static_cast<double>(depth)})) return true;
  // Quantizers give a dead channel a bias near the limit. Only then are the weights worth reading.
  const int64_t line = output_axis ? SizeFrom(*output_axis + 1) : size();
  std::vector<double> reaches(outputs);
  ForEach([&](int64_t i, double steps, float /*scale*/) {
    reaches[i / line % outputs] += 255 * std::abs(steps);
  });
  return fit(reaches);
}

}  // namespace padless::internal
