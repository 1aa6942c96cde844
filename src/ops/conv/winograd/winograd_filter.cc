#include "src/ops/conv/winograd/winograd_filter.h"

#include <algorithm>
#include <utility>

namespace padless::internal {
namespace {

bool TakesNoTap(std::span<const float> row, std::span<const int64_t> taps) {
  for (size_t k = 0; k < taps.size(); ++k) {
    if (row[k] != 0 && taps[k] != kNoTap) return false;
  }
  return true;
}

// Writes the weights of two inputs as one step, for each point. They come as
// [input][point][output].
void PairUpWeights(const kernels::PanelLayout& layout, const float* from, int64_t points,
                   int64_t outputs, char* to, int64_t point_bytes) {
  const float* const second = from + points * outputs;
  for (int64_t point = 0, i = 0; point < points; ++point) {
    auto* pairs = reinterpret_cast<int16_t*>(to + point * point_bytes);
    for (int64_t done = 0; done < outputs; done += layout.lanes, pairs += 2L * layout.lanes) {
      for (int lane = 0; lane < layout.lanes; ++lane, ++i) {
        pairs[layout.PlaceOf(lane, 0)] = static_cast<int16_t>(from[i]);
        pairs[layout.PlaceOf(lane, 1)] = static_cast<int16_t>(second[i]);
      }
    }
  }
}

}  // namespace

WinogradFilter::WinogradFilter(const KernelSet& kernels, const Filter& filter, const Tiling& tiling,
                               const DirectFilter& direct)
    : kernels_(kernels),
      products_(tiling.whole ? kernels.byte_winograd : kernels.winograd),
      vector_bytes_(direct.kernel().layout.VectorBytes()),
      outputs_(filter.outputs()),
      group_inputs_(filter.group_inputs),
      taps_(filter.taps()),
      points_(tiling.points()),
      pieces_(tiling.pieces()),
      slab_channels_(tiling.slab_channels),
      is_zero_(tiling.phases() * points_ * pieces_) {
  ListBlocks(filter, direct.panels());
  if (tiling.keeps_weights) {
    memory_ = AllocateAligned(bytes_);
  } else {
    on_demand_.emplace(products_, tiling);
  }
  const std::vector<std::vector<float>> matrix = FilterMatrix(tiling.axes);
  std::vector<const char*> rows;
  rows.reserve(matrix.size());
  for (const std::vector<float>& row : matrix) {
    rows.push_back(reinterpret_cast<const char*>(row.data()));
  }
  for (int64_t phase = 0; phase < tiling.phases(); ++phase) {
    for (int64_t piece = 0; piece < pieces_; ++piece) {
      const std::vector<int64_t> taps = TapsOfPiece(tiling, phase, piece);
      if (tiling.keeps_weights) TransformPiece(filter, rows, taps, phase, piece);
      for (int64_t point = 0; point < points_; ++point) {
        is_zero_[(phase * points_ + point) * pieces_ + piece] = TakesNoTap(matrix[point], taps);
      }
    }
  }
}

int64_t WinogradFilter::GroupsPerBlock(const FilterShape& shape, int64_t slab_channels,
                                       int64_t lanes) {
  if (shape.group_outputs % lanes != 0) return 1;
  return std::clamp<int64_t>(
      std::min(kMaxBlockChannels / shape.group_outputs, slab_channels / shape.group_inputs), 1,
      shape.groups);
}

void WinogradFilter::ListBlocks(const FilterShape& shape, std::span<const kernels::Panel> panels) {
  const auto joins = [&](const Block& block, const kernels::Panel& panel) {
    const kernels::Panel& first = block.panels.front();
    if (panel.input == first.input) {
      return panel.channel + panel.width - first.channel <= kMaxBlockChannels;
    }
    const int64_t groups =
        panel.channel / shape.group_outputs - first.channel / shape.group_outputs;
    return groups < GroupsPerBlock(shape, slab_channels_, vector_bytes_ / kFloatBytes);
  };
  for (const kernels::Panel& panel : panels) {
    if (blocks_.empty() || !joins(blocks_.back(), panel)) {
      blocks_.push_back({{&panel, 0}, 0, bytes_});
      block_starts_.push_back(panel.channel);
    }
    Block& block = blocks_.back();
    block.panels = {block.panels.data(), block.panels.size() + 1};
    block.sum_bytes += panel.vectors * vector_bytes_;
    bytes_ = block.offset + std::ssize(is_zero_) * Steps(group_inputs_) * block.sum_bytes;
  }
}

// The transform is itself a product: of the matrix, and each input's weights as [tap][output].
// Floats compute it exactly for whole numbers too.
void WinogradFilter::TransformPiece(const Filter& filter, std::span<const char* const> matrix,
                                    std::span<const int64_t> taps, int64_t phase, int64_t piece) {
  const int64_t row_bytes = filter.taps() * group_inputs_ * kFloatBytes;
  const AlignedBytes staged =
      AllocateAligned(slab_channels_ * std::ssize(taps) * kMaxBlockChannels * kFloatBytes);
  const int depth = products_.layout.depth;
  std::vector<float> unpaired(depth > 1 ? depth * points_ * kMaxBlockChannels : 0);
  for (const Block& block : blocks_) {
    for (int64_t first = 0; first < group_inputs_; first += slab_channels_) {
      const int64_t inputs = SlabInputs(first);
      const int64_t steps = Steps(inputs);
      const int64_t point_bytes = pieces_ * steps * block.sum_bytes;
      char* to = SlabWeights(block, phase, first) + piece * steps * block.sum_bytes;
      for (const kernels::Panel& panel : block.panels) {
        const int64_t panel_bytes = panel.vectors * vector_bytes_;
        const int64_t input_bytes = std::ssize(taps) * panel_bytes;
        std::fill_n(staged.get(), steps * depth * input_bytes, 0);
        for (int64_t k = 0; k < std::ssize(taps); ++k) {
          if (taps[k] == kNoTap) continue;
          const float* const from = &filter.Row(panel.channel)[taps[k] * group_inputs_ + first];
          kernels_.layout.transpose({reinterpret_cast<const char*>(from), row_bytes,
                                     staged.get() + k * panel_bytes, input_bytes, panel.width,
                                     inputs, kFloatBytes});
        }
        const auto transform = [&](int64_t input, void* output, int64_t output_bytes) {
          kernels_.winograd.multiply({.rows = matrix.data(),
                                      .row_count = points_,
                                      .offset = 0,
                                      .steps = std::ssize(taps),
                                      .weights = staged.get() + input * input_bytes,
                                      .vectors = panel.vectors,
                                      .adds = false,
                                      .output = static_cast<char*>(output),
                                      .output_bytes = output_bytes});
        };
        for (int64_t step = 0; step < steps; ++step, to += panel_bytes) {
          if (depth == 1) {
            transform(step, to, point_bytes);
            continue;
          }
          const int64_t outputs = panel_bytes / kFloatBytes;
          transform(2 * step, unpaired.data(), panel_bytes);
          transform(2 * step + 1, &unpaired[points_ * outputs], panel_bytes);
          PairUpWeights(products_.layout, unpaired.data(), points_, outputs, to, point_bytes);
        }
      }
    }
  }
}

int64_t WinogradFilter::ScratchBytes() const {
  return on_demand_ ? on_demand_->last_points() *
                          RoundUpToOddLines(slab_channels_ * kMaxBlockChannels * kFloatBytes)
                    : 0;
}

void WinogradFilter::Multiply(int64_t block_index, int64_t phase, int64_t first,
                              const TransformedSlab& slab, const Planes& sums, Lookahead& lookahead,
                              char* scratch) const {
  if (on_demand_) return TransformAndMultiply(block_index, first, slab, sums, scratch);
  const Block& block = blocks_[block_index];
  const char* weights = SlabWeights(block, phase, first);
  for (int64_t point = 0; point < points_; ++point) {
    for (int64_t piece = 0; piece < pieces_; ++piece) {
      if (piece == 0 || !is_zero_[(phase * points_ + point) * pieces_ + piece])
        MultiplyPanels(block, point, piece, first, weights, slab, sums, lookahead, bytes_);
      weights += Steps(SlabInputs(first)) * block.sum_bytes;
    }
  }
}

void WinogradFilter::TransformAndMultiply(int64_t block_index, int64_t first,
                                          const TransformedSlab& slab, const Planes& sums,
                                          char* scratch) const {
  const Block& block = blocks_[block_index];
  const int64_t inputs = SlabInputs(first);
  // The products fetch the plain weights of the next slab, or those of the next block's first.
  Lookahead next;
  const bool is_last = first + inputs == group_inputs_;
  const int64_t next_first = is_last ? 0 : first + inputs;
  for (const kernels::Panel& panel :
       blocks_[(block_index + (is_last ? 1 : 0)) % blocks_.size()].panels) {
    const int64_t row_bytes = panel.vectors * vector_bytes_;
    for (int64_t tap = 0; tap < taps_; ++tap) {
      next.AddInputs(reinterpret_cast<uintptr_t>(panel.weights +
                                                 (tap * group_inputs_ + next_first) * row_bytes),
                     SlabInputs(next_first) * row_bytes);
    }
  }
  const int64_t last_points = on_demand_->last_points();
  const int64_t point_bytes = ScratchBytes() / last_points;
  for (int64_t point = 0; point < points_; point += last_points) {
    for (int64_t piece = 0; piece < pieces_; ++piece) {
      char* to = scratch;
      for (const kernels::Panel& panel : block.panels) {
        const int64_t row_bytes = panel.vectors * vector_bytes_;
        on_demand_->Apply(point / last_points, piece, panel.weights + first * row_bytes,
                          group_inputs_ * row_bytes, inputs * row_bytes, to, point_bytes);
        to += inputs * row_bytes;
      }
      for (int64_t i = 0; i < last_points; ++i) {
        if (piece > 0 && is_zero_[(point + i) * pieces_ + piece]) continue;
        MultiplyPanels(block, point + i, piece, first, scratch + i * point_bytes, slab, sums, next,
                       points_ * pieces_ * inputs * block.sum_bytes);
      }
    }
  }
}

void WinogradFilter::MultiplyPanels(const Block& block, int64_t point, int64_t piece, int64_t first,
                                    const char* weights, const TransformedSlab& slab,
                                    const Planes& sums, Lookahead& lookahead,
                                    int64_t all_bytes) const {
  const int64_t widening = products_.layout.depth;  // Bytes become pairs of bytes.
  kernels::WinogradProductArgs args = {};
  args.row_count = std::ssize(slab.rows) / pieces_;
  args.rows = &slab.rows[piece * args.row_count];
  args.steps = Steps(SlabInputs(first));
  args.weights = weights;
  args.adds = piece > 0 || first > 0;
  args.output = sums.data + point * sums.plane_bytes;
  args.output_bytes = sums.tile_bytes;
  for (const kernels::Panel& panel : block.panels) {
    args.offset =
        slab.offset + point * slab.plane_bytes + (panel.input - block.panels[0].input) * widening;
    args.vectors = panel.vectors;
    const int64_t weight_bytes = args.steps * panel.vectors * vector_bytes_;
    lookahead.Assign(weight_bytes, all_bytes, args);
    products_.multiply(args);
    args.weights += weight_bytes;
    args.output += panel.vectors * vector_bytes_;
  }
}

}  // namespace padless::internal
