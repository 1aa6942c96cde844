#include "benchmarks/report.h"

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "benchmarks/csv_text.h"
#include "benchmarks/machine.h"

namespace padless::bench {
namespace {

struct Summary {
  void Add(const Measurement& m) {
    const auto count = static_cast<double>(m.layer->count);
    padless_us += count * m.padless_us;
    flops += count * m.flops;
    if (!m.peer_us) return;
    compared_us += count * m.padless_us;
    peer_us += count * *m.peer_us;
    log_ratios += std::log(m.Ratio());
    worst = std::min(worst, m.Ratio());
    ++compared;
  }

  std::string name;
  double padless_us = 0;
  double flops = 0;
  // Over the layers that the peer ran.
  int compared = 0;
  double compared_us = 0;
  double peer_us = 0;
  double log_ratios = 0;
  double worst = INFINITY;
};

// In order of first appearance.
template <class NameOf>
std::vector<Summary> Summarize(std::span<const Measurement> results, const NameOf& name_of) {
  std::vector<Summary> summaries;
  for (const Measurement& m : results) {
    const std::string name = name_of(*m.layer);
    const auto found = std::find_if(summaries.begin(), summaries.end(),
                                    [&](const Summary& s) { return s.name == name; });
    (found != summaries.end() ? *found : summaries.emplace_back(Summary{name})).Add(m);
  }
  return summaries;
}

std::string KindOf(const Layer& layer) {
  using Pair = std::array<int64_t, 2>;
  if (layer.IsPool()) return "pooling";
  if (layer.op == LayerOp::kConvTranspose) return "transposed";
  if (layer.upsample > 1) return "resize-convolution";
  if (layer.IsDepthwise()) return "depthwise";
  const bool large_3x3 = layer.kernel == Pair{3, 3} && layer.stride == Pair{1, 1} &&
                         layer.dilation == Pair{1, 1} && layer.groups == 1 &&
                         std::min(layer.in_channels, layer.out_channels) >= 32 &&
                         std::min(layer.size[0], layer.size[1]) >= 28;
  return large_3x3 ? "dense 3x3, maps of 28 and more" : "other dense and grouped";
}

void PrintLayers(std::span<const Measurement> results, double fma_peak, int threads,
                 bool with_peer) {
  std::string network;
  for (const Measurement& m : results) {
    if (m.layer->network != network) {
      network = m.layer->network;
      std::printf("\n%-40s %5s %-17s %9s %7s %9s %7s %8s", network.c_str(), "count", "algorithm",
                  "us", "GFLOP/s", "of limit", "prep us", "extra kB");
      std::printf(with_peer ? " %9s %8s %6s\n" : "\n", "peer us", "extra kB", "ratio");
    }
    const double seconds = m.padless_us / 1e6 * threads;
    const double of_fma = m.flops / seconds / fma_peak;
    const double of_copy = m.bytes / seconds / CopyBandwidth(m.bytes / threads);
    std::printf("  %-38s %5d %-17s %9.1f %7.1f %4.0f%% %s %7.1f %8.1f", m.layer->Name().c_str(),
                static_cast<int>(m.layer->count), m.algorithm.c_str(), m.padless_us,
                m.flops / m.padless_us / 1e3, 100 * std::max(of_fma, of_copy),
                of_fma >= of_copy ? "fma" : "mem", m.prepare_us,
                static_cast<double>(m.padless_extra_bytes) / 1e3);
    if (m.peer_us) {
      std::printf(" %9.1f %8.1f %6.2f", *m.peer_us, static_cast<double>(m.peer_extra_bytes) / 1e3,
                  m.Ratio());
    }
    std::printf("\n");
  }
}

}  // namespace

void PrintReport(std::span<const Measurement> results, const Settings& settings,
                 const std::string& peer) {
  const double fma_peak = MeasureFmaPeak(settings.isa);
  std::printf("%s%s%s\n", DescribeSettings(settings).c_str(),
              peer.empty() ? "" : "; ratio is the time of ",
              peer.empty() ? "" : (peer + " over ours").c_str());
  std::printf(
      "Limits per thread: fma is %.1f float GFLOP/s; mem is memcpy over as many bytes as the layer "
      "has.\n"
      "GFLOP/s counts the plain sum, so Winograd, skipped padding and 8 bits can pass 100%%.\n",
      fma_peak / 1e9);
  PrintLayers(results, fma_peak, settings.threads, !peer.empty());

  std::printf("\n%-32s %10s %8s", "networks, weighted by count", "ms", "GFLOP/s");
  std::printf(peer.empty() ? "\n" : " %10s %6s\n", "peer ms", "ratio");
  for (const Summary& s : Summarize(results, [](const Layer& layer) { return layer.network; })) {
    std::printf("  %-30s %10.3f %8.1f", s.name.c_str(), s.padless_us / 1e3,
                s.flops / s.padless_us / 1e3);
    if (s.compared > 0) std::printf(" %10.3f %6.2f", s.peer_us / 1e3, s.peer_us / s.compared_us);
    std::printf(s.compared > 0 && s.compared_us < s.padless_us
                    ? "  (only layers that the peer has)\n"
                    : "\n");
  }
  if (peer.empty()) return;

  std::printf("\n%-32s %10s %8s %10s\n", "ratios by kind", "layers", "geomean", "worst");
  std::vector<Summary> kinds = Summarize(results, KindOf);
  for (const Summary& all : Summarize(results, [](const Layer&) { return "all layers"; }))
    kinds.push_back(all);
  for (const Summary& s : kinds) {
    if (s.compared == 0) continue;
    std::printf("  %-30s %10d %8.2f %10.2f\n", s.name.c_str(), s.compared,
                std::exp(s.log_ratios / s.compared), s.worst);
  }
}

void WriteCsv(std::ostream& out, const std::vector<std::string>& header,
              std::span<const Measurement> results, bool with_peer) {
  const std::vector<std::string> added = {"algorithm", "padless_us", "peer_us"};
  const auto write = [&](const std::vector<std::string>& cells,
                         const std::vector<std::string>& values) {
    std::vector<std::string> line;
    for (size_t i = 0; i < header.size(); ++i) {
      if (std::count(added.begin(), added.end(), NormalizeName(header[i])) == 0)
        line.push_back(cells[i]);
    }
    line.insert(line.end(), values.begin(), values.end() - (with_peer ? 0 : 1));
    out << CsvLine(line);
  };
  write(header, added);
  for (const Measurement& m : results) {
    write(m.layer->cells,
          {m.algorithm, std::to_string(m.padless_us), m.peer_us ? std::to_string(*m.peer_us) : ""});
  }
}

}  // namespace padless::bench
