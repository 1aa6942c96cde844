// Telling a note from a layer parameter under a name that the reader does not take, such as
// `stride`. Carrying the latter through would time another layer than the one meant.
#ifndef PADLESS_BENCHMARKS_MISNAMED_COLUMN_H_
#define PADLESS_BENCHMARKS_MISNAMED_COLUMN_H_

#include <functional>
#include <string>

namespace padless::bench {

// For a column that the reader does not take: what to do about it, if `cell` gives a parameter
// another value than the row has, and otherwise "". `cell_of` gives the row's cell in one of the
// reader's columns, or "" if it has none.
std::string MisnamedColumnAdvice(const std::string& column, const std::string& cell,
                                 const std::function<std::string(const std::string&)>& cell_of);

}  // namespace padless::bench

#endif  // PADLESS_BENCHMARKS_MISNAMED_COLUMN_H_
