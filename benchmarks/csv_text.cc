#include "benchmarks/csv_text.h"

#include <csv.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <utility>

namespace padless::bench {
namespace {

std::optional<double> ParseNumber(std::string text) {
  std::replace(text.begin(), text.end(), ',', '.');
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool valid = error == std::errc() && end == text.data() + text.size();
  return valid && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

// It looks past apostrophes, so that a user's own '=x is guarded too and keeps its apostrophe when
// read back. A negative number and a lone sign are not formulas.
bool NeedsGuard(const std::string& cell) {
  const std::string text = cell.substr(std::min(cell.find_first_not_of("' \t\r\n"), cell.size()));
  return text.size() > 1 && text.find_first_of("=+-@") == 0 && !ParseNumber(text);
}

// libcsv's callbacks, and the lines, which it does not keep track of.
struct Collector {
  static void OnCell(void* data, size_t size, void* context) {
    std::string cell = Trim({static_cast<const char*>(data), size});
    if (cell.starts_with('\'') && NeedsGuard(cell)) cell.erase(0, 1);
    static_cast<Collector*>(context)->current.cells.push_back(std::move(cell));
  }

  static void OnRecord(int /*terminator*/, void* context) {
    Collector& self = *static_cast<Collector*>(context);
    const auto& cells = self.current.cells;
    if (self.current.unclosed_quote ||
        std::count(cells.begin(), cells.end(), "") != std::ssize(cells)) {
      self.records.push_back(self.current);
    }
    self.current = {};
  }

  Record current;
  std::vector<Record> records;
};

}  // namespace

std::vector<Record> SplitRecords(std::string_view text, char delimiter, Quotes quotes) {
  Collector collector;
  csv_parser parser = {};
  // Not strict, since people type a quote inside a cell without doubling it.
  csv_init(&parser, CSV_REPALL_NL);
  csv_set_delim(&parser, delimiter);
  if (quotes == Quotes::kAreText) csv_set_quote(&parser, '\0');
  for (int line = 1; !text.empty(); ++line) {
    const size_t end = std::min(text.find_first_of("\r\n"), text.size());
    const std::string_view with_end = text.substr(0, end + (text.substr(end, 2) == "\r\n" ? 2 : 1));
    if (collector.current.lines.empty()) collector.current.line = line;
    collector.current.lines.emplace_back(text.substr(0, end));
    csv_parse(&parser, with_end.data(), with_end.size(), Collector::OnCell, Collector::OnRecord,
              &collector);
    text.remove_prefix(with_end.size());
  }
  // A strict finish fails, and does nothing, if a quote is still open.
  csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
  if (csv_fini(&parser, Collector::OnCell, Collector::OnRecord, &collector) != 0) {
    collector.current.unclosed_quote = true;
    csv_set_opts(&parser, 0);
    csv_fini(&parser, Collector::OnCell, Collector::OnRecord, &collector);
  }
  csv_free(&parser);
  return collector.records;
}

std::string CsvLine(const std::vector<std::string>& cells) {
  std::string line;
  for (const std::string& cell : cells) {
    const std::string text = NeedsGuard(cell) ? "'" + cell : cell;
    std::string field = text;
    // Spreadsheets may split at semicolons and tabs too.
    if (text.find_first_of(",;\t\"\r\n") != std::string::npos) {
      field.resize(csv_write(nullptr, 0, text.data(), text.size()));
      csv_write(field.data(), field.size(), text.data(), text.size());
    }
    line += field + (&cell == &cells.back() ? "\n" : ",");
  }
  return line;
}

std::string Trim(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t");
  if (first == std::string_view::npos) return "";
  return std::string(text.substr(first, text.find_last_not_of(" \t") - first + 1));
}

std::optional<int64_t> ParseWhole(std::string text) {
  if (text.ends_with(".000") || text.ends_with(",000")) return std::nullopt;
  const std::optional<double> value = ParseNumber(std::move(text));
  if (!value || *value != std::trunc(*value) || std::abs(*value) > 1e15) return std::nullopt;
  return static_cast<int64_t>(*value);
}

std::string NormalizeName(std::string_view name) {
  std::string normal = Trim(name);
  for (char& c : normal) {
    c = c == ' ' || c == '-' ? '_' : static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  return normal;
}

}  // namespace padless::bench
