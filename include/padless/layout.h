// Conversion between channels-first tensors, [batch, channels, spatial...], and the channels-last
// ones that operators take, [batch, spatial..., channels].
//
// Each view carries its own shape, of rank 3 or more; any element type works. The views must not
// overlap. The calls allocate nothing, and after an error nothing has been written.
#ifndef PADLESS_LAYOUT_H_
#define PADLESS_LAYOUT_H_

#include "padless/executor.h"
#include "padless/export.h"
#include "padless/status.h"
#include "padless/tensor.h"

namespace padless {

PADLESS_API Status ToChannelsLast(const ConstTensorView& input, const TensorView& output,
                                  const Executor& executor = {});

PADLESS_API Status ToChannelsFirst(const ConstTensorView& input, const TensorView& output,
                                   const Executor& executor = {});

}  // namespace padless

#endif  // PADLESS_LAYOUT_H_
