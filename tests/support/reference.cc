#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>
#include <span>

#include "tests/support/padded_copy.h"
#include "tests/support/problem.h"

namespace padless::testing {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double Lowest(DataType type) {
  if (type == DataType::kFloat32) return -kInfinity;
  return type == DataType::kInt8 ? -128 : 0;
}

Line Multiples(int64_t count, int64_t step) {
  Line line = Iota(0, count);
  for (int64_t& value : line) value *= step;
  return line;
}

// The batch and the spatial axes of a padded copy, and the windows in it.
struct Windows {
  explicit Windows(int64_t batch) : lines{Iota(0, batch)}, starts{lines}, taps{{0}} {}

  void AddAxis(Line line, int64_t outputs, int64_t stride, int64_t kernel, int64_t dilation) {
    lines.push_back(std::move(line));
    starts.push_back(Multiples(outputs, stride));
    taps.push_back(Multiples(kernel, dilation));
  }
  void AddAxis(const AxisSpec& axis) {
    WindowedAxis windowed = LayOutWindows(axis).value();
    AddAxis(std::move(windowed.line), windowed.outputs, axis.stride, axis.kernel, axis.dilation);
  }
  static Shape ShapeOf(const std::vector<Line>& axes) {
    Shape shape;
    for (const Line& line : axes) shape.push_back(std::ssize(line));
    return shape;
  }

