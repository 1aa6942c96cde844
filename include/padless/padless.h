// The whole C++ API but for compat.h and eigen.h. Start reading at operator.h.
#ifndef PADLESS_PADLESS_H_
#define PADLESS_PADLESS_H_

#include "padless/conv.h"
#include "padless/executor.h"
#include "padless/graph.h"
#include "padless/isa.h"
#include "padless/layout.h"
#include "padless/operator.h"
#include "padless/pad.h"
#include "padless/planner.h"
#include "padless/pool.h"
#include "padless/profiler.h"
#include "padless/resize.h"
#include "padless/status.h"
#include "padless/tensor.h"
#include "padless/version.h"
#include "padless/window.h"

#endif  // PADLESS_PADLESS_H_
