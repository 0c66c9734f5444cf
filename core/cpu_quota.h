#pragma once

#include <filesystem>
#include <optional>

namespace sardonyx {

/// How many CPUs' worth of time the process's control groups allow, rounded up. Absent when there is no
/// quota. `root` stands for "/".
std::optional<int> cpu_quota(const std::filesystem::path& root = "/");

}  // namespace sardonyx
