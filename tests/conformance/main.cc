// padless_conformance FILE...: runs cases in the format of tests/vectors/README.md. A case passes
// only if it does on every instruction set that the machine has and PADLESS_ISA allows.
#include <exception>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include "tests/conformance/cases.h"
#include "tests/support/solve.h"

namespace padless::testing {
namespace {

struct Tally {
  int passed = 0;
  int failed = 0;

  void Record(const std::string& name, const std::string& failure) {
    ++(failure.empty() ? passed : failed);
    if (!failure.empty()) std::cout << "FAILED " << name << ": " << failure << "\n";
  }
};

std::string Check(const Json& test, const std::vector<Isa>& isas) {
  if (IsPlannerCase(test)) return CheckPlannerCase(test);
  for (const Isa isa : isas) {
    const std::string failure = CheckOperatorCase(test, isa);
    if (!failure.empty()) return "on " + std::string(IsaName(isa)) + ", " + failure;
  }
  return "";
}

void RunFile(const std::string& path, const std::vector<Isa>& isas, Tally& tally) {
  std::ifstream file(path);
  bool has_cases = false;
  int number = 0;
  for (std::string line; std::getline(file, line);) {
    std::string name = path + ":" + std::to_string(++number);
    if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
    has_cases = true;
    try {
      const Json test = Json::parse(line);
      name = test.value("id", name);
      tally.Record(name, Check(test, isas));
    } catch (const std::exception& error) {
      tally.Record(name, std::string("cannot run it: ") + error.what());
    }
  }
  if (!has_cases) tally.Record(path, file.is_open() ? "it holds no cases" : "cannot open it");
}

int Main(const std::vector<std::string>& paths) {
  if (paths.empty() || paths[0] == "--help") {
    std::cout << "usage: padless_conformance FILE...\n";
    return paths.empty() ? 2 : 0;
  }
  const std::vector<Isa> isas = AvailableIsas();
  std::cout << "instruction sets:";
  for (const Isa isa : isas) std::cout << " " << IsaName(isa);
  std::cout << "\n";
  Tally tally;
  for (const std::string& path : paths) RunFile(path, isas, tally);
  std::cout << tally.passed << " passed, " << tally.failed << " failed\n";
  return tally.failed == 0 ? 0 : 1;
}

}  // namespace
}  // namespace padless::testing

int main(int argc, char** argv) {
  try {
    return padless::testing::Main({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << "padless_conformance: " << error.what() << "\n";
    return 2;
  }
}
