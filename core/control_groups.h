// What a container allows the process. In both functions, `root` stands for "/".
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace sardonyx {

/// How many CPUs' worth of time, rounded up. Absent when there is no quota.
std::optional<std::int64_t> cpu_quota(const std::filesystem::path& root = "/");

/// In bytes. Absent when there is no quota.
std::optional<std::int64_t> memory_quota(const std::filesystem::path& root = "/");

}  // namespace sardonyx
