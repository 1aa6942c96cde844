// Timing padless and a peer in turns. A shared machine's speed swings twofold within seconds, so
// only samples taken milliseconds apart can be compared, and only their medians are kept.
#ifndef PADLESS_BENCHMARKS_TRIAL_H_
#define PADLESS_BENCHMARKS_TRIAL_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "benchmarks/contender.h"

namespace padless::bench {

struct Measurement {
  const Layer* layer = nullptr;
  std::string algorithm;
  double flops = 0;  // Of the plain sum, padding included.
  double bytes = 0;  // Input, output and weights.
  double prepare_us = 0;
  double padless_us = 0;
  int64_t padless_extra_bytes = 0;
  std::optional<double> peer_us;
  int64_t peer_extra_bytes = 0;

  // Above 1, padless is the faster; 0 without a peer.
  double Ratio() const { return peer_us.value_or(0) / padless_us; }
};

// One layer run over and over, so that its data stays in cache; or, `in_order`, a whole network's
// layers one after the other, each occurrence with weights and tensors of its own.
class Trial {
 public:
  // Checks every result, and throws std::runtime_error on a mismatch. `peer` may be null.
  Trial(std::span<const Layer> layers, bool in_order, const Settings& settings, const Peer* peer);

  // Gives each side one turn.
  void RunRound();

  std::vector<Measurement> Results() const;

 private:
  struct Side {
    Contender contender;
    int64_t repeats = 1;
    std::vector<double> seconds = {};
  };
  // One occurrence of a layer. Side 0 is padless.
  struct Entry {
    Measurement measurement;
    std::vector<Side> sides;
  };

  static Entry MakeEntry(const Layer& layer, const Settings& settings, const Peer* peer,
                         bool check);

  std::vector<Entry> entries_;
  size_t side_count_ = 0;
  bool in_order_;
};

}  // namespace padless::bench

#endif  // PADLESS_BENCHMARKS_TRIAL_H_
