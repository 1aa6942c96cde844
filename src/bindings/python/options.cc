#include "src/bindings/python/options.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>
#include <string>

namespace padless::python {
namespace {

using Names = std::vector<std::string>;

// Each list is in the order of the enum's values.
Names NamesOf(WeightLayout /*tag*/) {
  return {"OHWI", "HWIO", "OIHW", "HWIM", "1HWO", "IOHW", "HWOI"};
}
Names NamesOf(PaddingKind /*tag*/) { return {"valid", "same", "same_lower"}; }
Names NamesOf(Border /*tag*/) { return {"constant", "reflect", "symmetric", "edge", "wrap"}; }
Names NamesOf(ConvAlgorithm /*tag*/) { return {"auto", "direct", "winograd"}; }
Names NamesOf(Precision /*tag*/) { return {"default", "f32", "bf16"}; }
Names NamesOf(Rounding /*tag*/) { return {"fp32", "tflite_double"}; }
Names NamesOf(PoolKind /*tag*/) { return {"max", "average", "lp"}; }
Names NamesOf(ResizeMode /*tag*/) { return {"nearest", "linear"}; }
Names NamesOf(ResizeCoordinates /*tag*/) {
  return {"half_pixel", "pytorch_half_pixel", "half_pixel_symmetric", "align_corners",
          "asymmetric"};
}
Names NamesOf(NearestRounding /*tag*/) { return {"half_down", "half_up", "floor", "ceil"}; }
Names NamesOf(UnaryOp /*tag*/) {
  return {"abs",      "sqrt", "exp",       "log", "erf", "tanh",
          "softplus", "mish", "gelu_tanh", "sin", "cos"};
}
Names NamesOf(BinaryOp /*tag*/) {
  return {"add", "subtract", "multiply", "divide", "minimum", "maximum", "prelu"};
}
Names NamesOf(ReduceOp /*tag*/) { return {"sum", "mean", "max"}; }
Names NamesOf(BlockOrder /*tag*/) { return {"block_major", "channel_major"}; }
Names NamesOf(Isa /*tag*/) {
  Names names;
  for (int i = 0; i <= static_cast<int>(Isa::kNeonDot); ++i) names.emplace_back(IsaName(Isa{i}));
  return names;
}

[[noreturn]] void RefuseType(const char* name, nb::handle value, const char* wanted) {
  throw nb::type_error(nb::str("{} is {!r}; it must be {}").format(name, value, wanted).c_str());
}

int IndexAmong(const char* name, nb::handle value, const Names& names) {
  std::string text;
  const auto found = nb::try_cast(value, text) ? std::ranges::find(names, text) : names.end();
  if (found != names.end()) return static_cast<int>(found - names.begin());
  throw nb::value_error(
      nb::str("{} is {!r}; it must be one of {}").format(name, value, names).c_str());
}

bool IsList(nb::handle value) {
  return !nb::isinstance<nb::str>(value) &&
         nb::cast<bool>(nb::module_::import_("numpy").attr("iterable")(value));
}

// Takes the entries of a dictionary one by one.
class Keywords {
 public:
  Keywords(const char* owner, nb::handle dictionary) : owner_(owner) {
    if (!nb::isinstance<nb::dict>(dictionary)) RefuseType(owner, dictionary, "a dict");
    left_.update(dictionary);
  }

  nb::object Take(const char* name) { return left_.attr("pop")(name, nb::none()); }

  template <class T>
  void Read(const char* name, T& field);

  // Every entry must have been taken.
  void Finish() const {
    if (left_.empty()) return;
    throw nb::type_error(nb::str("{} has no option {!r}").format(owner_, left_.keys()[0]).c_str());
  }

