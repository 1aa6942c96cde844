// Contracts between the library's own parts. They are tested only in a build with PADLESS_CHECKS,
// where a broken one aborts; what a caller can get wrong is a Status in every build.
#ifndef PADLESS_SRC_BASE_CHECK_H_
#define PADLESS_SRC_BASE_CHECK_H_

namespace padless::internal {

#if defined(PADLESS_CHECKS)
inline constexpr bool kChecked = true;
#else
inline constexpr bool kChecked = false;
#endif

[[noreturn]] void FailCheck(const char* condition, const char* file, int line);

}  // namespace padless::internal

#define PADLESS_CHECK(condition)                                      \
  do {                                                                \
    if (::padless::internal::kChecked && !(condition))                \
      ::padless::internal::FailCheck(#condition, __FILE__, __LINE__); \
  } while (false)

#endif  // PADLESS_SRC_BASE_CHECK_H_
