// The C API's functions that build a graph. Each converts its arguments and calls the C++ API.
#include "padless/c_graph.h"

#include <utility>
#include <vector>

#include "padless/graph.h"
#include "src/base/errors.h"
#include "src/bindings/c_arguments.h"
#include "src/bindings/c_graph_handle.h"
#include "src/bindings/c_results.h"

// NOLINTNEXTLINE(readability-identifier-naming): the handle has a C name.
struct padless_graph_builder {
  padless::GraphBuilder builder;
  // The first error, whether the builder found it or it lay in what only C can get wrong.
  padless::Status status = {};
};

namespace {

using padless::GraphBuilder;
using padless::GraphSize;
using padless::GraphValue;
using padless::Status;
using padless::internal::Call;
using padless::internal::CArguments;
using padless::internal::Report;
using padless::internal::Store;

// The last enumerator of each pair of enums.
static_assert(PADLESS_UNARY_COS == static_cast<int>(padless::UnaryOp::kCos));
static_assert(PADLESS_BINARY_PRELU == static_cast<int>(padless::BinaryOp::kPRelu));
static_assert(PADLESS_REDUCE_MAX == static_cast<int>(padless::ReduceOp::kMax));
static_assert(PADLESS_BLOCK_ORDER_CHANNEL_MAJOR ==
              static_cast<int>(padless::BlockOrder::kChannelMajor));

GraphValue FromC(padless_graph_value value) { return {value.id}; }

GraphSize FromC(padless_graph_size size) {
  GraphSize converted = size.constant;
  converted.id = size.id;
  return converted;
}

template <class C>
auto ListFromC(CArguments& c, const char* name, const C* values, size_t count) {
  std::vector<decltype(FromC(*values))> list;
  for (const C& value : c.List<C>(name, values, count)) list.push_back(FromC(value));
  return list;
}

padless::ConstTensorView RequiredView(CArguments& c, const char* name,
                                      const padless_const_tensor* tensor) {
  c.Require(name, tensor);
  return c.View(name, tensor);
}

padless::Weights WeightsFromC(CArguments& c, const padless_const_tensor* weights, int32_t layout) {
  return {RequiredView(c, "weights", weights), static_cast<padless::WeightLayout>(layout)};
}

// Calls add(builder, arguments) unless there has been an error. An unsound argument reaches the
// builder as a default, which does no harm: the handle keeps the error, so nothing is ever built.
template <class Add>
auto Extend(padless_graph_builder* handle, const Add& add) {
  decltype(add(handle->builder, std::declval<CArguments&>())) result = {};
  if (handle != nullptr && handle->status.ok()) {
    handle->status = padless::internal::CatchOutOfMemory([&]() -> Status {
      CArguments arguments;
      result = add(handle->builder, arguments);
      return arguments.status().ok() ? handle->builder.status() : arguments.status();
    });
  }
  return padless_graph_builder_status(handle) == PADLESS_OK ? result : decltype(result){};
}

template <class Add>
padless_graph_value AddNode(padless_graph_builder* handle, const Add& add) {
  return {Extend(handle, add).id};
}

template <class Add>
padless_graph_size AddSize(padless_graph_builder* handle, const Add& add) {
  const GraphSize size = Extend(handle, add);
  return {size.constant, size.id};
}

}  // namespace

padless_status padless_make_graph_builder(const padless_graph_options* options,
                                          padless_graph_builder** builder) {
  return Call([&](CArguments& c) {
    c.Require("builder", builder);
    padless::GraphOptions converted;
    if (const auto read = c.Read("options", options, padless_graph_options_init())) {
      converted = {static_cast<padless::Isa>(read->max_isa),
                   static_cast<padless::Precision>(read->precision)};
    }
    return [&, converted] {
      *builder = new padless_graph_builder{GraphBuilder(converted)};
      return Status();
    };
  });
}

padless_status padless_graph_builder_status(const padless_graph_builder* builder) {
  if (builder != nullptr) return Report(builder->status);
  return Call([&](CArguments& c) {
    c.Require("builder", builder);
    return [] { return Status(); };
  });
}

