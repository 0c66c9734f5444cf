#pragma once

#include <onnxruntime_c_api.h>

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace sardonyx::c_api {

using Settings = std::map<std::string, std::string, std::less<>>;

/// Null if the key is absent.
inline const char* find_setting(const Settings& settings, std::string_view key) {
  const auto found = settings.find(key);
  return found != settings.end() ? found->second.c_str() : nullptr;
}

}  // namespace sardonyx::c_api

struct OrtKeyValuePairs {
  explicit OrtKeyValuePairs(sardonyx::c_api::Settings initial = {});
  OrtKeyValuePairs(const OrtKeyValuePairs&) = delete;
  OrtKeyValuePairs& operator=(const OrtKeyValuePairs&) = delete;

  /// Makes `keys` and `values` point at the entries again.
  void index();

  sardonyx::c_api::Settings entries;
  std::vector<const char*> keys, values;
};
