// Each partition as a node of LiteRT's. No exception leaves what LiteRT calls.
#include "src/bindings/litert/scope.h"
#include "src/graph/hosting/unaided_graph.h"

namespace padless::litert {
namespace {

struct Subgraph {
  Model model;
  internal::UnaidedContext context;
};

// LiteRT makes kernels inside Apply, and has no way to pass them this.
thread_local std::shared_ptr<Subgraph> applied_to;

// For std::free, as LiteRT does it.
template <class List>
TfLiteIntArray* NewArray(const List& values) {
  auto* array = static_cast<TfLiteIntArray*>(std::malloc(sizeof(int) * (values.size() + 1)));
  if (array == nullptr) throw std::bad_alloc();
  array->size = 0;
  for (const int64_t value : values) array->data[array->size++] = static_cast<int>(value);
  return array;
}

class Kernel {
 public:
  explicit Kernel(const TfLiteDelegateParams& partition) {
    for (const Node& node : model_.nodes()) {
      const bool is_ours = std::ranges::count(ListOf(partition.nodes_to_replace), node.index) > 0;
      if (is_ours && !model_.IsConstant(node.outputs[0])) nodes_.push_back(&node);
    }
    // LiteRT also lists the weights that a later partition reads, which that one unpacks itself.
    std::ranges::copy(ListOf(partition.output_tensors), std::back_inserter(outputs_));
    std::erase_if(outputs_, [&](int output) { return model_.IsConstant(output); });
  }

  // LiteRT calls this whenever an input's shape may have changed, even its rank.
  void Prepare(TfLiteContext& context) {
    if (!graph_.Takes(ViewsOf(inputs_))) {
      Scope scope(model_, {.precision = subgraph_->context.options.precision});
      for (const Node* const node : nodes_) Translate(scope, *node);
      for (const int output : outputs_) scope.Output(scope.Stored(output));
      graph_.Build(scope);
      inputs_ = scope.inputs();
    }
    for (size_t i = 0; const Shape& shape : graph_.Prepare(ViewsOf(inputs_))) {
      for (const int64_t size : shape) Require(size <= INT32_MAX, "an output is too large");
      Succeed(context.ResizeTensor(&context, &model_.tensor(outputs_[i++]), NewArray(shape)));
    }
  }

  void Invoke(TfLiteContext& context) {
    graph_.Run(ViewsOf(inputs_), ViewsOf(outputs_), context.recommended_num_threads);
  }

 private:
  std::vector<TensorView> ViewsOf(const std::vector<int>& tensors) const {
    std::vector<TensorView> views;
    views.reserve(tensors.size());
    for (const int i : tensors)
      views.emplace_back(model_.tensor(i).data.data, model_.TypeOf(i), model_.ShapeOf(i));
    return views;
  }

  std::shared_ptr<Subgraph> subgraph_ = applied_to;
  const Model& model_ = subgraph_->model;
  internal::UnaidedGraph graph_{subgraph_->context};
  std::vector<const Node*> nodes_;
  std::vector<int> inputs_;
  std::vector<int> outputs_;
};

TfLiteStatus Guard(TfLiteContext* context, const auto& action) noexcept {
  try {
    action();
    return kTfLiteOk;
  } catch (const std::exception& error) {
    context->ReportError(context, "%s", error.what());
    return kTfLiteError;
  }
}

void* NewKernel(TfLiteContext* context, const char* data, size_t /*length*/) {
  void* kernel = nullptr;
  Guard(context,
        [&] { kernel = new Kernel(*reinterpret_cast<const TfLiteDelegateParams*>(data)); });
  return kernel;
}

template <void (Kernel::*kFunction)(TfLiteContext&)>
TfLiteStatus Call(TfLiteContext* context, TfLiteNode* node) {
  auto* const kernel = static_cast<Kernel*>(node->user_data);
  return kernel ? Guard(context, [&] { (kernel->*kFunction)(*context); }) : kTfLiteError;
}

}  // namespace

TfLiteStatus Apply(TfLiteContext* context, TfLiteDelegate* self, const HostOptions& options) {
  TfLiteRegistration kind = {};
  kind.custom_name = "padless";
  kind.init = NewKernel;
  kind.free = [](TfLiteContext*, void* kernel) { delete static_cast<Kernel*>(kernel); };
  kind.prepare = Call<&Kernel::Prepare>;
  kind.invoke = Call<&Kernel::Invoke>;
  const TfLiteStatus status = Guard(context, [&] {
    applied_to = std::make_shared<Subgraph>(Subgraph{Model(*context), {options}});
    const std::shared_ptr<TfLiteIntArray> nodes(NewArray(ClaimNodes(applied_to->model, options)),
                                                std::free);
    Succeed(context->ReplaceNodeSubsetsWithDelegateKernels(context, kind, nodes.get(), self));
  });
  applied_to = nullptr;
  return status;
}

}  // namespace padless::litert
