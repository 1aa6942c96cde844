// The values of one partition, while its nodes are recorded as a graph.
//
// A float or 8-bit value is a tensor of the graph, in ONNX's order of axes; 16-bit floats are
// float32 from a partition's inputs to its outputs. An integer value of rank 0 or 1 is a list of
// GraphSize, so arithmetic on shapes is done in Prepare and reads no tensor.
#ifndef PADLESS_SRC_BINDINGS_ONNXRUNTIME_SCOPE_H_
#define PADLESS_SRC_BINDINGS_ONNXRUNTIME_SCOPE_H_

#include <deque>
#include <unordered_map>

#include "src/bindings/onnxruntime/node.h"
#include "src/graph/hosting/front_end.h"

namespace padless::onnx {

using internal::StoredTensor;

inline bool IsConstant(const GraphSize& size) { return size.id == 0; }

struct Size {
  GraphSize value;
  // If it was read from a tensor's shape: that tensor's name, and the axis.
  std::string of = {};
  int axis = -1;
};

std::vector<GraphSize> ValuesOf(const std::vector<Size>& sizes);

// What is known of a value in every run.
struct Form {
  static constexpr int kDoubtful = -1;  // The rank that the model declares may be stale.

  int rank = 0;
  std::optional<std::vector<Size>> sizes = {};  // For integers.
  // Integers that the CPU provider computes. They may be data, so we do no arithmetic on them.
  bool foreign = false;
  // Integer sums, or their bias, that end in a cast to float, and so are floats from the start.
  bool kept_in_floats = false;
};

using Forms = std::unordered_map<std::string, Form>;  // By the value's name.

// A value on a partition's edge. A tensor is one input or output of the graph. Integers are one
// size for each element.
struct Port {
  std::string name;
  Form form;
  DataType type;
};

class Scope : public internal::FrontEnd {
 public:
  // `forms` describes the values of the whole model, as far as they are known.
  explicit Scope(const Forms& forms, Precision precision = Precision::kDefault)
      : FrontEnd({.precision = precision}), forms_(forms) {}

  const std::vector<Port>& inputs() const { return inputs_; }

  // ---- Reading a node's inputs. All throw Declined if the value is of another kind.

  // With `rank`, the tensor must have that rank, and the model need not declare it.
  GraphValue Tensor(Value value, std::optional<int> rank = {});
  Form Sizes(Value value);
  Ints IntList(Value value);
  // A list that later opsets moved from an attribute to a constant input.
  Ints IntList(const Node& node, const std::string& attribute, size_t input) {
    return node.has_input(input) ? IntList(node.input(input)) : node.IntList(attribute);
  }
  // Initializers that no input can override, and those dequantized. Views last as long as the
  // scope.
  StoredTensor Stored(Value value);
  // Without scales, they are 1.
  StoredTensor Stored(Value elements, Value scales, Value zero_points, int64_t axis);
  ConstTensorView Floats(Value value);
  std::vector<float> FloatList(Value value);
  float Float(Value value);

  // Null if the value has not been seen yet.
  const Form* KnownForm(Value value) const;
  // Also throws if recording has failed.
  int Rank(GraphValue x);
  std::vector<Size> NamedShapeOf(Value value);

  // ---- Defining its outputs

  void Define(Value value, GraphValue tensor, bool kept_in_floats = false);
  // Returns an absent value, as a translator that has defined its output does.
  GraphValue DefineSizes(const Node& node, int rank, std::vector<Size> sizes);
  // Makes a defined value an output of the graph.
  Port Export(Value value);

  // The CPU provider refuses windows that leave a spatial axis of x empty, so runs like that fail.
  void ExpectPixels(GraphValue x);

 private:
  Form OuterForm(Value value, std::optional<int> rank) const;

  const Forms& forms_;
  std::unordered_map<std::string, std::pair<Form, GraphValue>> terms_;
  std::vector<Port> inputs_;
  std::unordered_map<std::string, padless::Tensor> aligned_copies_;
  std::deque<std::vector<float>> converted_;
};

// An element of an int32 or int64 tensor, which need not be aligned.
int64_t IntegerAt(Ort::ConstValue tensor, size_t index);

}  // namespace padless::onnx

#endif  // PADLESS_SRC_BINDINGS_ONNXRUNTIME_SCOPE_H_
