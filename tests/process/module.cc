// A plugin that links padless and exports one function.
#include <vector>

#include "padless/padless.h"

// Returns the last output of a layer that is large enough for two threads.
extern "C" float RunLayer() {
  const padless::Shape shape = {1, 128, 128, 64};
  const std::vector<float> input(size_t{128} * 128 * 64, 0.5F);
  const auto pool = padless::MakePool({.kind = padless::PoolKind::kLp, .kernel = {2, 2}, .p = 1});
  const auto output = pool->Apply({input.data(), shape}, {}, {.executor = {2}});
  return output->data<float>()[output->size() - 1];
}
