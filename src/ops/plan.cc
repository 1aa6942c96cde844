// What a Plan says about itself.
#include <algorithm>
#include <string>
#include <utility>

#include "padless/operator.h"
#include "src/ops/operator_impl.h"
#include "src/runtime/parallel.h"
#include "src/runtime/workspace.h"

namespace padless {
namespace internal {
namespace {

// "3", "3..7" or "3..7 by 2".
std::string DescribeSequence(int64_t first, int64_t count, int64_t step) {
  if (count == 1) return Concat(first);
  return Concat(first, "..", first + (count - 1) * step,
                step == 1 || step == -1 || step == 0 ? "" : Concat(" by ", step));
}

std::string DescribeRun(const AxisRun& run) {
  std::string text =
      Concat("outputs ", DescribeSequence(run.first_output, run.count, run.output_step), ":");
  if (run.taps.empty()) return text + " no taps";
  for (const TapSpan& span : run.taps) {
    text += Concat(&span == run.taps.data() ? " taps " : ", taps ",
                   DescribeSequence(span.first_tap, span.count, span.tap_step), " read ",
                   DescribeSequence(span.first_input, span.count, span.input_step));
  }
  return run.count == 1 ? text : Concat(text, ", moving by ", run.input_step);
}

}  // namespace

int64_t WorkspaceBytes(const Stage& stage, int slots) {
  return Workspace::BytesToHold(stage.scratch_layout().bytes() * slots);
}

Status CheckOutputRows(const Geometry& geometry, Interval rows) {
  const int64_t total = geometry.output_shape[geometry.row_axis()];
  if (rows.begin >= 0 && rows.begin <= rows.end && rows.end <= total) return {};
  return Invalid("output_rows is ", rows, "; it must be a range within ", Interval{0, total});
}

}  // namespace internal

Plan::Plan(std::shared_ptr<const internal::PlanImpl> impl) : impl_(std::move(impl)) {}

const Shape& Plan::output_shape() const { return impl_->stage->geometry().output_shape; }

DataType Plan::output_type() const { return impl_->stage->signature().output; }

const std::vector<Pads>& Plan::pads() const { return impl_->stage->geometry().pads; }

const char* Plan::algorithm() const { return impl_->stage->algorithm(); }

size_t Plan::WorkspaceBytes(int concurrency) const {
  return internal::WorkspaceBytes(*impl_->stage, internal::ResolveConcurrency(concurrency));
}

Result<std::string> Plan::Describe() const {
  using internal::Concat;
  return internal::CatchOutOfMemory([&]() -> Result<std::string> {
    constexpr size_t kMaxRunsShown = 16;
    const internal::OperatorStage& stage = *impl_->stage;
    const internal::Geometry& geometry = stage.geometry();
    const std::string kernel = impl_->op->DescribeKernel();
    std::string text =
        Concat(stage.signature().input, " ", geometry.input_shape, " -> ", geometry.output_shape,
               "\nkernel: ", stage.algorithm(), " on ", IsaName(impl_->op->machine().kernels->isa),
               kernel.empty() ? "" : ", ", kernel, *stage.walk() == 0 ? "" : ", ", stage.walk(),
               "\nworkspace: ", stage.scratch_layout().bytes(), " bytes a thread\n");
    for (size_t axis = 0; axis < geometry.pads.size(); ++axis) {
      const std::vector<AxisRun>& runs =
          geometry.axes[geometry.axes.size() - geometry.pads.size() + axis].runs;
      text += Concat("axis ", axis, ": pads ", geometry.pads[axis], ", ", runs.size(),
                     runs.size() == 1 ? " run" : " runs", geometry.backward ? " forward\n" : "\n");
      for (size_t i = 0; i < std::min(runs.size(), kMaxRunsShown); ++i) {
        text += Concat("  ", internal::DescribeRun(runs[i]), "\n");
      }
      if (runs.size() > kMaxRunsShown) text += "  ...\n";
    }
    return text;
  });
}

Result<std::vector<Interval>> Plan::InputRows(Interval output_rows) const {
  return internal::CatchOutOfMemory([&]() -> Result<std::vector<Interval>> {
    const internal::Geometry& geometry = impl_->stage->geometry();
    PADLESS_RETURN_IF_ERROR(internal::CheckOutputRows(geometry, output_rows));
    std::vector<Interval> reads;
    if (output_rows.begin == output_rows.end) return reads;
    impl_->stage->VisitInputs(geometry.row_axis(), output_rows,
                              [&](Interval read) { reads.push_back(read); });
    std::sort(reads.begin(), reads.end(), [](Interval a, Interval b) { return a.begin < b.begin; });
    std::vector<Interval> merged;
    for (const Interval read : reads) {
      if (merged.empty() || read.begin > merged.back().end) merged.push_back(read);
      merged.back().end = std::max(merged.back().end, read.end);
    }
    return merged;
  });
}

}  // namespace padless
