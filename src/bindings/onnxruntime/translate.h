// From one ONNX convolution or pool to padless's options.
#ifndef PADLESS_SRC_BINDINGS_ONNXRUNTIME_TRANSLATE_H_
#define PADLESS_SRC_BINDINGS_ONNXRUNTIME_TRANSLATE_H_

#include <optional>

#include "src/bindings/onnxruntime/node.h"

namespace padless::onnx {

struct Recipe {
  enum class Kind { kConv, kConvTranspose, kPool };

  Kind kind = Kind::kPool;
  size_t spatial_rank = 0;
  // Valid while the graph is.
  ConstTensorView weights = {};
  ConstTensorView bias = {};
  ConvOptions conv = {};
  PoolOptions pool = {};

  Window& window() { return kind == Kind::kPool ? pool.window : conv.window; }
  Result<Operator> Make() const;
  // Whether Make would succeed, found without packing the weights.
  bool IsFeasible() const;
};

// Nothing for another kind of node, for one that padless cannot run, and for one on which ONNX
// Runtime's CPU provider answers differently.
std::optional<Recipe> Translate(Node node);

}  // namespace padless::onnx

#endif  // PADLESS_SRC_BINDINGS_ONNXRUNTIME_TRANSLATE_H_
