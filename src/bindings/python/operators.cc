// Operators, and the functions that make one for a single call.
#include "src/bindings/python/module.h"

namespace padless::python {
namespace {

constexpr Array::Strides kChannels = Array::Strides::kAdjacentChannels;

PrepareOptions SizeOptions(nb::handle output_size) {
  return {Parse<std::vector<int64_t>>("output_size", output_size)};
}

nb::object Apply(const Operator& op, const Array& x, nb::handle output_size, nb::handle residual,
                 Threads threads) {
  const PrepareOptions prepare = SizeOptions(output_size);
  const Array addend(residual, kChannels);
  const RunOptions run = {.executor = ExecutorOf(threads), .residual = addend.view()};
  return ToNumpy(CheckedWithoutGil([&] { return op.Apply(x.view(), prepare, run); }), x.dtype());
}

template <auto kMake>
Operator Pack(const ConvArguments& conv) {
  return CheckedWithoutGil([&] { return kMake(conv.weights, conv.bias.view(), conv.options); });
}

template <auto kMake>
void BindConv(nb::module_& m, const char* name, const char* maker, const char* doc) {
  m.def(
      maker,
      [](nb::handle weights, nb::handle bias, nb::handle layout, const nb::kwargs& options) {
        return Pack<kMake>({weights, bias, layout, options});
      },
      "weights"_a, "bias"_a = nb::none(), nb::kw_only(), "weight_layout"_a, "options"_a,
      "Packs the weights once, and returns an Operator. See ConvOptions for the options.");
  m.def(
      name,
      [](nb::handle x, nb::handle weights, nb::handle bias, nb::handle layout,
         nb::handle output_size, nb::handle residual, int threads, const nb::kwargs& options) {
        return Apply(Pack<kMake>({weights, bias, layout, options}), {x, kChannels}, output_size,
                     residual, threads);
      },
      "x"_a, "weights"_a, "bias"_a = nb::none(), nb::kw_only(), "weight_layout"_a,
      "output_size"_a = nb::none(), "residual"_a = nb::none(), "threads"_a = 0, "options"_a, doc);
}

template <class Options, auto kMake>
Operator MakeOfType(nb::handle dtype, const nb::kwargs& keywords) {
  auto options = Parse<Options>("the operator", keywords);
  options.type = TypeOf(dtype);
  return Checked(kMake(options));
}

Operator MakePadOfType(nb::handle pads, nb::handle dtype, const nb::kwargs& options) {
  return Checked(MakePad(ParsePad(pads, options, dtype)));
}

void BindOperatorClass(nb::module_& m) {
  nb::class_<Operator>(
      m, "Operator",
      "A layer with its options checked and its weights packed. It takes inputs of any "
      "size, from any number of threads.")
      .def(
          "__call__",
          [](const Operator& op, nb::handle x, nb::handle output_size, nb::handle residual,
             Threads threads) {
            return Apply(op, {x, kChannels}, output_size, residual, threads);
          },
          "x"_a, nb::kw_only(), "output_size"_a = nb::none(), "residual"_a = nb::none(),
          "threads"_a = 0,
          "Returns the output for x, as a new NumPy array. threads=0 means OpenMP's default.")
      .def(
          "describe",
          [](const Operator& op, const std::vector<int64_t>& shape, nb::handle output_size) {
            return Checked(Checked(op.Prepare(shape, SizeOptions(output_size))).Describe());
          },
          "input_shape"_a, nb::kw_only(), "output_size"_a = nb::none(),
          "The shapes, pads and kernel for an input of this shape, for people.")
      .def_prop_ro(
          "isa", [](const Operator& op) { return IsaName(op.isa()); }, "Its instruction set.")
      .def_prop_ro("packed_bytes", &Operator::packed_bytes, "The memory that its weights take.");
}

}  // namespace

void BindOperators(nb::module_& m) {
  BindOperatorClass(m);
  BindConv<MakeConv>(
      m, "conv", "make_conv",
      "activation(convolution + bias + residual), for x of [batch, spatial..., channels].\n\n"
      "It packs the weights each time; make_conv does so once. See ConvOptions for the options.");
  BindConv<MakeConvTranspose>(
      m, "conv_transpose", "make_conv_transpose",
      "As conv, but transposed. The window is that of the convolution that it reverses.");

  constexpr auto kMakePool = MakeOfType<PoolOptions, MakePool>;
  m.def("make_pool", kMakePool, nb::kw_only(), "dtype"_a = "float32", "options"_a,
        "Returns an Operator for pool, on elements of this type.");
  m.def(
      "pool",
      [](nb::handle tensor, int threads, const nb::kwargs& options) {
        const Array x(tensor, kChannels);
        return Apply(kMakePool(x.dtype(), options), x, nb::none(), nb::none(), threads);
      },
      "x"_a, nb::kw_only(), "threads"_a = 0, "options"_a,
      "Pools x of [batch, spatial..., channels]. See PoolOptions for the options.");

  constexpr auto kMakeResize = MakeOfType<ResizeOptions, MakeResize>;
  m.def("make_resize", kMakeResize, nb::kw_only(), "dtype"_a = "float32", "options"_a,
        "Returns an Operator for resize, on elements of this type.");
  m.def(
      "resize",
      [](nb::handle tensor, nb::handle output_size, int threads, const nb::kwargs& options) {
        const Array x(tensor, kChannels);
        return Apply(kMakeResize(x.dtype(), options), x, output_size, nb::none(), threads);
      },
      "x"_a, nb::kw_only(), "output_size"_a = nb::none(), "threads"_a = 0, "options"_a,
      "Resizes x of [batch, spatial..., channels], by scales or to output_size. See "
      "ResizeOptions.");

  m.def("make_pad", MakePadOfType, "pads"_a, nb::kw_only(), "dtype"_a = "float32", "options"_a,
        "Returns an Operator for pad, on elements of this type.");
  m.def(
      "pad",
      [](nb::handle tensor, nb::handle pads, int threads, const nb::kwargs& options) {
        const Array x(tensor, kChannels);
        return Apply(MakePadOfType(pads, x.dtype(), options), x, nb::none(), nb::none(), threads);
      },
      "x"_a, "pads"_a, nb::kw_only(), "threads"_a = 0, "options"_a,
      "Pads each dimension of x by a number or by (before, after); a negative one crops. See "
      "PadOptions.");
}

}  // namespace padless::python
