#include "tests/support/solve.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <sstream>
#include <stdexcept>

#include "src/runtime/kernel_sets.h"

namespace padless::testing {
namespace {

constexpr double kEpsilon = std::numeric_limits<float>::epsilon();

int RowAxis(const Shape& shape) { return shape.size() > 1 ? 1 : 0; }

// Calls visit(index in the band, index in the whole, row) for the elements of some rows.
template <class Visit>
void ForEachInRows(const Shape& whole, Interval rows, const Visit& visit) {
  const int axis = RowAxis(whole);
  const int64_t row_size = Volume({whole.begin() + axis + 1, whole.end()});
  size_t index = 0;
  for (int64_t image = 0; image < (axis == 1 ? whole[0] : 1); ++image) {
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      for (int64_t i = 0; i < row_size; ++i) {
        visit(index++, (image * whole[axis] + row) * row_size + i, row);
      }
    }
  }
}

Shape BandShape(Shape shape, Interval rows) {
  if (!shape.empty()) shape[RowAxis(shape)] = rows.end - rows.begin;
  return shape;
}

Array Band(const Array& whole, Interval rows) {
  if (whole.absent()) return {};
  Array band(BandShape(whole.shape, rows));
  ForEachInRows(whole.shape, rows,
                [&](size_t to, size_t from, int64_t) { band.values[to] = whole.values[from]; });
  return band;
}

void Paste(const Array& band, Interval rows, Array& whole) {
  if (whole.absent()) return;
  ForEachInRows(whole.shape, rows,
                [&](size_t from, size_t to, int64_t) { whole.values[to] = band.values[from]; });
}

// The least band of the input that holds `needed`, with the other rows in it spoiled.
Array InputBand(const Problem& problem, const std::vector<Interval>& needed, Interval hull) {
  Array band = Band(problem.input, hull);
  const double spoiled = problem.InputType() == DataType::kFloat32 ? std::nan("") : 113;
  ForEachInRows(problem.input.shape, hull, [&](size_t index, size_t, int64_t row) {
    const auto holds_row = [row](Interval rows) { return row >= rows.begin && row < rows.end; };
    if (std::none_of(needed.begin(), needed.end(), holds_row)) band.values[index] = spoiled;
  });
  return band;
}

Status SolveRows(const Plan& plan, const Problem& problem, const Style& style, Interval rows,
                 Answer& answer) {
  const auto buffer = [&](const auto&... contents) {
    return Buffer(contents..., style.guard, style.gap);
  };
  RunOptions options;
  Array input_band;
  if (style.band_rows > 0) {
    const Result<std::vector<Interval>> needed = plan.InputRows(rows);
    if (!needed.ok()) return needed.status();
    const Interval hull =
        needed->empty() ? Interval{} : Interval{needed->front().begin, needed->back().end};
    input_band = InputBand(problem, *needed, hull);
    options.output_rows = rows;
    options.input_first_row = hull.begin;
    options.output_first_row = rows.begin;
  }
  const Buffer input =
      buffer(style.band_rows > 0 ? input_band : problem.input, problem.InputType());
  const Buffer residual = buffer(Band(problem.residual, rows), DataType::kFloat32);
  const bool in_place = style.residual_in_place && !problem.residual.absent();
  const Buffer output =
      in_place ? residual : buffer(plan.output_type(), BandShape(plan.output_shape(), rows));
  const Buffer indices = buffer(DataType::kInt64, BandShape(answer.indices.shape, rows));
  const Buffer forward_input = buffer(problem.forward_input, DataType::kFloat32);
  const GuardedMemory workspace(plan.WorkspaceBytes(style.executor.concurrency), style.guard);
  options.workspace = workspace.data();
  options.workspace_bytes = workspace.size();
  options.executor = style.executor;
  options.residual = residual.view();
  options.indices = indices.view();
  options.forward_input = forward_input.view();

  Status status = plan.Run(input.view(), output.view(), options);
  if (!status.ok() && !in_place && !output.Untouched())
    throw std::logic_error("a failed call wrote");
  if (!output.GapsUntouched() || !indices.GapsUntouched()) {
    throw std::logic_error("a call wrote between a tensor's elements");
  }
  Paste(output.Read(), rows, answer.output);
  Paste(indices.Read(), rows, answer.indices);
  return status;
}

// The same problem with every term made positive: its answer bounds the rounding error of each sum.
Problem Magnitudes(Problem problem) {
  for (Array* array : {&problem.input, &problem.weights, &problem.bias, &problem.residual}) {
    for (double& value : array->values) value = std::isfinite(value) ? std::abs(value) : 0;
  }
  problem.conv.border_value = std::abs(problem.conv.border_value);
  problem.conv.activation = {};
  return problem;
}

// For each output, the sizes of its bias and its residual.
Array Addends(const Problem& problem, const Shape& shape) {
  Array addends(shape);
  for (size_t i = 0; i < addends.values.size(); ++i) {
    if (!problem.bias.absent())
      addends.values[i] += std::abs(problem.bias.values[i % shape.back()]);
    if (!problem.residual.absent()) addends.values[i] += std::abs(problem.residual.values[i]);
  }
  return addends;
}

bool IsExact(const Problem& problem, bool winograd) {
  if (problem.InputType() != DataType::kFloat32 || problem.op == Op::kPad) return true;
  if (problem.op == Op::kResize) return problem.resize.mode == ResizeMode::kNearest;
  if (problem.op == Op::kPool) return problem.pool.kind == PoolKind::kMax;
  if (problem.op == Op::kPoolGradient && problem.pool.kind != PoolKind::kMax) return false;
  if (problem.IsConv() && problem.conv.activation.kind > ActivationKind::kClamp) return false;
  // Whole weights must keep kAuto from Winograd.
  if (winograd && problem.conv.algorithm == ConvAlgorithm::kWinograd) return false;
  const auto is_whole = [](double x) {
    return !std::isfinite(x) || (x == std::trunc(x) && std::abs(x) < 4096);
  };
  for (const Array* array : {&problem.input, &problem.weights, &problem.bias, &problem.residual}) {
    if (!std::all_of(array->values.begin(), array->values.end(), is_whole)) return false;
  }
  return is_whole(problem.conv.border_value);
}

}  // namespace

