#include "src/bindings/python/arrays.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <memory>
#include <string>
#include <vector>

namespace padless::python {
namespace {

// In the order of DataType. NumPy has no bfloat16.
constexpr std::array kTypeNames = {"float32", "int8",    "uint8",  "int32",
                                   "int64",   "float64", "float16"};

nb::module_ Numpy() { return nb::module_::import_("numpy"); }

bool Serves(const Shape& shape, const Dims& strides, Array::Strides needed) {
  int64_t dense = 1;
  for (int axis = shape.size() - 1; axis >= 0; dense *= shape[axis--]) {
    const bool must_be_dense =
        needed == Array::Strides::kDense ||
        (needed == Array::Strides::kAdjacentChannels && axis + 1 == shape.size());
    if (strides[axis] < 0 || (must_be_dense && strides[axis] != dense)) return false;
  }
  return true;
}

// In elements. An axis of one element gets the stride that it would have in a dense array.
Dims StridesOf(nb::handle array, const Shape& shape, int64_t element_bytes) {
  Dims strides = nb::cast<std::vector<int64_t>>(array.attr("strides"));
  int64_t dense = 1;
  for (int axis = shape.size() - 1; axis >= 0; dense *= shape[axis--]) {
    const int64_t whole = strides[axis] % element_bytes == 0 ? strides[axis] / element_bytes : -1;
    strides[axis] = shape[axis] > 1 ? whole : dense;
  }
  return strides;
}

}  // namespace

void Check(const Status& status) {
  if (status.ok()) return;
  PyObject* type = PyExc_ValueError;
  if (status.code() == StatusCode::kUnsupported) type = PyExc_NotImplementedError;
  if (status.code() == StatusCode::kOutOfMemory) type = PyExc_MemoryError;
  PyErr_SetString(type, status.message().c_str());
  throw nb::python_error();
}

DataType TypeOf(nb::handle dtype) {
  const nb::object type = Numpy().attr("dtype")(dtype);
  const auto kind = nb::cast<std::string>(type.attr("kind"));
  const auto bytes = nb::cast<int64_t>(type.attr("itemsize"));
  if (std::string("biufc").find(kind) == std::string::npos) {
    throw nb::type_error(nb::str("dtype is {}; it must be numeric").format(type).c_str());
  }
  if (kind == "f" && bytes == 2) return DataType::kFloat16;
  if (kind == "f" && bytes == 4) return DataType::kFloat32;
  if (kind == "f" && bytes == 8) return DataType::kFloat64;
  if (kind == "u" && bytes == 1) return DataType::kUint8;
  if (kind == "i" && bytes == 1) return DataType::kInt8;
  if (kind == "i" && bytes == 4) return DataType::kInt32;
  if (kind == "i" && bytes == 8) return DataType::kInt64;
  return OpaqueType(static_cast<uint8_t>(bytes));
}

Array::Array(nb::handle tensor, Strides needed) {
  if (tensor.is_none()) return;
  const nb::module_ numpy = Numpy();
  const bool is_foreign =
      nb::hasattr(tensor, "__dlpack__") && !nb::isinstance(tensor, numpy.attr("ndarray"));
  array_ = numpy.attr(is_foreign ? "from_dlpack" : "asarray")(tensor);
  const DataType type = TypeOf(dtype());
  const Shape shape = nb::cast<std::vector<int64_t>>(array_.attr("shape"));
  Dims strides = StridesOf(array_, shape, ElementSize(type));
  if (!Serves(shape, strides, needed) || !nb::cast<bool>(dtype().attr("isnative")) ||
      !nb::cast<bool>(array_.attr("flags").attr("aligned"))) {
    array_ = array_.attr("astype")(dtype().attr("newbyteorder")("="), "C");
    strides = {};
  }
  const auto address = nb::cast<uintptr_t>(array_.attr("__array_interface__")["data"][0]);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  view_ = {reinterpret_cast<const void*>(address), type, shape, strides};
}

nb::object ToNumpy(Tensor tensor, nb::handle dtype) {
  auto owned = std::make_unique<Tensor>(std::move(tensor));
  const TensorView view = owned->view();
  const int element_bytes = ElementSize(view.type());
  const auto bytes = static_cast<size_t>(owned->size() * element_bytes);
  const nb::capsule owner(owned.release(),
                          [](void* held) noexcept { delete static_cast<Tensor*>(held); });
  nb::object type = nb::cast("V" + std::to_string(element_bytes));
  if (view.type() < OpaqueType(0)) {
    type = nb::str(kTypeNames[static_cast<size_t>(view.type())]);
  } else if (!dtype.is_none() && TypeOf(dtype) == view.type()) {
    type = nb::borrow(dtype);
  }
  const nb::object memory = nb::cast(nb::ndarray<nb::numpy, uint8_t>(view.data(), {bytes}, owner));
  return Numpy().attr("ndarray")(ToTuple(view.shape()), type, memory);
}

nb::tuple ToTuple(const Shape& shape) {
  return nb::tuple(nb::cast(std::vector(shape.begin(), shape.end())));
}

}  // namespace padless::python
