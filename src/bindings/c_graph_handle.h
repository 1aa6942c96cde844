// The handle that a builder makes and that plans are made from.
#ifndef PADLESS_SRC_BINDINGS_C_GRAPH_HANDLE_H_
#define PADLESS_SRC_BINDINGS_C_GRAPH_HANDLE_H_

#include "padless/graph.h"

// NOLINTNEXTLINE(readability-identifier-naming): the handle has a C name.
struct padless_graph {
  padless::Graph graph;
};

#endif  // PADLESS_SRC_BINDINGS_C_GRAPH_HANDLE_H_
