// Nearest and linear resizing over one to three spatial axes, as in ONNX's Resize.
#ifndef PADLESS_RESIZE_H_
#define PADLESS_RESIZE_H_

#include <cstdint>
#include <vector>

#include "padless/export.h"
#include "padless/isa.h"
#include "padless/operator.h"
#include "padless/status.h"
#include "padless/tensor.h"

namespace padless {

enum class ResizeMode : int32_t {
  kNearest = 0,
  kLinear = 1,  // Two taps per axis, also when shrinking. Float only.
};

// Where output o lies in the input, for n inputs, m outputs and the scale s. A place outside
// the input is moved to the nearer end.
enum class ResizeCoordinates : int32_t {
  kHalfPixel = 0,           // (o + 0.5) / s - 0.5
  kPytorchHalfPixel = 1,    // The same, but 0 if m is 1.
  kHalfPixelSymmetric = 2,  // The same, centred where n * s is not whole.
  kAlignCorners = 3,        // o * (n - 1) / (m - 1), or 0 if m is 1.
  kAsymmetric = 4,          // o / s
};

// Which sample kNearest takes at a coordinate between two.
enum class NearestRounding : int32_t { kHalfDown = 0, kHalfUp = 1, kFloor = 2, kCeil = 3 };

struct ResizeOptions {
  ResizeMode mode = ResizeMode::kNearest;
  // One for all spatial axes, or one for each. An axis of n samples gets floor(n * scale), where
  // the product is a float. If empty, PrepareOptions::output_size gives the sizes, and the scale is
  // m / n.
  std::vector<float> scales = {};
  ResizeCoordinates coordinates = ResizeCoordinates::kHalfPixel;
  NearestRounding rounding = NearestRounding::kHalfDown;

  // Any type for kNearest.
  DataType type = DataType::kFloat32;
  Isa max_isa = Isa::kAuto;
};

PADLESS_API Result<Operator> MakeResize(const ResizeOptions& options);

}  // namespace padless

#endif  // PADLESS_RESIZE_H_
