#include "src/ops/conv/direct/packing.h"

#include <algorithm>
#include <vector>

namespace padless::internal {
namespace {

using kernels::kLaneBytes;
using kernels::Panel;
using kernels::PanelLayout;

// The weights of an output that go through the steps without a gap: all, or those of one tap.
int64_t StretchLength(const PanelLayout& layout, const FilterShape& shape) {
  return layout.JoinsTaps() ? shape.taps() * shape.group_inputs : shape.group_inputs;
}

// One place of a panel's steps, and the weights that it takes in turn.
struct Strand {
  int64_t place;         // Among the elements of a step.
  const float* weights;  // Those of its output.
  int64_t input;         // From a step's first.
  float offset;          // Taken off each weight.
};

// The places that the filter has no output for get no strand.
std::vector<Strand> ListStrands(const PanelLayout& layout, const Filter& filter, const Panel& panel,
                                std::span<const int32_t> offsets) {
  const int64_t vector_size = int64_t{layout.lanes} * layout.depth;
  std::vector<Strand> strands;
  strands.reserve(panel.vectors * vector_size);
  for (int vector = 0; vector < panel.vectors; ++vector) {
    for (int lane = 0; lane < layout.lanes; ++lane) {
      const PanelLayout::Weight weight = layout.WeightAt(vector, lane);
      if (weight.output >= panel.width) continue;
      const int64_t output = panel.channel + weight.output;
      const auto offset = static_cast<float>(offsets.empty() ? 0 : offsets[output]);
      for (int k = 0; k < layout.depth; ++k) {
        strands.push_back({vector * vector_size + layout.PlaceOf(lane, k),
                           filter.Row(output).data(), weight.input + k, offset});
      }
    }
  }
  return strands;
}

// Places without a weight become 0.
template <class T>
void WriteStrands(const PanelLayout& layout, const Filter& filter, const Panel& panel,
                  std::span<const int32_t> offsets, char* bytes) {
  // So many steps stay in L1 while every strand passes through them.
  constexpr int64_t kCachedSteps = 64;
  PADLESS_CHECK(kCachedSteps % layout.block_steps == 0);
  const std::vector<Strand> strands = ListStrands(layout, filter, panel, offsets);
  const int64_t step_size = int64_t{panel.vectors} * layout.lanes * layout.depth;
  const int64_t step_inputs = layout.StepInputs();
  const int64_t length = StretchLength(layout, filter);
  const int64_t row_length = filter.taps() * filter.group_inputs;
  T* block = reinterpret_cast<T*>(bytes);
  for (int64_t stretch = 0; stretch < row_length; stretch += length) {
    for (int64_t begin = stretch; begin < stretch + length; begin += kCachedSteps * step_inputs) {
      const int64_t end = std::min(begin + kCachedSteps * step_inputs, stretch + length);
      const int64_t size = layout.StepsFor(end - begin) * step_size;
      std::fill_n(block, size, T{});
      for (const auto [place, weights, input, offset] : strands) {
        for (int64_t from = begin + input, to = place; from < end;
             from += step_inputs, to += step_size) {
          block[to] = static_cast<T>(weights[from] - offset);
        }
      }
      block += size;
    }
  }
}

// Where lanes are outputs, and the weights in each are neighbours, the rows need only transposing.
template <class T>
void TransposeIntoPanel(const kernels::LayoutKernels& kernels, const PanelLayout& layout,
                        const Filter& filter, const Panel& panel, std::span<const int32_t> offsets,
                        char* bytes) {
  const int64_t steps = layout.StepsFor(filter.taps() * filter.group_inputs);
  const int64_t step_bytes = panel.vectors * layout.VectorBytes();
  const void* rows = filter.Row(panel.channel).data();
  std::vector<T> narrowed;
  if constexpr (!std::is_same_v<T, float>) {
    narrowed.resize(panel.width * steps * layout.depth);
    for (int64_t i = 0; i < panel.width; ++i) {
      const auto offset = static_cast<float>(offsets.empty() ? 0 : offsets[panel.channel + i]);
      std::ranges::transform(filter.Row(panel.channel + i), &narrowed[i * steps * layout.depth],
                             [offset](float weight) { return static_cast<T>(weight - offset); });
    }
    rows = narrowed.data();
  }
  if (panel.width * kLaneBytes < step_bytes) std::fill_n(bytes, steps * step_bytes, 0);
  kernels.transpose({static_cast<const char*>(rows), steps * kLaneBytes, bytes, step_bytes,
                     panel.width, steps, kLaneBytes});
}

template <class T>
void WritePanel(const kernels::LayoutKernels& kernels, const PanelLayout& layout,
                const Filter& filter, const Panel& panel, std::span<const int32_t> offsets,
                char* bytes) {
  PADLESS_CHECK(sizeof(T) * layout.depth == kLaneBytes);
  if (layout.use == kernels::LaneUse::kOutputs && !layout.planar) {
    TransposeIntoPanel<T>(kernels, layout, filter, panel, offsets, bytes);
  } else {
    WriteStrands<T>(layout, filter, panel, offsets, bytes);
  }
}

auto WriterFor(const kernels::DirectKernel& kernel) {
  // In the order of PackedType.
  constexpr std::array kWriters = {WritePanel<float>, WritePanel<Bfloat16>, WritePanel<int32_t>,
                                   WritePanel<int16_t>, WritePanel<int8_t>};
  return kWriters[static_cast<size_t>(kernel.Packed())];
}

// Less their zero point, an output's weights may leave int8, but they still span no more than it.
std::vector<int32_t> OffsetsIntoInt8(const Filter& filter) {
  std::vector<int32_t> offsets;
  for (int64_t output = 0; output < filter.outputs(); ++output) {
    const WholeWeights row = SurveyWholeWeights(filter.Row(output));
    const int32_t offset = std::max(row.most - INT8_MAX, 0) + std::min(row.least - INT8_MIN, 0);
    if (offset == 0) continue;
    offsets.resize(filter.outputs() + kernels::kMaxOverread);
    offsets[output] = offset;
  }
  return offsets;
}

}  // namespace

int64_t ColumnBytes(const PanelLayout& layout, const FilterShape& shape) {
  const int64_t stretches = layout.JoinsTaps() ? 1 : shape.taps();
  return stretches * layout.StepsFor(StretchLength(layout, shape)) * layout.VectorBytes();
}

PackedWeights PackWeights(const kernels::LayoutKernels& kernels,
                          const kernels::DirectKernel& kernel, const Filter& filter,
                          std::span<Panel> panels) {
  const int64_t column_bytes = ColumnBytes(kernel.layout, filter);
  PackedWeights packed;
  if (kernel.Packed() == kernels::PackedType::kInt8) packed.offsets = OffsetsIntoInt8(filter);
  for (const Panel& panel : panels) packed.bytes += panel.vectors * column_bytes;
  packed.memory = AllocateAligned(packed.bytes);
  char* to = packed.memory.get();
  for (Panel& panel : panels) {
    if (column_bytes > 0)
      WriterFor(kernel)(kernels, kernel.layout, filter, panel, packed.offsets, to);
    panel.weights = to;
    to += panel.vectors * column_bytes;
  }
  return packed;
}

void Narrow(PackedWeights& packed, std::span<Panel> panels) {
  const std::span wide(reinterpret_cast<const int16_t*>(packed.memory.get()), packed.bytes / 2);
  AlignedBytes narrow = AllocateAligned(std::ssize(wide));
  int lost_bits = 0;
  for (char* to = narrow.get(); const int16_t weight : wide) {
    *to++ = static_cast<char>(weight);
    lost_bits |= weight ^ static_cast<int8_t>(weight);
  }
  if (lost_bits != 0) return;
  for (Panel& panel : panels)
    panel.weights = narrow.get() + (panel.weights - packed.memory.get()) / 2;
  packed.memory = std::move(narrow);
  packed.is_narrow = true;
}

}  // namespace padless::internal
