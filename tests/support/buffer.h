// Typed tensors in memory that catches any access outside it.
#ifndef PADLESS_TESTS_SUPPORT_BUFFER_H_
#define PADLESS_TESTS_SUPPORT_BUFFER_H_

#include <cstddef>
#include <cstdint>
#include <memory>

#include "tests/support/problem.h"

namespace padless::testing {

// With kBefore, a vector's worth of bytes after the end is accessible.
enum class Guard { kBefore, kAfter };

// Bytes that touch an inaccessible page at one end. They start as 0xFF, which is NaN as a float.
class GuardedMemory {
 public:
  GuardedMemory(size_t bytes, Guard guard);

  char* data() const { return data_; }
  size_t size() const { return size_; }

 private:
  std::shared_ptr<void> mapping_;
  char* data_;
  size_t size_;
};

// A tensor in guarded memory. With a gap, each dimension but the last steps over that many unused
// elements, as in a slice of a larger tensor.
class Buffer {
 public:
  Buffer() : Buffer(Array(), DataType::kFloat32) {}
  Buffer(DataType type, const Shape& shape, Guard guard = Guard::kAfter, int64_t gap = 0);
  Buffer(const Array& array, DataType type, Guard guard = Guard::kAfter, int64_t gap = 0);

  // Absent for a buffer without dimensions.
  TensorView view() const;
  Array Read() const;
  // Whether all bytes outside the elements, or else all bytes, are as they started.
  bool GapsUntouched() const;
  bool Untouched() const;

 private:
  template <class Visit>
  void ForEachElement(const Visit& visit) const;

  DataType type_;
  Shape shape_;
  Dims strides_;
  GuardedMemory memory_;
};

}  // namespace padless::testing

#endif  // PADLESS_TESTS_SUPPORT_BUFFER_H_
