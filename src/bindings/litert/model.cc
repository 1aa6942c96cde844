#include "src/bindings/litert/model.h"

#include "src/graph/hosting/sparse_weights.h"
#include "src/runtime/system.h"

namespace padless::litert {
namespace {

const TfLiteAffineQuantization& AffineOf(const TfLiteTensor& tensor) {
  const auto* affine = static_cast<const TfLiteAffineQuantization*>(tensor.quantization.params);
  Require(tensor.quantization.type == kTfLiteAffineQuantization && affine && affine->scale &&
              affine->scale->size > 0 && !ListOf(affine->zero_point).empty(),
          "an 8-bit tensor's quantization is missing or unknown");
  return *affine;
}

internal::SparseWeights SparseFormOf(const TfLiteTensor& tensor) {
  const TfLiteSparsity& form = *tensor.sparsity;
  std::vector<internal::SparseLevel> levels;
  for (const auto& level : std::span(form.dim_metadata, form.dim_metadata_size))
    levels.push_back({level.dense_size, ListOf(level.array_segments), ListOf(level.array_indices)});
  return {ListOf(tensor.dims), ListOf(form.traversal_order), ListOf(form.block_map), levels};
}

}  // namespace

Model::Model(TfLiteContext& context) : context_(context) {
  for (int i = 0; i < tensor_count(); ++i) {
    if (tensor(i).allocation_type == kTfLiteMmapRo && tensor(i).data.raw) stored_[i] = {i, i};
  }
  const void* const weight = stored_.empty() ? nullptr : tensor(stored_.begin()->first).data.raw;
  release_file = internal::FilePageReleaser(weight);
  TfLiteIntArray* plan = nullptr;
  Succeed(context.GetExecutionPlan(&context, &plan));
  // LiteRT does not list the outputs, but they are what a partition of every node would give out.
  TfLiteDelegateParams* parts = nullptr;
  int count = 0;
  Succeed(context.PreviewDelegatePartitioning(&context, plan, &parts, &count));
  for (const TfLiteDelegateParams& part : std::span(parts, count))
    std::ranges::copy(ListOf(part.output_tensors), std::back_inserter(outputs_));
  for (const int index : ListOf(plan)) {
    TfLiteNode* node = nullptr;
    TfLiteRegistration* kind = nullptr;
    Succeed(context.GetNodeAndRegistration(&context, index, &node, &kind));
    const std::vector in(ListOf(node->inputs).begin(), ListOf(node->inputs).end());
    const std::vector out(ListOf(node->outputs).begin(), ListOf(node->outputs).end());
    nodes_.push_back({index, kind->builtin_code, kind->version, in, out, node->builtin_data});
    if (in.size() != 1 || out.size() != 1 || !IsConstant(in[0])) continue;
    if (kind->builtin_code == kTfLiteBuiltinDensify && kind->version == 1)
      stored_[out[0]] = {stored_[in[0]].first, out[0]};
    if (kind->builtin_code == kTfLiteBuiltinDequantize && kind->version <= 9)
      stored_[out[0]] = stored_[in[0]];
  }
}

DataType Model::TypeOf(int index) const {
  const TfLiteType type = tensor(index).type;
  if (type == kTfLiteFloat32) return DataType::kFloat32;
  if (type == kTfLiteFloat16) return DataType::kFloat16;
  if (type == kTfLiteInt8) return DataType::kInt8;
  if (type == kTfLiteUInt8 || type == kTfLiteBool) return DataType::kUint8;
  Require(type == kTfLiteInt32 || type == kTfLiteInt64, "padless lacks one of its types");
  return type == kTfLiteInt32 ? DataType::kInt32 : DataType::kInt64;
}

Quantization Model::QuantizationOf(int index) const {
  const TfLiteAffineQuantization& affine = AffineOf(tensor(index));
  Require(affine.scale->size == 1, "an 8-bit tensor has several scales");
  return {TypeOf(index), affine.scale->data[0], affine.zero_point->data[0]};
}

StoredTensor Model::Read(int index, std::vector<char>& copy) const {
  Require(IsConstant(index), "an input that must be constant is not");
  const auto [data, scales] = stored_.at(index);
  const std::span<const char> in_file(tensor(data).data.raw, tensor(data).bytes);
  const DataType type = TypeOf(data);
  const Ints shape = ShapeOf(data);
  const int64_t element = ElementSize(type);
  const double bytes = std::accumulate(shape.begin(), shape.end(), static_cast<double>(element),
                                       std::multiplies<double>());
  Require(shape.size() <= kMaxRank && bytes > 0 && bytes < 0x1p31, "a constant is empty or huge");
  if (tensor(data).sparsity != nullptr) {
    copy.assign(static_cast<size_t>(bytes), 0);
    Accept(Densify(SparseFormOf(tensor(data)), in_file, element, copy));
  } else if (reinterpret_cast<uintptr_t>(in_file.data()) % element != 0) {
    copy.assign(in_file.begin(), in_file.end());
  }
  const ConstTensorView view(copy.empty() ? in_file.data() : copy.data(), type, shape);
  if (!internal::IsByteType(type)) return {view};
  const TfLiteAffineQuantization& affine = AffineOf(tensor(scales));
  const Ints zero_points = IntsOf(affine.zero_point);
  return WithScales(view, {affine.scale->data, affine.scale->data + affine.scale->size},
                    {zero_points.begin(), zero_points.end()}, affine.quantized_dimension);
}

}  // namespace padless::litert
