// The plugin's entry points: the C structs through which ONNX Runtime calls an execution provider.
#include <charconv>
#include <exception>
#include <memory>

#include "src/bindings/onnxruntime/kernel.h"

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

// Other providers may have been asked first.
std::vector<Fusion> FuseAll(const Ort::ConstGraph& graph) {
  const std::vector<Node> nodes = graph.GetNodes();
  FreeNodes free;
  for (const Node& node : nodes) {
    const char* owner = nullptr;
    Ort::ThrowOnError(Ort::GetApi().Node_GetEpName(node, &owner));
    if (owner == nullptr || *owner == '\0' || owner == std::string_view(kName))
      free.insert(node.GetId());
  }
  std::vector<Fusion> fusions;
  for (const Node& node : nodes) {
    if (std::optional<Fusion> fusion = Fuse(node, free)) fusions.push_back(*std::move(fusion));
  }
  return fusions;
}

struct ComputeInfo : OrtNodeComputeInfo {
  ComputeInfo(const Fusion& fusion, Node fused_node, PoolSize& pool_size)
      : OrtNodeComputeInfo{}, kernel(fusion, fused_node, pool_size) {
    ort_version_supported = kApiVersion;
    CreateState = [](OrtNodeComputeInfo* self, OrtNodeComputeContext*, void** state) -> OrtStatus* {
      *state = &static_cast<ComputeInfo*>(self)->kernel;
      return nullptr;
    };
    Compute = [](OrtNodeComputeInfo*, void* state, OrtKernelContext* context) {
      return Guard([&] { static_cast<const Kernel*>(state)->Run(Ort::KernelContext(context)); });
    };
    ReleaseState = [](OrtNodeComputeInfo*, void*) {};
  }

  Kernel kernel;
};

class Provider : public OrtEp {
 public:
  explicit Provider(int threads) : OrtEp{}, pool_size_(threads) {
    ort_version_supported = kApiVersion;
    GetName = [](const OrtEp*) noexcept { return kName; };
    GetPreferredDataLayout = [](OrtEp*, OrtEpDataLayout* layout) noexcept -> OrtStatus* {
      *layout = OrtEpDataLayout_NHWC;
      return nullptr;
    };
    GetCapability = [](OrtEp*, const OrtGraph* graph, OrtEpGraphSupportInfo* info) noexcept {
      return Guard([&] { Claim(Ort::ConstGraph(graph), info); });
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
  static void Claim(const Ort::ConstGraph& graph, OrtEpGraphSupportInfo* info) {
    // ONNX Runtime 1.24 can give fused nodes of different subgraphs one name, and then fails to
    // load.
    if (graph.GetParentNode() != nullptr) return;
    const OrtNodeFusionOptions options = {kApiVersion, /*drop_constant_initializers=*/true};
    for (const Fusion& fusion : FuseAll(graph)) {
      const std::vector<const OrtNode*> nodes(fusion.nodes.begin(), fusion.nodes.end());
      Ort::ThrowOnError(Ort::GetEpApi().EpGraphSupportInfo_AddNodesToFuse(info, nodes.data(),
                                                                          nodes.size(), &options));
    }
  }

  // Each graph holds one claimed chain, so fusing it again finds that chain.
  void CompileAll(const OrtGraph** graphs, const OrtNode** fused_nodes, size_t count,
                  OrtNodeComputeInfo** infos) {
    std::vector<std::unique_ptr<ComputeInfo>> compiled;
    for (size_t i = 0; i < count; ++i) {
      const Ort::ConstGraph graph(graphs[i]);
      const std::vector<Fusion> fusions = FuseAll(graph);
      if (fusions.size() != 1 || fusions[0].nodes.size() != graph.GetNodes().size()) {
        throw std::logic_error("padless: the graph to compile is not the chain that was claimed");
      }
      compiled.push_back(
          std::make_unique<ComputeInfo>(fusions[0], Node(fused_nodes[i]), pool_size_));
    }
    for (size_t i = 0; i < count; ++i) infos[i] = compiled[i].release();
  }

  PoolSize pool_size_;
};

// The provider option "threads"; 0 without it.
int ThreadsOption(const OrtSessionOptions* session_options) {
  const std::string text = Ort::ConstSessionOptions(session_options)
                               .GetConfigEntryOrDefault("ep.padlessexecutionprovider.threads", "0");
  int threads = -1;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), threads);
  if (threads < 0 || end != text.data() + text.size()) {
    throw std::invalid_argument("padless: threads is \"" + text +
                                "\"; it must be a whole number, or 0");
  }
  return threads;
}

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
                  size_t, const OrtSessionOptions* options, const OrtLogger*,
                  OrtEp** provider) noexcept {
      return Guard([&] {
        Check(SelectIsa().status());  // Or a bad PADLESS_ISA would silently decline every node.
        *provider = std::make_unique<Provider>(ThreadsOption(options)).release();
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
