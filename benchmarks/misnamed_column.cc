#include "benchmarks/misnamed_column.h"

#include <algorithm>
#include <cctype>
#include <regex>
#include <set>
#include <sstream>
#include <vector>

#include "benchmarks/csv_text.h"

namespace padless::bench {
namespace {

struct Parameter {
  std::vector<std::string> columns;  // The reader's own; none if it cannot run such a layer.
  std::string fallback;              // What an empty cell of theirs means.
  std::regex names;                  // Matches the Stem of the other names that it goes by.
  bool numeric = true;               // Whether a number under such a name is its value.
  std::regex words = {};             // Found in any other cell that rules out the fallback.
};

// With the words that people put around a name: num_groups, kernel_size, pad_top, row_stride.
std::regex Names(const std::string& stems) {
  return std::regex("(num|n|conv|pool|input|h|w|x|y|row|col|vertical|horizontal)?(" + stems +
                    ")(s|size|sizes|shape|rate|rates|factor|count|amount)?"
                    "([hwxyd012tblr]|hw|hxw|xy|height|width|depth|rows?|cols?|"
                    "top|bottom|left|right|begin|end|before|after){0,2}");
}

const std::vector<Parameter>& Parameters() {
  static const std::regex yes("^(1|true|yes|y|x)$");
  static const std::regex borders("^(reflect|symmetric|edge|wrap|replicate|circular|mirror)");
  static const std::regex modes("(pad|padding|border|boundary|edge)?(mode|type)|autopad|boundary");
  static const std::vector<Parameter> parameters = {
      {{"op"},
       "conv",
       std::regex("(op|operator|operation|layer)?(type|kind)|ops?|opname|operator|operation"),
       false,
       std::regex("^(max|avg|average|global)?_?pool|deconv|transpose")},
      {{"op"}, "conv", std::regex("(is)?(transposed?|deconv)"), false, yes},
      {{"batch"}, "1", std::regex("(num|n|mini)?batch(es|size|sz)?|bs|numimages")},
      {{"kernel_h", "kernel_w"}, "", Names("kernel(?!s$|count)|(filter|pool|window|k)size|k[hw]")},
      {{"stride_h", "stride_w"}, "1", Names("stride|subsample|s[hw]")},
      {{"dilation_h", "dilation_w"}, "1", Names("dilation|dialation|dilated?|dil|atrous|d[hw]")},
      {{"groups"}, "1", Names("(feature)?group|cardinality"), true, std::regex("^depthwise$")},
      {{"groups"}, "1", std::regex("(is)?(depthwise|grouped)"), false, yes},
      {{"padding"},
       "valid",
       Names("(explicit|zero)?pad(ding)?|p[hw]"),
       true,
       std::regex("^(same|full|causal)")},
      {{"padding"}, "valid", modes, false, std::regex("^(same|full|causal)(_upper|_lower)?$")},
      {{"border"}, "constant", modes, false, borders},
      {{"border"}, "constant", std::regex("borders?|pads?"), false, borders},
      {{"upsample"}, "1", Names("upsample|upsampling|upscale|scalefactor")},
      {{"count"}, "1", std::regex("(num|n)?(repeats?|repetitions|occurrences)|counts?|layercount")},
      {{}, "0", Names("out(put)?pad(ding)?")},
      {{}, "1", std::regex("(depth|channel)multiplier")},
      {{}, "", std::regex("ceil(mode)?|countincludepad|countpadding"), false, yes}};
  return parameters;
}

// The letters and digits before any unit: "Batch Size (images)" gives "batchsize".
std::string Stem(const std::string& column) {
  std::string stem = NormalizeName(column.substr(0, column.find_first_of("([", 1)));
  std::erase_if(stem, [](unsigned char c) { return std::isalnum(c) == 0; });
  return stem;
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

// `own` holds the row's cells in the parameter's own columns.
bool Disagrees(const Parameter& parameter, const std::string& cell, std::vector<std::string> own) {
  // If an axis is left to its default, the cell may be meant for that one.
  if (own.empty() || std::count(own.begin(), own.end(), "") > 0) own = {parameter.fallback};
  if (NormalizeName(own[0]) == parameter.fallback &&
      std::regex_search(NormalizeName(cell), parameter.words)) {
    return true;
  }
  std::set<int64_t> values;
  for (const std::string& text : own) values.merge(Numbers(text));
  // SAME padding has no numbers to disagree with.
  if (!parameter.numeric || values.empty()) return false;
  return !std::ranges::includes(values, Numbers(cell));
}

}  // namespace

std::string MisnamedColumnAdvice(const std::string& column, const std::string& cell,
                                 const std::function<std::string(const std::string&)>& cell_of) {
  const std::string stem = Stem(column);
  for (const Parameter& parameter : Parameters()) {
    if (!std::regex_match(stem, parameter.names)) continue;
    std::vector<std::string> own;
    std::string names;
    for (const std::string& name : parameter.columns) {
      own.push_back(cell_of(name));
      names += (names.empty() ? "" : " and ") + name;
    }
    if (!Disagrees(parameter, cell, own)) continue;
    return "would be ignored; " +
           (names.empty() ? "the benchmark has no such parameter, so remove it"
                          : "give it under " + names) +
           ", or rename the column to note_" + NormalizeName(column) + " if it is only a note";
  }
  return "";
}

}  // namespace padless::bench
