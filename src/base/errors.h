// Building error messages, returning early, and keeping exceptions inside the library.
#ifndef PADLESS_SRC_BASE_ERRORS_H_
#define PADLESS_SRC_BASE_ERRORS_H_

#include <concepts>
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

template <class... Pieces>
[[gnu::cold, gnu::noinline]] std::string Concat(const Pieces&... pieces) {
  std::string text;
  (Append(text, pieces), ...);
  return text;
}

template <class... Pieces>
Status Invalid(const Pieces&... pieces) {
  return {StatusCode::kInvalidArgument, Concat(pieces...)};
}

template <class... Pieces>
Status Unsupported(const Pieces&... pieces) {
  return {StatusCode::kUnsupported, Concat(pieces...)};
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
