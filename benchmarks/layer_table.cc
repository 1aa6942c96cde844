#include "benchmarks/layer_table.h"

#include <algorithm>
#include <array>
#include <optional>
#include <sstream>
#include <stdexcept>

#include "benchmarks/csv_text.h"
#include "benchmarks/misnamed_column.h"

namespace padless::bench {
namespace {

// Those that RowReader reads.
constexpr std::array kColumns = {
    "network",      "op",       "batch",    "height",   "width",    "in_channels",
    "out_channels", "kernel_h", "kernel_w", "stride_h", "stride_w", "dilation_h",
    "dilation_w",   "groups",   "padding",  "border",   "upsample", "count"};

std::string Origin(const std::string& source, const Record& record) {
  return source + ", line " + std::to_string(record.line);
}

bool IsHeader(const Record& record) {
  return std::count_if(record.cells.begin(), record.cells.end(), [](const std::string& cell) {
           const std::string name = NormalizeName(cell);
           return name == "height" || name == "width" || name == "in_channels" || name == "op";
         }) >= 2;
}

class RowReader {
 public:
  RowReader(const Record& header, const Record& row, const std::string& source)
      : header_(header), row_(row), origin_(Origin(source, row)) {}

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

  // Sums can pass for a layer. A network may be called "total" too, so the heights must add up.
  void RefuseTotals(const std::vector<Layer>& above) const {
    const auto is_label = [](const std::string& cell) {
      const std::string name = NormalizeName(cell);
      return name == "sum" || name.find("total") != std::string::npos;
    };
    if (!Cell("op").empty() || std::none_of(row_.cells.begin(), row_.cells.end(), is_label)) return;
    int64_t sum = 0;
    for (auto layer = above.rbegin(); layer != above.rend(); ++layer) {
      sum += layer->size[0];
      if (layer == above.rbegin() || sum != ParseWhole(Cell("height"))) continue;
      throw std::runtime_error(
          origin_ + ": this row holds totals; remove it, or give its op if it is a layer");
    }
  }

  void RefuseMisnamedColumns() const {
    for (size_t i = 0; i < std::min(header_.cells.size(), row_.cells.size()); ++i) {
      const std::string name = NormalizeName(header_.cells[i]);
      if (std::count(kColumns.begin(), kColumns.end(), name) > 0) continue;
      const std::string advice = MisnamedColumnAdvice(
          header_.cells[i], row_.cells[i], [this](const std::string& own) { return Cell(own); });
      if (!advice.empty()) FailAt(i, header_.cells[i], advice);
    }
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
    FailAt(column, name, rule);
  }

  [[noreturn]] void FailAt(size_t column, const std::string& name, const std::string& rule) const {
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

// Whether a line would be a layer if it stood alone. It may have a stray quote or a proper pair.
bool ReadsAsLayer(const std::string& line, const Record& header, char delimiter) {
  for (const Quotes quotes : {Quotes::kAreText, Quotes::kEnclose}) {
    for (const Record& row : SplitRecords(line, delimiter, quotes)) {
      try {
        RowReader(header, row, "").Read();
        return true;
      } catch (const std::runtime_error&) {
        continue;
      }
    }
  }
  return false;
}

constexpr const char* kQuoteAdvice = R"(; close it, or write a cell such as "5 inch as """5 inch")";

void RefuseUnclosedQuote(const Record& record, const std::string& source) {
  if (!record.unclosed_quote) return;
  throw std::runtime_error(Origin(source, record) + ": a quote opens a cell and is never closed" +
                           kQuoteAdvice);
}

// Two stray quotes make a valid cell of all that lies between them. A note may span lines too, but
// its lines are not layers.
void RefuseSwallowedRows(const Record& record, const Record& header, char delimiter,
                         const std::string& source) {
  if (record.lines.size() == 1) return;
  const auto layers =
      std::count_if(record.lines.begin(), record.lines.end(),
                    [&](const std::string& line) { return ReadsAsLayer(line, header, delimiter); });
  if (layers <= (record.line > header.line ? 1 : 0)) return;
  throw std::runtime_error(Origin(source, record) +
                           ": a quote opens a cell that swallows the rows up to line " +
                           std::to_string(record.line + record.lines.size() - 1) + kQuoteAdvice);
}

LayerTable ReadTable(const std::vector<Record>& records, const Record& header, char delimiter,
                     const std::string& source) {
  LayerTable table = {header.cells, {}};
  for (const Record& record : records) {
    RefuseUnclosedQuote(record, source);
    RefuseSwallowedRows(record, header, delimiter, source);
    if (record.line < header.line || record.cells == header.cells) continue;
    const RowReader reader(header, record, source);
    reader.RefuseTotals(table.layers);
    table.layers.push_back(reader.Read());
    reader.RefuseMisnamedColumns();
  }
  if (table.layers.empty())
    throw std::runtime_error(source + ": there is no layer below the header");
  return table;
}

}  // namespace

LayerTable ParseLayerTable(std::string_view text, const std::string& source) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (text.find('\0') != std::string_view::npos) {
    throw std::runtime_error(source + ": this is not UTF-8 text; save the table as CSV UTF-8");
  }
  // The delimiter is the one under which some line reads as the header; lines above it are a title.
  constexpr std::array kDelimiters = {',', ';', '\t', '|'};
  for (const char delimiter : kDelimiters) {
    const std::vector<Record> records = SplitRecords(text, delimiter);
    const auto header = std::find_if(records.begin(), records.end(), IsHeader);
    if (header != records.end()) return ReadTable(records, *header, delimiter, source);
  }
  for (const char delimiter : kDelimiters) {
    const std::vector<Record> lines = SplitRecords(text, delimiter, Quotes::kAreText);
    const auto header = std::find_if(lines.begin(), lines.end(), IsHeader);
    if (header == lines.end()) continue;
    throw std::runtime_error(
        Origin(source, *header) +
        ": a quote on or above this line opens a cell that swallows the header" + kQuoteAdvice);
  }
  throw std::runtime_error(source +
                           ": no line names the columns (op, height, width, in_channels, ...)");
}

}  // namespace padless::bench
