// A subgraph as LiteRT describes it. Read only fields that version 2.14 had; see docs/litert.md.
#ifndef PADLESS_SRC_BINDINGS_LITERT_MODEL_H_
#define PADLESS_SRC_BINDINGS_LITERT_MODEL_H_

#include <builtin_ops.h>
#include <core/c/builtin_op_data.h>

#include <span>

#include "src/graph/hosting/declined.h"
#include "src/graph/hosting/host_options.h"
#include "src/graph/partition/partition.h"

namespace padless::litert {

using namespace front_ends;
using internal::HostOptions;
using internal::StoredTensor;

inline void Succeed(TfLiteStatus status) { Require(status == kTfLiteOk, "LiteRT refused"); }

inline std::span<const int> ListOf(const TfLiteIntArray* array) {
  return array ? std::span(&array->data[0], array->size) : std::span<const int>();
}

inline Ints IntsOf(const TfLiteIntArray* x) { return {ListOf(x).begin(), ListOf(x).end()}; }

struct Node {
  bool has_input(size_t i) const { return i < inputs.size() && inputs[i] >= 0; }
  int input(size_t i) const {
    Require(has_input(i), "it lacks an input");
    return inputs[i];
  }
  template <class Params>
  const Params& params() const {
    Require(data != nullptr, "it lacks its options");
    return *static_cast<const Params*>(data);
  }

  int index;
  int code;
  int version;
  std::vector<int> inputs;
  std::vector<int> outputs;
  const void* data;  // It lasts as long as the subgraph.
};

// LiteRT shows its nodes only while it applies a delegate, so this keeps a copy.
class Model {
 public:
  explicit Model(TfLiteContext& context);

  const std::vector<Node>& nodes() const { return nodes_; }  // Producers come before readers.
  int tensor_count() const { return static_cast<int>(context_.tensors_size); }
  bool IsOutput(int index) const { return std::ranges::count(outputs_, index) > 0; }
  TfLiteTensor& tensor(int index) const { return context_.tensors[index]; }
  Ints ShapeOf(int index) const { return IntsOf(tensor(index).dims); }
  // With -1 for each size that may vary.
  Ints DeclaredShapeOf(int index) const {
    const Ints signature = IntsOf(tensor(index).dims_signature);
    return signature.empty() ? ShapeOf(index) : signature;
  }
  double Elements(int index) const { return internal::LikelyElements(DeclaredShapeOf(index)); }
  DataType TypeOf(int index) const;
  Quantization QuantizationOf(int index) const;

  // Whether it is in the file, or is made of one such by DENSIFY and DEQUANTIZE.
  bool IsConstant(int index) const { return stored_.contains(index); }
  // A constant's values. `copy` takes them if the file's are sparse or not aligned.
  StoredTensor Read(int index, std::vector<char>& copy) const;
  std::function<void()> release_file;  // From FilePageReleaser.

 private:
  TfLiteContext& context_;
  std::vector<Node> nodes_;
  std::vector<int> outputs_;
  std::map<int, std::pair<int, int>> stored_;  // The tensors with its elements and its scales.
};

// LiteRT's numbers for the nodes to take.
std::vector<int> ClaimNodes(const Model& model, const HostOptions& options);
// Puts kernels of ours in the place of those nodes.
TfLiteStatus Apply(TfLiteContext* context, TfLiteDelegate* self, const HostOptions& options);

}  // namespace padless::litert

#endif  // PADLESS_SRC_BINDINGS_LITERT_MODEL_H_
