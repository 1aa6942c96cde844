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

}  // namespace padless::internal
