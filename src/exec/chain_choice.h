// Whether a chain pays, and in what bands it should run.
#ifndef PADLESS_SRC_EXEC_CHAIN_CHOICE_H_
#define PADLESS_SRC_EXEC_CHAIN_CHOICE_H_

#include "src/exec/chain.h"
#include "src/runtime/caches.h"

namespace padless::internal {

struct ChainChoice {
  BandSize band;
  // The cycles that it saves over running the links whole, one after the other. Negative for a
  // loss.
  double gain;
  // More threads would lose the gain again, by computing halos twice and waiting for each other.
  int most_slots;
};

ChainChoice ChooseBands(std::span<const Link> links, const CacheSizes& caches);

// If not, a chain gains nothing by enclosing a tensor of this size.
bool MayLeaveCache(int64_t bytes, const CacheSizes& caches);

}  // namespace padless::internal

#endif  // PADLESS_SRC_EXEC_CHAIN_CHOICE_H_
