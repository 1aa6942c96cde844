#include "benchmarks/trial.h"

#include <algorithm>

#include "benchmarks/check.h"
#include "benchmarks/timing.h"
#include "tests/support/solve.h"

namespace padless::bench {
namespace {

Measurement Describe(const Layer& layer, const testing::Problem& problem,
                     const PadlessLayer& ours) {
  const auto inputs = static_cast<double>(problem.input.values.size());
  const auto weights = static_cast<double>(problem.weights.values.size());
  const auto outputs = static_cast<double>(testing::Volume(ours.plan.output_shape()));
  const double pixels = layer.op == LayerOp::kConvTranspose
                            ? inputs / static_cast<double>(layer.in_channels)
                            : outputs / static_cast<double>(layer.out_channels);
  Measurement measurement;
  measurement.layer = &layer;
  measurement.algorithm = ours.plan.algorithm();
  measurement.flops = layer.IsPool()
                          ? outputs * static_cast<double>(layer.kernel[0] * layer.kernel[1])
                          : 2 * pixels * weights;
  measurement.bytes = (inputs + weights + outputs) * ElementSize(problem.InputType());
  measurement.prepare_us = ours.prepare_us;
  measurement.padless_extra_bytes = ours.contender.extra_bytes;
  return measurement;
}

}  // namespace

Trial::Entry Trial::MakeEntry(const Layer& layer, const Settings& settings, const Peer* peer,
                              bool check) {
  testing::Problem problem = ProblemFor(layer, settings);
  problem.conv.precision = settings.precision;
  // Whether or not a side then rounds, it must pass the check for float32.
  if (settings.precision == Precision::kBfloat16) problem = testing::InBfloat16(problem);
  const PadlessLayer ours = MakePadlessLayer(problem, settings);
  const std::vector<Contender> peers =
      peer != nullptr ? peer->make(layer, problem, ours.plan) : std::vector<Contender>();
  Entry entry = {Describe(layer, problem, ours), {{ours.contender}}};
  for (const Contender& contender : peers) entry.sides.push_back({contender});
  for (const Side& side : entry.sides) side.contender.run();
  if (check) CheckOutputs(problem, ours.contender.output(), peers);
  return entry;
}

Trial::Trial(std::span<const Layer> layers, bool in_order, const Settings& settings,
             const Peer* peer)
    : in_order_(in_order) {
  // Repeats of a layer are spread out, as the blocks of a network are.
  for (int64_t occurrence = 0, added = 1; added > 0 && (in_order || occurrence == 0);
       ++occurrence) {
    added = 0;
    for (const Layer& layer : layers) {
      if (occurrence >= layer.count) continue;
      NamingLayer(layer,
                  [&] { entries_.push_back(MakeEntry(layer, settings, peer, occurrence == 0)); });
      side_count_ = std::max(side_count_, entries_.back().sides.size());
      ++added;
    }
  }
  if (in_order) return;
  for (Side& side : entries_.front().sides) side.repeats = RepeatsPerTurn(side.contender.run);
}

void Trial::RunRound() {
  for (size_t turn = 0; turn < side_count_; ++turn) {
    for (Entry& entry : entries_) {
      // In a network, a layer that the peer has fewer ways for still runs, to keep the caches
      // honest.
      if (turn > 0 && entry.sides.size() == 1) continue;
      Side& side = entry.sides[std::min(turn, entry.sides.size() - 1)];
      side.seconds.push_back(SecondsPerWarmCall(side.contender.run, side.repeats));
    }
  }
}

std::vector<Measurement> Trial::Results() const {
  std::vector<Measurement> results;
  for (const Entry& entry : entries_) {
    const Layer* const layer = entry.measurement.layer;
    if (std::any_of(results.begin(), results.end(),
                    [&](const Measurement& m) { return m.layer == layer; }))
      break;
    Measurement& result = results.emplace_back(entry.measurement);
    for (size_t i = 0; i < entry.sides.size(); ++i) {
      std::vector<double> seconds;
      for (const Entry& other : entries_) {
        if (other.measurement.layer != layer) continue;
        seconds.insert(seconds.end(), other.sides[i].seconds.begin(), other.sides[i].seconds.end());
      }
      const double us = Median(seconds) * 1e6;
      if (i == 0) {
        result.padless_us = us;
      } else if (!result.peer_us || us < *result.peer_us) {
        result.peer_us = us;
        result.peer_extra_bytes = entry.sides[i].contender.extra_bytes;
      }
    }
  }
  return results;
}

}  // namespace padless::bench
