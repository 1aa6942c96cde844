// The options that a user gives a front end, which hosts pass on as text.
#ifndef PADLESS_SRC_GRAPH_HOSTING_HOST_OPTIONS_H_
#define PADLESS_SRC_GRAPH_HOSTING_HOST_OPTIONS_H_

#include <functional>
#include <map>
#include <string>

#include "padless/conv.h"
#include "padless/status.h"

namespace padless::internal {

struct HostOptions {
  // value_of(name, fallback) returns an option's text, or the fallback if it was not given.
  using ValueOf = std::function<std::string(const std::string&, const char*)>;

  static Result<HostOptions> Read(const ValueOf& value_of);
  // For a host that passes on only our options, and has no log. An unknown one is an error.
  static Result<HostOptions> ReadAll(std::map<std::string, std::string> given);

  int threads = -1;  // 0 for as many as the host has.
  bool claims_all = false;
  Precision precision = Precision::kFloat32;
  bool profiles = false;
  bool logs = false;  // To the standard error stream. Only ReadAll sets it.
};

}  // namespace padless::internal

#endif  // PADLESS_SRC_GRAPH_HOSTING_HOST_OPTIONS_H_
