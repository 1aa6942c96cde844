#include "src/ops/conv/packing.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "src/base/errors.h"

namespace padless::internal {
namespace {

using kernels::Panel;
using kernels::Product;

bool IsBroadcast(Product product) {
  return product == Product::kBroadcast || product == Product::kByteDot;
}

bool IsSpread(Product product) {
  return product == Product::kSpread || product == Product::kByteSpread;
}

// The accumulators per pixel of a product whose lanes span several groups.
int GroupVectors(Product product) {
  if (product == Product::kGroupsOf2) return 2;
  if (product == Product::kGroupsOf4) return 4;
  return product == Product::kGroupsOf8 ? 8 : 1;
}

// Panels whose lanes are output channels of one group.
void AddBroadcastPanels(const FilterShape& shape, int64_t element_size, int lanes, int max_vectors,
                        PackedWeights& packed) {
  const std::vector<int> widths =
      ChoosePanelWidths(*packed.kernel, CeilDiv(shape.group_outputs, lanes), max_vectors);
  const int64_t tap_bytes = shape.group_inputs * element_size;
  for (int64_t group = 0; group < shape.groups && !widths.empty(); ++group) {
    int64_t done = 0;
    for (const int vectors : widths) {
      const int64_t width = std::min(int64_t{vectors} * lanes, shape.group_outputs - done);
      packed.panels.push_back({nullptr, group * tap_bytes, tap_bytes,
                               group * shape.group_outputs + done, static_cast<int32_t>(width),
                               vectors});
      done += width;
    }
  }
}

// Panels of one vector of output channels, across groups.
void AddLanewisePanels(const FilterShape& shape, int64_t element_size, int lanes,
                       PackedWeights& packed) {
  for (int64_t channel = 0; channel < shape.outputs(); channel += lanes) {
    const int64_t width = std::min<int64_t>(lanes, shape.outputs() - channel);
    int64_t first_group = channel / shape.group_outputs;
    int64_t groups = (channel + width - 1) / shape.group_outputs - first_group + 1;
    if (IsSpread(packed.product) && shape.groups >= lanes) {  // A whole vector loads fastest.
      first_group = std::min(first_group, shape.groups - lanes);
      groups = lanes;
    }
    const int64_t group_bytes = shape.group_inputs * element_size;
    packed.panels.push_back({nullptr, first_group * group_bytes, groups * group_bytes, channel,
                             static_cast<int32_t>(width), GroupVectors(packed.product)});
    for (int lane = 0; lane < lanes && IsSpread(packed.product); ++lane) {
      packed.spread.push_back(static_cast<int32_t>(
          (channel + std::min<int64_t>(lane, width - 1)) / shape.group_outputs - first_group));
    }
  }
}

// Writes one panel's weights, zeros beyond the filter included.
class PanelWriter {
 public:
  PanelWriter(const Filter& filter, const PackedWeights& packed, const KernelTable& table)
      : filter_(filter),
        taps_(filter.taps()),
        packed_(packed),
        lanes_(table.conv.lanes),
        byte_dot_(table.byte_dot) {}

  int64_t VectorBytes() const { return lanes_ * kFloatBytes; }

  // Product::kByteDot's steps run on from one tap into the next.
  int64_t Steps() const {
    if (packed_.product != Product::kByteDot) return taps_ * packed_.steps_per_tap;
    return CeilDiv(taps_ * filter_.group_inputs, byte_dot_.depth);
  }

  void Write(const Panel& panel, char* to) const {
    for (int64_t step = 0, steps = Steps(); step < steps; ++step) {
      for (int64_t vector = 0; vector < panel.vectors; ++vector, to += VectorBytes()) {
        if (packed_.product == Product::kByteDot) {
          WriteWords(panel, step, vector, to);
          continue;
        }
        const int64_t tap = step / packed_.steps_per_tap;
        const int64_t tap_step = step % packed_.steps_per_tap;
        for (int64_t lane = 0; lane < lanes_; ++lane)
          WriteLane(panel, tap, tap_step, vector, lane, to);
      }
    }
  }

 private:
  template <class T>
  static void Put(char* vector, int64_t index, float weight) {
    reinterpret_cast<T*>(vector)[index] = static_cast<T>(weight);
  }

  void WriteWords(const Panel& panel, int64_t step, int64_t vector, char* to) const {
    const int64_t depth = byte_dot_.depth;
    const auto put = depth == 4 ? Put<int8_t> : Put<int16_t>;
    const int64_t length = taps_ * filter_.group_inputs;
    for (int64_t lane = 0; lane < lanes_; ++lane) {
      const int64_t output = vector * lanes_ + lane;
      for (int64_t k = 0; k < depth; ++k) {
        const int64_t input = step * depth + k;
        const bool exists = output < panel.width && input < length;
        put(to, byte_dot_.interleaved ? lane * depth + k : k * lanes_ + lane,
            exists ? filter_.weights[(panel.channel + output) * length + input] : 0);
      }
    }
  }

  void WriteLane(const Panel& panel, int64_t tap, int64_t step, int64_t vector, int64_t lane,
                 char* to) const {
    const auto weight = [&](int64_t output, int64_t input) {
      if (output >= panel.width || input >= filter_.group_inputs) return 0.0F;
      return filter_
          .weights[((panel.channel + output) * taps_ + tap) * filter_.group_inputs + input];
    };
    switch (packed_.product) {
      case Product::kBroadcast:
        return Put<float>(to, lane, weight(vector * lanes_ + lane, step));
      case Product::kDot:
        return Put<float>(to, lane, weight(vector, step * lanes_ + lane));
      case Product::kByteDepthwise:
      case Product::kByteSpread:
        return Put<int32_t>(to, lane, weight(lane, 0));
      default: {  // Depthwise and spread are groups with one accumulator.
        const int64_t input = lane % panel.vectors;
        return Put<float>(to, lane,
                          weight(lane - input + FloorMod(input - vector, panel.vectors), input));
      }
    }
  }

