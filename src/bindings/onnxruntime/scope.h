// The values of one partition, while its nodes are translated onto a GraphBuilder.
//
// A float or 8-bit value is a tensor of the graph, in ONNX's order of axes; 16-bit floats are
// float32 from a partition's inputs to its outputs. An integer value of
// rank 0 or 1 is a list of GraphSize, so arithmetic on shapes is done in Graph::Prepare and reads
// no tensor.
#ifndef PADLESS_SRC_BINDINGS_ONNXRUNTIME_SCOPE_H_
#define PADLESS_SRC_BINDINGS_ONNXRUNTIME_SCOPE_H_

#include <deque>
#include <span>
#include <unordered_map>

#include "padless/graph.h"
#include "src/bindings/onnxruntime/constant.h"
#include "src/bindings/onnxruntime/node.h"

namespace padless::onnx {

inline bool IsConstant(const GraphSize& size) { return size.id == 0; }

struct Size {
  GraphSize value;
  // If it was read from a tensor's shape: that tensor's name, and the axis.
  std::string of = {};
  int axis = -1;
};

// Whether it was read from that axis, or is the number that the model declares there. A translation
// that relies on the answer has it checked by Scope::Expect.
bool SeemsSizeOf(const Size& size, Value value, int axis);

// What is known of a value in every run.
struct Form {
  int rank = 0;
  std::optional<std::vector<Size>> sizes = {};  // For integers.
  // Integers that the CPU provider computes. They may be data, so we do no arithmetic on them.
  bool foreign = false;
  // A tensor of integer sums that is only cast to float, and so is one of floats from the start.
  bool kept_in_floats = false;
};

// By name, for the values that the plugin can make or read.
using Forms = std::unordered_map<std::string, Form>;

// The tensor that a value is a reshaping of.
struct Reshaped {
  GraphValue source;
  Value like;               // A value of the source's shape.
  std::vector<Size> shape;  // The reshaped one, where a size may be -1.
  // The source is the result of a spelled-out operator, whose last step restores its shape.
  bool awaits_restoring = false;
  // The source's last size, if that operator changed it.
  std::optional<int64_t> last_size = {};
};

// A float tensor, and the 8-bit one that it stands for, if there is one.
struct Signal {
  GraphValue real;
  GraphValue bytes = {};
  Quantization quantization = {};
};

// A size that is not constant crosses a partition's edge as the shape of an empty tensor, its
// carrier. So it selects a plan, or is read from one, like any other shape.
Shape CarrierShape(int64_t size);
int64_t CarriedSize(const Shape& carrier);

// The ONNX value that feeds an input of the graph.
struct InputPort {
  std::string name;
  Form form;
  int element = -1;  // For a carrier: which element of the value.
  DataType type = DataType::kFloat32;
};

// A tensor takes one output of the graph. Integers take a carrier for each that is not constant.
struct OutputPort {
  Form form;
  ONNXTensorElementDataType type;
};

class Scope {
 public:
  // A trial only asks whether nodes can be translated, and so copies no weights.
  enum class Purpose { kTrial, kRun };

  // `forms` describes the values that nodes outside this scope make.
  Scope(const Forms& forms, Purpose purpose, Precision precision = Precision::kDefault)
      : forms_(forms), purpose_(purpose), builder_({.precision = precision}) {}

  GraphBuilder& builder() { return builder_; }
  bool is_trial() const { return purpose_ == Purpose::kTrial; }
  const std::vector<InputPort>& inputs() const { return inputs_; }

  // ---- Reading a node's inputs. All throw Declined if the value is of another kind.

  // With `rank`, the tensor must have that rank, and the model need not declare it.
  GraphValue Tensor(Value value, std::optional<int> rank = {});
  Signal SignalOf(Value value, std::optional<int> rank = {});
  Form Sizes(Value value);
  // Initializers that no input can override, and those dequantized. Views last as long as the
  // scope.
  Constant ConstantOf(Value value);
  // Without scales, they are 1.
  Constant Dequantized(Value elements, Value scales, Value zero_points, int64_t axis);
  ConstTensorView Floats(Value value);
  ConstTensorView Floats(const Constant& constant);
  std::vector<double> Reals(Value value);
  std::vector<float> FloatList(Value value);
  float Float(Value value);
  Ints IntList(Value value);

  // Memory that lasts as long as the scope.
  template <class T>
  std::span<T> Allocate(int64_t count) {
    padless::Tensor& tensor =
        memory_.emplace_back(Checked(padless::Tensor::Allocate(DataTypeOf<T>(), {count})));
    return {tensor.data<T>(), static_cast<size_t>(count)};
  }

  bool IsKeptInFloats(Value value) const;
  int Rank(GraphValue x);
  std::vector<GraphSize> ShapeOf(GraphValue x);
  std::vector<Size> NamedShapeOf(Value value);
  std::optional<Reshaped> ReshapedFrom(Value value) const;

  // ---- Defining its outputs

  void Define(Value value, GraphValue tensor, std::optional<Reshaped> reshaped = {});
  void Define(const Node& node, GraphValue tensor, std::optional<Reshaped> reshaped = {}) {
    Define(node.outputs().at(0), tensor, std::move(reshaped));
  }
  void Define(const Node& node, const Signal& signal);
  void DefineSums(Value value, GraphValue tensor, bool kept_in_floats);
  void DefineSizes(const Node& node, int rank, std::vector<Size> sizes);

  // Makes a defined value an output of the graph.
  OutputPort Export(Value value);

  // Runs in which the axis has another size must fail.
  void Expect(GraphSize size, GraphValue x, int axis);
  // So must those in which a spatial axis of x, after the batch and the channels, is empty.
  void ExpectPixels(GraphValue x);
  // Adds two last outputs: carriers of 0 if the latter, and the former, expectations are met.
  Result<Graph> Build();

 private:
  struct Term {
    Form form;
    GraphValue tensor = {};
    std::optional<Reshaped> reshaped = {};
    std::optional<Signal> signal = {};
  };

  Form OuterForm(Value value, std::optional<int> rank) const;
  void OutputCarrier(GraphSize size);

  const Forms& forms_;
  Purpose purpose_;
  GraphBuilder builder_;
  std::unordered_map<std::string, Term> terms_;
  std::vector<InputPort> inputs_;
  GraphSize surprise_ = 0;
  GraphSize least_size_ = 1;
  std::deque<padless::Tensor> memory_;
};

inline bool IsHalf(Value value) {
  return value != nullptr && (ElementType(value) == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16 ||
                              ElementType(value) == ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16);
}

inline bool IsFloat(Value value) {
  return IsHalf(value) ||
         (value != nullptr && ElementType(value) == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT);
}

inline bool IsByte(Value value) {
  return value != nullptr && (ElementType(value) == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8 ||
                              ElementType(value) == ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8);
}

// Declines a type that no tensor or constant of ours has.
DataType TypeOf(Value value);

inline bool IsFixed(Value value) {
  return value.IsConstantInitializer() || DequantizerOf(value).has_value();
}

inline bool IsInteger(Value value) {
  return value != nullptr && (ElementType(value) == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64 ||
                              ElementType(value) == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32);
}

// An element of an int32 or int64 tensor, which need not be aligned.
int64_t IntegerAt(Ort::ConstValue tensor, size_t index);

std::vector<GraphSize> ValuesOf(const std::vector<Size>& sizes);

}  // namespace padless::onnx

#endif  // PADLESS_SRC_BINDINGS_ONNXRUNTIME_SCOPE_H_