void padless_graph_builder_destroy(padless_graph_builder* builder) { delete builder; }

padless_graph_value padless_graph_input(padless_graph_builder* builder, int32_t type, int rank) {
  return AddNode(builder, [&](GraphBuilder& g, CArguments&) {
    return g.Input(static_cast<padless::DataType>(type), rank);
  });
}

padless_graph_value padless_graph_constant(padless_graph_builder* builder,
                                           const padless_const_tensor* tensor) {
  return AddNode(builder, [&](GraphBuilder& g, CArguments& c) {
    return g.Constant(RequiredView(c, "tensor", tensor));
  });
}

void padless_graph_output(padless_graph_builder* builder, padless_graph_value x) {
  AddNode(builder, [&](GraphBuilder& g, CArguments&) {
    g.Output(FromC(x));
    return GraphValue();
  });
}

padless_status padless_graph_build(padless_graph_builder* builder, padless_graph** graph) {
  return Call([&](CArguments& c) {
    c.Require("builder", builder);
    c.Require("graph", graph);
    return [&] {
      // Either way, the builder is left as if new.
      if (!builder->status.ok()) {
        const GraphBuilder discarded = std::move(builder->builder);
        return std::exchange(builder->status, {});
      }
      return Store(builder->builder.Build(), graph,
                   [](const padless::Graph& built) { return new padless_graph{built}; });
    };
  });
}

void padless_graph_destroy(padless_graph* graph) { delete graph; }

padless_graph_value padless_graph_conv(padless_graph_builder* builder, padless_graph_value x,
                                       const padless_const_tensor* weights, int32_t layout,
                                       const padless_const_tensor* bias,
                                       const padless_conv_options* options) {
  return AddNode(builder, [&](GraphBuilder& g, CArguments& c) {
    return g.Conv(FromC(x), WeightsFromC(c, weights, layout), c.View("bias", bias),
                  c.Convert(options));
  });
}

padless_graph_value padless_graph_conv_transpose(
    padless_graph_builder* builder, padless_graph_value x, const padless_const_tensor* weights,
    int32_t layout, const padless_const_tensor* bias, const padless_conv_options* options,
    const padless_graph_size* output_size, size_t count) {
  return AddNode(builder, [&](GraphBuilder& g, CArguments& c) {
    return g.ConvTranspose(FromC(x), WeightsFromC(c, weights, layout), c.View("bias", bias),
                           c.Convert(options), ListFromC(c, "output_size", output_size, count));
  });
}

padless_graph_value padless_graph_pool(padless_graph_builder* builder, padless_graph_value x,
                                       const padless_pool_options* options) {
  return AddNode(builder, [&](GraphBuilder& g, CArguments& c) {
    return g.Pool(FromC(x), c.Convert(options));
  });
}

padless_graph_value padless_graph_pad(padless_graph_builder* builder, padless_graph_value x,
                                      const padless_pad_options* options) {
  return AddNode(
      builder, [&](GraphBuilder& g, CArguments& c) { return g.Pad(FromC(x), c.Convert(options)); });
}

padless_graph_value padless_graph_resize(padless_graph_builder* builder, padless_graph_value x,
                                         const padless_resize_options* options,
                                         const padless_graph_size* output_size, size_t count) {
  return AddNode(builder, [&](GraphBuilder& g, CArguments& c) {
    return g.Resize(FromC(x), c.Convert(options), ListFromC(c, "output_size", output_size, count));
  });
}

padless_graph_value padless_graph_apply(padless_graph_builder* builder, const padless_operator* op,
                                        padless_graph_value x,
                                        const padless_graph_size* output_size, size_t count,
                                        padless_graph_value forward_input) {
  return AddNode(builder, [&](GraphBuilder& g, CArguments& c) {
    if (!c.Require("op", op)) return GraphValue();
    return g.Apply(op->op, FromC(x), ListFromC(c, "output_size", output_size, count),
                   FromC(forward_input));
  });
}

