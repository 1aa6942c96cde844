// The axis of a resize: a window of one or two weighted taps. Its weights differ from one output to
// the next, so it has no runs, and is asked for each output instead.
#ifndef PADLESS_SRC_PLANNER_RESAMPLING_H_
#define PADLESS_SRC_PLANNER_RESAMPLING_H_

#include <cstdint>
#include <span>

#include "padless/resize.h"
#include "padless/window.h"

namespace padless::internal {

// An output is (1 - weight) * input[first] + weight * input[second]. Either the weight is 0 and
// both are one sample, or it is below 1 and `second` follows `first`.
struct TapPair {
  int64_t first = 0;
  int64_t second = 0;
  float weight = 0;
};

// Which sample is nearest can hang on the last bit of a coordinate. The arithmetic is therefore
// that of other engines, in float, and every function must run in the default rounding mode.
class ResampledAxis {
 public:
  // One sample, left as it is.
  ResampledAxis() = default;

  static ResampledAxis Identity(int64_t size);
  // The options and the scale must have been checked.
  static Result<ResampledAxis> ByScale(const ResizeOptions& options, int64_t input_size,
                                       float scale);
  static Result<ResampledAxis> ToSize(const ResizeOptions& options, int64_t input_size,
                                      int64_t output_size);
  // As PyTorch and LiteRT resize: they multiply by a step, rounded to a float, where ONNX divides
  // by a scale. The step is 1 / scale, or else 0, which stands for that of the sizes. kNearest
  // rounds down unless told kHalfUp, and for kHalfPixel does not move the coordinate back by a
  // half.
  static Result<ResampledAxis> ByStep(const ResizeOptions& options, int64_t input_size,
                                      int64_t output_size, float step);

  int64_t output_size() const { return output_size_; }

  // Neither tap ever moves back as the output advances.
  TapPair TapsOf(int64_t output) const;
  // Those of consecutive outputs, in less time.
  void ListTaps(int64_t first_output, std::span<TapPair> taps) const;

 private:
  ResampledAxis(const ResizeOptions& options, int64_t input_size, int64_t output_size,
                double scale);

  template <class Real>
  Real CoordinateOf(int64_t output) const;
  template <class Real>
  TapPair TapsAt(Real coordinate) const;

  ResizeMode mode_ = ResizeMode::kNearest;
  ResizeCoordinates coordinates_ = ResizeCoordinates::kHalfPixel;
  NearestRounding rounding_ = NearestRounding::kHalfDown;
  int64_t input_size_ = 1;
  int64_t output_size_ = 1;
  double scale_ = 1;
  float step_ = 0;  // If it is not 0, it stands in for the scale.
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_PLANNER_RESAMPLING_H_
