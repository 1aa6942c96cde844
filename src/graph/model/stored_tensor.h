// Real numbers as a model file stores them: floats of 16 or 32 bits, or integers with scales and
// zero points.
#ifndef PADLESS_SRC_GRAPH_MODEL_STORED_TENSOR_H_
#define PADLESS_SRC_GRAPH_MODEL_STORED_TENSOR_H_

#include <functional>
#include <numeric>
#include <optional>
#include <vector>

#include "padless/tensor.h"
#include "src/ops/element_types.h"

namespace padless::internal {

struct StoredTensor {
  bool is_float() const { return view.type() == DataType::kFloat32 || IsHalfType(view.type()); }
  int64_t size() const { return SizeFrom(0); }
  int64_t SizeFrom(int first_axis) const {
    const Shape& shape = view.shape();
    return std::accumulate(shape.begin() + first_axis, shape.end(), int64_t{1}, std::multiplies());
  }

  // Calls visit(index, element less its zero point, scale) for each element.
  template <class Visit>
  void ForEach(const Visit& visit) const {
    VisitType(view.type(), [&]<class T>(T /*tag*/) {
      const auto* const elements = static_cast<const T*>(view.data());
      const int64_t all = size();
      const int64_t line = scales.size() == 1 ? all : SizeFrom(axis + 1);
      for (int64_t first = 0; first < all; first += line) {
        const size_t entry = first / line % scales.size();
        const float scale = scales[entry];
        const double zero_point = zero_points[entry];
        for (int64_t i = first; i < first + line; ++i) {
          visit(i, static_cast<double>(elements[i]) - zero_point, scale);
        }
      }
    });
  }

  std::vector<float> Floats() const;
  // Unlike floats, these hold any int32 exactly.
  std::vector<double> Reals() const;

  // For 8-bit weights: the real values of a bias that counts in their sums with an input of that
  // scale.
  std::vector<double> RealBias(std::vector<double> bias, float input_scale) const {
    for (size_t i = 0; i < bias.size(); ++i) bias[i] *= input_scale * scales[i % scales.size()];
    return bias;
  }

  // For 8-bit weights: whether 32 bits hold their sums, whatever the input. The weights have their
  // outputs along `output_axis`, if any one axis has them all. The bias may be empty.
  bool SumsFit(std::optional<int> output_axis, const std::vector<double>& whole_bias) const;

  ConstTensorView view;  // Dense and aligned.
  // One of each, or one for each index of `axis`.
  std::vector<float> scales = {1};
  std::vector<double> zero_points = {0};
  int axis = 0;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_GRAPH_MODEL_STORED_TENSOR_H_
