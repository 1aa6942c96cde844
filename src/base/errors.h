// Building error messages, returning early, and keeping exceptions inside the library.
#ifndef PADLESS_SRC_BASE_ERRORS_H_
#define PADLESS_SRC_BASE_ERRORS_H_

#include <concepts>
#include <initializer_list>
#include <new>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "padless/status.h"
#include "padless/tensor.h"
#include "padless/window.h"

namespace padless::internal {

void Append(std::string& text, std::string_view piece);
void Append(std::string& text, double piece);
void Append(std::string& text, const Dims& piece);
void Append(std::string& text, DataType piece);
void Append(std::string& text, Pads piece);
void Append(std::string& text, Interval piece);
void Append(std::string& text, std::integral auto piece) { text += std::to_string(piece); }

// A part of a message. It hides the part's type, so that all messages share one function.
class Piece {
 public:
  Piece(const char* text)  // NOLINT(google-explicit-constructor)
      : value_(text),
        append_([](std::string& to, const void* value) { to += static_cast<const char*>(value); }) {
  }
  template <class T>
  Piece(const T& part)  // NOLINT(google-explicit-constructor)
      : value_(&part), append_([](std::string& to, const void* value) {
          Append(to, *static_cast<const T*>(value));
        }) {}

  void AppendTo(std::string& text) const { append_(text, value_); }

 private:
  const void* value_;
  void (*append_)(std::string&, const void*);
};

[[gnu::cold]] std::string Join(std::initializer_list<Piece> pieces);
[[gnu::cold]] Status Error(StatusCode code, std::initializer_list<Piece> pieces);

template <class... Pieces>
std::string Concat(const Pieces&... pieces) {
  return Join({pieces...});
}

template <class... Pieces>
Status Invalid(const Pieces&... pieces) {
  return Error(StatusCode::kInvalidArgument, {pieces...});
}

template <class... Pieces>
Status Unsupported(const Pieces&... pieces) {
  return Error(StatusCode::kUnsupported, {pieces...});
}

// The message fits a string's inline buffer, so this allocates nothing.
inline Status OutOfMemory() { return {StatusCode::kOutOfMemory, "out of memory"}; }

// The error of one axis, as the error of the whole.
inline Status OnAxis(size_t axis, const Status& error) {
  return {error.code(), Concat("axis ", axis, ": ", error.message())};
}

// Every public function that can allocate runs inside this.
template <class Body>
auto CatchOutOfMemory(const Body& body) -> decltype(body()) {
  try {
    return body();
  } catch (const std::bad_alloc&) {
    return OutOfMemory();
  } catch (const std::length_error&) {
    return OutOfMemory();
  }
}

// Whether an enumerator that came from outside is one of 0 to `last`.
template <class Enum>
bool IsKnown(Enum value, Enum last) {
  return static_cast<int>(value) >= 0 && value <= last;
}

}  // namespace padless::internal

#define PADLESS_RETURN_IF_ERROR(expression)                                \
  do {                                                                     \
    if (::padless::Status error = (expression); !error.ok()) return error; \
  } while (false)

#define PADLESS_JOIN_TOKENS(a, b) a##b
#define PADLESS_JOIN(a, b) PADLESS_JOIN_TOKENS(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define PADLESS_ASSIGN_OR_RETURN(target, expression)                                        \
  auto PADLESS_JOIN(result, __LINE__) = (expression);                                       \
  if (!PADLESS_JOIN(result, __LINE__).ok()) return PADLESS_JOIN(result, __LINE__).status(); \
  target = std::move(*PADLESS_JOIN(result, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)

#endif  // PADLESS_SRC_BASE_ERRORS_H_
