// The marker for a function that a host looks up in one of our plugins.
#ifndef PADLESS_SRC_RUNTIME_ENTRY_POINT_H_
#define PADLESS_SRC_RUNTIME_ENTRY_POINT_H_

#if defined(_WIN32)
#define PADLESS_ENTRY_POINT extern "C" __declspec(dllexport)
#else
#define PADLESS_ENTRY_POINT extern "C" __attribute__((visibility("default")))
#endif

#endif  // PADLESS_SRC_RUNTIME_ENTRY_POINT_H_
