// The public headers compile after <windows.h>, whose macros take such names as min, near and
// ERROR, and with the attributes of a shared build.
#if defined(_WIN32)
#undef NOMINMAX
#include <windows.h>
#endif

#define PADLESS_SHARED
#include "padless/c_api.h"
#include "padless/c_graph.h"
#include "padless/compat.h"
#include "padless/padless.h"
