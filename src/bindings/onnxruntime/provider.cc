// The plugin's entry points: the C structs through which ONNX Runtime calls an execution provider.
#include <charconv>
#include <exception>
#include <memory>

#include "src/bindings/onnxruntime/kernel.h"
#include "src/bindings/onnxruntime/partition.h"
#include "src/bindings/onnxruntime/translate.h"

namespace padless::onnx {
namespace {

constexpr const char* kName = "PadlessExecutionProvider";
constexpr uint32_t kApiVersion = 24;
static_assert(ORT_API_VERSION >= kApiVersion, "the plugin needs ONNX Runtime 1.24 or later");

template <class Body>
OrtStatus* Guard(const Body& body) noexcept {
  try {
    body();
    return nullptr;
  } catch (const std::exception& error) {
    return Ort::GetApi().CreateStatus(ORT_FAIL, error.what());
  }
}

struct Settings {
  explicit Settings(const Ort::ConstSessionOptions& options) {
    const std::string prefix = "ep.padlessexecutionprovider.";
    const std::string count = options.GetConfigEntryOrDefault((prefix + "threads").c_str(), "0");
    const auto [end, error] = std::from_chars(count.data(), count.data() + count.size(), threads);
    if (threads < 0 || end != count.data() + count.size()) {
      throw std::invalid_argument("padless: threads is \"" + count +
                                  "\"; it must be a whole number, or 0");
    }
    const std::string claim = options.GetConfigEntryOrDefault((prefix + "claim").c_str(), "auto");
    if (claim != "auto" && claim != "all") {
      throw std::invalid_argument("padless: claim is \"" + claim + "\"; it must be auto or all");
    }
    claims_all = claim == "all";
    const std::string format =
        options.GetConfigEntryOrDefault((prefix + "precision").c_str(), "f32");
    if (format != "f32" && format != "bf16") {
      throw std::invalid_argument("padless: precision is \"" + format +
                                  "\"; it must be f32 or bf16");
    }
    if (format == "bf16") precision = Precision::kBfloat16;
    writes_context_model = options.GetConfigEntryOrDefault("ep.context_enable", "0") == "1";
  }

  int threads = -1;
  bool claims_all = false;
  Precision precision = Precision::kFloat32;
  bool writes_context_model = false;
};

std::string NameOf(const Node& node) {
  const bool has_output = !node.outputs().empty() && node.outputs()[0] != nullptr;
  return node.handle().GetOperatorType() + " \"" + (has_output ? node.outputs()[0].GetName() : "") +
         "\"";
}

struct ComputeInfo : OrtNodeComputeInfo {
  ComputeInfo(const OrtGraph* partition, const OrtNode* fused_node, const Forms& forms,
              Precision precision, SessionThreads& threads)
      : OrtNodeComputeInfo{},
        kernel(Ort::ConstGraph(partition), Ort::ConstNode(fused_node), forms, precision, threads) {
    ort_version_supported = kApiVersion;
    CreateState = [](OrtNodeComputeInfo* self, OrtNodeComputeContext*, void** state) -> OrtStatus* {
      *state = &static_cast<ComputeInfo*>(self)->kernel;
      return nullptr;
    };
    Compute = [](OrtNodeComputeInfo*, void* state, OrtKernelContext* context) {
      return Guard([&] { static_cast<Kernel*>(state)->Run(Ort::KernelContext(context)); });
    };
    ReleaseState = [](OrtNodeComputeInfo*, void*) {};
  }

