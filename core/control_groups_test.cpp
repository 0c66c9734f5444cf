#include "core/control_groups.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <map>

namespace sardonyx {
namespace {

namespace fs = std::filesystem;

auto quota_with(const std::string& memberships, std::map<std::string, std::string> files,
                decltype(&cpu_quota) read = cpu_quota) {
  std::string pattern = fs::temp_directory_path() / "sardonyx-quota-XXXXXX";
  const fs::path root = mkdtemp(pattern.data());
  files["../../../proc/self/cgroup"] = memberships;
  for (const auto& [name, text] : files) {
    const fs::path path = (root / "sys/fs/cgroup" / name).lexically_normal();
    fs::create_directories(path.parent_path());
    std::ofstream(path) << text;
  }
  const auto quota = read(root);
  fs::remove_all(root);
  return quota;
}

TEST(CpuQuota, IsTheLeastOfAllEnclosingGroupsRoundedUp) {
  EXPECT_EQ(quota_with("0::/\n", {{"cpu.max", "150000 100000\n"}}), 2);
  EXPECT_EQ(quota_with("0::/\n", {{"cpu.max", "1000 100000\n"}}), 1);
  EXPECT_EQ(quota_with("0::/a/b\n", {{"a/cpu.max", "300000 100000"}, {"a/b/cpu.max", "800000 100000"}}), 3);
  EXPECT_EQ(quota_with("4:memory:/m\n3:cpu,cpuacct:/docker/x\n",
                       {{"cpu/cpu.cfs_quota_us", "400000"}, {"cpu/cpu.cfs_period_us", "100000"}}),
            4);
}

TEST(CpuQuota, IsAbsentWithoutALimit) {
  EXPECT_EQ(quota_with("0::/\n", {{"cpu.max", "max 100000\n"}}), std::nullopt);
  EXPECT_EQ(quota_with("1:cpu:/\n", {{"cpu/cpu.cfs_quota_us", "-1"}, {"cpu/cpu.cfs_period_us", "100000"}}),
            std::nullopt);
  EXPECT_EQ(quota_with("", {}), std::nullopt);
}

TEST(MemoryQuota, IsTheLeastOfAllEnclosingGroups) {
  EXPECT_EQ(
      quota_with("0::/a/b\n", {{"a/memory.max", "5000000000\n"}, {"a/b/memory.max", "max\n"}}, memory_quota),
      5'000'000'000);
  EXPECT_EQ(quota_with("4:memory:/m\n", {{"memory/m/memory.limit_in_bytes", "4096\n"}}, memory_quota), 4096);
  EXPECT_EQ(
      quota_with("4:memory:/\n", {{"memory/memory.limit_in_bytes", "9223372036854771712"}}, memory_quota),
      std::nullopt);
}

}  // namespace
}  // namespace sardonyx
