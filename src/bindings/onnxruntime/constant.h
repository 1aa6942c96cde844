// A constant of real numbers: floats of 16 or 32 bits, or integers with scales and zero points.
#ifndef PADLESS_SRC_BINDINGS_ONNXRUNTIME_CONSTANT_H_
#define PADLESS_SRC_BINDINGS_ONNXRUNTIME_CONSTANT_H_

#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>

#include "padless/tensor.h"
#include "src/bindings/onnxruntime/node.h"

namespace padless::onnx {

struct Constant {
  bool is_float() const {
    return view.type() == DataType::kFloat32 || ElementSize(view.type()) == 2;
  }
  int64_t size() const { return SizeFrom(0); }
  int64_t SizeFrom(int first_axis) const {
    const Shape& shape = view.shape();
    return std::accumulate(shape.begin() + first_axis, shape.end(), int64_t{1}, std::multiplies());
  }

  // Calls visit(index, element less its zero point, scale) for each element. Not for 16 bits.
  template <class Visit>
  void ForEach(const Visit& visit) const {
    if (view.type() == DataType::kInt8) return ForEachAs<int8_t>(visit);
    if (view.type() == DataType::kUint8) return ForEachAs<uint8_t>(visit);
    if (view.type() == DataType::kInt32) return ForEachAs<int32_t>(visit);
    ForEachAs<float>(visit);
  }

  ConstTensorView view;  // Dense.
  // One of each, or one for each index of `axis`.
  std::vector<float> scales = {1};
  std::vector<double> zero_points = {0};
  int axis = 0;

 private:
  template <class T, class Visit>
  void ForEachAs(const Visit& visit) const {
    const auto* const elements = static_cast<const T*>(view.data());
    const int64_t all = size();
    const int64_t line = scales.size() == 1 ? all : SizeFrom(axis + 1);
    for (int64_t first = 0; first < all; first += line) {
      const size_t entry = first / line % scales.size();
      const float scale = scales[entry];
      const double zero_point = zero_points[entry];
      for (int64_t i = first; i < first + line; ++i) visit(i, elements[i] - zero_point, scale);
    }
  }
};

}  // namespace padless::onnx

#endif  // PADLESS_SRC_BINDINGS_ONNXRUNTIME_CONSTANT_H_
