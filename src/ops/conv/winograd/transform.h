// One of Winograd's transforms, as the filter and the cost model see it.
#ifndef PADLESS_SRC_OPS_CONV_WINOGRAD_TRANSFORM_H_
#define PADLESS_SRC_OPS_CONV_WINOGRAD_TRANSFORM_H_

#include "kernels/winograd/points.h"

namespace padless::internal {

// F(outputs, taps). The default, F(1, 1), is the identity: it leaves its axis alone.
struct Transform {
  int points() const { return outputs + taps - 1; }
  bool IsIdentity() const { return points() == 1; }

  // What each tap adds to the filter at a point.
  kernels::Coefficients FilterRow(int point) const;

  // The rounding error of the worst output, over that of a direct sum that is as long as the sum at
  // one point. It holds for inputs and weights that are independent of each other.
  double ErrorGain() const;

  // By input of a tile: the most that it adds to the variance of any output's error, over the
  // square of the error gain. Their sum is a little above 1.
  kernels::Coefficients ErrorShares() const;

  // For whole points: how many times too large the outputs come, and the most times that a
  // transformed input or weight can exceed the largest plain one.
  int Scale() const { return whole ? kernels::WholeScale(points()) : 1; }
  double InputGrowth() const;
  double FilterGrowth() const;

  int outputs = 1;
  int taps = 1;
  bool whole = false;  // As in kernels::Points.
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_OPS_CONV_WINOGRAD_TRANSFORM_H_
