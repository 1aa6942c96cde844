// Padding as an operator of its own, like tf.pad and numpy.pad, and its gradient.
#ifndef PADLESS_PAD_H_
#define PADLESS_PAD_H_

#include <cstdint>
#include <vector>

#include "padless/export.h"
#include "padless/isa.h"
#include "padless/operator.h"
#include "padless/status.h"
#include "padless/tensor.h"
#include "padless/window.h"

namespace padless {

struct PadOptions {
  // One pair for each of the tensor's dimensions, which also fixes their number. A negative pad
  // crops; borders then extend what is left.
  std::vector<Pads> pads = {};
  // Per dimension. Default kConstant.
  std::vector<Border> borders = {};

  // Any type, opaque ones included.
  DataType type = DataType::kFloat32;
  // What a constant border holds. An integer type must hold it exactly; an opaque type takes only
  // 0, meaning zero bytes.
  double value = 0;
  // If not empty, the bytes of one element, used in place of `value`.
  std::vector<uint8_t> value_bytes = {};

  Isa max_isa = Isa::kAuto;
};

PADLESS_API Result<Operator> MakePad(const PadOptions& options);

// The gradient of a float Pad, given the forward options. Its input is the gradient of the padded
// tensor, and each output is the sum over that element's copies.
PADLESS_API Result<Operator> MakePadGradient(const PadOptions& options);

// One call, for scripts and tests. The input's type replaces `options.type`.
PADLESS_API Result<Tensor> Pad(const ConstTensorView& input, const PadOptions& options);

}  // namespace padless

#endif  // PADLESS_PAD_H_
