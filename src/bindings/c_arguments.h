// Turning the C API's arguments into the C++ API's.
#ifndef PADLESS_SRC_BINDINGS_C_ARGUMENTS_H_
#define PADLESS_SRC_BINDINGS_C_ARGUMENTS_H_

#include <cstdint>
#include <cstring>
#include <optional>
#include <type_traits>
#include <vector>

#include "padless/c_api.h"
#include "padless/padless.h"
#include "src/base/errors.h"

namespace padless::internal {

// Checks only what the C++ types cannot express: null pointers, counts and struct sizes. It
// remembers the first fault and yields a default in its place, so a function converts all, then
// tests once.
class CArguments {
 public:
  const Status& status() const { return status_; }

  // Whether the pointer is there.
  bool Require(const char* name, const void* pointer);
  // The caller's struct, or nothing if it is null or unfit. One from an earlier release is shorter,
  // and gets its missing fields from `defaults`.
  template <class Struct>
  std::optional<Struct> Read(const char* name, const Struct* given, Struct defaults);

  template <class T, class C>
  std::vector<T> List(const char* name, const C* values, size_t count);
  std::vector<int64_t> Sizes(const char* name, padless_sizes list);
  Dims Dimensions(const char* name, padless_sizes list);
  // These allocate nothing. A null tensor is absent.
  TensorView View(const char* name, const padless_tensor* tensor);
  ConstTensorView View(const char* name, const padless_const_tensor* tensor);
  RunOptions Convert(const padless_run_options* given);
  static Executor Convert(const padless_executor* executor);

  // A null pointer gives the defaults, where they make sense alone.
  Window Convert(const padless_window* window);
  AxisSpec Convert(const padless_axis_spec* given);
  static Quantization Convert(const padless_quantization& q);
  std::optional<ConvQuantization> Convert(const padless_conv_quantization* given);
  ConvOptions Convert(const padless_conv_options* given);
  PoolOptions Convert(const padless_pool_options* given);
  PadOptions Convert(const padless_pad_options* given);
  ResizeOptions Convert(const padless_resize_options* given);
  PrepareOptions Convert(const padless_prepare_options* given);

 private:
  void Fail(Status error);

  Status status_;
};

// A new field must make its struct longer, so it may not go into the padding at the end.
template <class Struct>
std::optional<Struct> CArguments::Read(const char* name, const Struct* given, Struct defaults) {
  if (given == nullptr) return std::nullopt;
  size_t size = 0;
  std::memcpy(&size, given, sizeof(size));
  if (size > sizeof(size) && size <= sizeof(Struct) && size % alignof(Struct) == 0) {
    std::memcpy(&defaults, given, size);
    return defaults;
  }
  Fail({size > sizeof(Struct) ? StatusCode::kUnsupported : StatusCode::kInvalidArgument,
        Concat(name, ".struct_size is ", size, "; this release has ", sizeof(Struct),
               ", which the struct's init function sets")});
  return std::nullopt;
}

template <class T, class C>
std::vector<T> CArguments::List(const char* name, const C* values, size_t count) {
  std::vector<T> list;
  if (count == 0 || !Require(name, values)) return list;
  list.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    if constexpr (std::is_same_v<T, Pads>) {
      list.push_back({values[i].lo, values[i].hi});
    } else {
      list.push_back(static_cast<T>(values[i]));
    }
  }
  return list;
}

}  // namespace padless::internal

#endif  // PADLESS_SRC_BINDINGS_C_ARGUMENTS_H_
