// GraphBuilder and Graph.
#include "src/bindings/python/module.h"

namespace padless::python {
namespace {

// Binds a function that takes nothing that needs parsing.
template <class Value, class... Arguments>
auto Node(Value (GraphBuilder::*add)(Arguments...)) {
  return [add](GraphBuilder& builder, Arguments... arguments) {
    return Added(builder, (builder.*add)(arguments...));
  };
}

// The same for one whose first argument is a name from a list.
template <class Value, class Op, class... Arguments>
auto NamedNode(Value (GraphBuilder::*add)(Op, Arguments...)) {
  return [add](GraphBuilder& builder, nb::handle op, Arguments... arguments) {
    return Added(builder, (builder.*add)(Parse<Op>("op", op), arguments...));
  };
}

// The same for one that takes a value and keywords.
template <class Options>
auto NodeWithOptions(GraphValue (GraphBuilder::*add)(GraphValue, const Options&)) {
  return [add](GraphBuilder& builder, GraphValue x, const nb::kwargs& options) {
    return Added(builder, (builder.*add)(x, Parse<Options>("the node", options)));
  };
}

Array Stored(nb::handle tensor) { return {tensor, Array::Strides::kAnyForward}; }

void BindEdgesAndOperators(nb::class_<GraphBuilder>& builder) {
  builder
      .def(
          "input",
          [](GraphBuilder& b, int rank, nb::handle dtype) {
            return Added(b, b.Input(TypeOf(dtype), rank));
          },
          "rank"_a, "dtype"_a = "float32", "Adds the graph's next input.")
      .def(
          "constant",
          [](GraphBuilder& b, nb::handle tensor) {
            return Added(b, b.Constant(Stored(tensor).view()));
          },
          "tensor"_a, "A copy of the tensor.")
      .def("scalar", Node(&GraphBuilder::Scalar), "value"_a, "A float32 constant of rank 0.")
      .def(
          "output",
          [](GraphBuilder& b, GraphValue x) {
            b.Output(x);
            Check(b.status());
          },
          "x"_a, "Makes x the graph's next output.")
      .def(
          "build",
          [](GraphBuilder& b) {
            GraphBuilder own = std::move(b);  // Another thread may use `b` once the GIL is free.
            return CheckedWithoutGil([&] { return own.Build(); });
          },
          "Folds and packs, and returns the Graph. The builder is then as if new.")
      .def(
          "conv",
          [](GraphBuilder& b, GraphValue x, nb::handle weights, nb::handle bias, nb::handle layout,
             const nb::kwargs& options) {
            const ConvArguments conv(weights, bias, layout, options);
            return Added(b, b.Conv(x, conv.weights, conv.bias.view(), conv.options));
          },
          "x"_a, "weights"_a, "bias"_a = nb::none(), nb::kw_only(), "weight_layout"_a, "options"_a,
          "As padless.conv.")
      .def(
          "conv_transpose",
          [](GraphBuilder& b, GraphValue x, nb::handle weights, nb::handle bias, nb::handle layout,
             Sizes size, const nb::kwargs& options) {
            const ConvArguments conv(weights, bias, layout, options);
            return Added(b, b.ConvTranspose(x, conv.weights, conv.bias.view(), conv.options, size));
          },
          "x"_a, "weights"_a, "bias"_a = nb::none(), nb::kw_only(), "weight_layout"_a,
          "output_size"_a = nb::tuple(), "options"_a, "As padless.conv_transpose.")
      .def("pool", NodeWithOptions(&GraphBuilder::Pool), "x"_a, "options"_a, "As padless.pool.")
      .def(
          "pad",
          [](GraphBuilder& b, GraphValue x, nb::handle pads, const nb::kwargs& options) {
            return Added(b, b.Pad(x, ParsePad(pads, options, nb::none())));
          },
          "x"_a, "pads"_a, "options"_a, "As padless.pad.")
      .def(
          "resize",
          [](GraphBuilder& b, GraphValue x, Sizes size, const nb::kwargs& options) {
            return Added(b, b.Resize(x, Parse<ResizeOptions>("the node", options), size));
          },
          "x"_a, nb::kw_only(), "output_size"_a = nb::tuple(), "options"_a, "As padless.resize.")
      .def(
          "matmul",
          [](GraphBuilder& b, GraphValue x, nb::handle weights, nb::handle bias,
             nb::handle quantization) {
            return Added(
                b, b.MatMul(x, Stored(weights).view(), Stored(bias).view(),
                            Parse<std::optional<ConvQuantization>>("quantization", quantization)));
          },
          "x"_a, "weights"_a, "bias"_a = nb::none(), nb::kw_only(), "quantization"_a = nb::none(),
          "x[..., in] times weights[in, out], plus a bias.")
      .def("batch_matmul", Node(&GraphBuilder::BatchMatMul), "a"_a, "b"_a,
           "a[..., rows, in] times b[..., in, out]. The leading axes broadcast.");
}

void BindArithmetic(nb::class_<GraphBuilder>& builder) {
  builder
      .def(
          "cast",
          [](GraphBuilder& b, GraphValue x, nb::handle dtype) {
            return Added(b, b.Cast(x, TypeOf(dtype)));
          },
          "x"_a, "dtype"_a, "Between float32 and float16.")
      .def("quantize", NodeWithOptions(&GraphBuilder::Quantize), "x"_a, "quantization"_a,
           "From float32 to 8 bits.")
      .def("dequantize", NodeWithOptions(&GraphBuilder::Dequantize), "x"_a, "quantization"_a,
           "From 8 bits to float32.")
      .def("binary", NamedNode(&GraphBuilder::Binary), "op"_a, "a"_a, "b"_a,
           "Element by element; a and b broadcast as in NumPy.")
      .def("unary", NamedNode(&GraphBuilder::Unary), "op"_a, "x"_a, "Element by element.")
      .def(
          "activate",
          [](GraphBuilder& b, GraphValue x, nb::handle activation) {
            return Added(b, b.Activate(x, Parse<Activation>("activation", activation)));
          },
          "x"_a, "activation"_a, "Any activation that a convolution takes.")
      .def("hard_sigmoid", Node(&GraphBuilder::HardSigmoid), "x"_a, "slope"_a, "offset"_a,
           "clamp(slope * x + offset, 0, 1)")
      .def("elu", Node(&GraphBuilder::Elu), "x"_a, "alpha"_a,
           "alpha * (exp(x) - 1) below 0, and x above.")
      .def("reduce", NamedNode(&GraphBuilder::Reduce), "op"_a, "x"_a, "axes"_a,
           "The axes stay, with size 1.")
      .def("softmax", Node(&GraphBuilder::Softmax), "x"_a, "axis"_a, "Along one axis.")
      .def("normalize", Node(&GraphBuilder::Normalize), "x"_a, "axes"_a, "epsilon"_a,
           "(x - mean) / sqrt(variance + epsilon) over the axes.")
      .def("group_norm", Node(&GraphBuilder::GroupNorm), "x"_a, "groups"_a, "epsilon"_a,
           "As normalize, over the spatial axes and each group of channels.")
      .def(
          "batch_norm",
          [](GraphBuilder& b, GraphValue x, nb::handle mean, nb::handle variance, float epsilon) {
            return Added(b, b.BatchNorm(x, Stored(mean).view(), Stored(variance).view(), epsilon));
          },
          "x"_a, "mean"_a, "variance"_a, "epsilon"_a,
          "As normalize, with a given mean and variance for each channel.");
}

void BindMovesAndSizes(nb::class_<GraphBuilder>& builder) {
  builder
      .def("transpose", Node(&GraphBuilder::Transpose), "x"_a, "order"_a,
           "Axis i of the result is axis order[i] of x.")
      .def("to_channels_last", Node(&GraphBuilder::ToChannelsLast), "x"_a,
           "From [batch, channels, spatial...].")
      .def("to_channels_first", Node(&GraphBuilder::ToChannelsFirst), "x"_a,
           "From [batch, spatial..., channels].")
      .def("reshape", Node(&GraphBuilder::Reshape), "x"_a, "shape"_a,
           "In row-major order. One size may be -1.")
      .def("concat", Node(&GraphBuilder::Concat), "parts"_a, "axis"_a,
           "Joins the parts along an axis.")
      .def("slice", Node(&GraphBuilder::Slice), "x"_a, "axis"_a, "begin"_a, "end"_a, "step"_a = 1,
           "As [begin:end:step] on one axis, for a positive step.")
      .def("split", Node(&GraphBuilder::Split), "x"_a, "axis"_a, "lengths"_a,
           "Into parts of these lengths.")
      .def("shuffle_channels", Node(&GraphBuilder::ShuffleChannels), "x"_a, "groups"_a,
           "Reads the last axis as [groups, rest], and writes [rest, groups].")
      .def(
          "depth_to_space",
          [](GraphBuilder& b, GraphValue x, int64_t block, nb::handle order) {
            return Added(b, b.DepthToSpace(x, block, Parse<BlockOrder>("order", order)));
          },
          "x"_a, "block"_a, "order"_a, "Each pixel's channels become a block of pixels.")
      .def("size_of", Node(&GraphBuilder::SizeOf), "x"_a, "axis"_a,
           "The length of an axis, which a plan works out.")
      .def("combine_sizes", NamedNode(&GraphBuilder::CombineSizes), "op"_a, "a"_a, "b"_a,
           "Arithmetic on sizes.");
}

nb::list RunGraph(const Graph& graph, const nb::args& tensors, Threads threads) {
  std::vector<Array> arrays;
  std::vector<ConstTensorView> inputs;
  std::vector<Shape> shapes;
  for (const nb::handle tensor : tensors) {
    inputs.push_back(arrays.emplace_back(tensor, Array::Strides::kDense).view());
    shapes.push_back(inputs.back().shape());
  }
  std::vector<Tensor> results = CheckedWithoutGil([&]() -> Result<std::vector<Tensor>> {
    const Result<GraphPlan> plan = graph.Prepare(shapes);
    if (!plan.ok()) return plan.status();
    std::vector<Tensor> outputs;
    std::vector<TensorView> views;
    for (size_t i = 0; i < plan->output_shapes().size(); ++i) {
      Result<Tensor> output = Tensor::Allocate(plan->output_types()[i], plan->output_shapes()[i]);
      if (!output.ok()) return output.status();
      views.push_back(outputs.emplace_back(*std::move(output)).view());
    }
    const Status status = plan->Run(inputs, views, {.executor = ExecutorOf(threads)});
    if (!status.ok()) return status;
    return outputs;
  });
  nb::list list;
  for (Tensor& result : results) list.append(ToNumpy(std::move(result)));
  return list;
}

}  // namespace

void BindGraphs(nb::module_& m) {
  const nb::class_<GraphValue> value(m, "GraphValue",
                                     "A tensor in a graph, for the builder that returned it.");
  nb::class_<GraphSize>(m, "GraphSize",
                        "A size that may depend on the inputs' shapes. An int will do too.")
      .def(nb::init_implicit<int64_t>());
  nb::class_<Graph>(
      m, "Graph",
      "A network with its weights packed. It takes inputs of any size, from any number of threads.")
      .def("__call__", RunGraph, "inputs"_a, "threads"_a = 0,
           "Returns a list of the outputs, as new NumPy arrays.")
      .def(
          "describe",
          [](const Graph& graph, const std::vector<std::vector<int64_t>>& shapes) {
            return Checked(Checked(graph.Prepare({shapes.begin(), shapes.end()})).Describe());
          },
          "input_shapes"_a,
          "The steps for inputs of these shapes, with what was fused into each, for people.");

  nb::class_<GraphBuilder> builder(m, "GraphBuilder",
                                   "Each method adds a node and returns its result. After an "
                                   "error, all raise that error until build.");
  builder.def(
      "__init__",
      [](GraphBuilder* self, nb::handle max_isa, nb::handle precision) {
        new (self) GraphBuilder(
            {Parse<Isa>("max_isa", max_isa), Parse<Precision>("precision", precision)});
      },
      nb::kw_only(), "max_isa"_a = "auto", "precision"_a = "default");
  BindEdgesAndOperators(builder);
  BindArithmetic(builder);
  BindMovesAndSizes(builder);
}

}  // namespace padless::python