padless_graph_value padless_graph_mat_mul(padless_graph_builder* builder, padless_graph_value x,
                                          const padless_const_tensor* weights,
                                          const padless_const_tensor* bias) {
  return AddNode(builder, [&](GraphBuilder& g, CArguments& c) {
    return g.MatMul(FromC(x), RequiredView(c, "weights", weights), c.View("bias", bias));
  });
}

padless_graph_value padless_graph_quantized_mat_mul(padless_graph_builder* builder,
                                                    padless_graph_value x,
                                                    const padless_const_tensor* weights,
                                                    const padless_const_tensor* bias,
                                                    const padless_conv_quantization* quantization) {
  return AddNode(builder, [&](GraphBuilder& g, CArguments& c) {
    c.Require("quantization", quantization);
    return g.MatMul(FromC(x), RequiredView(c, "weights", weights), c.View("bias", bias),
                    c.Convert(quantization));
  });
}

padless_graph_value padless_graph_batch_mat_mul(padless_graph_builder* builder,
                                                padless_graph_value a, padless_graph_value b) {
  return AddNode(builder,
                 [&](GraphBuilder& g, CArguments&) { return g.BatchMatMul(FromC(a), FromC(b)); });
}

padless_graph_value padless_graph_cast(padless_graph_builder* builder, padless_graph_value x,
                                       int32_t type) {
  return AddNode(builder, [&](GraphBuilder& g, CArguments&) {
    return g.Cast(FromC(x), static_cast<padless::DataType>(type));
  });
}

padless_graph_value padless_graph_quantize(padless_graph_builder* builder, padless_graph_value x,
                                           padless_quantization quantization) {
  return AddNode(builder, [&](GraphBuilder& g, CArguments&) {
    return g.Quantize(FromC(x), CArguments::Convert(quantization));
  });
}

padless_graph_value padless_graph_dequantize(padless_graph_builder* builder, padless_graph_value x,
                                             padless_quantization quantization) {
  return AddNode(builder, [&](GraphBuilder& g, CArguments&) {
    return g.Dequantize(FromC(x), CArguments::Convert(quantization));
  });
}

padless_graph_value padless_graph_binary(padless_graph_builder* builder, int32_t op,
                                         padless_graph_value a, padless_graph_value b) {
  return AddNode(builder, [&](GraphBuilder& g, CArguments&) {
    return g.Binary(static_cast<padless::BinaryOp>(op), FromC(a), FromC(b));
  });
}

padless_graph_value padless_graph_unary(padless_graph_builder* builder, int32_t op,
                                        padless_graph_value x) {
  return AddNode(builder, [&](GraphBuilder& g, CArguments&) {
    return g.Unary(static_cast<padless::UnaryOp>(op), FromC(x));
  });
}

padless_graph_value padless_graph_activate(padless_graph_builder* builder, padless_graph_value x,
                                           padless_activation activation) {
  return AddNode(builder, [&](GraphBuilder& g, CArguments&) {
    return g.Activate(FromC(x), {static_cast<padless::ActivationKind>(activation.kind),
                                 activation.min, activation.max, activation.slope});
  });
}

padless_graph_value padless_graph_hard_sigmoid(padless_graph_builder* builder,
                                               padless_graph_value x, float slope, float offset) {
  return AddNode(builder, [&](GraphBuilder& g, CArguments&) {
    return g.HardSigmoid(FromC(x), slope, offset);
  });
}

padless_graph_value padless_graph_elu(padless_graph_builder* builder, padless_graph_value x,
                                      float alpha) {
  return AddNode(builder, [&](GraphBuilder& g, CArguments&) { return g.Elu(FromC(x), alpha); });
}

padless_graph_value padless_graph_reduce(padless_graph_builder* builder, int32_t op,
                                         padless_graph_value x, const int* axes, size_t count) {
  return AddNode(builder, [&](GraphBuilder& g, CArguments& c) {
    return g.Reduce(static_cast<padless::ReduceOp>(op), FromC(x), c.List<int>("axes", axes, count));
  });
}

