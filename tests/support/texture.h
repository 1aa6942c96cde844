// Inputs as they really come, which noise of one size is not.
#ifndef PADLESS_TESTS_SUPPORT_TEXTURE_H_
#define PADLESS_TESTS_SUPPORT_TEXTURE_H_

#include <cstdint>

#include "tests/support/problem.h"

namespace padless::testing {

enum class Texture {
  kOffset,          // Small changes on a large constant, as in air pressure.
  kOutliers,        // A few pixels that are far larger, as no-data values are.
  kSilences,        // Stretches of zeros.
  kMask,            // Stretches of zeros and of ones.
  kLevels,          // Stretches of different loudness.
  kUnevenChannels,  // Channels of very different size.
  kSpikes,          // Mostly zeros.
};
inline constexpr int kTextureCount = 7;

// Reshapes `noise`, whose values are about 1 in size. No factor or offset exceeds `extreme`, or is
// below its inverse. The result is rounded to float.
Array WithTexture(Array noise, Texture texture, double extreme, uint64_t seed,
                  int channel_axis = -1);

}  // namespace padless::testing

#endif  // PADLESS_TESTS_SUPPORT_TEXTURE_H_
