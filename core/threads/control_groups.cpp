#include "core/threads/control_groups.h"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <limits>
#include <set>
#include <sstream>
#include <string>

namespace sardonyx {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kUnlimited = std::numeric_limits<std::int64_t>::max();

using QuotaReader = std::int64_t (*)(const fs::path& group);

// A stream takes the host's global locale unless it is told otherwise.
std::ifstream open_text(const fs::path& path) {
  std::ifstream file;
  file.imbue(std::locale::classic());
  file.open(path);
  return file;
}

// Version 2 writes "150000 100000" or "max 100000" in one file. Version 1 uses two, and -1 for no quota.
std::int64_t cpus_in(const fs::path& group) {
  std::int64_t time = 0;
  std::int64_t period = 0;
  if (!(open_text(group / "cpu.max") >> time >> period)) {
    open_text(group / "cpu.cfs_quota_us") >> time;
    open_text(group / "cpu.cfs_period_us") >> period;
  }
  return time > 0 && period > 0 ? (time - 1) / period + 1 : kUnlimited;
}

// For no quota, version 2 writes "max" and version 1 a number near 2^63.
std::int64_t bytes_in(const fs::path& group) {
  std::int64_t bytes = 0;
  if (!(open_text(group / "memory.max") >> bytes)) open_text(group / "memory.limit_in_bytes") >> bytes;
  return bytes > 0 && bytes < kUnlimited / 2 ? bytes : kUnlimited;
}

bool lists(const std::string& commas, const std::string& name) {
  return ("," + commas + ",").find("," + name + ",") != std::string::npos;
}

/// The process's group in the hierarchy of version 1 that has the controller, or for "" in that of version 2.
std::optional<fs::path> own_group(const fs::path& root, const std::string& controller) {
  std::ifstream memberships = open_text(root / "proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(memberships, id, ':') &&
                                          std::getline(memberships, controllers, ':') &&
                                          std::getline(memberships, path);) {
    if (lists(controllers, controller)) return path;
  }
  return std::nullopt;
}

// Each group above the process's own limits it too, as far up as the mount shows them.
std::int64_t least_along(fs::path group, const fs::path& path, QuotaReader quota_in) {
  std::int64_t least = quota_in(group);
  if (path.empty() || *path.begin() == "..") return least;
  for (const fs::path& part : path) least = std::min(least, quota_in(group /= part));
  return least;
}

// A line is "id parent device top-group folder options [tags...] - type source controllers".
std::optional<std::int64_t> least_quota(const fs::path& root, const std::string& controller,
                                        QuotaReader quota_in) {
  std::int64_t least = kUnlimited;
  std::ifstream mounts = open_text(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    const std::size_t dash = line.find(" - cgroup");
    if (dash == std::string::npos) continue;
    std::string skipped, top, folder, type, controllers;
    std::istringstream(line) >> skipped >> skipped >> skipped >> top >> folder;
    std::istringstream(line.substr(dash)) >> skipped >> type >> skipped >> controllers;
    if (type != "cgroup2" && !lists(controllers, controller)) continue;
    if (const std::optional<fs::path> group = own_group(root, type == "cgroup2" ? "" : controller)) {
      const fs::path mounted = root / fs::path(folder).relative_path();
      least = std::min(least, least_along(mounted, group->lexically_relative(top), quota_in));
    }
  }
  return least == kUnlimited ? std::nullopt : std::optional(least);
}

}  // namespace

std::optional<std::int64_t> cpu_quota(const fs::path& root) { return least_quota(root, "cpu", cpus_in); }

int available_cores(const fs::path& root) {
  std::array<cpu_set_t, 8> allowed{};
  sched_getaffinity(0, sizeof allowed, allowed.data());
  // Each core goes by the first of its CPUs.
  std::set<int> cores;
  for (int cpu = 0; cpu < std::ssize(allowed) * CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET_S(cpu, sizeof allowed, allowed.data())) continue;
    int first = cpu;
    open_text(root / fmt::format("sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu)) >> first;
    cores.insert(first);
  }
  return static_cast<int>(
      std::clamp<std::int64_t>(std::ssize(cores), 1, cpu_quota(root).value_or(kUnlimited)));
}

std::optional<std::int64_t> memory_quota(const fs::path& root) {
  return least_quota(root, "memory", bytes_in);
}

}  // namespace sardonyx
