#include "benchmarks/sweep.h"

#include <algorithm>
#include <sstream>

#include "tests/support/random_problem.h"

namespace padless::bench {
namespace {

using testing::Dice;

// Below the first, a call is mostly overhead; above the second, a sweep would take too long.
constexpr double kLeastWork = 1e5;
constexpr double kMostWork = 1e9;
constexpr double kMostElements = 3e6;

int64_t AnyChannels(Dice& dice) {
  return dice.Pick<int64_t>({1,  2,  3,  4,  6,   8,   12,  16,  20,  24,  32,  40,  48,
                             58, 64, 80, 96, 128, 144, 192, 256, 384, 512, 768, 1024});
}

void ChooseChannels(Dice& dice, Layer& layer) {
  layer.network = dice.Pick<const char*>({"dense", "dense", "dense", "depthwise", "depthwise",
                                          "grouped", "transposed", "max_pool", "avg_pool"});
  layer.in_channels = layer.out_channels = AnyChannels(dice);
  if (layer.network == "max_pool") layer.op = LayerOp::kMaxPool;
  if (layer.network == "avg_pool") layer.op = LayerOp::kAvgPool;
  if (layer.network == "transposed") layer.op = LayerOp::kConvTranspose;
  if (layer.network == "dense" || layer.network == "transposed") {
    layer.out_channels = AnyChannels(dice);
  } else if (layer.network == "depthwise") {
    layer.groups = layer.in_channels;
    layer.out_channels *= dice.Pick<int64_t>({1, 1, 1, 1, 1, 1, 2, 4});
  } else if (layer.network == "grouped") {
    const auto group_channels = [&] {
      return dice.Pick<int64_t>({1, 2, 3, 4, 8, 12, 16, 24, 32, 48});
    };
    layer.groups = dice.Pick<int64_t>({2, 3, 4, 8, 16, 32, 64});
    layer.in_channels = layer.groups * group_channels();
    layer.out_channels = dice.OneIn(2) ? layer.in_channels : layer.groups * group_channels();
  }
}

void ChooseWindow(Dice& dice, Layer& layer) {
  if (dice.OneIn(4)) {
    layer.size = {1, dice.Pick<int64_t>({50, 128, 300, 1000, 4096, 16000})};
    layer.kernel = {1, dice.Pick<int64_t>({1, 2, 3, 4, 5, 7, 9, 11, 15, 16, 31, 64, 129})};
    layer.stride = {1, dice.Pick<int64_t>({1, 1, 1, 1, 2, 2, 4, 8})};
  } else {
    const auto height = dice.Pick<int64_t>({7, 10, 14, 19, 28, 40, 56, 75, 112, 160, 224, 512});
    layer.size = {height, dice.OneIn(4) ? height * 4 / 3 : height};
    layer.kernel.fill(dice.Pick<int64_t>({1, 2, 3, 3, 3, 3, 4, 5, 5, 7, 7, 9, 11, 13, 21, 31}));
    if (dice.OneIn(6)) layer.kernel[dice.Between(0, 1)] = 1;
    layer.stride.fill(dice.Pick<int64_t>({1, 1, 1, 1, 1, 2, 2, 2, 3, 4}));
  }
  const bool is_conv = layer.op == LayerOp::kConv;
  const int64_t dilation = is_conv && dice.OneIn(6) ? dice.Pick<int64_t>({2, 3, 4, 8, 12}) : 1;
  for (int axis = 0; axis < 2; ++axis) {
    if (layer.stride[axis] == 1 && layer.kernel[axis] > 1) layer.dilation[axis] = dilation;
  }
}

bool IsPlausible(const Layer& layer, bool padded) {
  double inputs = static_cast<double>(layer.batch);
  double outputs = inputs;
  double taps = 1;
  for (int axis = 0; axis < 2; ++axis) {
    const int64_t extent = (layer.kernel[axis] - 1) * layer.dilation[axis] + 1;
    // Only a 1x1 convolution skips inputs.
    const bool may_skip = layer.op == LayerOp::kConv && layer.stride[axis] == 2;
    if (extent > (padded ? 2 * layer.size[axis] - 1 : layer.size[axis])) return false;
    if (layer.stride[axis] > layer.kernel[axis] && !may_skip) return false;
    const auto size = static_cast<double>(layer.size[axis]);
    const auto stride = static_cast<double>(layer.stride[axis]);
    inputs *= size;
    outputs *= layer.op == LayerOp::kConvTranspose ? size * stride : size / stride;
    taps *= static_cast<double>(layer.kernel[axis]);
  }
  const int64_t group_inputs = layer.IsPool() ? 1 : layer.in_channels / layer.groups;
  const double weights = taps * static_cast<double>(group_inputs * layer.out_channels);
  const double work = weights * std::min(inputs, outputs);
  const double elements = std::max({inputs * static_cast<double>(layer.in_channels),
                                    outputs * static_cast<double>(layer.out_channels), weights});
  return work >= kLeastWork && work <= kMostWork && elements <= kMostElements &&
         (taps > 1 || !layer.IsPool());
}

}  // namespace

// Goes through the table reader, so that --csv can write the layers back.
LayerTable RandomLayers(int count, uint64_t seed) {
  static constexpr std::array kOps = {"conv", "conv_transpose", "max_pool", "avg_pool"};
  Dice dice(seed);
  std::vector<std::string> rows;
  while (std::ssize(rows) < count) {
    Layer layer;
    layer.batch = dice.OneIn(8) ? 4 : 1;
    ChooseChannels(dice, layer);
    ChooseWindow(dice, layer);
    const bool padded = !dice.OneIn(5);
    const bool repeats = padded && layer.op != LayerOp::kConvTranspose && dice.OneIn(3);
    const char* const border =
        repeats ? dice.Pick<const char*>({"reflect", "symmetric", "edge", "wrap"}) : "constant";
    if (!IsPlausible(layer, padded)) continue;
    std::ostringstream row;
    row << layer.network << ',' << kOps[static_cast<size_t>(layer.op)];
    for (const int64_t number :
         {layer.batch, layer.size[0], layer.size[1], layer.in_channels, layer.out_channels,
          layer.kernel[0], layer.kernel[1], layer.stride[0], layer.stride[1], layer.dilation[0],
          layer.dilation[1], layer.groups}) {
      row << ',' << number;
    }
    row << ',' << (padded ? "same" : "valid") << ',' << border << '\n';
    rows.push_back(row.str());
  }
  std::ranges::sort(rows);
  std::string text =
      "network,op,batch,height,width,in_channels,out_channels,kernel_h,kernel_w,stride_h,stride_w,"
      "dilation_h,dilation_w,groups,padding,border\n";
  for (const std::string& row : rows) text += row;
  return ParseLayerTable(text, "the sweep");
}

}  // namespace padless::bench
