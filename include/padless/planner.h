// The padding planner: which inputs each output of a sliding window reads. It works on integers
// alone and links without the kernels. Arithmetic is 64-bit, and an overflow is an error.
#ifndef PADLESS_PLANNER_H_
#define PADLESS_PLANNER_H_

#include <cstdint>
#include <vector>

#include "padless/export.h"
#include "padless/status.h"
#include "padless/window.h"

namespace padless {

// One axis. Tap t of output o lies at coordinate o * stride - pads.lo + t * dilation.
struct AxisSpec {
  int64_t input_size = 0;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  PaddingKind padding = PaddingKind::kValid;
  Pads pads = {};  // For PaddingKind::kExplicit only.
  // Rounds the output size up, then drops a last window that starts at or beyond the input's end.
  bool ceil_mode = false;
  Border border = Border::kConstant;
  // Each sample is repeated this often before padding. Coordinates count the repeated samples;
  // input indices count the original ones.
  int64_t upsample = 1;
};

struct AxisGeometry {
  int64_t output_size = 0;
  Pads pads = {};
};

// Evenly spaced taps that read evenly spaced inputs: for i in [0, count), tap
// first_tap + i * tap_step reads input first_input + i * input_step.
struct TapSpan {
  int64_t first_tap = 0;
  int64_t count = 0;
  int64_t tap_step = 1;
  int64_t first_input = 0;
  int64_t input_step = 1;  // Negative in a mirrored border, 0 in an edge border.
};

// Outputs that share a pattern of taps. For j in [0, count), output first_output + j * output_step
// reads what `taps` names, moved by j * input_step. Taps that hit no data are left out.
struct AxisRun {
  int64_t first_output = 0;
  int64_t count = 0;
  int64_t output_step = 1;
  int64_t input_step = 0;
  std::vector<TapSpan> taps = {};  // In order of tap.
  int64_t padded_taps = 0;  // Taps on data or declared padding: all but a ceil-mode overhang.
};

struct AxisPlan {
  AxisGeometry geometry = {};
  std::vector<AxisRun> runs = {};  // Every output is in exactly one.
};

// The output size and pads, in constant time. A window that overshoots the padded input by at most
// one stride gives an empty output; by more, an error.
PADLESS_API Result<AxisGeometry> MeasureAxis(const AxisSpec& axis);

// The geometry and the runs. The cost depends on the kernel and the pads, not on the input size.
PADLESS_API Result<AxisPlan> PlanAxis(const AxisSpec& axis);

// PlanAxis for each axis of a window of any rank.
PADLESS_API Result<std::vector<AxisPlan>> PlanAxes(const std::vector<int64_t>& input_size,
                                                   const std::vector<int64_t>& kernel,
                                                   const Window& window, bool ceil_mode = false);

// The taps of one output that lie inside the input, whatever the border; `count` may be 0.
// Upsampled taps are not evenly spaced, so `axis.upsample` must be 1: read the runs instead.
PADLESS_API Result<TapSpan> ClipWindow(const AxisSpec& axis, int64_t output);

// Several may hold at once: a kernel of 1 without pads is all three.
struct PaddingMatches {
  bool valid = false;
  bool same = false;
  bool same_lower = false;
};

// Which named paddings put every window where `window.padding` puts it, on all axes. An equal
// output size is not enough: for size 8, kernel 3 and stride 2, pads (1, 1) are not SAME.
PADLESS_API Result<PaddingMatches> ClassifyPadding(const std::vector<int64_t>& input_size,
                                                   const std::vector<int64_t>& kernel,
                                                   const Window& window);

}  // namespace padless

#endif  // PADLESS_PLANNER_H_
