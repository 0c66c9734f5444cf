#include "core/threads/control_groups.h"

#include <gtest/gtest.h>
#include <sched.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <map>

namespace sardonyx {
namespace {

namespace fs = std::filesystem;

constexpr const char* kUsualMounts = R"(22 1 8:1 / / rw - ext4 /dev/sda1 rw
30 22 0:26 / /sys/fs/cgroup rw shared:9 - cgroup2 cgroup2 rw
31 30 0:27 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu,cpuacct
32 30 0:28 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory
)";

template <class Read = decltype(&cpu_quota)>
auto quota_with(const std::string& memberships, std::map<std::string, std::string> files,
                Read read = cpu_quota) {
  std::string pattern = fs::temp_directory_path() / "sardonyx-quota-XXXXXX";
  const fs::path root = mkdtemp(pattern.data());
  files["../../../proc/self/cgroup"] = memberships;
  files.try_emplace("../../../proc/self/mountinfo", kUsualMounts);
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

TEST(CpuQuota, FindsAGroupBelowTheContainersOwn) {
  EXPECT_EQ(
      quota_with("3:cpu,cpuacct:/docker/x/job\n",
                 {{"../../../proc/self/mountinfo",
                   "31 30 0:27 /docker/x /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"},
                  {"cpu,cpuacct/cpu.cfs_quota_us", "800000"},
                  {"cpu,cpuacct/cpu.cfs_period_us", "100000"},
                  {"cpu,cpuacct/job/cpu.cfs_quota_us", "200000"},
                  {"cpu,cpuacct/job/cpu.cfs_period_us", "100000"}}),
      2);
}

TEST(AvailableCores, CountEachCoreOnceAndStayWithinTheQuota) {
  std::map<std::string, std::string> one_core;
  for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); ++cpu)
    one_core["../../devices/system/cpu/cpu" + std::to_string(cpu) + "/topology/thread_siblings_list"] =
        "0-999\n";
  EXPECT_EQ(quota_with("0::/\n", one_core, available_cores), 1);
  EXPECT_EQ(quota_with("0::/\n", {{"cpu.max", "100000 100000"}}, available_cores), 1);
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  EXPECT_EQ(quota_with("0::/\n", {}, available_cores), CPU_COUNT(&allowed));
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
