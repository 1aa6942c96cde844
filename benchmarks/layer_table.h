// Reading layer tables, the CSV format of benchmarks/layers/README.md.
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

}  // namespace padless::bench

#endif  // PADLESS_BENCHMARKS_LAYER_TABLE_H_