std::vector<Isa> AvailableIsas() {
  std::vector<Isa> isas;
  for (const internal::KernelSet& set : internal::KernelSets()) {
    const Result<Isa> selected = SelectIsa(set.isa);
    if (!selected.ok()) throw std::runtime_error(selected.status().message());
    if (*selected == set.isa) isas.push_back(set.isa);
  }
  return isas;
}

Result<Operator> MakeOperator(const Problem& problem, Isa isa) {
  const auto capped = [isa](auto options) {
    options.max_isa = isa;
    return options;
  };
  if (problem.op == Op::kResize) return MakeResize(capped(problem.resize));
  if (problem.IsPad())
    return (problem.op == Op::kPad ? MakePad : MakePadGradient)(capped(problem.pad));
  if (!problem.IsConv())
    return (problem.op == Op::kPool ? MakePool : MakePoolGradient)(capped(problem.pool));
  const bool quantized = problem.conv.quantization.has_value();
  const Buffer weights(problem.weights, problem.WeightsType());
  const Buffer bias(problem.bias, quantized ? DataType::kInt32 : DataType::kFloat32);
  return (problem.op == Op::kConv ? MakeConv : MakeConvTranspose)(
      {weights.view(), WeightLayout::kOHWI}, bias.view(), capped(problem.conv));
}

Result<Answer> Solve(const Operator& op, const Problem& problem, const Style& style) {
  const Result<Plan> plan = op.Prepare(problem.input.shape, problem.prepare);
  if (!plan.ok()) return plan.status();
  Answer answer = {Array(plan->output_shape()),
                   problem.with_indices ? Array(plan->output_shape()) : Array()};
  const int64_t rows = plan->output_shape()[RowAxis(plan->output_shape())];
  const int64_t step = style.band_rows > 0 ? style.band_rows : std::max<int64_t>(rows, 1);
  for (int64_t row = 0; row == 0 || row < rows; row += step) {
    Status status = SolveRows(*plan, problem, style, {row, std::min(row + step, rows)}, answer);
    if (!status.ok()) return status;
  }
  return answer;
}

Result<Answer> Solve(const Problem& problem, Isa isa, const Style& style) {
  const Result<Operator> op = MakeOperator(problem, isa);
  if (!op.ok()) return op.status();
  return Solve(*op, problem, style);
}