 private:
  const char* owner_;
  nb::dict left_;
};

template <class T>
requires std::is_arithmetic_v<T>
void Convert(const char* name, nb::handle value, T& number) {
  if (nb::try_cast(value, number)) return;
  if (std::is_same_v<T, bool>) RefuseType(name, value, "True or False");
  RefuseType(name, value, std::is_integral_v<T> ? "a whole number within range" : "a number");
}

template <class T>
requires std::is_enum_v<T>
void Convert(const char* name, nb::handle value, T& choice) {
  choice = static_cast<T>(IndexAmong(name, value, NamesOf(T{})));
}

// Its enumerators' numbers have a gap.
void Convert(const char* name, nb::handle value, ConvAlgorithm& choice) {
  constexpr std::array kChoices = {ConvAlgorithm::kAuto, ConvAlgorithm::kDirect,
                                   ConvAlgorithm::kWinograd};
  choice = kChoices[IndexAmong(name, value, NamesOf(choice))];
}

void Convert(const char* /*name*/, nb::handle value, DataType& type) { type = TypeOf(value); }

void Convert(const char* name, nb::handle value, Pads& pads) {
  if (!IsList(value)) {
    Convert(name, value, pads.lo);
    pads.hi = pads.lo;
    return;
  }
  const nb::list pair(value);
  if (pair.size() != 2) RefuseType(name, value, "a number or a pair for each axis");
  Convert(name, pair[0], pads.lo);
  Convert(name, pair[1], pads.hi);
}

// One value stands for a list of one.
template <class T>
void Convert(const char* name, nb::handle value, std::vector<T>& list) {
  if (!IsList(value)) return Convert(name, value, list.emplace_back());
  for (const nb::handle entry : value) Convert(name, entry, list.emplace_back());
}

void Convert(const char* name, nb::handle value, Padding& padding) {
  if (nb::isinstance<nb::str>(value)) return Convert(name, value, padding.kind);
  padding.kind = PaddingKind::kExplicit;
  Convert(name, value, padding.pads);
}

void Convert(const char* name, nb::handle value, Activation& activation) {
  const nb::tuple parts =
      IsList(value) && nb::len(value) > 0 ? nb::tuple(value) : nb::make_tuple(value);
  const auto number = [&](size_t index) {
    float x = 0;
    if (index < parts.size()) Convert(name, parts[index], x);
    return x;
  };
  const int kind =
      IndexAmong(name, parts[0],
                 {"clamp", "leaky_relu", "relu", "relu6", "sigmoid", "silu", "hard_swish", "gelu"});
  if (std::cmp_not_equal(parts.size(), std::max(3 - kind, 1))) {
    RefuseType(name, value, "a name, ('clamp', min, max) or ('leaky_relu', slope)");
  }
  activation = std::array{Activation::Clamp(number(1), number(2)),
                          Activation::LeakyRelu(number(1)),
                          Activation::Relu(),
                          Activation::Relu6(),
                          Activation::Sigmoid(),
                          Activation::Silu(),
                          Activation::HardSwish(),
                          Activation::Gelu()}[kind];
}

// Each struct lists its fields in a ReadFields, below.
template <class T>
requires std::is_class_v<T>
void Convert(const char* name, nb::handle value, T& options);

template <class T>
void Convert(const char* name, nb::handle value, std::optional<T>& options) {
  Convert(name, value, options.emplace());
}

template <class T>
void Keywords::Read(const char* name, T& field) {
  if (const nb::object value = Take(name); !value.is_none()) Convert(name, value, field);
}

void ReadFields(Keywords& keywords, Window& window) {
  keywords.Read("strides", window.strides);
  keywords.Read("dilations", window.dilations);
  keywords.Read("padding", window.padding);
  keywords.Read("border", window.borders);
}

void ReadFields(Keywords& keywords, Quantization& quantization) {
  keywords.Read("dtype", quantization.type);
  keywords.Read("scale", quantization.scale);
  keywords.Read("zero_point", quantization.zero_point);
}

void ReadFields(Keywords& keywords, ConvQuantization& quantization) {
  keywords.Read("input", quantization.input);
  keywords.Read("output", quantization.output);
  keywords.Read("weight_scales", quantization.weight_scales);
  keywords.Read("weight_zero_points", quantization.weight_zero_points);
  keywords.Read("rounding", quantization.rounding);
}

void ReadFields(Keywords& keywords, ConvOptions& options) {
  ReadFields(keywords, options.window);
  keywords.Read("groups", options.groups);
  keywords.Read("activation", options.activation);
  keywords.Read("border_value", options.border_value);
  keywords.Read("upsample", options.upsample);
  keywords.Read("output_padding", options.output_padding);
  keywords.Read("quantization", options.quantization);
  keywords.Read("algorithm", options.algorithm);
  keywords.Read("input_size_hint", options.input_size_hint);
  keywords.Read("batch_hint", options.batch_hint);
  keywords.Read("precision", options.precision);
  keywords.Read("max_isa", options.max_isa);
}

void ReadFields(Keywords& keywords, PoolQuantization& quantization) {
  keywords.Read("input_scale", quantization.input_scale);
  keywords.Read("output_scale", quantization.output_scale);
  keywords.Read("output_zero_point", quantization.output_zero_point);
}

void ReadFields(Keywords& keywords, PoolOptions& options) {
  ReadFields(keywords, options.window);
  keywords.Read("kind", options.kind);
  keywords.Read("kernel", options.kernel);
  keywords.Read("ceil_mode", options.ceil_mode);
  keywords.Read("count_padding", options.count_padding);
  keywords.Read("adaptive_size", options.adaptive_size);
  keywords.Read("global_pool", options.global);
  keywords.Read("p", options.p);
  keywords.Read("zero_point", options.zero_point);
  keywords.Read("quantization", options.quantization);
  keywords.Read("max_isa", options.max_isa);
}

void ReadFields(Keywords& keywords, ResizeOptions& options) {
  keywords.Read("mode", options.mode);
  keywords.Read("scales", options.scales);
  keywords.Read("coordinates", options.coordinates);
  keywords.Read("rounding", options.rounding);
  keywords.Read("max_isa", options.max_isa);
}

template <class T>
requires std::is_class_v<T>
void Convert(const char* name, nb::handle value, T& options) {
  Keywords keywords(name, value);
  ReadFields(keywords, options);
  keywords.Finish();
}

void RunOnForeignThreads(void* context, int count, Executor::Task task, void* task_context) {
  struct Work {
    std::atomic<int> next;
    int count;
    Executor::Task task;
    void* context;
  } all = {0, count, task, task_context};
  using Parallel = void (*)(void (*)(void*), void*, unsigned threads, unsigned flags);
  const uintptr_t address = static_cast<ForeignThreads*>(context)->gomp_parallel;
  const auto parallel = reinterpret_cast<Parallel>(address);  // NOLINT(performance-no-int-to-ptr)
  const auto work = [](void* shared) {
    Work& own = *static_cast<Work*>(shared);
    for (int i = own.next++; i < own.count; i = own.next++) own.task(own.context, i);
  };
  parallel(work, &all, count, 0);
}

}  // namespace

template <class T>
T Parse(const char* name, nb::handle value) {
  T parsed = {};
  if (!value.is_none()) Convert(name, value, parsed);
  return parsed;
}

template std::vector<int64_t> Parse(const char*, nb::handle);
template Window Parse(const char*, nb::handle);
template Activation Parse(const char*, nb::handle);
template Quantization Parse(const char*, nb::handle);
template std::optional<ConvQuantization> Parse(const char*, nb::handle);
template ConvOptions Parse(const char*, nb::handle);
template PoolOptions Parse(const char*, nb::handle);
template ResizeOptions Parse(const char*, nb::handle);
template WeightLayout Parse(const char*, nb::handle);
template UnaryOp Parse(const char*, nb::handle);
template BinaryOp Parse(const char*, nb::handle);
template ReduceOp Parse(const char*, nb::handle);
template BlockOrder Parse(const char*, nb::handle);
template Isa Parse(const char*, nb::handle);
template Precision Parse(const char*, nb::handle);

PadOptions ParsePad(nb::handle pads, const nb::kwargs& keywords, nb::handle dtype) {
  PadOptions options;
  Convert("pads", pads, options.pads);
  Keywords left("pad", keywords);
  left.Read("border", options.borders);
  left.Read("max_isa", options.max_isa);
  if (!dtype.is_none()) options.type = TypeOf(dtype);
  const nb::object value = left.Take("value");
  left.Finish();
  if (value.is_none()) return options;
  // A double cannot hold every value of these.
  if (options.type != DataType::kInt64 && options.type < OpaqueType(0)) {
    Convert("value", value, options.value);
    // A graph has not told us its type.
    if (dtype.is_none() && nb::hasattr(value, "__index__") &&
        !nb::int_(value).equal(nb::float_(options.value))) {
      throw nb::value_error(
          nb::str("value is {}; in a graph, a double must hold it").format(value).c_str());
    }
  } else {
    const nb::module_ numpy = nb::module_::import_("numpy");
    const nb::object native = numpy.attr("dtype")(dtype).attr("newbyteorder")("=");
    const nb::bytes bytes(numpy.attr("asarray")(value, native).attr("tobytes")());
    options.value_bytes.assign(bytes.c_str(), bytes.c_str() + bytes.size());
  }
  return options;
}

Executor ExecutorOf(Threads& threads) {
  if (auto* const foreign = std::get_if<ForeignThreads>(&threads)) {
    return {foreign->count, RunOnForeignThreads, foreign};
  }
  return {std::get<int>(threads)};
}

}  // namespace padless::python
