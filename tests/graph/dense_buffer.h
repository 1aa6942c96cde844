// A tensor at the edge of a graph: dense, of any rank from 0 up, and against a guard page.
#ifndef PADLESS_TESTS_GRAPH_DENSE_BUFFER_H_
#define PADLESS_TESTS_GRAPH_DENSE_BUFFER_H_

#include "tests/support/buffer.h"

namespace padless::testing {

class DenseBuffer {
 public:
  DenseBuffer(DataType type, const Shape& shape, Guard guard = Guard::kAfter)
      : shape_(shape), flat_(type, {Volume(shape)}, guard) {}
  DenseBuffer(const Array& array, DataType type, Guard guard = Guard::kAfter)
      : shape_(array.shape), flat_(Reshaped(array, {Volume(array.shape)}), type, guard) {}

  TensorView view() const { return {flat_.view().data(), flat_.view().type(), shape_}; }
  Array Read() const { return Reshaped(flat_.Read(), shape_); }
  bool Untouched() const { return flat_.Untouched(); }

 private:
  static Array Reshaped(Array array, const Shape& shape) {
    array.shape = shape;
    return array;
  }

  Shape shape_;
  Buffer flat_;
};

}  // namespace padless::testing

#endif  // PADLESS_TESTS_GRAPH_DENSE_BUFFER_H_
