// Where cache sizes come from.
#include "src/runtime/caches.h"

#include <filesystem>
#include <fstream>

#include "src/runtime/system.h"
#include "tests/harness.h"

namespace padless::testing {
namespace {

#if defined(__linux__)
TEST(Caches, AreReadAsLinuxListsThem) {
  std::string name = ::testing::TempDir() + "cacheXXXXXX";
  const std::filesystem::path folder = mkdtemp(name.data());
  EXPECT_EQ(internal::ReadCacheSizes(folder.c_str()).l1, 0);
  int index = 0;
  for (const auto& [level, type, size] : {std::array{"1", "Data", "64K"},
                                          {"1", "Instruction", "32K"},
                                          {"2", "Unified", "1024K"},
                                          {"3", "Unified", "32768K"}}) {
    const std::filesystem::path cache = folder / ("index" + std::to_string(index++));
    std::filesystem::create_directory(cache);
    std::ofstream(cache / "level") << level << "\n";
    std::ofstream(cache / "type") << type << "\n";
    std::ofstream(cache / "size") << size << "\n";
  }
  const internal::CacheSizes sizes = internal::ReadCacheSizes(folder.c_str());
  std::filesystem::remove_all(folder);
  EXPECT_EQ(sizes.l1, 64 << 10);
  EXPECT_EQ(sizes.l2, 1 << 20);
}
#endif

TEST(Caches, AnOperatorKeepsTheSizesThatItWasMadeWith) {
  const auto make = [](int64_t l2) {
    const internal::ScopedCaches caches({32 << 10, l2});
    return *MakePool({.kernel = {9, 9}});
  };
  const Operator small = make(64 << 10);
  const Operator large = make(2 << 20);
  const Shape shape = {1, 256, 256, 1024};
  EXPECT_LT(small.Prepare(shape)->WorkspaceBytes(1), large.Prepare(shape)->WorkspaceBytes(1));
}

}  // namespace
}  // namespace padless::testing
