#include <cstdio>

#include "padless/padless.h"

int main() {
  const float image[] = {1, 2, 3, 4, 5, 6, 7, 8, 9};  // [batch, height, width, channels]
  const float box[] = {1, 1, 1, 1, 1, 1, 1, 1, 1};    // [out, height, width, in]
  const padless::Weights weights({box, {1, 3, 3, 1}}, padless::WeightLayout::kOHWI);

  padless::ConvOptions options;
  options.window.padding = padless::Padding::Same();
  options.window.borders = {padless::Border::kReflect};
  const auto y = padless::Conv({image, {1, 3, 3, 1}}, weights, /*bias=*/{}, options);
  if (!y.ok()) {
    std::puts(y.status().message().c_str());
    return 1;
  }
  const auto* row = y->data<float>();
  std::printf("%g %g %g\n", row[0], row[1], row[2]);  // 33 36 39
}