padless_graph_value padless_graph_softmax(padless_graph_builder* builder, padless_graph_value x,
                                          int axis) {
  return AddNode(builder, [&](GraphBuilder& g, CArguments&) { return g.Softmax(FromC(x), axis); });
}

padless_graph_value padless_graph_normalize(padless_graph_builder* builder, padless_graph_value x,
                                            const int* axes, size_t count, float epsilon) {
  return AddNode(builder, [&](GraphBuilder& g, CArguments& c) {
    return g.Normalize(FromC(x), c.List<int>("axes", axes, count), epsilon);
  });
}

padless_graph_value padless_graph_group_norm(padless_graph_builder* builder, padless_graph_value x,
                                             int64_t groups, float epsilon) {
  return AddNode(builder, [&](GraphBuilder& g, CArguments&) {
    return g.GroupNorm(FromC(x), groups, epsilon);
  });
}

padless_graph_value padless_graph_batch_norm(padless_graph_builder* builder, padless_graph_value x,
                                             const padless_const_tensor* mean,
                                             const padless_const_tensor* variance, float epsilon) {
  return AddNode(builder, [&](GraphBuilder& g, CArguments& c) {
    return g.BatchNorm(FromC(x), RequiredView(c, "mean", mean),
                       RequiredView(c, "variance", variance), epsilon);
  });
}

padless_graph_value padless_graph_transpose(padless_graph_builder* builder, padless_graph_value x,
                                            const int* order, size_t count) {
  return AddNode(builder, [&](GraphBuilder& g, CArguments& c) {
    return g.Transpose(FromC(x), c.List<int>("order", order, count));
  });
}

padless_graph_value padless_graph_reshape(padless_graph_builder* builder, padless_graph_value x,
                                          const padless_graph_size* shape, size_t count) {
  return AddNode(builder, [&](GraphBuilder& g, CArguments& c) {
    return g.Reshape(FromC(x), ListFromC(c, "shape", shape, count));
  });
}

padless_graph_value padless_graph_concat(padless_graph_builder* builder,
                                         const padless_graph_value* parts, size_t count, int axis) {
  return AddNode(builder, [&](GraphBuilder& g, CArguments& c) {
    return g.Concat(ListFromC(c, "parts", parts, count), axis);
  });
}

padless_graph_value padless_graph_slice(padless_graph_builder* builder, padless_graph_value x,
                                        int axis, padless_graph_size begin, padless_graph_size end,
                                        int64_t step) {
  return AddNode(builder, [&](GraphBuilder& g, CArguments&) {
    return g.Slice(FromC(x), axis, FromC(begin), FromC(end), step);
  });
}

padless_graph_value padless_graph_shuffle_channels(padless_graph_builder* builder,
                                                   padless_graph_value x, int64_t groups) {
  return AddNode(builder,
                 [&](GraphBuilder& g, CArguments&) { return g.ShuffleChannels(FromC(x), groups); });
}

padless_graph_value padless_graph_depth_to_space(padless_graph_builder* builder,
                                                 padless_graph_value x, int64_t block,
                                                 int32_t order) {
  return AddNode(builder, [&](GraphBuilder& g, CArguments&) {
    return g.DepthToSpace(FromC(x), block, static_cast<padless::BlockOrder>(order));
  });
}

int padless_graph_rank_of(const padless_graph_builder* builder, padless_graph_value x) {
  return builder != nullptr ? builder->builder.RankOf(FromC(x)) : -1;
}

padless_graph_size padless_graph_size_of(padless_graph_builder* builder, padless_graph_value x,
                                         int axis) {
  return AddSize(builder, [&](GraphBuilder& g, CArguments&) { return g.SizeOf(FromC(x), axis); });
}

padless_graph_size padless_graph_combine_sizes(padless_graph_builder* builder, int32_t op,
                                               padless_graph_size a, padless_graph_size b) {
  return AddSize(builder, [&](GraphBuilder& g, CArguments&) {
    return g.CombineSizes(static_cast<padless::BinaryOp>(op), FromC(a), FromC(b));
  });
}