  Kernel kernel;
};

class Provider : public OrtEp {
 public:
  Provider(const Settings& settings, const OrtLogger* logger)
      : OrtEp{}, settings_(settings), logger_(logger), threads_(settings.threads) {
    ort_version_supported = kApiVersion;
    GetName = [](const OrtEp*) noexcept { return kName; };
    GetPreferredDataLayout = [](OrtEp*, OrtEpDataLayout* layout) noexcept -> OrtStatus* {
      *layout = OrtEpDataLayout_NCHW;  // The model's own: channels-last stays inside a partition.
      return nullptr;
    };
    GetCapability = [](OrtEp* self, const OrtGraph* graph, OrtEpGraphSupportInfo* info) noexcept {
      return Guard([&] { static_cast<Provider*>(self)->Claim(Ort::ConstGraph(graph), info); });
    };
    Compile = [](OrtEp* self, const OrtGraph** graphs, const OrtNode** fused_nodes, size_t count,
                 OrtNodeComputeInfo** infos, OrtNode** /*context_nodes*/) noexcept {
      return Guard(
          [&] { static_cast<Provider*>(self)->CompileAll(graphs, fused_nodes, count, infos); });
    };
    ReleaseNodeComputeInfos = [](OrtEp*, OrtNodeComputeInfo** infos, size_t count) noexcept {
      for (size_t i = 0; i < count; ++i) delete static_cast<ComputeInfo*>(infos[i]);
    };
  }

 private:
  // ONNX Runtime also asks about the bodies of If, Loop and Scan, and asks again after it has
  // expanded the functions that nobody took. We answer once: it can give the partitions of two
  // answers one name, and then fails to load.
  void Claim(const Ort::ConstGraph& graph, OrtEpGraphSupportInfo* info) {
    if (graph.GetParentNode() != nullptr) return;
    if (settings_.writes_context_model) {
      ORT_CXX_LOG(logger_, ORT_LOGGING_LEVEL_WARNING,
                  "padless: it takes no nodes while ep.context_enable is set, since it cannot "
                  "save them");
      return;
    }
    const std::vector<Node> nodes = SortedNodes(graph);
    const auto is_ours = [](const Node& node) { return node.owner() == kName; };
    if (std::any_of(nodes.begin(), nodes.end(), is_ours)) return;

    for (const Partition& partition : FindPartitions(nodes, FindRunnable(nodes))) {
      const bool taken = settings_.claims_all || PaysForItsEdges(partition);
      Log(logger_, (taken ? "takes " : "leaves, as not worth their edges, ") +
                       std::to_string(partition.nodes.size()) + " nodes from " +
                       NameOf(*partition.nodes.front()));
      if (!taken) {
        for (const Node* node : partition.nodes) {
          LogLeaving(*node, "its partition would not repay the copies at its edges");
        }
        continue;
      }
      std::vector<const OrtNode*> handles;
      handles.reserve(partition.nodes.size());
      for (const Node* node : partition.nodes) {
        for (const Value& input : node->inputs()) {
          const std::optional<Node> weights =
              input != nullptr ? DequantizerOf(input) : std::nullopt;
          if (weights && std::ranges::count(handles, weights->handle()) == 0) {
            handles.push_back(weights->handle());
          }
        }
        handles.push_back(node->handle());
      }
      const OrtNodeFusionOptions options = {kApiVersion, /*drop_constant_initializers=*/true};
      Ort::ThrowOnError(Ort::GetEpApi().EpGraphSupportInfo_AddNodesToFuse(
          info, handles.data(), handles.size(), &options));
    }
  }

  std::vector<bool> FindRunnable(const std::vector<Node>& nodes) {
    forms_.clear();
    std::vector<bool> runnable;
    for (const Node& node : nodes) {
      const std::optional<std::string> obstacle =
          node.owner().empty() ? TryToTranslate(node, forms_) : "another provider has it";
      if (obstacle) LogLeaving(node, *obstacle);
      runnable.push_back(!obstacle);
    }
    const auto restrict = [&](auto rule, const char* reason) {
      const std::vector<bool> before = runnable;
      rule(nodes, runnable);
      for (size_t i = 0; i < nodes.size(); ++i) {
        if (runnable[i] != before[i]) LogLeaving(nodes[i], reason);
      }
    };
    restrict(KeepQuantizersWithTheirOperators, "its operator is left");
    restrict(KeepFloat16OffTheEdges, "a float16 value could overflow at the edge beside it");
    return runnable;
  }

  void LogLeaving(const Node& node, const std::string& reason) const {
    if (IsHeard(logger_) && !DequantizesWeights(node)) {
      Log(logger_, "leaves " + NameOf(node) + ": " + reason);
    }
  }

