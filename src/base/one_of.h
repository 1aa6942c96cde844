// A tagged value that is cheap to copy.
#ifndef PADLESS_SRC_BASE_ONE_OF_H_
#define PADLESS_SRC_BASE_ONE_OF_H_

#include <algorithm>
#include <array>
#include <memory>
#include <type_traits>

namespace padless::internal {

// A value of one of these types, which never changes, so that copies can share it. Passes copy and
// move nodes all the time, and a std::variant of so many types also takes a quarter of a megabyte
// of code.
template <class... Kinds>
class OneOf {
 public:
  static constexpr size_t kCount = sizeof...(Kinds);

  OneOf() = default;  // It is then of no type.
  template <class What, class = std::enable_if_t<(std::is_same_v<What, Kinds> || ...)>>
  OneOf(What what)  // NOLINT(google-explicit-constructor)
      : index_(IndexOf<What>()),
        value_(static_cast<const void*>(new What(std::move(what))), Delete<What>) {}

  size_t index() const { return index_; }

  // Null if it is of another type.
  template <class What>
  const What* As() const {
    constexpr size_t kIndex = IndexOf<What>();
    return index_ == kIndex ? static_cast<const What*>(value_.get()) : nullptr;
  }

  // Calls visit(the value).
  template <class Visitor>
  void Visit(const Visitor& visit) const {
    ((As<Kinds>() != nullptr ? visit(*As<Kinds>()) : void()), ...);
  }

 private:
  // Unlike make_shared, this leaves all the types with one kind of control block.
  template <class What>
  static void Delete(const void* value) {
    delete static_cast<const What*>(value);
  }

  template <class What>
  static constexpr size_t IndexOf() {
    constexpr std::array kMatches = {std::is_same_v<What, Kinds>...};
    return std::ranges::find(kMatches, true) - kMatches.begin();
  }

  size_t index_ = kCount;
  std::shared_ptr<const void> value_;
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_BASE_ONE_OF_H_
