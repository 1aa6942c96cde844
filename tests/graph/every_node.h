/* One graph with every kind of node, written in C99. graph_c_api_test.cc has its twin in C++. */
#ifndef PADLESS_TESTS_GRAPH_EVERY_NODE_H_
#define PADLESS_TESTS_GRAPH_EVERY_NODE_H_

#include "padless/c_graph.h"

#ifdef __cplusplus
extern "C" {
#endif

/* `numbers` are 144 positive floats. The graph has a float input of [batch, height, width, 4] and
 * an int8 one of rank 1, and an output of each type. */
void AddEveryNode(padless_graph_builder* b, const float* numbers,
                  const padless_operator* max_pool_gradient);

#ifdef __cplusplus
}
#endif

#endif /* PADLESS_TESTS_GRAPH_EVERY_NODE_H_ */
