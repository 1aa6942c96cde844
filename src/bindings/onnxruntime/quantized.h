// What the translators share for quantized models, whether those spell an operation as
// DequantizeLinear, the float operator and QuantizeLinear, or as one QLinear operator.
#ifndef PADLESS_SRC_BINDINGS_ONNXRUNTIME_QUANTIZED_H_
#define PADLESS_SRC_BINDINGS_ONNXRUNTIME_QUANTIZED_H_

#include "src/bindings/onnxruntime/scope.h"

namespace padless::onnx {

// Whether 32 bits hold the sums of 8-bit weights, whatever the input. The bias may be empty.
bool SumsFit(const Constant& weights, std::optional<int> output_axis,
             const std::vector<double>& whole_bias);

// The constant at input `index`, or 0 without one.
int32_t ZeroPointAt(Scope& scope, const Node& node, size_t index);

// Of a tensor of this type, from the node's input `scale` and the zero point that follows it.
Quantization QuantizationAt(Scope& scope, const Node& node, size_t scale, Value tensor);

// Input `index` of a QLinear operator, which its scale and zero point follow.
Signal SignalAt(Scope& scope, const Node& node, size_t index);

// The same for constant weights, whose scales may vary along `axis`.
Constant ConstantAt(Scope& scope, const Node& node, size_t index, int axis);

// Defines a QLinear operator's output. Its scale is input `scale`; without one it is float.
void DefineQuantized(Scope& scope, const Node& node, GraphValue real, size_t scale);

// The operands of a convolution or of a matrix product. They are 8-bit where padless can multiply
// them so, and otherwise float. The result is float in either case.
struct Factors {
  // `real_bias` is empty, or has a value for each output. The weights have their outputs along
  // `output_axis`, if any one axis has them all.
  Factors(Scope& scope, const Signal& signal, const Constant& constant,
          std::optional<int> output_axis, std::span<const double> real_bias);

  GraphValue x;
  ConstTensorView weights;
  ConstTensorView bias;
  std::optional<ConvQuantization> quantization;
};

// The real values of input `index`, which may be absent.
std::vector<double> BiasAt(Scope& scope, const Node& node, size_t index);
// The same for a QLinear operator, whose bias counts in its input's scale times its weights'.
std::vector<double> BiasAt(Scope& scope, const Node& node, size_t index, const Signal& x,
                           const Constant& weights);

// x times a matrix, which is [out, in] if `transposed`.
GraphValue MultiplyByMatrix(Scope& scope, const Signal& x, const Constant& matrix, bool transposed,
                            std::span<const double> bias);

}  // namespace padless::onnx

#endif  // PADLESS_SRC_BINDINGS_ONNXRUNTIME_QUANTIZED_H_
