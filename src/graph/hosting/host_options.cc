#include "src/graph/hosting/host_options.h"

#include <charconv>

#include "src/base/errors.h"

namespace padless::internal {

Result<HostOptions> HostOptions::Read(
    const std::function<std::string(const std::string&, const char*)>& value_of) {
  const auto is_second = [&](const char* name, const char* first,
                             const char* second) -> Result<bool> {
    const std::string text = value_of(name, first);
    if (text == first || text == second) return text == second;
    return Invalid(name, " is \"", text, "\"; it must be ", first, " or ", second);
  };
  HostOptions options;
  const std::string count = value_of("threads", "0");
  const char* const end = count.data() + count.size();
  if (std::from_chars(count.data(), end, options.threads).ptr != end || options.threads < 0)
    return Invalid("threads is \"", count, "\"; it must be a whole number, or 0");
  PADLESS_ASSIGN_OR_RETURN(options.claims_all, is_second("claim", "auto", "all"));
  PADLESS_ASSIGN_OR_RETURN(options.profiles, is_second("profile", "0", "1"));
  PADLESS_ASSIGN_OR_RETURN(const bool rounds, is_second("precision", "f32", "bf16"));
  if (rounds) options.precision = Precision::kBfloat16;
  return options;
}

Result<HostOptions> HostOptions::ReadAll(std::map<std::string, std::string> given) {
  const auto take = [&](const std::string& name, const char* fallback) -> std::string {
    const auto entry = given.extract(name);
    return entry ? entry.mapped() : fallback;
  };
  PADLESS_ASSIGN_OR_RETURN(HostOptions options, Read(take));
  const std::string log = take("log", "0");
  if (log != "0" && log != "1") return Invalid("log is \"", log, "\"; it must be 0 or 1");
  options.logs = log == "1";
  if (given.empty()) return options;
  return Invalid("there is no option \"", given.begin()->first,
                 "\"; there are threads, claim, precision, log and profile");
}

}  // namespace padless::internal