Problem InBfloat16(Problem problem) {
  const auto rounded = [](double x) {
    constexpr int kDigits = 8;
    if (!std::isfinite(x)) return x;
    int exponent = 0;
    const double fraction = std::frexp(x, &exponent);
    return std::ldexp(std::nearbyint(std::ldexp(fraction, kDigits)), exponent - kDigits);
  };
  for (Array* array : {&problem.input, &problem.weights}) {
    for (double& value : array->values) value = rounded(value);
  }
  problem.conv.border_value = static_cast<float>(rounded(problem.conv.border_value));
  return problem;
}

double LargestFinite(const Array& array) {
  double largest = 0;
  for (const double value : array.values) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  return largest;
}

std::string Difference(const Array& actual, const Array& expected,
                       const std::function<double(size_t)>& tolerance) {
  if (actual.shape != expected.shape || actual.values.size() != expected.values.size()) {
    return "the shapes differ";
  }
  for (size_t i = 0; i < expected.values.size(); ++i) {
    const double got = actual.values[i];
    const double wanted = expected.values[i];
    if (got == wanted || (std::isnan(got) && std::isnan(wanted))) continue;
    if (std::isfinite(wanted) && std::abs(got - wanted) <= tolerance(i)) continue;
    std::ostringstream text;
    text.precision(std::numeric_limits<float>::max_digits10);
    text << "element " << i << " is " << got << ", not " << wanted;
    return text.str();
  }
  return "";
}

std::string Difference(const Array& actual, const Array& expected, double tolerance) {
  return Difference(actual, expected, [tolerance](size_t) { return tolerance; });
}

Array WinogradErrorBounds(const Problem& problem) {
  Array bounds = WindowScales(problem);
  const Array magnitudes = Reference(Magnitudes(problem)).output;
  // On noise of one size the manual promises more: 1e-5 of the largest output. That is a few times
  // the deviation of the sums, which the largest input and the largest weight bound.
  const double terms =
      static_cast<double>(Volume({problem.weights.shape.begin() + 1, problem.weights.shape.end()}));
  const double input =
      std::max<double>(LargestFinite(problem.input), std::abs(problem.conv.border_value));
  const double mixing = 20 * kEpsilon * std::sqrt(terms) * input * LargestFinite(problem.weights);
  for (size_t i = 0; i < bounds.values.size(); ++i) {
    bounds.values[i] =
        std::min(1e-5 * bounds.values[i], mixing + 8 * kEpsilon * magnitudes.values[i]);
  }
  return bounds;
}

std::string DifferenceFromReference(const Problem& problem, const Answer& answer,
                                    const std::string& algorithm) {
  const Answer expected = Reference(problem);
  if (const std::string wrong = Difference(answer.indices, expected.indices); !wrong.empty()) {
    return "indices: " + wrong;
  }
  const bool winograd = algorithm.starts_with("winograd");
  if (IsExact(problem, winograd)) return Difference(answer.output, expected.output);

  const Array magnitudes = Reference(Magnitudes(problem)).output;
  const double terms = problem.IsConv()
                           ? static_cast<double>(Volume(
                                 {problem.weights.shape.begin() + 1, problem.weights.shape.end()}))
                           : static_cast<double>(problem.input.values.size());
  if (problem.op == Op::kResize) {
    // A weight, a product and a sum are rounded on each of three axes.
    return Difference(answer.output, expected.output,
                      [&](size_t i) { return 4.5 * kEpsilon * magnitudes.values[i]; });
  }
  // Each of n additions is off by at most half an epsilon of the magnitudes; in practice they add
  // up like a random walk. The constant covers an activation's slope and its own error.
  const double roundings =
      (problem.op == Op::kPool && problem.pool.kind == PoolKind::kLp ? 32 : 4) + std::sqrt(terms);
  const double floor = problem.conv.activation.kind > ActivationKind::kClamp ? 1 : 0;
  if (winograd) {
    // A tile that goes the direct way starts its sum from the bias. A curve's slope is below 1.2.
    const Array bounds = WinogradErrorBounds(problem);
    const Array addends = Addends(problem, expected.output.shape);
    return Difference(answer.output, expected.output, [&](size_t i) {
      const double sum = bounds.values[i] + kEpsilon * roundings * addends.values[i];
      return floor > 0 ? 1.2 * sum + 4 * kEpsilon * (magnitudes.values[i] + 1) : sum;
    });
  }
  return Difference(answer.output, expected.output, [&](size_t i) {
    return kEpsilon * roundings * (magnitudes.values[i] + floor);
  });
}

}  // namespace padless::testing