  void CompileAll(const OrtGraph** graphs, const OrtNode** fused_nodes, size_t count,
                  OrtNodeComputeInfo** infos) {
    std::vector<std::unique_ptr<ComputeInfo>> compiled;
    compiled.reserve(count);
    for (size_t i = 0; i < count; ++i) {
      compiled.push_back(std::make_unique<ComputeInfo>(graphs[i], fused_nodes[i], forms_,
                                                       settings_.precision, threads_));
    }
    for (size_t i = 0; i < count; ++i) infos[i] = compiled[i].release();
    forms_ = {};
  }

  Settings settings_;
  Ort::Logger logger_;
  SessionThreads threads_;
  Forms forms_;  // From Claim to CompileAll, which sees each partition without its surroundings.
};

struct Factory : OrtEpFactory {
  Factory() : OrtEpFactory{} {
    ort_version_supported = kApiVersion;
    GetName = [](const OrtEpFactory*) noexcept { return kName; };
    GetVendor = [](const OrtEpFactory*) noexcept { return "padless"; };
    GetVendorId = [](const OrtEpFactory*) noexcept { return uint32_t{0}; };
    GetVersion = [](const OrtEpFactory*) noexcept { return PADLESS_VERSION; };
    IsStreamAware = [](const OrtEpFactory*) noexcept { return false; };
    GetSupportedDevices = [](OrtEpFactory* self, const OrtHardwareDevice* const* devices,
                             size_t count, OrtEpDevice** ours, size_t room,
                             size_t* found) noexcept -> OrtStatus* {
      *found = 0;
      for (size_t i = 0; i < count && room > 0; ++i) {
        if (Ort::ConstHardwareDevice(devices[i]).Type() != OrtHardwareDeviceType_CPU) continue;
        OrtStatus* const error =
            Ort::GetEpApi().CreateEpDevice(self, devices[i], nullptr, nullptr, ours);
        *found = error == nullptr ? 1 : 0;
        return error;
      }
      return nullptr;
    };
    CreateEp = [](OrtEpFactory*, const OrtHardwareDevice* const*, const OrtKeyValuePairs* const*,
                  size_t, const OrtSessionOptions* options, const OrtLogger* logger,
                  OrtEp** provider) noexcept {
      return Guard([&] {
        Check(SelectIsa().status());  // Or a bad variable would silently decline every node.
        const Settings settings{Ort::ConstSessionOptions(options)};
        *provider = std::make_unique<Provider>(settings, logger).release();
      });
    };
    ReleaseEp = [](OrtEpFactory*, OrtEp* provider) noexcept {
      delete static_cast<Provider*>(provider);
    };
    CreateDataTransfer = [](OrtEpFactory*, OrtDataTransferImpl** transfer) noexcept -> OrtStatus* {
      *transfer = nullptr;
      return nullptr;
    };
  }
};

}  // namespace
}  // namespace padless::onnx

extern "C" {

[[gnu::visibility("default")]] OrtStatus* CreateEpFactories(const char* /*registered_name*/,
                                                            const OrtApiBase* base,
                                                            const OrtLogger* /*logger*/,
                                                            OrtEpFactory** factories, size_t room,
                                                            size_t* count) {
  const OrtApi* const api = base->GetApi(padless::onnx::kApiVersion);
  if (api == nullptr)
    return base->GetApi(1)->CreateStatus(ORT_FAIL, "padless needs ONNX Runtime 1.24 or later");
  Ort::InitApi(api);
  return padless::onnx::Guard([&] {
    padless::onnx::SetRuntimeVersion(base->GetVersionString());
    if (room < 1) throw std::invalid_argument("padless: there is no room for its factory");
    factories[0] = std::make_unique<padless::onnx::Factory>().release();
    *count = 1;
  });
}

[[gnu::visibility("default")]] OrtStatus* ReleaseEpFactory(OrtEpFactory* factory) {
  delete static_cast<padless::onnx::Factory*>(factory);
  return nullptr;
}
}
