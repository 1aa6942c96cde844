// Random graphs that the library must accept. They favour what a graph folds, fuses or turns into
// views, and near misses of those patterns.
#ifndef PADLESS_TESTS_GRAPH_RANDOM_MODEL_H_
#define PADLESS_TESTS_GRAPH_RANDOM_MODEL_H_

#include "tests/graph/model.h"
#include "tests/support/random_problem.h"

namespace padless::testing {

Model RandomModel(Dice& dice);

}  // namespace padless::testing

#endif  // PADLESS_TESTS_GRAPH_RANDOM_MODEL_H_
