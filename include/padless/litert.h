// The LiteRT delegate, for C and C++ programs that link libpadless_litert; see docs/litert.md.
// The library also has these two functions under LiteRT's names for an external delegate.
#ifndef PADLESS_LITERT_H_
#define PADLESS_LITERT_H_

#include <stddef.h>  // NOLINT(modernize-deprecated-headers)

#ifdef __cplusplus
extern "C" {
#endif

struct TfLiteDelegate;

// Takes `count` options as text. On failure it returns null, and gives the reason to
// `report_error` unless that is null. Any number of interpreters may share the result.
struct TfLiteDelegate* padless_litert_create_delegate(const char* const* keys,
                                                      const char* const* values, size_t count,
                                                      void (*report_error)(const char*));

// Interpreters that have the delegate go on working.
void padless_litert_destroy_delegate(struct TfLiteDelegate* delegate);

#ifdef __cplusplus
}
#endif

#endif  // PADLESS_LITERT_H_
