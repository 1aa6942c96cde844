#include "tests/support/buffer.h"

#include <algorithm>
#include <cstring>
#include <new>

#include "tests/support/system.h"

namespace padless::testing {
namespace {

constexpr char kFresh = static_cast<char>(0xFF);

Dims StridesWithGap(const Shape& shape, int64_t gap) {
  Dims strides = shape;
  for (int64_t axis = shape.size() - 1, stride = 1; axis >= 0; --axis) {
    strides[static_cast<int>(axis)] = stride;
    stride = stride * shape[static_cast<int>(axis)] + gap;
  }
  return strides;
}

size_t SpannedBytes(DataType type, const Shape& shape, const Dims& strides) {
  if (shape.empty() || Volume(shape) == 0) return 0;
  int64_t last = 0;
  for (int axis = 0; axis < shape.size(); ++axis) last += (shape[axis] - 1) * strides[axis];
  return (last + 1) * ElementSize(type);
}

// Calls use(T{}) with the C++ type. An opaque element carries its value in every byte.
template <class Use>
void WithType(DataType type, const Use& use) {
  if (type == DataType::kFloat32) return use(float{});
  if (type == DataType::kFloat64) return use(double{});
  if (type == DataType::kInt8) return use(int8_t{});
  if (type == DataType::kInt32) return use(int32_t{});
  if (type == DataType::kInt64) return use(int64_t{});
  return use(uint8_t{});
}

}  // namespace

GuardedMemory::GuardedMemory(size_t bytes, Guard guard) : size_(bytes) {
  const size_t page = PageSize();
  const size_t usable = (bytes + (guard == Guard::kBefore ? 64 : 0) + page - 1) / page * page;
  mapping_ = ReservePages(usable + 2 * page);
  if (mapping_ == nullptr) throw std::bad_alloc();
  char* const first = static_cast<char*>(mapping_.get()) + page;
  if (usable > 0 && !OpenPages(first, usable)) throw std::bad_alloc();
  std::fill_n(first, usable, kFresh);
  data_ = guard == Guard::kBefore ? first : first + usable - bytes;
}

Buffer::Buffer(DataType type, const Shape& shape, Guard guard, int64_t gap)
    : type_(type),
      shape_(shape),
      strides_(StridesWithGap(shape, gap)),
      memory_(SpannedBytes(type, shape, strides_), guard) {}

template <class Visit>
void Buffer::ForEachElement(const Visit& visit) const {
  if (memory_.size() == 0) return;
  const int64_t size = ElementSize(type_);
  const int64_t lines = Volume(shape_) / shape_.back();
  for (int64_t line = 0; line < lines; ++line) {
    int64_t offset = 0;
    int64_t rest = line;
    for (int axis = shape_.size() - 2; axis >= 0; rest /= shape_[axis--]) {
      offset += rest % shape_[axis] * strides_[axis];
    }
    for (int64_t i = 0; i < shape_.back(); ++i) {
      visit(line * shape_.back() + i, memory_.data() + (offset + i) * size, size);
    }
  }
}

Buffer::Buffer(const Array& array, DataType type, Guard guard, int64_t gap)
    : Buffer(type, array.shape, guard, gap) {
  WithType(type, [&]<class T>(T) {
    ForEachElement([&](int64_t index, char* element, size_t size) {
      const auto value = static_cast<T>(array.values[index]);
      for (size_t at = 0; at < size; at += sizeof(T)) std::memcpy(element + at, &value, sizeof(T));
    });
  });
}

TensorView Buffer::view() const {
  if (shape_.empty()) return {};
  return {memory_.data(), type_, shape_, strides_};
}

Array Buffer::Read() const {
  if (shape_.empty()) return {};
  Array array(shape_);
  WithType(type_, [&]<class T>(T value) {
    ForEachElement([&](int64_t index, const char* element, size_t size) {
      std::memcpy(&value, element, sizeof(T));
      const bool torn = !std::equal(element + sizeof(T), element + size, element);
      array.values[index] = torn ? -1 : static_cast<double>(value);
    });
  });
  return array;
}

bool Buffer::GapsUntouched() const {
  const char* gap = memory_.data();
  bool untouched = true;
  ForEachElement([&](int64_t /*index*/, const char* element, size_t size) {
    untouched = untouched && std::count(gap, element, kFresh) == element - gap;
    gap = element + size;
  });
  return untouched;
}

bool Buffer::Untouched() const {
  return std::all_of(memory_.data(), memory_.data() + memory_.size(),
                     [](char byte) { return byte == kFresh; });
}

}  // namespace padless::testing
