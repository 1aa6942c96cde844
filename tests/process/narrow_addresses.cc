// The overlap test, for a target with 32-bit addresses. It needs no test framework.
#include <array>
#include <cstdio>

#include "padless/padless.h"

int main() {
  std::array<float, 64> memory = {};
  const padless::Plan plan = *padless::MakePool({.kernel = {1}})->Prepare({1, 4, 2});
  int failures = 0;
  const auto expect = [&](bool accepted, int input, int output, int64_t pixel_stride) {
    const auto view = [&](int first) {
      return padless::TensorView(&memory[first], {1, 4, 2}, {0, pixel_stride, 1});
    };
    if (plan.Run(view(input), view(output)).ok() == accepted) return;
    std::printf("input at %d, output at %d: wrongly %s\n", input, output,
                accepted ? "refused" : "accepted");
    ++failures;
  };
  for (const int distance : {-8, -7, -1, 1, 7, 8}) {
    expect(distance == -8 || distance == 8, 20, 20 + distance, 2);
  }
  for (const int distance : {-4, -3, -2, 2, 3, 4}) {  // Slices of two channels in five.
    expect(distance != -4 && distance != 4, 20, 20 + distance, 5);
  }
  return failures == 0 ? 0 : 1;
}
