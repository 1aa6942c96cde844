// padless_bench's command line.
#ifndef PADLESS_BENCHMARKS_OPTIONS_H_
#define PADLESS_BENCHMARKS_OPTIONS_H_

#include <optional>
#include <string>
#include <vector>

#include "benchmarks/contender.h"
#include "benchmarks/layer_table.h"

namespace padless::bench {

struct Options {
  LayerTable table;
  Settings settings;
  std::string peer;
  std::string csv_path;
  bool explain = false;
  bool in_order = false;
  bool graph = false;
  int sweep = 0;
  int rounds = 21;
  std::vector<std::string> benchmark_flags;  // The --benchmark_* ones, for Google Benchmark.
};

// Prints the help and returns nothing for --help. Throws std::runtime_error for bad flags or
// tables.
std::optional<Options> ParseOptions(int argc, char** argv);

}  // namespace padless::bench

#endif  // PADLESS_BENCHMARKS_OPTIONS_H_
