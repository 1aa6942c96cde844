// Reading and writing layer tables, the CSV format of benchmarks/layers/README.md.
#ifndef PADLESS_BENCHMARKS_LAYER_TABLE_H_
#define PADLESS_BENCHMARKS_LAYER_TABLE_H_

#include <string>
#include <string_view>
#include <vector>

#include "benchmarks/layer.h"

namespace padless::bench {

struct LayerTable {
  std::vector<std::string> header;
  std::vector<Layer> layers;
};

// Takes a table as spreadsheets save it. Throws std::runtime_error, naming `source`, the line and
// the column.
LayerTable ParseLayerTable(std::string_view text, const std::string& source);

// A column's name as the reader matches it: "In Channels" is "in_channels".
std::string NormalizeName(std::string_view name);

// One line of CSV, with its line end.
std::string CsvLine(const std::vector<std::string>& cells);

}  // namespace padless::bench

#endif  // PADLESS_BENCHMARKS_LAYER_TABLE_H_
