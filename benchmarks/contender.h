// One library's way of running one layer, with all set-up done.
#ifndef PADLESS_BENCHMARKS_CONTENDER_H_
#define PADLESS_BENCHMARKS_CONTENDER_H_

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "benchmarks/layer.h"
#include "padless/padless.h"
#include "tests/support/problem.h"

namespace padless::bench {

inline void OrThrow(const Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

template <class T>
T OrThrow(Result<T> result) {
  OrThrow(result.status());
  return *std::move(result);
}

struct Contender {
  std::function<void()> run;
  // The last run's output, channels-last. Unset if it need not agree with ours.
  std::function<testing::Array()> output;
  int64_t extra_bytes = 0;  // Beyond input, output and weights.
};

struct NamedActivation {
  std::string name = "relu";
  Activation value = Activation::Relu();
};

struct Settings {
  ElementKind kind = ElementKind::kFloat;
  Rounding rounding = Rounding::kFp32;
  NamedActivation activation;
  int threads = 1;
  Isa isa = Isa::kAuto;  // The one that padless selects.
  Precision precision = Precision::kFloat32;
  ConvAlgorithm algorithm = ConvAlgorithm::kAuto;
  bool size_hint = true;
  int zeros = 0;  // The percentage of the inputs that are zero.
};

// MakeProblem, as the settings want it.
testing::Problem ProblemFor(const Layer& layer, const Settings& settings);

// With the CPU, for the head of a report.
std::string DescribeSettings(const Settings& settings);

struct PadlessLayer {
  Contender contender;
  Plan plan;
  double prepare_us;
};

// These throw std::runtime_error with the library's message if it refuses the layer.
Operator MakePadlessOperator(testing::Problem problem, const Settings& settings);
PadlessLayer MakePadlessLayer(const testing::Problem& problem, const Settings& settings);

// A peer offers any number of ways to run a layer, and the fastest counts. `plan` is ours, for the
// output shape and the pads.
struct Peer {
  std::string description;
  std::function<std::vector<Contender>(const Layer&, const testing::Problem&, const Plan&)> make;
};

// "onednn", "eigen", "padded-copy", or padless itself with one thing changed; throws for a peer
// that is not built in.
Peer FindPeer(const std::string& name, const Settings& settings);
Peer OneDnnPeer(const Settings& settings);

// A dense, aligned copy, and back.
Tensor ToTensor(const testing::Array& array, DataType type);
testing::Array ToArray(const Tensor& tensor);

}  // namespace padless::bench

#endif  // PADLESS_BENCHMARKS_CONTENDER_H_
