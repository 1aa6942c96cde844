// What each node of a graph should give, and how far from that a float result may be. Every node is
// computed on its own, in doubles, and shares no code with the library.
#ifndef PADLESS_TESTS_GRAPH_ESTIMATE_H_
#define PADLESS_TESTS_GRAPH_ESTIMATE_H_

#include <cstdint>
#include <functional>
#include <limits>
#include <vector>

#include "padless/graph.h"
#include "tests/support/problem.h"

namespace padless::testing {

inline constexpr double kFloatEpsilon = std::numeric_limits<float>::epsilon();

// Thrown for a node that does not fit its operands, or that would make a poor test.
struct Misfit {};

inline void Insist(bool holds) {
  if (!holds) throw Misfit();
}

// One element of a tensor.
struct Bounded {
  double value = 0;
  // No sound computation in float is further than this from `value`.
  double error = 0;
  // The value with each term of its latest sums made positive. A graph may regroup those sums with
  // the next node's, so that node's roundings are relative to this.
  double magnitude = 0;
};

// Dense and row-major. Unlike an Array, it may have rank 0.
struct Estimate {
  // Throws Misfit for a shape that is negative or too large for a test.
  explicit Estimate(const Shape& estimate_shape);
  // Without error.
  explicit Estimate(const Array& exact);

  // One member of each element.
  Array Part(double Bounded::*member) const;

  Shape shape;
  std::vector<Bounded> elements;
};

// Calls visit(position in row-major order, index) for each element.
void ForEachIndex(const Shape& shape, const std::function<void(size_t, const Dims&)>& visit);
// The position of an index. Its leading entries that `shape` lacks, and those on axes of size 1,
// are ignored, as in broadcasting.
size_t PositionOf(const Dims& index, const Shape& shape);

// Throws Misfit unless they broadcast.
Shape BroadcastShape(const Shape& a, const Shape& b);

// The functions below are those of FrontEnd, with axes that are never negative.
namespace reference {

// ---- arithmetic.cc

Estimate Binary(BinaryOp op, const Estimate& a, const Estimate& b);
// Throws Misfit where the errors leave the answer in doubt.
Estimate Compare(const Estimate& a, const Estimate& b,
                 const std::function<bool(double, double)>& holds);
Estimate Where(const Estimate& truth, const Estimate& yes, const Estimate& no);
Estimate Unary(UnaryOp op, const Estimate& x);
Estimate Activate(const Estimate& x, const Activation& activation);
Estimate HardSigmoid(const Estimate& x, float slope, float offset);
Estimate Elu(const Estimate& x, float alpha);
Estimate Quantize(const Estimate& x, const Quantization& quantization);
Estimate Dequantize(const Estimate& x, const Quantization& quantization);
// To a 16-bit float, and back.
Estimate Narrow(const Estimate& x, DataType type);
Estimate Reduce(ReduceOp op, const Estimate& x, const std::vector<int>& axes);
Estimate Softmax(const Estimate& x, int axis);
Estimate Normalize(const Estimate& x, const std::vector<int>& axes, float epsilon);
Estimate GroupNorm(const Estimate& x, int64_t groups, float epsilon);
Estimate BatchNorm(const Estimate& x, const Array& mean, const Array& variance, float epsilon);

// ---- moves.cc

Estimate Transpose(const Estimate& x, const std::vector<int>& order);
Estimate Reshape(const Estimate& x, Shape shape);
Estimate Concat(const std::vector<const Estimate*>& parts, int axis);
Estimate Slice(const Estimate& x, int axis, int64_t begin, int64_t end, int64_t step);
Estimate ShuffleChannels(const Estimate& x, int64_t groups);
Estimate DepthToSpace(const Estimate& x, int64_t block, BlockOrder order);
Estimate SpaceToDepth(const Estimate& x, int64_t block, BlockOrder order);
Estimate Broadcast(const Estimate& x, const Shape& shape);

// ---- operators.cc

// `x` takes the place of the problem's input, and the library must accept the two.
Estimate Apply(Problem problem, const Estimate& x);
Estimate MatMul(const Estimate& x, const Array& weights, const Array& bias);
Estimate BatchMatMul(const Estimate& a, const Estimate& b);

}  // namespace reference
}  // namespace padless::testing

#endif  // PADLESS_TESTS_GRAPH_ESTIMATE_H_
