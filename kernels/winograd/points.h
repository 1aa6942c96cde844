// The interpolation points of Winograd's transforms, and the matrices that follow from them.
//
// F(m, r) gives m outputs of a kernel of r taps from m + r - 1 inputs, with one multiply for each
// of as many points. In order, the points are: 0 if their count is even, pairs of a and -a, and
// infinity. With x the inputs and w the taps:
//
//   input at point p    the sum of x[k] times coefficient k of Vanishing(count, p)
//   filter at point p   the sum of w[k] * p^k, over the value of Vanishing(count, p) at p
//   output i            the sum over the points of input * filter * p^i
//
// At infinity the filter is its last tap, and only the last output takes the product.
#ifndef PADLESS_KERNELS_WINOGRAD_POINTS_H_
#define PADLESS_KERNELS_WINOGRAD_POINTS_H_

#include "kernels/common.h"

namespace padless::kernels {

inline constexpr int kLeastPoints = 4;
inline constexpr int kMostPoints = 12;

// The positive points, by count. Of the numbers with few bits, these amplify rounding errors least.
inline constexpr double kPositivePoints[kMostPoints - kLeastPoints + 1][(kMostPoints - 1) / 2] = {
    {1},
    {7. / 16, 5. / 4},
    {11. / 16, 3. / 2},
    {5. / 16, 7. / 8, 13. / 8},
    {1. / 2, 1, 2},
    {1. / 4, 11. / 16, 9. / 8, 2},
    {7. / 16, 13. / 16, 5. / 4, 9. / 4},
    {3. / 16, 5. / 8, 15. / 16, 5. / 4, 5. / 2},
    {3. / 8, 3. / 4, 1, 11. / 8, 5. / 2}};

// For exact integers, the positive points are 1 and 2 instead. Results then come WholeScale times
// too large, which leaves the filter's transform without fractions.
struct Points {
  int count;
  bool whole = false;  // Only for counts of 4 and 6.
};

PADLESS_INLINE constexpr int WholeScale(int count) { return count == 6 ? 24 : 2; }

// At infinity, so much of that scale is left to the output transform. The filter then fits 16 bits.
PADLESS_INLINE constexpr int LateScale(Points points) {
  return points.whole && points.count == 6 ? 4 : 1;
}

PADLESS_INLINE constexpr int FirstPair(int count) { return 1 - count % 2; }

// `index` is below count - 1, which stands for infinity.
PADLESS_INLINE constexpr double PointAt(Points points, int index) {
  const int place = index - FirstPair(points.count);
  if (place < 0) return 0;
  const int pair = place / 2;
  const double positive =
      points.whole ? pair + 1 : kPositivePoints[points.count - kLeastPoints][pair];
  return place % 2 == 0 ? positive : -positive;
}

struct Coefficients {
  double of[kMostPoints];  // By power.
};

// The product of (x - p) over the finite points, but for `skipped` of them from `first` on.
PADLESS_INLINE constexpr Coefficients Vanishing(Points points, int first, int skipped = 1) {
  const int count = points.count;
  Coefficients product = {{1}};
  for (int index = 0; index < count - 1; ++index) {
    if (index >= first && index < first + skipped) continue;
    for (int k = count - 1; k >= 0; --k) {
      product.of[k] = (k > 0 ? product.of[k - 1] : 0) - PointAt(points, index) * product.of[k];
    }
  }
  return product;
}

PADLESS_INLINE constexpr Coefficients PowersOf(double x) {
  Coefficients powers = {{1}};
  for (int k = 1; k < kMostPoints; ++k) powers.of[k] = powers.of[k - 1] * x;
  return powers;
}

}  // namespace padless::kernels

#endif  // PADLESS_KERNELS_WINOGRAD_POINTS_H_
