// Errors as values. No padless function throws, aborts or prints; but see executor.h on OpenMP.
#ifndef PADLESS_STATUS_H_
#define PADLESS_STATUS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace padless {

enum class StatusCode : int32_t {
  kOk = 0,
  kInvalidArgument = 1,  // The request makes no sense, or a size overflows.
  kUnsupported = 2,      // It makes sense, but is past another limit or not implemented.
  kOutOfMemory = 3,
};

// Success, or a code with a message that names the argument, its value and the rule it breaks.
// Messages are for people and may be reworded; programs should test the code.
class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(StatusCode code, std::string message) : code_(code), message_(std::move(message)) {}

  bool ok() const { return code_ == StatusCode::kOk; }
  StatusCode code() const { return code_; }
  const std::string& message() const { return message_; }

 private:
  StatusCode code_ = StatusCode::kOk;
  std::string message_;
};

// A value, or the error that stands in its place. `*` and `->` require ok().
template <class T>
class [[nodiscard]] Result {
 public:
  Result(T value) : value_(std::move(value)) {}  // NOLINT(google-explicit-constructor)
  // `error` must not be ok().
  Result(Status error) : status_(std::move(error)) {}  // NOLINT(google-explicit-constructor)

  bool ok() const { return value_.has_value(); }
  const Status& status() const { return status_; }

  T& operator*() & { return *value_; }
  const T& operator*() const& { return *value_; }
  T operator*() && { return *std::move(value_); }
  T* operator->() { return &*value_; }
  const T* operator->() const { return &*value_; }

 private:
  Status status_;
  std::optional<T> value_;
};

}  // namespace padless

#endif  // PADLESS_STATUS_H_
