// CSV text as records of cells, and back. What CsvLine writes, SplitRecords reads unchanged.
#ifndef PADLESS_BENCHMARKS_CSV_TEXT_H_
#define PADLESS_BENCHMARKS_CSV_TEXT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace padless::bench {

struct Record {
  int line = 0;  // The one that it starts on.
  std::vector<std::string> cells;
  std::vector<std::string> lines;  // As written. There are several if a quoted cell has line ends.
  bool unclosed_quote = false;     // Its last cell took the rest of the text.
};

enum class Quotes { kEnclose, kAreText };

// Trims the cells, and leaves out records whose cells are all empty.
std::vector<Record> SplitRecords(std::string_view text, char delimiter,
                                 Quotes quotes = Quotes::kEnclose);

// One line of CSV, with its line end. A cell that a spreadsheet would take for a formula gets an
// apostrophe in front.
std::string CsvLine(const std::vector<std::string>& cells);

std::string Trim(std::string_view text);

// Spreadsheets write a whole number as 3, 3.0, 3,00 or 3E+00. 3.000 could be three thousand.
std::optional<int64_t> ParseWhole(std::string text);

// A column's name as the reader matches it: "In Channels" is "in_channels".
std::string NormalizeName(std::string_view name);

}  // namespace padless::bench

#endif  // PADLESS_BENCHMARKS_CSV_TEXT_H_
