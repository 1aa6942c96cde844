#include "benchmarks/layer_table.h"

#include <csv.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>
#include <sstream>
#include <stdexcept>

namespace padless::bench {
namespace {

struct Record {
  int line = 0;
  std::vector<std::string> cells;
};

std::string Trim(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t");
  if (first == std::string_view::npos) return "";
  return std::string(text.substr(first, text.find_last_not_of(" \t") - first + 1));
}

// Leaves out records whose cells are all empty.
std::vector<Record> SplitRecords(std::string_view text, char delimiter) {
  struct State {
    int line = 1;
    Record current;
    std::vector<Record> records;
  } state;
  const auto on_cell = [](void* cell, size_t size, void* context) {
    State& s = *static_cast<State*>(context);
    if (s.current.cells.empty()) s.current.line = s.line;
    s.current.cells.push_back(Trim({static_cast<const char*>(cell), size}));
  };
  const auto on_record = [](int /*terminator*/, void* context) {
    State& s = *static_cast<State*>(context);
    const auto& cells = s.current.cells;
    if (std::count(cells.begin(), cells.end(), "") != std::ssize(cells))
      s.records.push_back(s.current);
    s.current = {};
  };
  csv_parser parser = {};
  csv_init(&parser, 0);
  csv_set_delim(&parser, delimiter);
  // Fed byte by byte, since the parser does not count lines.
  for (size_t i = 0; i < text.size(); ++i) {
    csv_parse(&parser, &text[i], 1, on_cell, on_record, &state);
    if (text[i] == '\n' || (text[i] == '\r' && text.substr(i, 2) != "\r\n")) ++state.line;
  }
  csv_fini(&parser, on_cell, on_record, &state);
  csv_free(&parser);
  return state.records;
}

bool IsHeader(const Record& record) {
  return std::count_if(record.cells.begin(), record.cells.end(), [](const std::string& cell) {
           const std::string name = NormalizeName(cell);
           return name == "height" || name == "width" || name == "in_channels" || name == "op";
         }) >= 2;
}

// Spreadsheets write a whole number as 3, 3.0, 3,00 or 3E+00. 3.000 could be three thousand.
std::optional<int64_t> ParseWhole(std::string text) {
  std::replace(text.begin(), text.end(), ',', '.');
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || text.ends_with(".000") ||
      value != std::trunc(value) || std::abs(value) > 1e15) {
    return std::nullopt;
  }
  return static_cast<int64_t>(value);
}

class RowReader {
 public:
  RowReader(const Record& header, const Record& row, const std::string& source)
      : header_(header), row_(row), origin_(source + ", line " + std::to_string(row.line)) {}

  Layer Read() const {
    Layer layer;
    layer.origin = origin_;
    layer.cells = row_.cells;
    for (size_t i = header_.cells.size(); i < row_.cells.size(); ++i) {
      if (row_.cells[i].empty()) continue;
      throw std::runtime_error(origin_ + ", column " + std::to_string(i + 1) + ": \"" +
                               row_.cells[i] + "\" is past the header's last column");
    }
    layer.cells.resize(header_.cells.size());
    layer.network = Cell("network").empty() ? "layers" : Cell("network");
    layer.op = Choice<LayerOp>("op", {{"conv", LayerOp::kConv},
                                      {"conv_transpose", LayerOp::kConvTranspose},
                                      {"max_pool", LayerOp::kMaxPool},
                                      {"avg_pool", LayerOp::kAvgPool}});
    layer.batch = Number("batch", 1);
    layer.size = {Number("height"), Number("width")};
    layer.in_channels = Number("in_channels");
    layer.out_channels =
        layer.IsPool() ? Number("out_channels", layer.in_channels) : Number("out_channels");
    layer.kernel = {Number("kernel_h"), Number("kernel_w")};
    layer.stride = {Number("stride_h", 1), Number("stride_w", 1)};
    layer.dilation = {Number("dilation_h", 1), Number("dilation_w", 1)};
    layer.groups = Number("groups", 1);
    layer.padding = ReadPadding();
    layer.border = Choice<Border>("border", {{"constant", Border::kConstant},
                                             {"reflect", Border::kReflect},
                                             {"symmetric", Border::kSymmetric},
                                             {"edge", Border::kEdge},
                                             {"wrap", Border::kWrap}});
    layer.upsample = Number("upsample", 1);
    layer.count = Number("count", 1);
    if (layer.IsPool() && layer.out_channels != layer.in_channels)
      Fail("out_channels", "must equal in_channels in a pool");
    if (layer.op != LayerOp::kConv && layer.upsample != 1)
      Fail("upsample", "must be 1 unless op is conv");
    if (layer.in_channels % layer.groups != 0 || layer.out_channels % layer.groups != 0) {
      Fail("groups", "must divide in_channels and out_channels");
    }
    return layer;
  }