  std::vector<Line> lines;
  std::vector<Line> starts;
  std::vector<Line> taps;
};

// A transposed convolution is a plain one, with the kernel reversed, over the input with zeros
// inserted between the samples.
void AddTransposedAxis(const Problem& problem, size_t i, AxisSpec axis, Windows& windows) {
  const int64_t size = axis.input_size;
  const int64_t span = (axis.kernel - 1) * axis.dilation + 1;
  const bool same = axis.padding == PaddingKind::kSame || axis.padding == PaddingKind::kSameLower;
  const int64_t natural = same ? size * axis.stride
                               : (size - 1) * axis.stride + span - axis.pads.lo - axis.pads.hi +
                                     EntryOf<int64_t>(problem.conv.output_padding, i, 0);
  axis.input_size = EntryOf(problem.prepare.output_size, i, natural);
  const int64_t lo = same ? LayOutWindows(axis).value().pads.lo : axis.pads.lo;
  // A tap that falls between two samples is no tap of that output at all.
  Line line(axis.input_size + span - 1, kOverhang);
  for (int64_t place = 0; place < std::ssize(line); ++place) {
    const int64_t spread = place + lo - (span - 1);
    if (spread % axis.stride != 0) continue;
    line[place] = spread >= 0 && spread / axis.stride < size ? spread / axis.stride : kPadding;
  }
  windows.AddAxis(std::move(line), axis.input_size, 1, axis.kernel, axis.dilation);
  std::reverse(windows.taps.back().begin(), windows.taps.back().end());
}

double Activate(const Activation& activation, double x) {
  switch (activation.kind) {
    case ActivationKind::kNone:
      return x;
    case ActivationKind::kClamp:
      return std::clamp<double>(x, activation.min, activation.max);
    case ActivationKind::kLeakyRelu:
      return x < 0 ? x * activation.slope : x;
    case ActivationKind::kSigmoid:
      return 1 / (1 + std::exp(-x));
    case ActivationKind::kSilu:
      return x / (1 + std::exp(-x));
    case ActivationKind::kHardSwish:
      return x * std::clamp(x + 3, 0.0, 6.0) / 6;
    case ActivationKind::kGelu:
      return x * (1 + std::erf(x / std::numbers::sqrt2)) / 2;
  }
  return x;
}

double Requantize(const ConvOptions& options, int64_t channel, double sum) {
  const auto& [input, output, weight_scales, rounding, weight_zero_points] = *options.quantization;
  const float weight_scale = EntryOf(weight_scales, channel, 0.0F);
  double scaled = 0;
  if (rounding == Rounding::kFp32) {
    scaled = std::nearbyint(static_cast<float>(sum) * (input.scale * weight_scale / output.scale));
  } else {
    int e = 0;
    const double f = std::frexp(double{input.scale} * weight_scale / output.scale, &e);
    __extension__ using Wide = __int128;
    const Wide product = Wide{static_cast<int64_t>(sum)} * (Wide{1} << std::clamp(e, 0, 60)) *
                         std::llround(f * 0x1p31);
    scaled =
        std::round(std::ldexp(static_cast<double>((product + (1 << 30)) >> 31), std::min(e, 0)));
  }
  if (options.activation.kind == ActivationKind::kClamp) {
    scaled = std::clamp<double>(scaled, std::round(options.activation.min / output.scale),
                                std::round(options.activation.max / output.scale));
  }
  return std::clamp(scaled + output.zero_point, Lowest(output.type), Lowest(output.type) + 255);
}

// One tap of one output of a convolution.
struct ConvTap {
  int64_t source;  // An input pixel, or as in a Line.
  std::span<const double> inputs;
  std::span<const double> weights;
};

// Sets each output of a convolution to compute(its index, its channel, its taps).
template <class Compute>
Array ForEachConvOutput(const Problem& problem, const Compute& compute) {
  const ConvOptions& options = problem.conv;
  const Shape& shape = problem.input.shape;
  Windows windows(shape[0]);
  for (int i = 0; i + 2 < shape.size(); ++i) {
    AxisSpec axis = AxisOf(options.window, i, shape[i + 1], problem.weights.shape[i + 1]);
    axis.upsample = EntryOf<int64_t>(options.upsample, i, 1);
    if (problem.op == Op::kConv) {
      windows.AddAxis(axis);
    } else {
      AddTransposedAxis(problem, i, axis, windows);
    }
  }

  const auto& quantization = options.quantization;
  const double zero = quantization ? quantization->input.zero_point : 0;
  const double fill = quantization ? std::round(options.border_value / quantization->input.scale)
                                   : options.border_value;
  const int64_t channels = shape.back();
  const Line sources = Outer(windows.lines, shape);
  std::vector<double> padded(sources.size() * channels, fill);
  for (size_t pixel = 0; pixel < sources.size(); ++pixel) {
    for (int64_t c = 0; c < channels && sources[pixel] >= 0; ++c) {
      padded[pixel * channels + c] = problem.input.values[sources[pixel] * channels + c] - zero;
    }
  }

  const int64_t outputs = problem.weights.shape[0];
  std::vector<double> weights = problem.weights.values;
  for (size_t i = 0; quantization && i < weights.size(); ++i) {
    weights[i] -= EntryOf(quantization->weight_zero_points, i / (weights.size() / outputs), 0);
  }
  const int64_t depth = problem.weights.shape.back();
  const Line places = Outer(windows.taps, Windows::ShapeOf(windows.lines));
  Shape output_shape = Windows::ShapeOf(windows.starts);
  output_shape.push_back(outputs);
  Array result(output_shape);
  std::vector<ConvTap> taps(places.size());
  size_t index = 0;
  for (const int64_t start : Outer(windows.starts, Windows::ShapeOf(windows.lines))) {
    for (int64_t output = 0; output < outputs; ++output, ++index) {
      const int64_t first_channel = output / (outputs / options.groups) * depth;
      for (size_t tap = 0; tap < taps.size(); ++tap) {
        const int64_t place = start + places[tap];
        taps[tap] = {sources[place],
                     std::span(padded).subspan(place * channels + first_channel, depth),
                     std::span(weights).subspan((output * taps.size() + tap) * depth, depth)};
      }
      result.values[index] = compute(index, output, taps);
    }
  }
  return result;
}

Answer Convolve(const Problem& problem) {
  const ConvOptions& options = problem.conv;
  return {
      ForEachConvOutput(problem, [&](size_t index, int64_t channel, std::span<const ConvTap> taps) {
        double sum = problem.bias.absent() ? 0 : problem.bias.values[channel];
        for (const auto& [source, inputs, weights] : taps) {
          // Zero padding adds nothing even under an infinite weight.
          if (source < 0 && options.border_value == 0) continue;
          sum = std::transform_reduce(inputs.begin(), inputs.end(), weights.begin(), sum);
        }
        if (!problem.residual.absent()) sum += problem.residual.values[index];
        return options.quantization ? Requantize(options, channel, sum)
                                    : Activate(options.activation, sum);
      })};
}

// For each output pixel of a pool over `shape`, the input pixel under each tap.
std::vector<Line> PoolWindows(const PoolOptions& options, const Shape& shape, Shape& output_shape) {
  std::vector<std::vector<Line>> windows = {{}};  // [output pixel][axis]
  output_shape = {};
  for (int axis = 0; axis + 1 < shape.size(); ++axis) {
    const int64_t size = shape[axis];
    std::vector<Line> along;
    if (axis == 0 || options.kernel.empty()) {
      const int64_t count = axis == 0 ? size : EntryOf<int64_t>(options.adaptive_size, axis - 1, 1);
      for (int64_t i = 0; i < count; ++i) {
        along.push_back(Iota(i * size / count, ((i + 1) * size + count - 1) / count));
      }
    } else {
      AxisSpec spec = AxisOf(options.window, axis - 1, size, options.kernel[axis - 1]);
      spec.ceil_mode = options.ceil_mode;
      const WindowedAxis windowed = LayOutWindows(spec).value();
      for (const int64_t start : Multiples(windowed.outputs, spec.stride)) {
        along.push_back(Multiples(spec.kernel, spec.dilation));
        for (int64_t& tap : along.back()) tap = windowed.line[start + tap];
      }
    }
    output_shape.push_back(std::ssize(along));
    std::vector<std::vector<Line>> finer;
    for (const std::vector<Line>& outer : windows) {
      for (const Line& line : along) finer.emplace_back(outer).push_back(line);
    }
    windows = std::move(finer);
  }
  output_shape.push_back(shape.back());
  std::vector<Line> pixels;
  pixels.reserve(windows.size());
  for (const std::vector<Line>& window : windows) pixels.push_back(Outer(window, shape));
  return pixels;
}

double Divisor(const PoolOptions& options, const Line& window) {
  const int64_t least = options.count_padding ? kPadding : 0;
  return static_cast<double>(
      std::count_if(window.begin(), window.end(), [&](int64_t pixel) { return pixel >= least; }));
}

// The input pixel with the first NaN or else the first maximum; -1 if there is none.
int64_t ArgMax(const Array& input, const Line& window, int64_t channel) {
  const auto value = [&](int64_t pixel) {
    return input.values[pixel * input.shape.back() + channel];
  };
  int64_t best = -1;
  for (const int64_t pixel : window) {
    if (pixel < 0) continue;
    if (std::isnan(value(pixel))) return pixel;
    if (best < 0 || value(pixel) > value(best)) best = pixel;
  }
  return best;
}

double Summarize(const PoolOptions& options, const Array& input, const Line& window,
                 int64_t channel) {
  const bool bytes = options.type != DataType::kFloat32;
  const double zero = bytes ? options.zero_point : 0;
  double sum = 0;
  for (const int64_t pixel : window) {
    if (pixel == kPadding && options.count_padding) sum += zero;
    if (pixel < 0) continue;
    const double x = input.values[pixel * input.shape.back() + channel];
    sum += options.kind == PoolKind::kLp ? std::pow(std::abs(x), options.p) : x;
  }
  if (options.kind == PoolKind::kLp) return std::pow(sum, 1.0 / options.p);
  const double divisor = Divisor(options, window);
  if (divisor == 0) return zero;
  return bytes ? std::round(sum / divisor) : sum / divisor;
}

// The arithmetic of docs/quantization.md.
double Rescale(const PoolOptions& options, const Array& input, const Line& window,
               int64_t channel) {
  const auto [from, to, zero_point] = options.quantization.value();
  double steps = 0;
  float sum = 0;
  float most = -INFINITY;
  for (const int64_t pixel : window) {
    if (pixel < 0) continue;
    const double step = input.values[pixel * input.shape.back() + channel] - options.zero_point;
    steps += step;
    sum += static_cast<float>(step) * from;
    most = std::max(most, static_cast<float>(step) * from);
  }
  const auto count = static_cast<float>(std::max(Divisor(options, window), 1.0));
  const auto zero = static_cast<float>(zero_point);
  float result = std::nearbyint(static_cast<float>(steps) * (from / (to * count))) + zero;
  if (options.kind == PoolKind::kMax) {
    result = std::nearbyint(most / to + zero);
  } else if (!options.kernel.empty() && Volume(options.kernel) <= 256) {
    result = std::nearbyint(sum / count / to + zero);
  }
  return std::clamp<double>(result, Lowest(options.type), Lowest(options.type) + 255);
}

Answer PoolForward(const Problem& problem) {
  const Array& input = problem.input;
  const int64_t channels = input.shape.back();
  const int64_t image = Volume({input.shape.begin() + 1, input.shape.end() - 1});
  Answer answer;
  for (const Line& window : PoolWindows(problem.pool, input.shape, answer.output.shape)) {
    for (int64_t c = 0; c < channels; ++c) {
      if (problem.pool.quantization) {
        answer.output.values.push_back(Rescale(problem.pool, input, window, c));
        continue;
      }
      if (problem.pool.kind != PoolKind::kMax) {
        answer.output.values.push_back(Summarize(problem.pool, input, window, c));
        continue;
      }
      const int64_t best = ArgMax(input, window, c);
      answer.output.values.push_back(best < 0 ? Lowest(problem.pool.type)
                                              : input.values[best * channels + c]);
      if (problem.with_indices)
        answer.indices.values.push_back(static_cast<double>(best < 0 ? -1 : best % image));
    }
  }
  if (problem.with_indices) answer.indices.shape = answer.output.shape;
  return answer;
}

Answer PoolBackward(const Problem& problem) {
  Shape shape = problem.input.shape;
  for (int i = 0; i + 2 < shape.size(); ++i)
    shape[i + 1] = EntryOf<int64_t>(problem.prepare.output_size, i, 0);
  const int64_t channels = shape.back();
  Answer answer = {Array(shape)};
  Shape pooled;
  auto gradient = problem.input.values.begin();
  for (const Line& window : PoolWindows(problem.pool, shape, pooled)) {
    const bool is_max = problem.pool.kind == PoolKind::kMax;
    const double divisor = is_max ? 1 : Divisor(problem.pool, window);
    for (int64_t c = 0; c < channels; ++c, ++gradient) {
      for (const int64_t pixel : is_max ? Line{ArgMax(problem.forward_input, window, c)} : window) {
        if (pixel >= 0) answer.output.values[pixel * channels + c] += *gradient / divisor;
      }
    }
  }
  return answer;
}

Answer PadEitherWay(const Problem& problem) {
  const bool forward = problem.op == Op::kPad;
  Shape unpadded = problem.input.shape;
  std::vector<Line> lines;
  for (int i = 0; i < unpadded.size(); ++i) {
    const auto [lo, hi] = problem.pad.pads[i];
    if (!forward) unpadded[i] -= lo + hi;
    const Line kept = Iota(std::max<int64_t>(-lo, 0), unpadded[i] + std::min<int64_t>(hi, 0));
    lines.push_back(Extend(kept, {lo, hi}, EntryOf(problem.pad.borders, i, Border::kConstant)));
  }
  const Line sources = Outer(lines, unpadded);
  Answer answer = {forward ? Array(Windows::ShapeOf(lines), problem.pad.value) : Array(unpadded)};
  for (size_t i = 0; i < sources.size(); ++i) {
    if (sources[i] < 0) continue;
    if (forward) {
      answer.output.values[i] = problem.input.values[sources[i]];
    } else {
      answer.output.values[sources[i]] += problem.input.values[i];
    }
  }
  return answer;
}

// In float, since that decides which sample is nearest.
float SourceCoordinate(ResizeCoordinates coordinates, float o, float n, float m, float scale) {
  if (scale == 1) return o;
  if (coordinates == ResizeCoordinates::kAsymmetric) return o / scale;
  if (coordinates == ResizeCoordinates::kAlignCorners) return m > 1 ? o * (n - 1) / (m - 1) : 0;
  if (coordinates == ResizeCoordinates::kPytorchHalfPixel && m == 1) return 0;
  if (coordinates != ResizeCoordinates::kHalfPixelSymmetric) return (o + 0.5F) / scale - 0.5F;
  return static_cast<float>(n / 2 * (1 - m / (n * scale)) + (o + 0.5) / scale - 0.5);
}

double RoundToSample(NearestRounding rounding, double x) {
  constexpr double kTie = 1e-6F;
  if (rounding == NearestRounding::kHalfDown) return std::ceil(x - 0.5 - kTie);
  if (rounding == NearestRounding::kHalfUp) return std::floor(x + 0.5 + kTie);
  return rounding == NearestRounding::kFloor ? std::floor(x) : std::ceil(x);
}

Array ResizeAlong(const Array& input, int axis, int64_t outputs, float scale,
                  const ResizeOptions& options) {
  const int64_t inputs = input.shape[axis];
  const int64_t inner = Volume({input.shape.begin() + axis + 1, input.shape.end()});
  Shape shape = input.shape;
  shape[axis] = outputs;
  Array output(shape);
  for (int64_t i = 0; i < std::ssize(output.values); ++i) {
    double x = SourceCoordinate(options.coordinates, static_cast<float>(i / inner % outputs),
                                static_cast<float>(inputs), static_cast<float>(outputs), scale);
    if (options.mode == ResizeMode::kNearest) x = RoundToSample(options.rounding, x);
    x = std::clamp(x, 0.0, static_cast<double>(inputs - 1));
    const auto sample = [&](double index) {
      return input.values[(i / inner / outputs * inputs + std::llround(index)) * inner + i % inner];
    };
    const double weight = x - std::floor(x);
    output.values[i] = (1 - weight) * sample(std::floor(x));
    if (weight > 0) output.values[i] += weight * sample(std::ceil(x));
  }
  return output;
}

Answer Resize(const Problem& problem) {
  const std::vector<int64_t>& sizes = problem.prepare.output_size;
  Array resized = problem.input;
  for (int i = 0; i + 2 < resized.shape.size(); ++i) {
    const auto inputs = static_cast<float>(resized.shape[i + 1]);
    const float scale = sizes.empty() ? EntryOf(problem.resize.scales, i, 1.0F)
                                      : static_cast<float>(sizes[i]) / inputs;
    const int64_t outputs = sizes.empty() ? static_cast<int64_t>(inputs * scale) : sizes[i];
    resized = ResizeAlong(resized, i + 1, outputs, scale, problem.resize);
  }
  return {resized.shape == problem.input.shape ? problem.input : resized};
}

}  // namespace

Array WindowScales(const Problem& problem) {
  return ForEachConvOutput(problem, [](size_t, int64_t, std::span<const ConvTap> taps) {
    double largest = 0;
    double total = 0;
    for (const auto& [source, inputs, weights] : taps) {
      if (source == kOverhang) continue;
      for (const double x : inputs) largest = std::max(largest, std::abs(x));
      for (const double weight : weights) total += std::abs(weight);
    }
    return largest * total;
  });
}

Answer Reference(const Problem& problem) {
  if (problem.op == Op::kResize) return Resize(problem);
  if (problem.IsConv()) return Convolve(problem);
  if (problem.IsPad()) return PadEitherWay(problem);
  return problem.op == Op::kPool ? PoolForward(problem) : PoolBackward(problem);
}

}  // namespace padless::testing
