#include "ops/ml/key_index.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <string>

#include "core/convert.h"
#include "core/threads/parallel.h"
#include "core/type_set.h"

namespace sardonyx::ops {
namespace {

template <class Key>
using PositionOf = absl::flat_hash_map<Key, int64_t>;

template <class Key>
PositionOf<Key> index_keys(std::span<const Key> keys) {
  PositionOf<Key> positions;
  for (int64_t i = 0; i < std::ssize(keys); ++i) positions[keys[i]] = i;
  return positions;
}

/// `found` may be the memory of `keys`.
template <class Key>
void find_keys(std::span<const Key> keys, const PositionOf<Key>& positions, Ints& found) {
  parallel_for(std::ssize(keys), grain_for(8), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const auto entry = positions.find(keys[i]);
      found[i] = entry == positions.end() ? KeyIndex::kMissing : entry->second;
    }
  });
}

Ints codes_of_floats(const Tensor& numbers) {
  Ints codes(numbers.size());
  std::array<double, 512> buffer;
  for (int64_t first = 0; first < numbers.size(); first += std::ssize(buffer)) {
    const std::span block(buffer.data(), std::min(std::ssize(buffer), numbers.size() - first));
    widen(numbers, first, block);
    // Adding 0 turns -0 into 0, and -1 is the bit pattern of a NaN.
    std::ranges::transform(block, &codes[first], [](double number) {
      return std::isnan(number) ? -1 : std::bit_cast<int64_t>(number + 0.0);
    });
  }
  return codes;
}

}  // namespace

Ints equality_codes(const Tensor& numbers) {
  return compute_type_of(numbers.type()) == ElementType::Float64 ? codes_of_floats(numbers)
                                                                 : widen<int64_t>(numbers);
}

struct KeyIndex::Positions {
  PositionOf<std::string> strings;
  PositionOf<int64_t> numbers;
};

KeyIndex::KeyIndex(const Tensor& keys)
    : type_(keys.type()),
      size_(keys.size()),
      positions_(std::make_shared<Positions>(
          type_ == ElementType::String ? Positions{.strings = index_keys(keys.data<std::string>())}
                                       : Positions{.numbers = index_keys<int64_t>(equality_codes(keys))})) {}

Ints KeyIndex::find(const Tensor& elements) const {
  if (type_ == ElementType::String) {
    Ints found(elements.size());
    find_keys(elements.data<std::string>(), positions_->strings, found);
    return found;
  }
  Ints codes = kFloats.contains(type_) ? codes_of_floats(elements) : widen<int64_t>(elements);
  find_keys<int64_t>(codes, positions_->numbers, codes);
  return codes;
}

}  // namespace sardonyx::ops
