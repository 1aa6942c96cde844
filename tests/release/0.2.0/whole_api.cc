// Uses the C++ API of release 0.2.0 for single operators, and checks the
// results. It relies on nothing that may change: no message, name of an algorithm or last bit.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "padless/compat.h"
#include "padless/eigen.h"
#include "padless/padless.h"

namespace {

// As programs do; a new name or overload must not make anything here ambiguous.
using namespace padless;
using Floats = std::vector<float>;
using Sizes = std::vector<int64_t>;

void Check(bool holds, int line) {
  if (holds) return;
  std::fprintf(stderr, "whole_api.cc, line %d: the check failed\n", line);
  std::exit(1);
}
#define CHECK(...) Check((__VA_ARGS__), __LINE__)

template <class T>
T Must(Result<T> result) {
  if (!result.ok()) std::fprintf(stderr, "%s\n", result.status().message().c_str());
  CHECK(result.ok());
  return *std::move(result);
}

template <class T>
std::vector<T> Elements(const Result<Tensor>& tensor) {
  if (!tensor.ok()) std::fprintf(stderr, "%s\n", tensor.status().message().c_str());
  CHECK(tensor.ok() && tensor->data<T>() != nullptr);
  return {tensor->data<T>(), tensor->data<T>() + tensor->size()};
}

bool Near(const Result<Tensor>& tensor, const Floats& expected) {
  const Floats actual = Elements<float>(tensor);
  return std::equal(actual.begin(), actual.end(), expected.begin(), expected.end(),
                    [](float a, float b) { return std::abs(a - b) < 1e-3F; });
}

// One image, one axis, one channel.
template <class T>
ConstTensorView Line(const std::vector<T>& values) {
  return {values.data(), {1, static_cast<int64_t>(values.size()), 1}};
}

template <class... Enums>
constexpr bool NumberedFromZero(Enums... values) {
  int next = 0;
  return ((static_cast<int>(values) == next++) && ...);
}

static_assert(NumberedFromZero(StatusCode::kOk, StatusCode::kInvalidArgument,
                               StatusCode::kUnsupported, StatusCode::kOutOfMemory));
static_assert(NumberedFromZero(DataType::kFloat32, DataType::kInt8, DataType::kUint8,
                               DataType::kInt32, DataType::kInt64, DataType::kFloat64));
static_assert(NumberedFromZero(PaddingKind::kValid, PaddingKind::kSame, PaddingKind::kSameLower,
                               PaddingKind::kExplicit));
static_assert(NumberedFromZero(Border::kConstant, Border::kReflect, Border::kSymmetric,
                               Border::kEdge, Border::kWrap));
static_assert(NumberedFromZero(Isa::kAuto, Isa::kPortable, Isa::kSse2, Isa::kAvx2, Isa::kAvxVnni,
                               Isa::kAvx512, Isa::kAvx512Vnni, Isa::kNeon, Isa::kNeonDot));
static_assert(NumberedFromZero(WeightLayout::kOHWI, WeightLayout::kHWIO, WeightLayout::kOIHW,
                               WeightLayout::kHWIM, WeightLayout::k1HWO, WeightLayout::kIOHW,
                               WeightLayout::kHWOI));
static_assert(NumberedFromZero(ActivationKind::kNone, ActivationKind::kClamp,
                               ActivationKind::kLeakyRelu, ActivationKind::kSigmoid,
                               ActivationKind::kSilu, ActivationKind::kHardSwish,
                               ActivationKind::kGelu));
static_assert(NumberedFromZero(ConvAlgorithm::kAuto, ConvAlgorithm::kDirect) &&
              static_cast<int>(ConvAlgorithm::kWinograd) == 4);
static_assert(NumberedFromZero(Rounding::kFp32, Rounding::kTfliteDouble));
static_assert(NumberedFromZero(PoolKind::kMax, PoolKind::kAverage, PoolKind::kLp));
static_assert(NumberedFromZero(compat::xla::Padding::kSame, compat::xla::Padding::kValid));
static_assert(NumberedFromZero(compat::tflite::kTfLitePaddingUnknown,
                               compat::tflite::kTfLitePaddingSame,
                               compat::tflite::kTfLitePaddingValid));
static_assert(compat::tf::VALID == 1 && compat::tf::SAME == 2);
static_assert(kMaxRank >= 6 && static_cast<int>(OpaqueType(2)) == 258);
static_assert(DataTypeOf<const double>() == DataType::kFloat64 &&
              DataTypeOf<int16_t>() == OpaqueType(2));

// The address of a function has no type once the function is overloaded.
template <class... Functions>
constexpr bool NotOverloaded(Functions... /*functions*/) {
  return (!std::is_class_v<Functions> && ...);
}
static_assert(NotOverloaded(&ElementSize, &OpaqueType, &IsaName, &SelectIsa, &MakeConv,
                            &MakeConvTranspose, &Conv, &ConvTranspose, &MakePool, &MakePoolGradient,
                            &Pool, &MakePad, &MakePadGradient, &Pad, &ToChannelsLast,
                            &ToChannelsFirst, &MeasureAxis, &PlanAxis, &PlanAxes, &ClipWindow,
                            &ClassifyPadding, &Tensor::Allocate, &Operator::Prepare,
                            &Operator::Apply, &Plan::Run, &Plan::Describe, &Plan::WorkspaceBytes,
                            &Plan::InputRows));
static_assert(NotOverloaded(&compat::tf::Get2dOutputSize, &compat::tf::Get2dOutputSizeVerbose,
                            &compat::tf::GetBroadcastSize, &compat::tf::BrainPadding2EigenPadding,
                            &compat::xla::ValidatePaddingValues, &compat::xla::MakePadding,
                            &compat::tflite::ComputeOutSize, &compat::tflite::ComputePadding,
                            &compat::tflite::ComputePaddingWithOffset,
                            &compat::tflite::ComputePaddingHeightWidth));

void Statuses() {
  const Status error(StatusCode::kUnsupported, "why");
  CHECK(Status().ok() && !error.ok() && error.message() == "why");
  CHECK(Result<int>(error).status().code() == StatusCode::kUnsupported);
  Result<int> number = 3;
  *number += 1;
  CHECK(*std::as_const(number) == 4);
  const Status refusal = MakePool({}).status();
  CHECK(refusal.code() == StatusCode::kInvalidArgument && !refusal.message().empty());
}

void Tensors() {
  const Sizes sizes = {2, 3};
  Dims dims;
  CHECK(dims.empty());
  dims.push_back(2);
  dims.push_back(4);
  CHECK(dims != Dims(sizes));
  dims[1] = 3;
  CHECK(dims == Dims(sizes.begin(), sizes.end()) && dims.size() == 2 && dims.back() == 3);
  CHECK(Sizes(dims.begin(), dims.end()) == sizes && std::as_const(dims)[0] == 2);
  CHECK(ElementSize(DataType::kInt64) == 8 && ElementSize(OpaqueType(3)) == 3);

  Tensor tensor = Must(Tensor::Allocate(DataType::kInt32, dims));
  CHECK(tensor.type() == DataType::kInt32 && tensor.shape() == dims && tensor.size() == 6);
  CHECK(tensor.data<float>() == nullptr && tensor.view().data() == tensor.data<int32_t>());
  const TensorView view = tensor;
  const ConstTensorView read_only = std::as_const(tensor);
  const BasicTensorView<const void> converted = view;
  CHECK(read_only.data() == converted.data() && std::as_const(tensor).view().shape() == dims);
  const TensorView strided(view.data(), DataType::kInt32, {2, 2}, {3, 1});
  CHECK(strided.strides() == Dims{3, 1} && strided.type() == DataType::kInt32);
  CHECK(!strided.absent() && TensorView().absent());

  const Floats planes = {1, 2, 3, 4, 5, 6};
  Floats pixels(6);
  Floats back(6);
  CHECK(ToChannelsLast({planes.data(), {1, 2, 3}}, {pixels.data(), {1, 3, 2}}).ok());
  CHECK(ToChannelsFirst({pixels.data(), {1, 3, 2}}, {back.data(), {1, 2, 3}}, Executor{1}).ok());
  CHECK(pixels == Floats{1, 4, 2, 5, 3, 6} && back == planes);
}

void InstructionSets() {
  const std::vector<std::string> names = {"auto",   "portable",    "sse2", "avx2",    "avx_vnni",
                                          "avx512", "avx512_vnni", "neon", "neon_dot"};
  for (size_t i = 0; i < names.size(); ++i) CHECK(IsaName(static_cast<Isa>(i)) == names[i]);
  CHECK(Must(SelectIsa()) != Isa::kAuto);

  const Isa lowest = Must(SelectIsa(Isa::kPortable));
  const Floats one = {1};
  ConvOptions conv;
  PoolOptions pool;
  PadOptions pad;
  conv.max_isa = pool.max_isa = pad.max_isa = Isa::kPortable;
  pool.global = true;
  pad.pads = {{0, 0}};
  CHECK(Must(MakeConv({Line(one), WeightLayout::kOHWI}, {}, conv)).isa() == lowest);
  CHECK(Must(MakePool(pool)).isa() == lowest && Must(MakePad(pad)).isa() == lowest);
}

void Planner() {
  AxisSpec axis;
  axis.input_size = 8;
  axis.kernel = 3;
  axis.stride = 2;
  axis.dilation = 2;
  axis.padding = PaddingKind::kExplicit;
  axis.pads = Pads(2, 0);
  axis.ceil_mode = true;
  const AxisGeometry geometry = Must(MeasureAxis(axis));
  CHECK(geometry.output_size == 4 && geometry.pads.lo == 2 && geometry.pads.hi == 0);
  CHECK(geometry.pads == Pads{2, 0} && geometry.pads != Pads());
  const TapSpan span = Must(ClipWindow(axis, 0));
  CHECK(span.first_tap == 1 && span.count == 2 && span.tap_step == 1);
  CHECK(span.first_input == 0 && span.input_step == 2);

  // Inputs 0 1 2 are upsampled to 0 0 1 1 2 2, and wrap around by one.
  AxisSpec wrapped = {3, 2, 1, 1, PaddingKind::kExplicit, {1, 0}, false, Border::kWrap, 2};
  CHECK(wrapped.border == Border::kWrap && wrapped.upsample == 2);
  const AxisPlan plan = Must(PlanAxis(wrapped));
  CHECK(plan.geometry.output_size == 6);
  Sizes reads(12, -1);
  for (const AxisRun& run : plan.runs) {
    CHECK(run.padded_taps == 2);
    for (int64_t j = 0; j < run.count; ++j) {
      for (const TapSpan& taps : run.taps) {
        for (int64_t i = 0; i < taps.count; ++i) {
          const int64_t output = run.first_output + j * run.output_step;
          reads.at(output * 2 + taps.first_tap + i * taps.tap_step) =
              taps.first_input + i * taps.input_step + j * run.input_step;
        }
      }
    }
  }
  CHECK(reads == Sizes{2, 0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2});

  const Window window = {{2}, {1}, Padding::Explicit({{1, 1}}), {Border::kConstant}};
  CHECK(window.padding.kind == PaddingKind::kExplicit && window.padding.pads.size() == 1);
  CHECK(Must(PlanAxes({8, 5}, {3, 3}, window)).at(1).geometry.output_size == 3);
  CHECK(Must(PlanAxes({8}, {3}, window, /*ceil_mode=*/true)).at(0).geometry.output_size == 5);
  const PaddingMatches matches = Must(ClassifyPadding({8}, {3}, window));
  CHECK(!matches.valid && !matches.same && matches.same_lower);
}

void Windows() {
  const Floats input = {1, 2, 3, 4};
  const Floats taps = {10, 1};
  const Weights weights(Line(taps), WeightLayout::kOHWI);
  CHECK(weights.tensor.data() == taps.data() && weights.layout == WeightLayout::kOHWI);
  ConvOptions options;
  const auto gives = [&](const Floats& expected) {
    return Near(Conv(Line(input), weights, {}, options), expected);
  };
  options.window.padding = Padding::Valid();
  CHECK(gives({12, 23, 34}) && Near(Conv(Line(input), weights, {}), {12, 23, 34}));
  options.window.padding = Padding::Same();
  CHECK(gives({12, 23, 34, 40}));
  options.window.padding = Padding::SameLower();
  options.border_value = 7;
  CHECK(gives({71, 12, 23, 34}));

  options = {};
  options.window.padding = Padding::Explicit({{2, 0}});
  options.window.strides = {4};
  for (const auto& [border, first] : {std::pair{Border::kConstant, 0.0F},
                                      {Border::kReflect, 32.0F},
                                      {Border::kSymmetric, 21.0F},
                                      {Border::kEdge, 11.0F},
                                      {Border::kWrap, 34.0F}}) {
    options.window.borders = {border};
    CHECK(gives({first, 34}));
  }

  options = {};
  options.window.dilations = {2};
  CHECK(gives({13, 24}));
  options = {};
  options.upsample = {2};
  CHECK(gives({11, 12, 22, 23, 33, 34, 44}));

  options = {};
  options.window.strides = {2};
  options.output_padding = {1};
  CHECK(Near(ConvTranspose(Line(input), weights, {}, options), {10, 1, 20, 2, 30, 3, 40, 4, 0}));
  options.output_padding = {};
  PrepareOptions prepare;
  prepare.output_size = {9};
  CHECK(Near(Must(MakeConvTranspose(weights, {}, options)).Apply(Line(input), prepare),
             {10, 1, 20, 2, 30, 3, 40, 4, 0}));
}

void WeightLayouts() {
  // Two pixels of two channels, under a kernel that covers both.
  const Floats input = {1, 0, 100, 10};
  const Floats values = {1, 2, 3, 4, 5, 6, 7, 8};
  const auto gives = [&](WeightLayout layout, const Shape& shape, int64_t groups,
                         const Floats& expected) {
    ConvOptions options;
    options.groups = groups;
    return Near(Conv({input.data(), {1, 2, 2}}, {{values.data(), shape}, layout}, {}, options),
                expected);
  };
  CHECK(gives(WeightLayout::kOHWI, {2, 2, 2}, 1, {341, 785}));
  CHECK(gives(WeightLayout::kHWIO, {2, 2, 2}, 1, {571, 682}));
  CHECK(gives(WeightLayout::kOIHW, {2, 2, 2}, 1, {241, 685}));
  CHECK(gives(WeightLayout::kHWIM, {2, 2, 2}, 2, {501, 602, 70, 80}));
  CHECK(gives(WeightLayout::k1HWO, {1, 2, 2}, 2, {301, 40}));

  const Floats pixel = {1, 10};
  const auto transposed = [&](WeightLayout layout) {
    return ConvTranspose({pixel.data(), {1, 1, 2}}, {{values.data(), {2, 2, 2}}, layout}, {});
  };
  CHECK(Near(transposed(WeightLayout::kIOHW), {51, 73, 62, 84}));
  CHECK(Near(transposed(WeightLayout::kHWOI), {21, 43, 65, 87}));
}

void Activations() {
  const Floats input = {-2, 0, 7};
  const Floats one = {1};
  const auto gives = [&](const Activation& activation, const Floats& expected) {
    ConvOptions options;
    options.activation = activation;
    return Near(Conv(Line(input), {Line(one), WeightLayout::kOHWI}, {one.data(), {1}}, options),
                expected);
  };
  CHECK(gives(Activation::None(), {-1, 1, 8}));
  CHECK(gives(Activation::Clamp(-0.5F, 2), {-0.5F, 1, 2}));
  CHECK(gives(Activation::Relu(), {0, 1, 8}));
  CHECK(gives(Activation::Relu6(), {0, 1, 6}));
  CHECK(gives(Activation::LeakyRelu(0.25F), {-0.25F, 1, 8}));
  CHECK(gives(Activation::Sigmoid(), {0.26894F, 0.73106F, 0.99966F}));
  CHECK(gives(Activation::Silu(), {-0.26894F, 0.73106F, 7.99732F}));
  CHECK(gives(Activation::HardSwish(), {-0.33333F, 0.66667F, 8}));
  CHECK(gives(Activation::Gelu(), {-0.15866F, 0.84134F, 8}));
  const Activation fields = {ActivationKind::kClamp, 1, 2, 3};
  CHECK(fields.kind == ActivationKind::kClamp && fields.min == 1 && fields.max == 2 &&
        fields.slope == 3);
}

void Algorithms() {
  const Floats image = {1, 2, 3, 4, 5, 6, 7, 8, 9};
  const Floats box(9, 1);
  for (const ConvAlgorithm algorithm :
       {ConvAlgorithm::kAuto, ConvAlgorithm::kDirect, ConvAlgorithm::kWinograd}) {
    ConvOptions options;
    options.window.padding = Padding::Same();
    options.algorithm = algorithm;
    options.input_size_hint = {3, 3};
    CHECK(Near(Conv({image.data(), {1, 3, 3, 1}}, {{box.data(), {1, 3, 3, 1}}, WeightLayout::kOHWI},
                    {}, options),
               {12, 21, 16, 27, 45, 33, 24, 39, 28}));
  }
}

void Quantized() {
  // The sums are 2, 10 and 16, and the scales divide them by 4.
  const std::vector<uint8_t> input = {100, 104, 107};
  const std::vector<int8_t> weight = {2};
  const int32_t bias = 2;
  ConvQuantization quantization;
  quantization.input.type = DataType::kUint8;
  quantization.input.scale = 0.5F;
  quantization.input.zero_point = 100;
  quantization.output = Quantization{DataType::kInt8, 4, -10};
  quantization.weight_scales = {2};
  const auto run = [&](Rounding rounding) {
    quantization.rounding = rounding;
    ConvOptions options;
    options.quantization = quantization;
    return Elements<int8_t>(
        Conv(Line(input), {Line(weight), WeightLayout::kOHWI}, {&bias, {1}}, options));
  };
  CHECK(run(Rounding::kFp32) == std::vector<int8_t>{-10, -8, -6});
  CHECK(run(Rounding::kTfliteDouble) == std::vector<int8_t>{-9, -7, -6});
}

void Pools() {
  const Floats input = {3, 4, 1, 0, 2};
  PoolOptions options;
  options.kernel = {2};
  options.window.strides = {2};
  options.ceil_mode = true;
  CHECK(Near(Pool(Line(input), options), {4, 1, 2}));
  Sizes indices(3);
  RunOptions with_indices;
  with_indices.indices = {indices.data(), {1, 3, 1}};
  CHECK(Must(MakePool(options)).Apply(Line(input), {}, with_indices).ok() &&
        indices == Sizes{1, 2, 4});
  RunOptions backward;
  backward.forward_input = Line(input);
  const Floats gradient = {7, 8, 9};
  CHECK(Near(Must(MakePoolGradient(options)).Apply(Line(gradient), {{5}}, backward),
             {0, 7, 8, 0, 9}));

  options.kind = PoolKind::kLp;
  CHECK(Near(Pool(Line(input), options), {5, 1, 2}));
  options.p = 1;
  CHECK(Near(Pool(Line(input), options), {7, 1, 2}));

  options = {PoolKind::kAverage};
  options.global = true;
  CHECK(Near(Pool(Line(input), options), {2}));
  options.global = false;
  options.adaptive_size = {2};
  CHECK(Near(Pool(Line(input), options), {8.0F / 3, 1}));

  options = {PoolKind::kAverage, {2}};
  options.window.padding = Padding::Same();
  options.count_padding = true;
  options.type = DataType::kUint8;
  options.zero_point = 10;
  const std::vector<uint8_t> bytes = {20, 40};
  CHECK(Elements<uint8_t>(Must(MakePool(options)).Apply(Line(bytes))) ==
        std::vector<uint8_t>{30, 25});
}

void Padded() {
  const Floats input = {1, 2, 3};
  PadOptions options;
  options.pads = {{1, -1}};
  options.value = 9;
  CHECK(Near(Pad({input.data(), {3}}, options), {9, 1, 2}));
  options = {{{1, 0}}, {Border::kEdge}};
  CHECK(options.borders.at(0) == Border::kEdge);
  CHECK(Near(Must(MakePadGradient(options)).Apply({input.data(), {3}}), {3, 3}));

  options.borders = {};
  options.type = OpaqueType(2);
  options.value_bytes = {1, 1};
  const int16_t half = 5;
  CHECK(Elements<int16_t>(Must(MakePad(options)).Apply({&half, {1}})) ==
        std::vector<int16_t>{257, 5});
}

void Plans() {
  const Floats taps = {10, 1};
  ConvOptions options;
  options.window.padding = Padding::Same();
  const Operator op = Must(MakeConv({Line(taps), WeightLayout::kOHWI}, {}, options));
  CHECK(op.packed_bytes() > 0);
  const Plan plan = Must(Operator(op).Prepare({1, 4, 1}));
  CHECK(plan.output_shape() == Shape{1, 4, 1} && plan.output_type() == DataType::kFloat32);
  CHECK(plan.pads() == std::vector<Pads>{{0, 1}});
  CHECK(*plan.algorithm() != '\0' && !Must(plan.Describe()).empty());

  // Outputs 1 and 2 of the input 1 2 3 4, from a band that leaves out its first row.
  const Interval needed = Must(plan.InputRows({1, 3})).at(0);
  CHECK(needed.begin == 1 && needed.end == 4 && needed == Interval{1, 4} && needed != Interval());
  const Floats band = {2, 3, 4};
  const Floats residual = {100, 200};
  Floats output(2);
  std::vector<char> workspace(plan.WorkspaceBytes(1));
  RunOptions run;
  run.workspace = workspace.data();
  run.workspace_bytes = workspace.size();
  run.executor.concurrency = 1;
  run.residual = Line(residual);
  run.output_rows = Interval{1, 3};
  run.input_first_row = 1;
  run.output_first_row = 1;
  CHECK(Plan(plan).Run(Line(band), {output.data(), {1, 2, 1}}, run).ok() &&
        output == Floats{123, 234});
  CHECK(plan.Run(Line(band), {output.data(), {1, 2, 1}}).code() == StatusCode::kInvalidArgument);
}

// On a layer that is large enough to be shared out.
void Executors() {
  Eigen::Tensor<float, 4, Eigen::RowMajor> image(1, 66, 66, 32);
  std::fill_n(image.data(), image.size(), 1.0F);
  Floats box(size_t{32} * 3 * 3 * 32, 1);
  const ConstTensorView weights =
      ViewOf(Eigen::TensorMap<Eigen::Tensor<float, 4>>(box.data(), 32, 3, 3, 32));
  ConvOptions options;
  options.algorithm = ConvAlgorithm::kDirect;
  const Operator op = Must(MakeConv({weights, WeightLayout::kOHWI}, {}, options));
  const Floats expected(size_t{64} * 64 * 32, 288);

  int calls = 0;
  RunOptions run;
  run.executor.concurrency = 2;
  run.executor.context = &calls;
  run.executor.parallel_for = [](void* context, int count, Executor::Task task,
                                 void* task_context) {
    ++*static_cast<int*>(context);
    for (int i = 0; i < count; ++i) task(task_context, i);
  };
  CHECK(Near(op.Apply(ViewOf(image), {}, run), expected) && calls == 1);

  Eigen::ThreadPool pool(2);
  const Eigen::ThreadPoolDevice device(&pool, 2);
  run.executor = ExecutorOf(device);
  CHECK(Near(op.Apply(ViewOf(std::as_const(image)), {}, run), expected));
}

// The unqualified calls are found through their arguments.
void FrameworkHelpers() {
  namespace tf = compat::tf;
  namespace xla = compat::xla;
  namespace tflite = compat::tflite;
  int height = 0;
  int width = 0;
  int top = 0;
  int bottom = 0;
  int left = 0;
  int right = 0;
  const tf::Padding same = tf::SAME;
  CHECK(
      Get2dOutputSizeVerbose(8, 9, 3, 6, 2, 1, same, &height, &width, &top, &bottom, &left, &right)
          .ok());
  CHECK(Sizes{height, width, top, bottom, left, right} == Sizes{4, 9, 0, 1, 2, 3});
  CHECK(Get2dOutputSize(8, 9, 3, 6, 2, 1, tf::VALID, &height, &width, &top, &left).ok());
  CHECK(Sizes{height, width, top, left} == Sizes{3, 4, 0, 0});
  CHECK(tf::GetBroadcastSize(0, 4, 5, 1, 2, &left, &width).ok() && left == 0 && width == 3);
  CHECK(BrainPadding2EigenPadding(same) == Eigen::PADDING_SAME);

  CHECK(xla::ValidatePaddingValues({8}, {4}, {1}).ok() &&
        !xla::ValidatePaddingValues({8}, {}, {1}).ok());
  CHECK(Must(MakePadding({8}, {4}, {1}, xla::Padding::kSame)).at(0) ==
        std::pair<int64_t, int64_t>{1, 2});

  const tflite::TfLitePadding padding = tflite::kTfLitePaddingSame;
  CHECK(ComputeOutSize(padding, 9, 3, 2) == 5 &&
        ComputeOutSize(tflite::kTfLitePaddingValid, 9, 3, 1, 2) == 5);
  CHECK(tflite::ComputePadding(1, 2, 8, 4, 8) == 3);
  CHECK(tflite::ComputePaddingWithOffset(1, 1, 8, 4, 8, &right) == 1 && right == 1);
  const tflite::TfLitePaddingValues values =
      ComputePaddingHeightWidth(2, 2, 1, 1, 8, 9, 3, 5, padding, &height, &width);
  CHECK(Sizes{height, width, values.height, values.height_offset, values.width,
              values.width_offset} == Sizes{4, 5, 0, 1, 2, 0});
}

// C++17 has no designated initializers, so programs fill the options in order.
void FieldOrder() {
  const ConvQuantization quantization = {
      {DataType::kUint8, 2, 3}, {}, {4}, Rounding::kTfliteDouble};
  const ConvOptions conv = {
      {{1}, {2}, {}, {}},     3,   Activation::Relu(), 4, {5}, {6}, quantization,
      ConvAlgorithm::kDirect, {7}, Isa::kAvx2};
  CHECK(conv.window.dilations == Sizes{2} && conv.groups == 3 && conv.border_value == 4);
  CHECK(conv.upsample == Sizes{5} && conv.output_padding == Sizes{6} &&
        conv.input_size_hint == Sizes{7});
  CHECK(quantization.input.scale == 2 && quantization.input.zero_point == 3);
  const PoolOptions pool = {PoolKind::kLp,   {1}, {},        true, false, {2}, false, 3,
                            DataType::kInt8, 4,   Isa::kAvx2};
  CHECK(pool.ceil_mode && pool.adaptive_size == Sizes{2} && pool.p == 3 && pool.zero_point == 4);
  const PadOptions pad = {{{1, 2}}, {Border::kWrap}, DataType::kInt8, 3, {4}, Isa::kAvx2};
  CHECK(pad.value == 3 && pad.value_bytes.at(0) == 4);
  float element = 0;
  const TensorView view(&element, {1});
  const RunOptions run = {nullptr, 1, {2, nullptr, nullptr}, view, {}, {}, Interval{3, 4}, 5, 6};
  CHECK(run.workspace_bytes == 1 && run.executor.concurrency == 2 && !run.residual.absent());
  CHECK(run.input_first_row == 5 && run.output_first_row == 6);
}

}  // namespace

int main() {
  Statuses();
  Tensors();
  InstructionSets();
  Planner();
  Windows();
  WeightLayouts();
  Activations();
  Algorithms();
  Quantized();
  Pools();
  Padded();
  Plans();
  Executors();
  FrameworkHelpers();
  FieldOrder();
  std::puts("all checks passed");
}
