// Folding a constant scale or shift into a convolution's weights and bias.
//
// That is exact in real numbers, but not always nearly so in floats. Each function changes nothing
// and returns false unless the result is about as accurate as the plain nodes would be.
#ifndef PADLESS_SRC_GRAPH_PASSES_FOLD_AFFINE_H_
#define PADLESS_SRC_GRAPH_PASSES_FOLD_AFFINE_H_

#include <vector>

#include "src/graph/passes/affine.h"

namespace padless::internal {

// For `affine` applied to the convolution's result.
bool FoldAfter(const Affine& affine, Filter& filter);

// For `affine` applied to the convolution's input. Call it for each node in front of the
// convolution in turn, from the nearest on, with the same `gains`. Those start empty, and keep for
// each channel the most that the nodes so far multiply a value by on its way to the convolution.
bool FoldBefore(const Affine& affine, ConvProblem& conv, std::vector<double>& gains);

}  // namespace padless::internal

#endif  // PADLESS_SRC_GRAPH_PASSES_FOLD_AFFINE_H_
