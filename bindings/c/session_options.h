#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "bindings/c/key_value_pairs.h"
#include "bindings/c/stored_tensor.h"

struct OrtSessionOptions {
  int threads = 0;
  bool has_own_threads = true;
  /// Changes only what the outputs say of their memory.
  bool has_arena = true;
  sardonyx::c_api::Settings settings;

  /// The sizes of the inputs' symbols.
  std::map<std::string, std::int64_t> dims;
  std::map<std::string, sardonyx::c_api::StoredTensor> initializers;
  std::map<std::string, std::span<const std::byte>> external_data;

  std::filesystem::path saved_model;
  /// How the profile's file name starts. Absent for no profile.
  std::optional<std::string> profile_prefix;
  /// Another thread may set it while a session is being made.
  std::shared_ptr<std::atomic<bool>> is_cancelled = std::make_shared<std::atomic<bool>>();

  /// -1 for the environment's.
  int log_level = -1;
  std::string log_id;
  OrtLoggingFunction log_function = nullptr;
  void* log_parameter = nullptr;
};
