// The text of a call, for the listing that a failed test prints.
#ifndef PADLESS_TESTS_GRAPH_LISTING_H_
#define PADLESS_TESTS_GRAPH_LISTING_H_

#include <sstream>
#include <string>
#include <type_traits>
#include <utility>

#include "tests/graph/model.h"

namespace padless::testing {

inline std::string NameOf(Id x) { return std::string("v").append(std::to_string(x)); }

template <class... Arguments>
std::string CallText(const char* name, const Arguments&... arguments);

// Enumerators appear as their numbers.
template <class T>
std::string Text(const T& value) {
  std::ostringstream text;
  if constexpr (std::is_same_v<T, Size>) {
    text << value.text;
  } else if constexpr (std::is_same_v<T, Pads>) {
    text << value.lo << ':' << value.hi;
  } else if constexpr (std::is_same_v<T, Activation>) {
    text << CallText("Activation", value.kind, value.min, value.max, value.slope);
  } else if constexpr (std::is_same_v<T, Window>) {
    text << CallText("Window", value.strides, value.dilations, value.padding.kind,
                     value.padding.pads, value.borders);
  } else if constexpr (std::is_enum_v<T>) {
    text << static_cast<int>(value);
  } else if constexpr (requires { text << value; }) {
    text << value;
  } else {
    const char* separator = "";
    text << '{';
    for (const auto& entry : value) text << std::exchange(separator, ", ") << Text(entry);
    text << '}';
  }
  return text.str();
}

template <class... Arguments>
std::string CallText(const char* name, const Arguments&... arguments) {
  std::ostringstream text;
  const char* separator = "";
  text << name << '(';
  ((text << std::exchange(separator, ", ") << Text(arguments)), ...);
  text << ')';
  return text.str();
}

}  // namespace padless::testing

#endif  // PADLESS_TESTS_GRAPH_LISTING_H_
