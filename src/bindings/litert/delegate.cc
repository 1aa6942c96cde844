// The library's entry points.
#include <mutex>

#include "src/bindings/litert/model.h"
#include "src/runtime/entry_point.h"
#include "src/runtime/system.h"

namespace padless::litert {
namespace {

using Settings = std::map<std::string, std::string>;
struct Delegate : TfLiteDelegate {
  HostOptions options;
};

// An interpreter reads its delegate until its own end, and never tells of that. So there is one
// for each choice of options, which lasts as long as the process, and so does its code.
TfLiteDelegate* DelegateFor(const Settings& settings) {
  static std::mutex mutex;
  static auto& delegates = *new std::map<Settings, Delegate>;
  Check(SelectIsa().status());  // Or a bad variable would silently decline every node.
  Delegate delegate = {{}, Checked(HostOptions::ReadAll(settings))};
  delegate.Prepare = [](TfLiteContext* context, TfLiteDelegate* self) {
    return Apply(context, self, static_cast<Delegate*>(self)->options);
  };
  delegate.flags = kTfLiteDelegateFlagsAllowDynamicTensors;
  internal::KeepLoaded([] {});
  const std::lock_guard lock(mutex);
  return &delegates.try_emplace(settings, delegate).first->second;
}

}  // namespace
}  // namespace padless::litert

PADLESS_ENTRY_POINT TfLiteDelegate* padless_litert_create_delegate(
    const char* const* keys, const char* const* values, size_t count,
    void (*report_error)(const char*)) {
  try {
    padless::litert::Settings settings;
    for (size_t i = 0; i < count; ++i) {
      padless::litert::Require(keys && values && keys[i] && values[i], "an option is null");
      settings[keys[i]] = values[i];
    }
    return padless::litert::DelegateFor(settings);
  } catch (const std::exception& error) {
    if (report_error != nullptr) report_error(error.what());
    return nullptr;
  }
}

PADLESS_ENTRY_POINT void padless_litert_destroy_delegate(TfLiteDelegate* /*delegate*/) {}

PADLESS_ENTRY_POINT TfLiteDelegate* tflite_plugin_create_delegate(
    const char* const* keys, const char* const* values, size_t count,
    void (*report_error)(const char*)) {
  return padless_litert_create_delegate(keys, values, count, report_error);
}

PADLESS_ENTRY_POINT void tflite_plugin_destroy_delegate(TfLiteDelegate* /*delegate*/) {}
