#include "core/cpu_quota.h"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <limits>
#include <string>

namespace sardonyx {
namespace {

namespace fs = std::filesystem;

constexpr int kUnlimited = std::numeric_limits<int>::max();

// Version 2 writes "150000 100000" or "max 100000" in one file. Version 1 uses two, and -1 for no quota.
int quota_in(const fs::path& group) {
  std::int64_t time = 0;
  std::int64_t period = 0;
  if (!(std::ifstream(group / "cpu.max") >> time >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> time;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (time <= 0 || period <= 0) return kUnlimited;
  return static_cast<int>(std::min<std::int64_t>((time - 1) / period + 1, kUnlimited));
}

// Each group above the process's own limits it too. In a container, only the top one may be visible.
int least_quota_along(fs::path group, const fs::path& path) {
  int least = quota_in(group);
  for (const fs::path& part : path.relative_path()) least = std::min(least, quota_in(group /= part));
  return least;
}

}  // namespace

std::optional<int> cpu_quota(const fs::path& root) {
  int least = kUnlimited;
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(memberships, id, ':') &&
                                          std::getline(memberships, controllers, ':') &&
                                          std::getline(memberships, path);) {
    if (controllers.empty()) {
      least = std::min(least, least_quota_along(root / "sys/fs/cgroup", path));
    } else if (("," + controllers + ",").find(",cpu,") != std::string::npos) {
      least = std::min(least, least_quota_along(root / "sys/fs/cgroup/cpu", path));
    }
  }
  return least == kUnlimited ? std::nullopt : std::optional(least);
}

}  // namespace sardonyx
