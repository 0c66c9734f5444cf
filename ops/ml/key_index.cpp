#include "ops/ml/key_index.h"

#include <bit>
#include <cmath>

#include "core/convert.h"
#include "core/type_set.h"

namespace sardonyx::ops {
namespace {

template <class Key>
void add_keys(std::span<const Key> keys, std::unordered_map<Key, int64_t>& positions) {
  for (int64_t i = 0; i < std::ssize(keys); ++i) positions[keys[i]] = i;
}

template <class Key>
Ints find_keys(std::span<const Key> keys, const std::unordered_map<Key, int64_t>& positions) {
  Ints found;
  found.reserve(keys.size());
  for (const Key& key : keys) {
    const auto entry = positions.find(key);
    found.push_back(entry == positions.end() ? KeyIndex::kMissing : entry->second);
  }
  return found;
}

}  // namespace

KeyIndex::KeyIndex(const Tensor& keys) : type_(keys.type()), size_(keys.size()) {
  if (type_ == ElementType::String) {
    add_keys(keys.data<std::string>(), strings_);
  } else {
    add_keys<int64_t>(codes_of(keys), numbers_);
  }
}

Ints KeyIndex::find(const Tensor& elements) const {
  if (type_ == ElementType::String) return find_keys(elements.data<std::string>(), strings_);
  return find_keys<int64_t>(codes_of(elements), numbers_);
}

Ints KeyIndex::codes_of(const Tensor& numbers) const {
  if (!kFloats.contains(type_)) return widen<int64_t>(numbers);
  Ints codes;
  for (const double number : widen<double>(numbers)) {
    // Adding 0 turns -0 into 0, and -1 is the bit pattern of a NaN.
    codes.push_back(std::isnan(number) ? -1 : std::bit_cast<int64_t>(number + 0.0));
  }
  return codes;
}

}  // namespace sardonyx::ops
