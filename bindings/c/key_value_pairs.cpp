#include "bindings/c/key_value_pairs.h"

#include <new>

#include "bindings/c/entry.h"
#include "bindings/c/table.h"

OrtKeyValuePairs::OrtKeyValuePairs(sardonyx::c_api::Settings initial) : entries(std::move(initial)) {
  index();
}

void OrtKeyValuePairs::index() {
  keys.clear();
  values.clear();
  for (const auto& [key, value] : entries) {
    keys.push_back(key.c_str());
    values.push_back(value.c_str());
  }
}

namespace sardonyx::c_api {

// None of these has a status to return.
void define_key_value_pairs(OrtApi& api) {
  api.CreateKeyValuePairs = [](OrtKeyValuePairs** out) {
    if (out != nullptr) *out = new (std::nothrow) OrtKeyValuePairs;
  };
  api.ReleaseKeyValuePairs = release;
  api.AddKeyValuePair = [](OrtKeyValuePairs* pairs, const char* key, const char* value) {
    if (pairs == nullptr || key == nullptr || *key == '\0' || value == nullptr) return;
    pairs->entries[key] = value;
    pairs->index();
  };
  api.RemoveKeyValuePair = [](OrtKeyValuePairs* pairs, const char* key) {
    if (pairs == nullptr || key == nullptr) return;
    pairs->entries.erase(key);
    pairs->index();
  };
  api.GetKeyValue = [](const OrtKeyValuePairs* pairs, const char* key) {
    return pairs != nullptr && key != nullptr ? find_setting(pairs->entries, key) : nullptr;
  };
  api.GetKeyValuePairs = [](const OrtKeyValuePairs* pairs, const char* const** keys,
                            const char* const** values, size_t* count) {
    if (pairs == nullptr || keys == nullptr || values == nullptr || count == nullptr) return;
    *keys = pairs->keys.data();
    *values = pairs->values.data();
    *count = pairs->keys.size();
  };
}

}  // namespace sardonyx::c_api
