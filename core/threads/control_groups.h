// What the machine and a container allow the process. In these functions, `root` stands for "/".
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace sardonyx {

/// How many CPUs' worth of time, rounded up. Absent when there is no quota.
std::optional<std::int64_t> cpu_quota(const std::filesystem::path& root = "/");

/// The physical cores that the calling thread may run on, or fewer if the quota pays for fewer. Two threads
/// on one core would share its multipliers.
int available_cores(const std::filesystem::path& root = "/");

/// In bytes. Absent when there is no quota.
std::optional<std::int64_t> memory_quota(const std::filesystem::path& root = "/");

}  // namespace sardonyx
