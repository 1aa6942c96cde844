#include "tests/support/texture.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace padless::testing {

Array WithTexture(Array noise, Texture texture, double extreme, uint64_t seed, int channel_axis) {
  const Shape& shape = noise.shape;
  if (shape.empty() || noise.values.empty()) return noise;
  if (channel_axis < 0) channel_axis += shape.size();
  const int64_t channels = shape[channel_axis];
  const int64_t inner = Volume({shape.begin() + channel_axis + 1, shape.end()});

  // A number from 0 to 1 for each channel and each pixel, and one that stretches of pixels share.
  // The stretches are of very different length, so that some cover whole rows.
  std::mt19937 generator(static_cast<uint_fast32_t>(seed));
  const auto draw = [&] { return std::uniform_real_distribution<double>()(generator); };
  std::vector<double> by_channel(channels);
  std::ranges::generate(by_channel, draw);
  std::vector<double> by_pixel(noise.values.size() / channels);
  std::ranges::generate(by_pixel, draw);
  std::vector<double> by_stretch;
  while (by_stretch.size() < by_pixel.size()) {
    const double length = std::pow(1 + static_cast<double>(by_pixel.size()) / 2, draw());
    by_stretch.insert(by_stretch.end(), static_cast<size_t>(length), draw());
  }

  for (int64_t i = 0; i < std::ssize(noise.values); ++i) {
    const int64_t pixel = i / inner / channels * inner + i % inner;
    const double stretch = by_stretch[pixel];
    double& x = noise.values[i];
    switch (texture) {
      case Texture::kOffset:
        x += extreme;
        break;
      case Texture::kOutliers:
        if (by_pixel[pixel] < 0.03) x = by_pixel[pixel] < 0.015 ? extreme : x * extreme;
        break;
      case Texture::kSilences:
        x = stretch < 0.5 ? 0 : x;
        break;
      case Texture::kMask:
        x = stretch < 0.5 ? 0 : 1;
        break;
      case Texture::kLevels:
        x *= std::pow(extreme, stretch);
        break;
      case Texture::kUnevenChannels:
        x *= std::pow(extreme, 2 * by_channel[i / inner % channels] - 1);
        break;
      case Texture::kSpikes:
        x = by_pixel[pixel] < 0.1 ? x : 0;
        break;
    }
    x = static_cast<float>(x);
  }
  return noise;
}

}  // namespace padless::testing