  const Filter& filter_;
  int64_t taps_;
  const PackedWeights& packed_;
  int64_t lanes_;
  const kernels::ByteDotKernel& byte_dot_;
};

}  // namespace

Product ChooseProduct(const FilterShape& shape, bool quantized, const KernelTable& table) {
  const int64_t lanes = table.conv.lanes;
  const int64_t inputs = shape.group_inputs;
  const int64_t outputs = shape.group_outputs;
  if (inputs == 1 && outputs == 1) return quantized ? Product::kByteDepthwise : Product::kDepthwise;
  if (inputs == 1 && outputs > 1 && outputs < lanes && shape.groups > 1) {
    return quantized ? Product::kByteSpread : Product::kSpread;
  }
  if (quantized) return Product::kByteDot;
  if (inputs == outputs && inputs < lanes && shape.groups > 1) {
    for (const Product product : {Product::kGroupsOf2, Product::kGroupsOf4, Product::kGroupsOf8}) {
      if (GroupVectors(product) == inputs) return product;
    }
  }
  // In multiplies per pixel; a sum across lanes costs about as much as eight.
  const int64_t dot_cost = outputs * (CeilDiv(inputs, lanes) * shape.taps() + 8);
  return outputs >= 1 && outputs <= 4 && dot_cost < inputs * shape.taps() ? Product::kDot
                                                                          : Product::kBroadcast;
}

std::vector<int> ChoosePanelWidths(const kernels::ConvKernel& kernel, int64_t vectors,
                                   int max_vectors) {
  std::vector<int> best;
  double best_cost = std::numeric_limits<double>::infinity();
  for (int widest = 1; widest <= max_vectors && kernel.tile_pixels[widest] > 0; ++widest) {
    const int64_t count = CeilDiv(vectors, widest);
    std::vector<int> widths;
    double cost = 0;
    for (int64_t i = 0; i < count; ++i) {
      const auto width = static_cast<int>(Length(EvenPart({0, vectors}, count, i)));
      widths.push_back(width);
      const int pixels = kernel.tile_pixels[width];
      // A step is bound by its multiplies, its loads or the latency of one multiply. Among equals,
      // the fewest loads win, and those of weights count more because they come from L2.
      const double bound = std::max({pixels * width, pixels + width, 8});
      cost += (bound + 0.01 * (pixels + 4 * width)) / pixels;
      // At a power-of-two stride, as many pixels as L1 has ways leave the weights none.
      if (pixels >= 8) cost += 0.05;
    }
    if (cost < best_cost) {
      best_cost = cost;
      best = std::move(widths);
    }
  }
  return best;
}

PackedWeights PackWeights(const Filter& filter, Product product, int64_t element_size,
                          const KernelTable& table, int max_vectors) {
  const int lanes = table.conv.lanes;
  PackedWeights packed;
  packed.product = product;
  packed.kernel = product == Product::kByteDot ? &table.byte_dot.kernel
                                               : &table.conv.by_product[static_cast<int>(product)];
  if (IsBroadcast(product) || product == Product::kDot) {
    int64_t depth = product == Product::kDot ? lanes : 1;
    if (product == Product::kByteDot) depth = table.byte_dot.depth;
    packed.steps_per_tap = CeilDiv(filter.group_inputs, depth);
    if (filter.group_inputs % depth == 0 || product == Product::kByteDot)
      packed.adjacent_tap_bytes = filter.group_inputs * element_size;
  }
  const PanelWriter writer(filter, packed, table);
  const int64_t column_bytes = writer.Steps() * writer.VectorBytes();

  if (IsBroadcast(product)) {
    // A panel is read once per tile, so it should stay in L2.
    const int64_t fitting = Caches().l2 * 5 / 8 / std::max<int64_t>(column_bytes, 1);
    AddBroadcastPanels(
        filter, element_size, lanes,
        static_cast<int>(std::min<int64_t>(max_vectors, std::max<int64_t>(fitting, 2))), packed);
  } else if (product == Product::kDot) {
    const int64_t tap_bytes = filter.group_inputs * element_size;
    const auto width = static_cast<int32_t>(filter.group_outputs);
    for (int64_t group = 0; group < filter.groups; ++group) {
      packed.panels.push_back({nullptr, group * tap_bytes, tap_bytes, group * width, width, width});
    }
  } else {
    AddLanewisePanels(filter, element_size, lanes, packed);
  }

  for (const Panel& panel : packed.panels) packed.bytes += panel.vectors * column_bytes;
  packed.memory = AllocateAligned(packed.bytes);
  char* to = packed.memory.get();
  for (Panel& panel : packed.panels) {
    panel.weights = to;
    writer.Write(panel, to);
    to += panel.vectors * column_bytes;
  }
  return packed;
}

std::string PackedWeights::Describe() const {
  static constexpr std::array<const char*, kernels::kProductCount> kNames = {
      "broadcast",   "dot",    "depthwise", "groups of 2",    "groups of 4",
      "groups of 8", "spread", "byte dot",  "byte depthwise", "byte spread"};
  const int vectors = panels.empty() ? 1 : panels.front().vectors;
  return Concat(kNames[static_cast<size_t>(product)], " tiles of ", kernel->tile_pixels[vectors],
                " pixels x ", vectors, " vectors, ", panels.size(), " panels");
}

}  // namespace padless::internal
