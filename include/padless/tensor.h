// Element types, shapes, views of the caller's memory, and a small owning tensor.
#ifndef PADLESS_TENSOR_H_
#define PADLESS_TENSOR_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <type_traits>
#include <vector>

#include "padless/export.h"
#include "padless/status.h"

namespace padless {

// The most dimensions that a tensor may have.
inline constexpr int kMaxRank = 6;

enum class DataType : int32_t {
  kFloat32 = 0,
  kInt8 = 1,
  kUint8 = 2,
  kInt32 = 3,
  kInt64 = 4,
  kFloat64 = 5,
  // For weights, and at a graph's edges. Name these two in a view: DataTypeOf never gives them.
  kFloat16 = 6,
  kBfloat16 = 7,
};

// A type known only by its size, 1 to 255 bytes. Padding and layout conversion move such elements
// without reading them: OpaqueType(2) serves int16, or any other type of two bytes.
constexpr DataType OpaqueType(uint8_t bytes) { return static_cast<DataType>(256 + bytes); }

// The bytes in one element, or 0 if `type` is not a type.
PADLESS_API int ElementSize(DataType type);

// The DataType of a C++ type. Types without an enumerator are opaque.
template <class T>
constexpr DataType DataTypeOf() {
  using Element = std::remove_cv_t<T>;
  static_assert(std::is_trivially_copyable_v<Element> && sizeof(Element) < 256);
  if (std::is_same_v<Element, float>) return DataType::kFloat32;
  if (std::is_same_v<Element, int8_t>) return DataType::kInt8;
  if (std::is_same_v<Element, uint8_t>) return DataType::kUint8;
  if (std::is_same_v<Element, int32_t>) return DataType::kInt32;
  if (std::is_same_v<Element, int64_t>) return DataType::kInt64;
  if (std::is_same_v<Element, double>) return DataType::kFloat64;
  return OpaqueType(sizeof(Element));
}

// One number per dimension, outermost first, held without allocating. A list longer than kMaxRank
// is cut to kMaxRank + 1 entries, which every function that takes it refuses.
class Dims {
 public:
  Dims() = default;
  Dims(std::initializer_list<int64_t> values) : Dims(values.begin(), values.end()) {}
  Dims(const std::vector<int64_t>& values)  // NOLINT(google-explicit-constructor)
      : Dims(values.begin(), values.end()) {}
  template <class Iterator, class = decltype(*std::declval<Iterator>())>
  Dims(Iterator first, Iterator last) {
    for (; first != last; ++first) push_back(*first);
  }

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const int64_t* begin() const { return values_.data(); }
  const int64_t* end() const { return values_.data() + size_; }
  int64_t back() const { return *(end() - 1); }
  int64_t operator[](int index) const { return values_[static_cast<size_t>(index)]; }
  int64_t& operator[](int index) { return values_[static_cast<size_t>(index)]; }
  void push_back(int64_t value) {
    if (size_ <= kMaxRank) (*this)[size_++] = value;
  }

  friend bool operator==(const Dims& a, const Dims& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }
  friend bool operator!=(const Dims& a, const Dims& b) { return !(a == b); }

 private:
  std::array<int64_t, kMaxRank + 1> values_{};
  int size_ = 0;
};

// Activations have the shape [batch, spatial..., channels].
using Shape = Dims;

// Memory that the caller owns, seen as a tensor. Use it as TensorView or ConstTensorView.
//
// Strides count elements, one per dimension, and are never negative; an empty list means dense and
// row-major. The last stride is 1, except in weights and biases. The data needs only the alignment
// of its element type. A default-constructed view stands for an absent optional tensor.
template <class Void>
class BasicTensorView {
 public:
  BasicTensorView() = default;
  BasicTensorView(Void* data, DataType type, const Shape& shape, const Dims& strides = {})
      : data_(data), type_(type), shape_(shape), strides_(strides) {}
  template <class T, class = std::enable_if_t<std::is_convertible_v<T*, Void*>>>
  BasicTensorView(T* data, const Shape& shape, const Dims& strides = {})
      : BasicTensorView(data, DataTypeOf<T>(), shape, strides) {}
  // A TensorView converts to a ConstTensorView.
  template <class Other, class = std::enable_if_t<std::is_convertible_v<Other*, Void*>>>
  BasicTensorView(const BasicTensorView<Other>& other)  // NOLINT(google-explicit-constructor)
      : BasicTensorView(other.data(), other.type(), other.shape(), other.strides()) {}

  Void* data() const { return data_; }
  DataType type() const { return type_; }
  const Shape& shape() const { return shape_; }
  const Dims& strides() const { return strides_; }
  bool absent() const { return data_ == nullptr && shape_.empty(); }

 private:
  Void* data_ = nullptr;
  DataType type_ = DataType::kFloat32;
  Shape shape_;
  Dims strides_;
};

using TensorView = BasicTensorView<void>;
using ConstTensorView = BasicTensorView<const void>;

// A dense tensor that owns its memory; the one-call functions return it. Movable, not copyable.
class PADLESS_API Tensor {
 public:
  // Allocates 64-byte aligned, uninitialized elements.
  static Result<Tensor> Allocate(DataType type, const Shape& shape);

  DataType type() const { return type_; }
  const Shape& shape() const { return shape_; }
  // The number of elements.
  int64_t size() const { return size_; }

  // The elements, or null if they are not of type T.
  template <class T>
  T* data() {
    return DataTypeOf<T>() == type_ ? static_cast<T*>(memory_.get()) : nullptr;
  }
  template <class T>
  const T* data() const {
    return DataTypeOf<T>() == type_ ? static_cast<const T*>(memory_.get()) : nullptr;
  }

  // Views are valid while the memory lives, so one of a temporary is good only as an argument.
  TensorView view() { return {memory_.get(), type_, shape_}; }
  ConstTensorView view() const { return {memory_.get(), type_, shape_}; }
  operator TensorView() & { return view(); }            // NOLINT(google-explicit-constructor)
  operator ConstTensorView() const& { return view(); }  // NOLINT(google-explicit-constructor)

 private:
  struct PADLESS_API Free {
    void operator()(void* memory) const;
  };

  Tensor() = default;

  std::unique_ptr<void, Free> memory_;
  DataType type_ = DataType::kFloat32;
  Shape shape_;
  int64_t size_ = 0;
};

}  // namespace padless

#endif  // PADLESS_TENSOR_H_
