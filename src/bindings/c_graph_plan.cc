// The C API's functions that prepare and run a graph.
#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <span>
#include <vector>

#include "padless/c_graph.h"
#include "padless/graph.h"
#include "src/base/errors.h"
#include "src/bindings/c_arguments.h"
#include "src/bindings/c_graph_handle.h"
#include "src/bindings/c_results.h"

// NOLINTNEXTLINE(readability-identifier-naming): the handle has a C name.
struct padless_graph_plan {
  padless::GraphPlan plan;
  std::vector<padless::Shape> input_shapes;
};

namespace {

using padless::ConstTensorView;
using padless::Shape;
using padless::Status;
using padless::TensorView;
using padless::internal::Call;
using padless::internal::CArguments;
using padless::internal::Invalid;
using padless::internal::Store;

// GraphPlan::Run takes lists of views, of any length, and a run may not allocate. So a workspace
// for C starts with room for those lists, at any alignment.
size_t BytesOfViews(const padless_graph_plan& plan) {
  return plan.input_shapes.size() * sizeof(ConstTensorView) +
         plan.plan.output_shapes().size() * sizeof(TensorView) + alignof(TensorView);
}

// Whether any of the tensors, dense and of the planned shape, has a byte in `room`.
template <class CTensor>
bool AnyLiesIn(std::span<char> room, const CTensor* tensors, const std::vector<Shape>& shapes) {
  const auto room_begin = reinterpret_cast<uintptr_t>(room.data());
  for (size_t i = 0; i < shapes.size(); ++i) {
    const uint64_t element = padless::ElementSize(static_cast<padless::DataType>(tensors[i].type));
    const uint64_t bytes =
        std::accumulate(shapes[i].begin(), shapes[i].end(), element, std::multiplies<uint64_t>());
    const auto begin = reinterpret_cast<uintptr_t>(tensors[i].data);
    if (std::max(begin, room_begin) < std::min<uint64_t>(begin + bytes, room_begin + room.size())) {
      return true;
    }
  }
  return false;
}

// Makes the views at the start of `room`, which then begins after them.
template <class View, class CTensor>
padless::ListView<View> PlaceViews(CArguments& c, const char* name,
                                   std::span<const CTensor> tensors, std::span<char>& room) {
  void* start = room.data();
  size_t space = room.size();
  const size_t bytes = tensors.size() * sizeof(View);
  auto* const views = static_cast<View*>(std::align(alignof(View), bytes, start, space));
  for (size_t i = 0; i < tensors.size(); ++i)
    std::construct_at(views + i, c.View(name, &tensors[i]));
  room = room.last(space - bytes);
  return {views, tensors.size()};
}

Status RunGraph(const padless_graph_plan& plan, std::span<const padless_const_tensor> inputs,
                std::span<const padless_tensor> outputs, padless::GraphRunOptions options) {
  const std::vector<Shape>& output_shapes = plan.plan.output_shapes();
  if (inputs.size() != plan.input_shapes.size() || outputs.size() != output_shapes.size()) {
    return Invalid("the call has ", inputs.size(), " inputs and ", outputs.size(),
                   " outputs; the graph has ", plan.input_shapes.size(), " and ",
                   output_shapes.size());
  }
  std::vector<char> own_room(options.workspace == nullptr ? BytesOfViews(plan) : 0);
  std::span<char> room = own_room;
  if (options.workspace != nullptr) {
    const size_t needed = padless_graph_plan_workspace_bytes(&plan, options.executor.concurrency);
    if (options.workspace_bytes < needed) {
      return Invalid("workspace_bytes is ", options.workspace_bytes, "; the plan needs ", needed);
    }
    room = {static_cast<char*>(options.workspace), BytesOfViews(plan)};
    if (AnyLiesIn(room, inputs.data(), plan.input_shapes) ||
        AnyLiesIn(room, outputs.data(), output_shapes)) {
      return Invalid("the workspace overlaps a tensor; it must not");
    }
    options.workspace = room.data() + room.size();
    options.workspace_bytes -= room.size();
  }
  CArguments c;
  const auto input_views = PlaceViews<ConstTensorView>(c, "an input", inputs, room);
  const auto output_views = PlaceViews<TensorView>(c, "an output", outputs, room);
  return c.status().ok() ? plan.plan.Run(input_views, output_views, options) : c.status();
}

}  // namespace

padless_status padless_graph_prepare(const padless_graph* graph, const padless_sizes* input_shapes,
                                     size_t count, padless_graph_plan** plan) {
  return Call([&](CArguments& c) {
    c.Require("graph", graph);
    c.Require("plan", plan);
    std::vector<Shape> shapes;
    for (const padless_sizes shape : c.List<padless_sizes>("input_shapes", input_shapes, count)) {
      shapes.push_back(c.Dimensions("an input shape", shape));
    }
    return [&, shapes] {
      return Store(graph->graph.Prepare(shapes), plan, [&](const padless::GraphPlan& prepared) {
        return new padless_graph_plan{prepared, shapes};
      });
    };
  });
}

padless_status padless_graph_run(const padless_graph_plan* plan, const padless_const_tensor* inputs,
                                 size_t input_count, const padless_tensor* outputs,
                                 size_t output_count, const padless_graph_run_options* options) {
  return Call([&](CArguments& c) {
    c.Require("plan", plan);
    if (input_count > 0) c.Require("inputs", inputs);
    if (output_count > 0) c.Require("outputs", outputs);
    padless::GraphRunOptions converted;
    if (const auto read = c.Read("options", options, padless_graph_run_options_init())) {
      converted = {read->workspace, read->workspace_bytes, CArguments::Convert(&read->executor)};
    }
    return [&, converted] {
      return RunGraph(*plan, {inputs, input_count}, {outputs, output_count}, converted);
    };
  });
}

size_t padless_graph_plan_output_count(const padless_graph_plan* plan) {
  return plan != nullptr ? plan->plan.output_shapes().size() : 0;
}

padless_sizes padless_graph_plan_output_shape(const padless_graph_plan* plan, size_t index) {
  if (index >= padless_graph_plan_output_count(plan)) return {};
  const Shape& shape = plan->plan.output_shapes()[index];
  return {shape.begin(), static_cast<size_t>(shape.size())};
}

int32_t padless_graph_plan_output_type(const padless_graph_plan* plan, size_t index) {
  if (index >= padless_graph_plan_output_count(plan)) return 0;
  return static_cast<int32_t>(plan->plan.output_types()[index]);
}

size_t padless_graph_plan_workspace_bytes(const padless_graph_plan* plan, int concurrency) {
  return plan != nullptr ? BytesOfViews(*plan) + plan->plan.WorkspaceBytes(concurrency) : 0;
}

padless_status padless_graph_plan_describe(const padless_graph_plan* plan, char* text,
                                           size_t capacity, size_t* length) {
  return padless::internal::DescribePlan(plan, text, capacity, length);
}

void padless_graph_plan_destroy(padless_graph_plan* plan) { delete plan; }
