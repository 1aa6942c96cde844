// A graph as text, so that a test can say what a pass makes of it.
#ifndef PADLESS_TESTS_GRAPH_PRINT_H_
#define PADLESS_TESTS_GRAPH_PRINT_H_

#include <string>
#include <string_view>

#include "src/graph/model/node.h"

namespace padless::testing {

// The builder's graph after the passes up to the one named `last`, or as recorded if that is empty.
// It throws if a pass fails, or leaves a graph that does not verify.
internal::GraphImpl AfterPass(GraphBuilder& builder, std::string_view last);

// The outputs as expressions, such as "add(conv(x0), constant)". Sizes are left out.
std::string Print(const internal::GraphImpl& graph);

}  // namespace padless::testing

#endif  // PADLESS_TESTS_GRAPH_PRINT_H_
