// The two kinds of case in tests/vectors/. Each check returns what is wrong, or nothing, and throws
// for a case that it cannot run.
#ifndef PADLESS_TESTS_CONFORMANCE_CASES_H_
#define PADLESS_TESTS_CONFORMANCE_CASES_H_

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "padless/padless.h"

namespace padless::testing {

using Json = nlohmann::json;

bool IsPlannerCase(const Json& test);
std::string CheckPlannerCase(const Json& test);
std::string CheckOperatorCase(const Json& test, Isa isa);

// An absent list is empty.
std::vector<int64_t> ListOf(const Json& test, const char* key);
Window WindowOf(const Json& test);

// For a case that is refused, or that should have been.
std::string CheckRefusal(const Json& test, const Status& status);

}  // namespace padless::testing

#endif  // PADLESS_TESTS_CONFORMANCE_CASES_H_
