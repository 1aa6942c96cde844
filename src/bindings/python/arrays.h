// Between Python's tensors and padless's views, and from statuses to exceptions.
#ifndef PADLESS_SRC_BINDINGS_PYTHON_ARRAYS_H_
#define PADLESS_SRC_BINDINGS_PYTHON_ARRAYS_H_

#include <nanobind/nanobind.h>

#include <utility>

#include "padless/status.h"
#include "padless/tensor.h"

namespace padless::python {

namespace nb = nanobind;

// Raises ValueError, NotImplementedError or MemoryError. It needs the GIL.
void Check(const Status& status);

template <class T>
T Checked(Result<T> result) {
  Check(result.status());
  return *std::move(result);
}

// Returns the value of call(), which runs without the GIL.
template <class Call>
auto CheckedWithoutGil(const Call& call) {
  return Checked([&] {
    const nb::gil_scoped_release released;
    return call();
  }());
}

// For anything that numpy.dtype takes. Types that padless has no name for are opaque.
DataType TypeOf(nb::handle dtype);

// Keeps a tensor of the caller's alive, or a copy where its strides do not serve.
class Array {
 public:
  enum class Strides { kAnyForward, kAdjacentChannels, kDense };

  // None gives an absent view.
  Array(nb::handle tensor, Strides needed);

  const ConstTensorView& view() const { return view_; }
  nb::object dtype() const { return array_.attr("dtype"); }

 private:
  nb::object array_;
  ConstTensorView view_;
};

// A NumPy array that owns the tensor. An opaque type becomes `dtype` if that has its size, and
// otherwise a void type.
nb::object ToNumpy(Tensor tensor, nb::handle dtype = nb::none());

nb::tuple ToTuple(const Shape& shape);

}  // namespace padless::python

#endif  // PADLESS_SRC_BINDINGS_PYTHON_ARRAYS_H_
