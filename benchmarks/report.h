// The benchmark's tables.
#ifndef PADLESS_BENCHMARKS_REPORT_H_
#define PADLESS_BENCHMARKS_REPORT_H_

#include <ostream>
#include <span>
#include <string>
#include <vector>

#include "benchmarks/trial.h"

namespace padless::bench {

// To standard output: each layer, each network, and with a peer each kind of layer. `peer` is its
// description, or empty.
void PrintReport(std::span<const Measurement> results, const Settings& settings,
                 const std::string& peer);

// The input's columns, less any results of an earlier run, and then this run's.
void WriteCsv(std::ostream& out, const std::vector<std::string>& header,
              std::span<const Measurement> results, bool with_peer);

}  // namespace padless::bench

#endif  // PADLESS_BENCHMARKS_REPORT_H_
