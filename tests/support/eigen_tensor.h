// Convolution and pooling by Eigen's Tensor module, the way TensorFlow does them: patch extraction,
// then a contraction or a reduction. It is a second opinion in tests and a peer in the benchmark.
#ifndef PADLESS_TESTS_SUPPORT_EIGEN_TENSOR_H_
#define PADLESS_TESTS_SUPPORT_EIGEN_TENSOR_H_

#include <functional>

#include "tests/support/problem.h"

namespace padless::testing {

using EigenCall = std::function<void(const float* input, float* output)>;

// Takes float 2-D problems with zero padding, and of the activations only a clamp. For others it
// returns an empty function. An average must count the padding or have none.
EigenCall MakeEigenCall(const Problem& problem, int threads);

}  // namespace padless::testing

#endif  // PADLESS_TESTS_SUPPORT_EIGEN_TENSOR_H_
