// The marker for symbols that a shared build of padless exports.
#ifndef PADLESS_EXPORT_H_
#define PADLESS_EXPORT_H_

// A static build hides every symbol, so that a plugin which links it exports none of them.
#if !defined(PADLESS_SHARED)
#define PADLESS_API
#elif !defined(_WIN32)
#define PADLESS_API __attribute__((visibility("default")))
#elif defined(padless_EXPORTS)
#define PADLESS_API __declspec(dllexport)
#else
#define PADLESS_API __declspec(dllimport)
#endif

#endif  // PADLESS_EXPORT_H_
