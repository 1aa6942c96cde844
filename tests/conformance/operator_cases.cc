#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>

#include "tests/conformance/cases.h"
#include "tests/support/solve.h"

namespace padless::testing {
namespace {

template <class T>
T Named(const Json& name, const std::map<std::string, T>& choices) {
  const auto found = choices.find(name.get<std::string>());
  if (found == choices.end()) throw std::runtime_error("unknown name " + name.dump());
  return found->second;
}

double NumberOf(const Json& value) {
  if (!value.is_string()) return value;
  return Named<double>(value, {{"nan", NAN}, {"inf", INFINITY}, {"-inf", -INFINITY}});
}

// A bare list stands for a vector.
Array ArrayOf(const Json& test, const char* key) {
  if (!test.contains(key)) return {};
  const Json& tensor = test.at(key);
  const Json& data = tensor.is_array() ? tensor : tensor.at("data");
  Array array;
  array.shape = tensor.is_array() ? Shape{std::ssize(data)} : Shape(ListOf(tensor, "shape"));
  for (const Json& value : data) array.values.push_back(NumberOf(value));
  if (std::ssize(array.values) != Volume(array.shape)) {
    throw std::runtime_error(std::string(key) + " has the wrong number of values for its shape");
  }
  return array;
}

void ReadConv(const Json& test, DataType type, Problem& problem) {
  ConvOptions& options = problem.conv;
  options.window = WindowOf(test);
  options.groups = test.value("groups", int64_t{1});
  options.border_value = static_cast<float>(NumberOf(test.value("value", Json(0))));
  options.upsample = ListOf(test, "upsample");
  problem.prepare.output_size = ListOf(test, "output_size");
  problem.weights = ArrayOf(test, "weights");
  problem.bias = ArrayOf(test, "bias");
  if (type == DataType::kFloat32) return;
  const Json& q = test.at("quantization");
  options.quantization = {
      {type, q.at("input_scale"), q.at("input_zero_point")},
      {type, q.at("output_scale"), q.at("output_zero_point")},
      q.at("weight_scales"),
      Named<Rounding>(q.at("rounding"),
                      {{"fp32", Rounding::kFp32}, {"tflite_double", Rounding::kTfliteDouble}})};
}

void ReadPool(const Json& test, const std::string& op, DataType type, Problem& problem) {
  PoolOptions& options = problem.pool;
  options.kind = op.find("max") != std::string::npos
                     ? PoolKind::kMax
                     : (op == "lp_pool" ? PoolKind::kLp : PoolKind::kAverage);
  options.type = type;
  if (type != DataType::kFloat32)
    options.zero_point = test.at("quantization").at("input_zero_point");
  options.p = test.value("p", 2.0F);
  options.count_padding = test.value("count_padding", false);
  problem.with_indices = test.contains("expect_indices");
  if (op.starts_with("adaptive")) {
    options.adaptive_size = ListOf(test, "output_size");
    return;
  }
  options.kernel = ListOf(test, "kernel");
  if (options.kernel.empty()) options.kernel.assign(std::max(problem.input.shape.size() - 2, 0), 1);
  options.window = WindowOf(test);
  options.ceil_mode = test.value("ceil_mode", false);
  if (problem.op != Op::kPoolGradient) return;
  const std::vector<int64_t> shape = ListOf(test.at("forward_input"), "shape");
  if (shape.size() > 2) problem.prepare.output_size.assign(shape.begin() + 1, shape.end() - 1);
  if (options.kind == PoolKind::kMax) problem.forward_input = ArrayOf(test, "forward_input");
}

Problem ProblemOf(const Json& test) {
  Problem problem = {Named<Op>(test.at("op"), {{"conv", Op::kConv},
                                               {"conv_transpose", Op::kConvTranspose},
                                               {"max_pool", Op::kPool},
                                               {"avg_pool", Op::kPool},
                                               {"lp_pool", Op::kPool},
                                               {"adaptive_max_pool", Op::kPool},
                                               {"adaptive_avg_pool", Op::kPool},
                                               {"max_pool_gradient", Op::kPoolGradient},
                                               {"avg_pool_gradient", Op::kPoolGradient},
                                               {"pad", Op::kPad},
                                               {"pad_gradient", Op::kPadGradient}})};
  const auto type = Named<DataType>(
      test.value("type", "float"),
      {{"float", DataType::kFloat32}, {"int8", DataType::kInt8}, {"uint8", DataType::kUint8}});
  problem.input = ArrayOf(test, "input");
  if (problem.IsConv()) {
    ReadConv(test, type, problem);
  } else if (problem.IsPad()) {
    const Window window = WindowOf(test);
    problem.pad = {window.padding.pads, window.borders, type,
                   NumberOf(test.value("value", Json(0)))};
  } else {
    ReadPool(test, test.at("op"), type, problem);
  }
  return problem;
}

}  // namespace

std::vector<int64_t> ListOf(const Json& test, const char* key) {
  return test.value(key, std::vector<int64_t>());
}

Window WindowOf(const Json& test) {
  Window window = {ListOf(test, "strides"), ListOf(test, "dilations")};
  const Json padding = test.value("padding", Json("valid"));
  if (padding.is_string()) {
    window.padding = Named<Padding>(padding, {{"valid", Padding::Valid()},
                                              {"same", Padding::Same()},
                                              {"same_lower", Padding::SameLower()}});
  } else {
    window.padding.kind = PaddingKind::kExplicit;
    for (const Json& pair : padding) window.padding.pads.push_back({pair.at(0), pair.at(1)});
  }
  const Json borders = test.value("border", Json("constant"));
  for (const Json& border : borders) {  // One name, or a list of them.
    window.borders.push_back(Named<Border>(border, {{"constant", Border::kConstant},
                                                    {"reflect", Border::kReflect},
                                                    {"symmetric", Border::kSymmetric},
                                                    {"edge", Border::kEdge},
                                                    {"wrap", Border::kWrap}}));
  }
  return window;
}

std::string CheckRefusal(const Json& test, const Status& status) {
  if (status.ok()) return "the call succeeded, but must fail";
  return test.value("error", false) ? "" : "refused: " + status.message();
}

std::string CheckOperatorCase(const Json& test, Isa isa) {
  const Problem problem = ProblemOf(test);
  // These cases also run under qemu-user 7.2, which faults on the lanes that a load masks off.
  const Result<Answer> answer = Solve(problem, isa, {.guard = Guard::kBefore});
  if (!answer.ok() || test.value("error", false)) return CheckRefusal(test, answer.status());
  if (!test.contains("expect")) throw std::runtime_error("the case expects nothing");
  const Array expected = ArrayOf(test, "expect");
  const bool exact = problem.InputType() != DataType::kFloat32;
  std::string wrong = Difference(answer->output, expected,
                                 exact ? 0 : 1e-4 * std::max(1.0, LargestFinite(expected)));
  if (!wrong.empty() || !problem.with_indices) return wrong;
  return answer->indices.values == ArrayOf(test, "expect_indices").values ? ""
                                                                          : "the indices differ";
}

}  // namespace padless::testing
