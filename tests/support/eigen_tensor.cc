#include "tests/support/eigen_tensor.h"

#include <algorithm>
#include <array>
#include <limits>
#include <memory>

#define EIGEN_USE_THREADS
#include <unsupported/Eigen/CXX11/Tensor>

#include "tests/support/padded_copy.h"

namespace padless::testing {
namespace {

using Eigen::Index;
template <class T, int kRank>
using Map = Eigen::TensorMap<Eigen::Tensor<T, kRank, Eigen::RowMajor>>;
template <int kRank>
using Sizes = Eigen::DSizes<Index, kRank>;

class EigenOperator {
 public:
  EigenOperator(const Problem& problem, int threads)
      : pool_(threads),
        device_(&pool_, threads),
        shape_(problem.input.shape),
        is_conv_(problem.IsConv()),
        is_max_(!is_conv_ && problem.pool.kind == PoolKind::kMax),
        groups_(problem.conv.groups),
        activation_(problem.conv.activation),
        pixels_(shape_[0]) {
    for (int i = 0; i < 2; ++i) {
      axes_[i] = is_conv_
                     ? AxisOf(problem.conv.window, i, shape_[i + 1], problem.weights.shape[i + 1])
                     : AxisOf(problem.pool.window, i, shape_[i + 1], problem.pool.kernel[i]);
      const WindowedAxis windowed = LayOutWindows(axes_[i]).value();
      axes_[i].pads = windowed.pads;
      pixels_ *= windowed.outputs;
      taps_ *= axes_[i].kernel;
    }
    if (!is_conv_) return;
    // From [group][output][depth] to [group][depth][output].
    outputs_ = problem.weights.shape[0] / groups_;
    const Index depth = taps_ * problem.weights.shape.back();
    weights_.resize(problem.weights.values.size());
    for (Index i = 0; i < std::ssize(weights_); ++i) {
      weights_[(i / depth / outputs_ * depth + i % depth) * outputs_ + i / depth % outputs_] =
          static_cast<float>(problem.weights.values[i]);
    }
    bias_.assign(problem.bias.values.begin(), problem.bias.values.end());
    bias_.resize(outputs_ * groups_);
  }

  void Run(const float* input, float* output) {
    const Map<const float, 4> image(input, shape_[0], shape_[1], shape_[2], shape_[3]);
    if (is_conv_) return Convolve(image, output);
    Map<float, 2> result(output, pixels_, shape_[3]);
    const auto windows = Patches(image).reshape(Sizes<3>(pixels_, taps_, shape_[3]));
    if (is_max_) {
      result.device(device_) = windows.maximum(Sizes<1>(1));
    } else {
      result.device(device_) = windows.mean(Sizes<1>(1));
    }
  }

 private:
  // Eigen calls the inner spatial axis of a row-major tensor its rows.
  template <class Image>
  Eigen::TensorImagePatchOp<Eigen::Dynamic, Eigen::Dynamic, const Image> Patches(
      const Image& image) const {
    const auto& [h, w] = axes_;
    return image.extract_image_patches(w.kernel, h.kernel, w.stride, h.stride, w.dilation,
                                       h.dilation, 1, 1, w.pads.lo, w.pads.hi, h.pads.lo, h.pads.hi,
                                       is_max_ ? -std::numeric_limits<float>::infinity() : 0.0F);
  }

  void Convolve(const Map<const float, 4>& image, float* output) {
    const Index inputs = shape_[3] / groups_;
    const Index depth = taps_ * inputs;
    const Eigen::array<Eigen::IndexPair<Index>, 1> inner = {Eigen::IndexPair<Index>(1, 0)};
    const auto multiply = [&](const Map<const float, 4>& from, Index group, float* to) {
      const Map<const float, 2> weights(&weights_[group * depth * outputs_], depth, outputs_);
      Map<float, 2>(to, pixels_, outputs_).device(device_) =
          Patches(from).reshape(Sizes<2>(pixels_, depth)).contract(weights, inner);
    };
    Map<float, 2> result(output, pixels_, outputs_ * groups_);
    if (groups_ == 1) multiply(image, 0, output);
    for (Index group = 0; groups_ > 1 && group < groups_; ++group) {
      const Sizes<4> sizes(shape_[0], shape_[1], shape_[2], inputs);
      group_input_.resize(sizes.TotalSize());
      group_output_.resize(pixels_ * outputs_);
      Map<float, 4>(group_input_.data(), sizes) =
          image.slice(Sizes<4>(0, 0, 0, group * inputs), sizes);
      multiply(Map<const float, 4>(group_input_.data(), sizes), group, group_output_.data());
      result.slice(Sizes<2>(0, group * outputs_), Sizes<2>(pixels_, outputs_)) =
          Map<float, 2>(group_output_.data(), pixels_, outputs_);
    }
    const Map<const float, 2> bias(bias_.data(), 1, outputs_ * groups_);
    result.device(device_) = (result + bias.broadcast(Sizes<2>(pixels_, 1)))
                                 .cwiseMax(activation_.min)
                                 .cwiseMin(activation_.max);
  }

  Eigen::ThreadPool pool_;
  Eigen::ThreadPoolDevice device_;
  Shape shape_;
  bool is_conv_;
  bool is_max_;
  Index groups_;
  Activation activation_;
  std::array<AxisSpec, 2> axes_;
  Index pixels_;
  Index taps_ = 1;
  Index outputs_ = 0;  // In a group.
  std::vector<float> weights_;
  std::vector<float> bias_;
  std::vector<float> group_input_;
  std::vector<float> group_output_;
};

bool IsPlain(const Problem& problem) {
  const Window& window = problem.IsConv() ? problem.conv.window : problem.pool.window;
  const auto all_are = [](const auto& list, auto value) {
    return std::count(list.begin(), list.end(), value) == std::ssize(list);
  };
  if (problem.input.shape.size() != 4 || problem.InputType() != DataType::kFloat32 ||
      !all_are(window.borders, Border::kConstant)) {
    return false;
  }
  if (problem.op == Op::kConv) {
    return all_are(problem.conv.upsample, 1) && problem.conv.border_value == 0 &&
           problem.conv.activation.kind <= ActivationKind::kClamp && problem.residual.absent();
  }
  const PoolOptions& pool = problem.pool;
  const bool plain_average = pool.kind == PoolKind::kAverage &&
                             (pool.count_padding || window.padding.kind == PaddingKind::kValid);
  return problem.op == Op::kPool && !pool.kernel.empty() && !pool.ceil_mode &&
         (pool.kind == PoolKind::kMax || plain_average);
}

}  // namespace

EigenCall MakeEigenCall(const Problem& problem, int threads) {
  if (!IsPlain(problem)) return {};
  return [op = std::make_shared<EigenOperator>(problem, threads)](
             const float* input, float* output) { op->Run(input, output); };
}

}  // namespace padless::testing
