// The plugin's entry points: the C structs through which ONNX Runtime calls an execution provider.
#include <memory>

#include "src/bindings/onnxruntime/kernel.h"
#include "src/bindings/onnxruntime/translate.h"
#include "src/graph/hosting/host_options.h"
#include "src/runtime/entry_point.h"

namespace padless::onnx {
namespace {

constexpr const char* kName = "PadlessExecutionProvider";
constexpr uint32_t kApiVersion = 24;
constexpr int kFirstToNameApart = 25;  // See Claim.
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

struct Settings : internal::HostOptions {
  explicit Settings(const Ort::ConstSessionOptions& options)
      : HostOptions(Checked(Read([&](const std::string& name, const char* fallback) {
          return options.GetConfigEntryOrDefault(("ep.padlessexecutionprovider." + name).c_str(),
                                                 fallback);
        }))) {
    // With the first, ONNX Runtime would want our nodes saved. With the second, it would refuse
    // them.
    for (const char* option : {"ep.context_enable", "session.disable_model_compile"}) {
      if (options.GetConfigEntryOrDefault(option, "0") == "1") excluded_by = option;
    }
  }

  std::string excluded_by;
};

struct ComputeInfo : OrtNodeComputeInfo {
  ComputeInfo(const OrtGraph* partition, const OrtNode* fused_node, Scope& scope,
              internal::HostThreads& threads, bool profiles)
      : OrtNodeComputeInfo{},
        kernel(Ort::ConstGraph(partition), Ort::ConstNode(fused_node), scope, threads, profiles) {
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
  // expanded the functions that nobody took. Old versions can give the partitions of two answers
  // one name, and then fail to load, so those get one answer.
  void Claim(const Ort::ConstGraph& graph, OrtEpGraphSupportInfo* info) {
    const Ort::ConstNode parent = graph.GetParentNode();
    if (parent != nullptr &&
        (runtime_version < kFirstToNameApart || parent.GetOperatorType() != "If"))
      return;
    if (!settings_.excluded_by.empty()) {
      return Log(logger_, "it takes no nodes while " + settings_.excluded_by + " is set",
                 ORT_LOGGING_LEVEL_WARNING);
    }
    const std::vector<Node> nodes = SortedNodes(graph);
    if (std::ranges::count(nodes, kName, &Node::owner) > 0) return;
    forms_.clear();
    for (const auto& handles : ClaimNodes(graph, nodes, settings_.claims_all, forms_, logger_)) {
      const OrtNodeFusionOptions options = {kApiVersion, /*drop_constant_initializers=*/true};
      Ort::ThrowOnError(Ort::GetEpApi().EpGraphSupportInfo_AddNodesToFuse(
          info, handles.data(), handles.size(), &options));
    }
  }

  void CompileAll(const OrtGraph** graphs, const OrtNode** fused_nodes, size_t count,
                  OrtNodeComputeInfo** infos) {
    std::deque<Scope> scopes;
    std::vector<internal::FrontEnd*> recordings(count);
    std::vector<std::unique_ptr<ComputeInfo>> compiled(count);
    for (size_t i = 0; i < count; ++i) {
      recordings[i] = &scopes.emplace_back(forms_, settings_.precision);
      compiled[i] = std::make_unique<ComputeInfo>(graphs[i], fused_nodes[i], scopes[i], threads_,
                                                  settings_.profiles);
    }
    const auto built = Checked(internal::HostedGraph::BuildTogether(recordings));
    for (size_t i = 0; i < count; ++i) {
      compiled[i]->kernel.Start(built[i]);
      infos[i] = compiled[i].release();
    }
    forms_ = {};
  }

  Settings settings_;
  Ort::Logger logger_;
  internal::HostThreads threads_;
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

PADLESS_ENTRY_POINT OrtStatus* CreateEpFactories(const char* /*registered_name*/,
                                                 const OrtApiBase* base,
                                                 const OrtLogger* /*logger*/,
                                                 OrtEpFactory** factories, size_t room,
                                                 size_t* count) {
  const OrtApi* const api = base->GetApi(padless::onnx::kApiVersion);
  if (api == nullptr)
    return base->GetApi(1)->CreateStatus(ORT_FAIL, "padless needs ONNX Runtime 1.24 or later");
  Ort::InitApi(api);
  return padless::onnx::Guard([&] {
    const std::string version = base->GetVersionString();
    padless::onnx::runtime_version = std::stoi(version.substr(version.find('.') + 1));
    if (room < 1) throw std::invalid_argument("padless: there is no room for its factory");
    factories[0] = std::make_unique<padless::onnx::Factory>().release();
    *count = 1;
  });
}

PADLESS_ENTRY_POINT OrtStatus* ReleaseEpFactory(OrtEpFactory* factory) {
  delete static_cast<padless::onnx::Factory*>(factory);
  return nullptr;
}
