// padless_bench. Each Trial is one Google Benchmark whose iterations are its rounds.
#include <benchmark/benchmark.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <iostream>
#include <stdexcept>

#include "benchmarks/blocks.h"
#include "benchmarks/options.h"
#include "benchmarks/report.h"
#include "benchmarks/trial.h"

namespace padless::bench {
namespace {

// The tables come at the end; meanwhile, one line on a terminal, or a line for every tenth in a
// log.
class Progress : public benchmark::BenchmarkReporter {
 public:
  explicit Progress(size_t total) : total_(total) {}

  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    if (++done_ % std::max<size_t>(terminal_ ? 1 : total_ / 10, 1) != 0) return;
    std::cerr << "[" << done_ << "/" << total_ << "] " << runs.front().run_name.function_name
              << (terminal_ ? "\033[K\r" : "\n");
  }
  void Finalize() override { std::cerr << (terminal_ ? "\033[K" : ""); }

 private:
  size_t total_;
  size_t done_ = 0;
  bool terminal_ = isatty(STDERR_FILENO) != 0;
};

void Explain(const Options& options) {
  for (const Layer& layer : options.table.layers) {
    NamingLayer(layer, [&] {
      const Settings& settings = options.settings;
      const testing::Problem problem = ProblemFor(layer, settings);
      const Plan plan = MakePadlessLayer(problem, settings).plan;
      std::cout << layer.network << ": " << layer.Name() << "\n" << *plan.Describe() << "\n";
    });
  }
}

// Single layers, or the stretches of the table that belong to one network.
std::vector<std::span<const Layer>> SplitIntoTrials(const Options& options) {
  std::vector<std::span<const Layer>> trials;
  for (const Layer& layer : options.table.layers) {
    if ((options.in_order || options.graph) && !trials.empty() &&
        trials.back().back().network == layer.network) {
      trials.back() = {trials.back().data(), trials.back().size() + 1};
    } else {
      trials.emplace_back(&layer, 1);
    }
  }
  return trials;
}

std::vector<Measurement> Measure(const Options& options, const Peer* peer) {
  std::vector<Measurement> results;
  const std::vector<std::span<const Layer>> trials = SplitIntoTrials(options);
  for (const std::span<const Layer> layers : trials) {
    const auto run = [&, layers](benchmark::State& state) {
      Trial trial(layers, options.in_order, options.settings, peer);
      while (state.KeepRunning()) trial.RunRound();
      for (const Measurement& m : trial.Results()) {
        state.counters["padless_us"].value += m.padless_us;
        if (m.peer_us) state.counters["peer_us"].value += *m.peer_us;
        results.push_back(m);
      }
    };
    const std::string name =
        options.in_order ? layers[0].network : layers[0].network + "/" + layers[0].Name();
    benchmark::RegisterBenchmark(name.c_str(), run)->Iterations(options.rounds);
  }
  Progress progress(trials.size());
  if (benchmark::RunSpecifiedBenchmarks(&progress) == 0)
    throw std::runtime_error("no layer was run");
  return results;
}

// One timing in a few hundred is spoiled by the machine, so a layer is slow only if it is so twice.
void ListSlowLayers(std::span<const Measurement> results, const Options& options,
                    const Peer& peer) {
  constexpr double kSlowRatio = 0.8;
  std::vector<std::pair<Measurement, Measurement>> slow;
  for (const Measurement& first : results) {
    if (!first.peer_us || first.Ratio() >= kSlowRatio) continue;
    Trial trial({first.layer, 1}, /*in_order=*/false, options.settings, &peer);
    for (int round = 0; round < options.rounds; ++round) trial.RunRound();
    const Measurement second = trial.Results().front();
    if (second.Ratio() < kSlowRatio) slow.emplace_back(first, second);
  }
  std::ranges::sort(slow, {}, [](const auto& pair) { return pair.second.Ratio(); });
  std::printf("\n%zu of %zu layers are below %.1f twice running\n", slow.size(), results.size(),
              kSlowRatio);
  for (const auto& [first, second] : slow) {
    std::printf("  %-46s %-17s %9.1f us %6.2f %6.2f\n", first.layer->Name().c_str(),
                first.algorithm.c_str(), second.padless_us, first.Ratio(), second.Ratio());
  }
}

void Main(int argc, char** argv) {
  std::optional<Options> options = ParseOptions(argc, argv);
  if (!options) return;
  std::vector<char*> flags = {argv[0]};
  for (std::string& flag : options->benchmark_flags) flags.push_back(flag.data());
  auto unknown = static_cast<int>(flags.size());
  benchmark::Initialize(&unknown, flags.data());
  if (unknown > 1)
    throw std::runtime_error(std::string("unknown argument ") + flags[1] + "; see --help");
  if (options->graph) return CompareBlocks(SplitIntoTrials(*options), *options);
  if (options->explain) return Explain(*options);

  const Peer peer = options->peer.empty() ? Peer() : FindPeer(options->peer, options->settings);
  const auto check_csv = [&](const std::ofstream& file) {
    if (!file) throw std::runtime_error("cannot write " + options->csv_path);
  };
  // Before the long run, but without emptying the file.
  if (!options->csv_path.empty()) check_csv(std::ofstream(options->csv_path, std::ios::app));

  const std::vector<Measurement> results = Measure(*options, peer.make ? &peer : nullptr);
  PrintReport(results, options->settings, peer.description);
  if (options->sweep > 0 && peer.make) ListSlowLayers(results, *options, peer);
  if (options->csv_path.empty()) return;
  std::ofstream csv(options->csv_path);
  WriteCsv(csv, options->table.header, results, !options->peer.empty());
  csv.close();
  check_csv(csv);
}

}  // namespace
}  // namespace padless::bench

int main(int argc, char** argv) {
  try {
    padless::bench::Main(argc, argv);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "\npadless_bench: " << error.what() << "\n";
    return 1;
  }
}
