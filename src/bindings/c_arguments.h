// Turning the C API's arguments into the C++ API's.
#ifndef PADLESS_SRC_BINDINGS_C_ARGUMENTS_H_
#define PADLESS_SRC_BINDINGS_C_ARGUMENTS_H_

#include <cstdint>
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
  // Whether the options are there, and of a size that this release reads.
  template <class Struct>
  bool IsPresent(const char* name, const Struct* options, size_t earlier_size = sizeof(Struct));

  template <class T, class C>
  std::vector<T> List(const char* name, const C* values, size_t count);
  std::vector<int64_t> Sizes(const char* name, padless_sizes list);
  Dims Dimensions(const char* name, padless_sizes list);
  // These allocate nothing. A null tensor is absent.
  TensorView View(const char* name, const padless_tensor* tensor);
  ConstTensorView View(const char* name, const padless_const_tensor* tensor);
  RunOptions Convert(const padless_run_options* options);
  static Executor Convert(const padless_executor* executor);

  // A null pointer gives the defaults, where they make sense alone.
  Window Convert(const padless_window* window);
  AxisSpec Convert(const padless_axis_spec* axis);
  static Quantization Convert(const padless_quantization& q);
  std::optional<ConvQuantization> Convert(const padless_conv_quantization* q);
  ConvOptions Convert(const padless_conv_options* options);
  PoolOptions Convert(const padless_pool_options* options);
  PadOptions Convert(const padless_pad_options* options);
  ResizeOptions Convert(const padless_resize_options* options);
  PrepareOptions Convert(const padless_prepare_options* options);

 private:
  void Fail(Status error);

  Status status_;
};

// When a struct grows, it must end on a field of eight bytes so that its size changes, and its
// earlier sizes must be accepted here with defaults for the new fields.
template <class Struct>
bool CArguments::IsPresent(const char* name, const Struct* options, size_t earlier_size) {
  if (options == nullptr) return false;
  if (options->struct_size == sizeof(Struct) || options->struct_size == earlier_size) return true;
  const bool newer = options->struct_size > sizeof(Struct);
  Fail({newer ? StatusCode::kUnsupported : StatusCode::kInvalidArgument,
        Concat(name, ".struct_size is ", options->struct_size, "; this release has ",
               sizeof(Struct), ", which the struct's init function sets")});
  return false;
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
