#include "src/planner/resampling.h"

#include <algorithm>

#include "src/base/errors.h"
#include "src/base/limits.h"

namespace padless::internal {
namespace {

// Floats hold every whole number below this, and every half below half of it. Longer axes are
// computed in double.
constexpr int64_t kWholeFloats = int64_t{1} << 24;

constexpr float kLargestWeight = 1 - 0x1p-24F;

}  // namespace

ResampledAxis::ResampledAxis(const ResizeOptions& options, int64_t input_size, int64_t output_size,
                             double scale)
    : mode_(options.mode),
      coordinates_(options.coordinates),
      rounding_(options.rounding),
      input_size_(input_size),
      output_size_(output_size),
      scale_(scale) {}

ResampledAxis ResampledAxis::Identity(int64_t size) { return {{}, size, size, 1}; }

Result<ResampledAxis> ResampledAxis::ByScale(const ResizeOptions& options, int64_t input_size,
                                             float scale) {
  double size = static_cast<double>(input_size) * scale;
  if (size > kMaxElements) {
    return Invalid("input size ", input_size, " at scale ", scale, " overflows: a tensor may have ",
                   kMaxElements, " elements at most");
  }
  if (size < kWholeFloats) size = static_cast<float>(size);
  return ResampledAxis(options, input_size, static_cast<int64_t>(size), scale);
}

Result<ResampledAxis> ResampledAxis::ToSize(const ResizeOptions& options, int64_t input_size,
                                            int64_t output_size) {
  if (output_size < 0) return Invalid("output_size is ", output_size, "; it must not be negative");
  if (input_size == 0 && output_size > 0) {
    return Invalid("input size is 0; an output_size of ", output_size, " needs a sample to read");
  }
  if (input_size == output_size) return Identity(input_size);
  return ResampledAxis(options, input_size, output_size,
                       static_cast<double>(output_size) / static_cast<double>(input_size));
}

Result<ResampledAxis> ResampledAxis::ByStep(const ResizeOptions& options, int64_t input_size,
                                            int64_t output_size, float step) {
  PADLESS_ASSIGN_OR_RETURN(ResampledAxis axis, ToSize(options, input_size, output_size));
  const int64_t ends = options.coordinates == ResizeCoordinates::kAlignCorners ? 1 : 0;
  if (step != 0 && ends == 0) {
    axis.step_ = step;
  } else if (output_size > ends) {
    axis.step_ = static_cast<float>(input_size - ends) / static_cast<float>(output_size - ends);
  }
  if (options.rounding != NearestRounding::kHalfUp) axis.rounding_ = NearestRounding::kFloor;
  return axis;
}

TapPair ResampledAxis::TapsOf(int64_t output) const {
  TapPair taps;
  ListTaps(output, {&taps, 1});
  return taps;
}

void ResampledAxis::ListTaps(int64_t first_output, std::span<TapPair> taps) const {
  const ResampledAxis axis = *this;  // No store can change a copy.
  int64_t output = first_output;
  if (scale_ == 1) {
    for (TapPair& pair : taps) {
      pair = {output, output};
      ++output;
    }
  } else if (std::max(input_size_, output_size_) > kWholeFloats / 2) {
    for (TapPair& pair : taps) pair = axis.TapsAt(axis.CoordinateOf<double>(output++));
  } else {
    for (TapPair& pair : taps) pair = axis.TapsAt(axis.CoordinateOf<float>(output++));
  }
}

template <class Real>
inline Real ResampledAxis::CoordinateOf(int64_t output) const {
  if (step_ != 0) {
    const auto place = static_cast<float>(output);
    if (coordinates_ != ResizeCoordinates::kHalfPixel) return place * step_;
    return (place + 0.5F) * step_ - (mode_ == ResizeMode::kLinear ? 0.5F : 0);
  }
  constexpr Real kHalf = 0.5;
  const auto o = static_cast<Real>(output);
  const auto n = static_cast<Real>(input_size_);
  const auto m = static_cast<Real>(output_size_);
  const auto scale = static_cast<Real>(scale_);
  switch (coordinates_) {
    case ResizeCoordinates::kHalfPixel:
      break;
    case ResizeCoordinates::kPytorchHalfPixel:
      if (output_size_ == 1) return 0;
      break;
    case ResizeCoordinates::kHalfPixelSymmetric: {
      const Real shift = n / 2 * (1 - m / (n * scale));
      return static_cast<Real>(shift + (double{o} + 0.5) / scale - 0.5);
    }
    case ResizeCoordinates::kAlignCorners:
      return output_size_ == 1 ? 0 : o * (n - 1) / (m - 1);
    case ResizeCoordinates::kAsymmetric:
      return o / scale;
  }
  return (o + kHalf) / scale - kHalf;
}

template <class Real>
inline TapPair ResampledAxis::TapsAt(Real coordinate) const {
  const Real inside = std::clamp<Real>(coordinate, 0, static_cast<Real>(input_size_ - 1));
  const auto below = static_cast<int64_t>(inside);
  const Real fraction = inside - static_cast<Real>(below);
  if (mode_ == ResizeMode::kLinear) {
    const float weight = std::min(static_cast<float>(fraction), kLargestWeight);
    return {below, below + (weight > 0 ? 1 : 0), weight};
  }
  constexpr auto kTie = Real{1e-6F};  // Halfway, but for the coordinate's rounding errors.
  const Real past_half = fraction - Real{0.5};
  const bool up =
      (rounding_ == NearestRounding::kHalfDown && past_half > kTie) ||
      (rounding_ == NearestRounding::kHalfUp && past_half >= (step_ != 0 ? 0 : -kTie)) ||
      (rounding_ == NearestRounding::kCeil && fraction > 0);
  const int64_t nearest = below + (up ? 1 : 0);
  return {nearest, nearest};
}

}  // namespace padless::internal
