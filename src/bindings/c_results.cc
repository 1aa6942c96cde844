#include "src/bindings/c_results.h"

#include <array>

namespace padless::internal {
namespace {

// A fixed buffer, so that running out of memory can be reported.
thread_local std::array<char, 512> last_error = {};

}  // namespace

void CopyText(std::string_view text, char* to, size_t capacity) {
  if (capacity > 0) to[text.copy(to, capacity - 1)] = '\0';
}

padless_status Report(const Status& status) {
  if (!status.ok()) CopyText(status.message(), last_error.data(), last_error.size());
  return static_cast<padless_status>(status.code());
}

}  // namespace padless::internal

const char* padless_last_error() { return padless::internal::last_error.data(); }
