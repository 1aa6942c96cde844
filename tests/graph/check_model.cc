#include "tests/graph/check_model.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "tests/graph/listing.h"
#include "tests/support/random_problem.h"
#include "tests/support/solve.h"

namespace padless::testing {
namespace {

void Demand(bool holds, const std::string& fault) {
  if (!holds) throw std::runtime_error(fault);
}

template <class T>
T ValueOf(const Result<T>& result) {
  Demand(result.ok(), result.status().message());
  return *result;
}

// Zeros of opposite sign differ; all NaNs are alike.
bool HaveSameBits(double a, double b) {
  return (a == b && std::signbit(a) == std::signbit(b)) || (std::isnan(a) && std::isnan(b));
}

std::vector<Array> Run(const Model& model, int trial, const GraphPlan& plan, Guard guard,
                       const Executor& executor) {
  const GraphCall call(model, trial, plan, guard);
  const GuardedMemory workspace(plan.WorkspaceBytes(executor.concurrency), guard);
  // Unwritten memory is NaN in one run and huge in the other, since some operations drop a NaN.
  if (guard == Guard::kBefore) std::fill_n(workspace.data(), workspace.size(), '\x7e');
  const Status status =
      plan.Run(call.inputs, call.outputs, {workspace.data(), workspace.size(), executor});
  Demand(status.ok(), status.message());
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    const Array given = model.ResultOf(model.inputs()[i], trial).Part(&Bounded::value);
    Demand(Difference(call.input_buffers[i].Read(), given).empty(), "Run changed an input");
  }
  return call.ReadOutputs();
}

std::string FaultWithOutputs(const Model& model, const std::vector<Id>& outputs, Isa isa,
                             const Variation& variation) {
  int trial = 0;
  std::string description;
  try {
    const Graph plain = ValueOf(model.ReplayOn(isa, outputs).builder.Build());
    const Graph varied = [&] {
      const internal::ScopedCaches caches(variation.caches);
      return ValueOf(model.ReplayOn(isa, outputs).builder.Build());
    }();
    for (; trial < model.trials(); ++trial) {
      description.clear();
      const GraphPlan plan = ValueOf(plain.Prepare(InputShapes(model, trial)));
      description = ValueOf(plan.Describe());
      const std::vector<Array> results = Run(model, trial, plan, Guard::kAfter, {1});
      Demand(results.size() == outputs.size(), "the number of outputs differs");

      const internal::ScopedCaches caches(variation.caches);
      const std::vector<Array> again =
          Run(model, trial, ValueOf(varied.Prepare(InputShapes(model, trial))), Guard::kBefore,
              variation.executor);
      for (size_t i = 0; i < outputs.size(); ++i) {
        const std::string name = NameOf(outputs[i]).append(": ");
        const Estimate& expected = model.ResultOf(outputs[i], trial);
        Demand(plan.output_types()[i] == model.TypeOf(outputs[i]), name + "the types differ");
        const std::string difference =
            Difference(results[i], expected.Part(&Bounded::value),
                       [&](size_t position) { return expected.elements[position].error; });
        Demand(difference.empty(), name + difference);
        Demand(std::ranges::equal(again[i].values, results[i].values, HaveSameBits),
               name + "the bits depend on threads or caches; " + Difference(again[i], results[i]));
      }
    }
  } catch (const std::runtime_error& fault) {
    std::ostringstream text;
    text << fault.what() << "\nin trial " << trial << ", with the outputs " << Text(outputs)
         << " of\n"
         << model.Listing(trial) << description;
    return text.str();
  }
  return "";
}

}  // namespace

std::vector<Shape> InputShapes(const Model& model, int trial) {
  std::vector<Shape> shapes;
  for (const Id input : model.inputs()) shapes.push_back(model.ShapeOf(input, trial));
  return shapes;
}

GraphCall::GraphCall(const Model& model, int trial, const GraphPlan& plan, Guard guard) {
  for (const Id input : model.inputs()) {
    const Array array = model.ResultOf(input, trial).Part(&Bounded::value);
    inputs.emplace_back(input_buffers.emplace_back(array, model.TypeOf(input), guard).view());
  }
  AddOutputs(plan, guard);
}

GraphCall::GraphCall(const Model& model, const std::vector<Shape>& shapes, const GraphPlan& plan) {
  for (size_t i = 0; i < shapes.size(); ++i) {
    const DataType type = model.TypeOf(model.inputs()[i]);
    const Array array = WholeNumbers(shapes[i], type == DataType::kFloat32 ? -3 : 0, 3, i);
    inputs.emplace_back(input_buffers.emplace_back(array, type).view());
  }
  AddOutputs(plan, Guard::kAfter);
}

void GraphCall::AddOutputs(const GraphPlan& plan, Guard guard) {
  for (size_t i = 0; i < plan.output_shapes().size(); ++i) {
    outputs.push_back(
        output_buffers.emplace_back(plan.output_types()[i], plan.output_shapes()[i], guard).view());
  }
}

std::vector<Array> GraphCall::ReadOutputs() const {
  std::vector<Array> arrays;
  arrays.reserve(output_buffers.size());
  for (const DenseBuffer& buffer : output_buffers) arrays.push_back(buffer.Read());
  return arrays;
}

std::string FaultOf(const Model& model, Isa isa, const Variation& variation) {
  std::string fault = FaultWithOutputs(model, model.outputs(), isa, variation);
  // The earliest value that is also wrong as the only output is easier to study.
  for (Id x = 0; !fault.empty() && x < std::ssize(model.nodes()); ++x) {
    std::string smaller = FaultWithOutputs(model, {x}, isa, variation);
    if (!smaller.empty()) return smaller;
  }
  return fault;
}

}  // namespace padless::testing
