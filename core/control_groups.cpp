#include "core/control_groups.h"

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>

namespace sardonyx {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kUnlimited = std::numeric_limits<std::int64_t>::max();

using QuotaReader = std::int64_t (*)(const fs::path& group);

// Version 2 writes "150000 100000" or "max 100000" in one file. Version 1 uses two, and -1 for no quota.
std::int64_t cpus_in(const fs::path& group) {
  std::int64_t time = 0;
  std::int64_t period = 0;
  if (!(std::ifstream(group / "cpu.max") >> time >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> time;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return time > 0 && period > 0 ? (time - 1) / period + 1 : kUnlimited;
}

// For no quota, version 2 writes "max" and version 1 a number near 2^63.
std::int64_t bytes_in(const fs::path& group) {
  std::int64_t bytes = 0;
  if (!(std::ifstream(group / "memory.max") >> bytes))
    std::ifstream(group / "memory.limit_in_bytes") >> bytes;
  return bytes > 0 && bytes < kUnlimited / 2 ? bytes : kUnlimited;
}

// Each group above the process's own limits it too. In a container, only the top one may be visible.
std::int64_t least_along(fs::path group, const fs::path& path, QuotaReader quota_in) {
  std::int64_t least = quota_in(group);
  for (const fs::path& part : path.relative_path()) least = std::min(least, quota_in(group /= part));
  return least;
}

std::optional<std::int64_t> least_quota(const fs::path& root, const std::string& controller,
                                        QuotaReader quota_in) {
  std::int64_t least = kUnlimited;
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(memberships, id, ':') &&
                                          std::getline(memberships, controllers, ':') &&
                                          std::getline(memberships, path);) {
    if (controllers.empty()) {
      least = std::min(least, least_along(root / "sys/fs/cgroup", path, quota_in));
    } else if (("," + controllers + ",").find("," + controller + ",") != std::string::npos) {
      least = std::min(least, least_along(root / "sys/fs/cgroup" / controller, path, quota_in));
    }
  }
  return least == kUnlimited ? std::nullopt : std::optional(least);
}

}  // namespace

std::optional<std::int64_t> cpu_quota(const fs::path& root) { return least_quota(root, "cpu", cpus_in); }

std::optional<std::int64_t> memory_quota(const fs::path& root) {
  return least_quota(root, "memory", bytes_in);
}

}  // namespace sardonyx
