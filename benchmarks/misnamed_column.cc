#include "benchmarks/misnamed_column.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <regex>
#include <set>
#include <sstream>
#include <vector>

#include "benchmarks/csv_text.h"

namespace padless::bench {
namespace {

// How a cell under one of a parameter's other names can give it a value.
struct Parameter {
  std::string columns;  // The reader's own, as the advice names them; none if it has no such thing.
  std::string fallback;  // What an empty cell of theirs means.
  std::string names;     // Matches the letters and digits of the other names, before any unit.
  std::string words =
      {};  // Matches a cell that rules out the fallback. If empty, numbers are compared.
};

// With the words that people put around a name: num_groups, kernel_size, pad_top, row_stride.
std::string Names(const std::string& stems) {
  return "(num|n|conv|pool|input|h|w|x|y|row|col|vertical|horizontal)?(" + stems +
         ")(s|size|sizes|shape|rate|rates|factor|count|amount)?([hwxyd012tblr]|hw|hxw|xy|height|"
         "width|depth|rows?|cols?|top|bottom|left|right|begin|end|before|after){0,2}";
}

const std::string kYes = "^(1|true|yes|y|x)$";
const std::string kModes = "(pad|padding|border|boundary|edge)?(mode|type)|autopad|boundary";
const std::string kOps = "(op|operator|operation|layer)?(type|kind)|ops?|opname|operator|operation";
const std::string kBorders = "^(reflect|symmetric|edge|wrap|replicate|circular|mirror)";
const std::vector<Parameter> kParameters = {
    {"op", "conv", kOps, "^(max|avg|average|global)?_?pool|deconv|transpose"},
    {"op", "conv", "(is)?(transposed?|deconv)", kYes},
    {"batch", "1", "(num|n|mini)?batch(es|size|sz)?|bs|numimages"},
    {"kernel_h and kernel_w", "", Names("kernel(?!s$|count)|(filter|pool|window|k)size|k[hw]")},
    {"stride_h and stride_w", "1", Names("stride|subsample|s[hw]")},
    {"dilation_h and dilation_w", "1", Names("dilation|dialation|dilated?|dil|atrous|d[hw]")},
    {"groups", "1", Names("(feature)?group|cardinality")},
    {"groups", "1", Names("(feature)?group|cardinality"), "^depthwise$"},
    {"groups", "1", "(is)?(depthwise|grouped)", kYes},
    {"padding", "valid", Names("(explicit|zero)?pad(ding)?|p[hw]")},
    {"padding", "valid", Names("(explicit|zero)?pad(ding)?|p[hw]"), "^(same|full|causal)"},
    {"padding", "valid", kModes, "^(same|full|causal)(_upper|_lower)?$"},
    {"border", "constant", kModes + "|borders?|pads?", kBorders},
    {"upsample", "1", Names("upsample|upsampling|upscale|scalefactor")},
    {"count", "1", "(num|n)?(repeats?|repetitions|occurrences)|counts?|layercount"},
    {"", "0", Names("out(put)?pad(ding)?")},
    {"", "1", "(depth|channel)multiplier"},
    {"", "", "ceil(mode)?|countincludepad|countpadding", kYes}};

// Compiling a pattern takes far longer than reading a row, so each is compiled once.
bool Finds(const std::string& pattern, const std::string& text) {
  thread_local std::map<std::string, std::regex> compiled;
  return std::regex_search(text, compiled.try_emplace(pattern, pattern).first->second);
}

// Those that a cell starts with, as in 2, 2.0, 2x1, (2, 1) or 0:1:0:1.
std::set<int64_t> Numbers(const std::string& cell) {
  if (NormalizeName(cell) == "valid") return {0};
  if (const std::optional<int64_t> whole = ParseWhole(cell)) return {*whole};
  std::string text = cell.substr(0, cell.find_first_not_of("0123456789 ()[]{},;:/*xX×"));
  std::replace_if(
      text.begin(), text.end(), [](unsigned char c) { return std::isdigit(c) == 0; }, ' ');
  std::set<int64_t> numbers;
  std::istringstream stream(text);
  for (int64_t number = 0; stream >> number;) numbers.insert(number);
  return numbers;
}

}  // namespace

std::string MisnamedColumnAdvice(const std::string& column, const std::string& cell,
                                 const std::function<std::string(const std::string&)>& cell_of) {
  std::string stem = NormalizeName(column.substr(0, column.find_first_of("([", 1)));
  std::erase_if(stem, [](unsigned char c) { return std::isalnum(c) == 0; });
  for (const auto& [columns, fallback, names, words] : kParameters) {
    if (!Finds("^(" + names + ")$", stem)) continue;
    std::string first = columns.empty() ? "" : cell_of(columns.substr(0, columns.find(' ')));
    std::string last = columns.empty() ? "" : cell_of(columns.substr(columns.rfind(' ') + 1));
    // If an axis is left to its default, the cell may be meant for that one.
    if (first.empty() || last.empty()) first = last = fallback;
    std::set<int64_t> values = Numbers(first);  // SAME padding has none to disagree with.
    values.merge(Numbers(last));
    const bool disagrees =
        words.empty() ? !values.empty() && !std::ranges::includes(values, Numbers(cell))
                      : NormalizeName(first) == fallback && Finds(words, NormalizeName(cell));
    if (!disagrees) continue;
    return "would be ignored; " +
           (columns.empty() ? "the benchmark has no such parameter, so remove it"
                            : "give it under " + columns) +
           ", or rename the column to note_" + NormalizeName(column) + " if it is only a note";
  }
  return "";
}

}  // namespace padless::bench