 private:
  size_t Column(const std::string& name) const {
    const auto is_named = [&](const std::string& cell) { return NormalizeName(cell) == name; };
    if (std::count_if(header_.cells.begin(), header_.cells.end(), is_named) > 1) {
      throw std::runtime_error(origin_ + ": the header has two columns named " + name);
    }
    return std::find_if(header_.cells.begin(), header_.cells.end(), is_named) -
           header_.cells.begin();
  }

  std::string Cell(const std::string& name) const {
    const size_t column = Column(name);
    if (column == header_.cells.size()) return "";
    // A row cut short is more likely damaged than asking for defaults.
    if (column >= row_.cells.size()) Fail(name, "is missing: the row ends early");
    return row_.cells[column];
  }

  [[noreturn]] void Fail(const std::string& name, const std::string& rule) const {
    const size_t column = Column(name);
    if (column == header_.cells.size()) {
      throw std::runtime_error(origin_ + ": the table needs a column named " + name);
    }
    const std::string cell = column < row_.cells.size() ? "\"" + row_.cells[column] + "\" " : "";
    throw std::runtime_error(origin_ + ", column " + std::to_string(column + 1) + " (" + name +
                             "): " + cell + rule);
  }

  int64_t Number(const std::string& name, std::optional<int64_t> fallback = std::nullopt) const {
    constexpr int64_t kMost = 1 << 24;
    const std::string cell = Cell(name);
    const std::optional<int64_t> value = cell.empty() ? fallback : ParseWhole(cell);
    if (!value || *value < 1 || *value > kMost) {
      Fail(name, "must be a whole number from 1 to " + std::to_string(kMost));
    }
    return *value;
  }

  // An empty cell means the first choice.
  template <class T>
  T Choice(const std::string& name, const std::vector<std::pair<std::string, T>>& choices) const {
    const std::string cell = NormalizeName(Cell(name));
    std::string names;
    for (const auto& [choice, value] : choices) {
      if (cell.empty() || cell == choice) return value;
      names += (names.empty() ? "" : ", ") + choice;
    }
    Fail(name, "must be one of " + names);
  }

  Padding ReadPadding() const {
    const std::string name = NormalizeName(Cell("padding"));
    if (name.empty() || name == "valid") return Padding::Valid();
    if (name == "same") return Padding::Same();
    if (name == "same_lower") return Padding::SameLower();
    std::vector<int64_t> pads;
    std::istringstream parts(Cell("padding"));
    for (std::string part; std::getline(parts, part, ':');)
      pads.push_back(ParseWhole(Trim(part)).value_or(-1));
    if (pads.size() != 4 || *std::min_element(pads.begin(), pads.end()) < 0) {
      Fail("padding", "must be valid, same, same_lower or top:bottom:left:right");
    }
    return Padding::Explicit({{pads[0], pads[1]}, {pads[2], pads[3]}});
  }

  const Record& header_;
  const Record& row_;
  std::string origin_;
};

}  // namespace

std::string NormalizeName(std::string_view name) {
  std::string normal = Trim(name);
  for (char& c : normal) {
    c = c == ' ' || c == '-' ? '_' : static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  return normal;
}

LayerTable ParseLayerTable(std::string_view text, const std::string& source) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (text.find('\0') != std::string_view::npos) {
    throw std::runtime_error(source + ": this is not UTF-8 text; save the table as CSV UTF-8");
  }
  // The delimiter is the one under which some line reads as the header; lines above it are a title.
  for (const char delimiter : {',', ';', '\t', '|'}) {
    const std::vector<Record> records = SplitRecords(text, delimiter);
    const auto header = std::find_if(records.begin(), records.end(), IsHeader);
    if (header == records.end()) continue;
    LayerTable table = {header->cells, {}};
    for (auto row = header + 1; row != records.end(); ++row) {
      if (row->cells != header->cells)
        table.layers.push_back(RowReader(*header, *row, source).Read());
    }
    if (table.layers.empty())
      throw std::runtime_error(source + ": there is no layer below the header");
    return table;
  }
  throw std::runtime_error(source +
                           ": no line names the columns (op, height, width, in_channels, ...)");
}

std::string CsvLine(const std::vector<std::string>& cells) {
  std::string line;
  for (const std::string& cell : cells) {
    std::string field = cell;
    if (cell.find_first_of(",\"\r\n") != std::string::npos) {
      field.resize(csv_write(nullptr, 0, cell.data(), cell.size()));
      csv_write(field.data(), field.size(), cell.data(), cell.size());
    }
    line += field + (&cell == &cells.back() ? "\n" : ",");
  }
  return line;
}

}  // namespace padless::bench
