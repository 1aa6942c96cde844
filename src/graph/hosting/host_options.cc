#include "src/graph/hosting/host_options.h"

#include <charconv>

#include "src/base/errors.h"

namespace padless::internal {
namespace {

Result<bool> IsSecond(const HostOptions::ValueOf& value_of, const char* name, const char* first,
                      const char* second) {
  const std::string text = value_of(name, first);
  if (text == first || text == second) return text == second;
  return Invalid(name, " is \"", text, "\"; it must be ", first, " or ", second);
}

}  // namespace

Result<HostOptions> HostOptions::Read(const ValueOf& value_of) {
  HostOptions options;
  const std::string count = value_of("threads", "0");
  const char* const end = count.data() + count.size();
  if (std::from_chars(count.data(), end, options.threads).ptr != end || options.threads < 0)
    return Invalid("threads is \"", count, "\"; it must be a whole number, or 0");
  PADLESS_ASSIGN_OR_RETURN(options.claims_all, IsSecond(value_of, "claim", "auto", "all"));
  PADLESS_ASSIGN_OR_RETURN(options.profiles, IsSecond(value_of, "profile", "0", "1"));
  PADLESS_ASSIGN_OR_RETURN(const bool rounds, IsSecond(value_of, "precision", "f32", "bf16"));
  if (rounds) options.precision = Precision::kBfloat16;
  return options;
}

Result<HostOptions> HostOptions::ReadAll(std::map<std::string, std::string> given) {
  const auto take = [&](const std::string& name, const char* fallback) -> std::string {
    const auto entry = given.extract(name);
    return entry ? entry.mapped() : fallback;
  };
  PADLESS_ASSIGN_OR_RETURN(HostOptions options, Read(take));
  PADLESS_ASSIGN_OR_RETURN(options.logs, IsSecond(take, "log", "0", "1"));
  if (given.empty()) return options;
  return Invalid("there is no option \"", given.begin()->first,
                 "\"; there are threads, claim, precision, log and profile");
}

}  // namespace padless::internal
