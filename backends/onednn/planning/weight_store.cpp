#include "backends/onednn/planning/weight_store.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <utility>

#include "backends/onednn/planning/non_finite.h"
#include "core/memory.h"

namespace sardonyx::onednn {
namespace {

// The bits of the normal floats, which any copy keeps and which are not padding.
constexpr auto kFirstTag = std::bit_cast<std::uint32_t>(std::numeric_limits<float>::min());
constexpr std::size_t kMostTags = std::bit_cast<std::uint32_t>(std::numeric_limits<float>::max()) - kFirstTag;

/// Learns where `pack` puts each word by packing their numbers.
WeightStore::Unpack<float> inverse_of(const WeightStore::Rearrange& pack, std::size_t floats) {
  return [pack, floats](const float* packed, std::span<std::byte> to) {
    std::vector<float> tags(to.size() / sizeof(float)), moved(floats);
    for (std::uint32_t i = 0; i < tags.size(); ++i) tags[i] = std::bit_cast<float>(kFirstTag + i);
    pack(tags.data(), moved.data());
    for (std::size_t i = 0; i < floats; ++i) {
      const std::size_t word = std::bit_cast<std::uint32_t>(moved[i]) - kFirstTag;
      if (word < tags.size()) std::memcpy(&to[word * sizeof(float)], packed + i, sizeof(float));
    }
  };
}

}  // namespace

const std::byte* WeightStore::form(const ConstantPtr& source, const std::string& format, std::size_t bytes,
                                   FunctionRef<void(Memory&)> fill) {
  const std::scoped_lock lock(mutex_);
  auto& forms = forms_[source];
  if (const auto found = forms.find(format); found != forms.end()) return found->second.get();
  Memory memory = allocate(bytes);
  fill(memory);
  has_new_forms_ = true;
  return (forms[format] = memory).get();
}

const float* WeightStore::rearranged(const ConstantPtr& source, const std::string& format, std::size_t count,
                                     const Rearrange& rearrange) {
  const auto fill = [&](const Memory& memory) {
    const Tensor elements = elements_of(source);
    rearrange(reinterpret_cast<const float*>(elements.bytes().data()),
              reinterpret_cast<float*>(memory.get()));
    if (source->byte_size() / sizeof(float) <= kMostTags)
      stand_in(*source, memory, inverse_of(rearrange, count));
  };
  return reinterpret_cast<const float*>(form(source, format, count * sizeof(float), fill));
}

bool WeightStore::is_finite(const ConstantPtr& source) {
  return *packed<bool>(source, "is finite", 1, [](const Tensor& elements, bool* answer) {
    *answer = all_finite(elements.data<float>());
  });
}

void WeightStore::end_packing() {
  const std::scoped_lock lock(mutex_);
  staged_ = nullptr;
  staging_ = nullptr;
  staging_bytes_ = 0;
  if (std::exchange(has_new_forms_, false))
    std::erase_if(forms_, [](const auto& entry) { return entry.first.expired(); });
}

// One buffer serves weight after weight, so it stays in the cache and takes its page faults once.
Tensor WeightStore::elements_of(const ConstantPtr& source) {
  if (source != staged_) {
    if (Tensor held = source->in_memory(); held.type() != ElementType::Undefined) return held;
    if (source->byte_size() > staging_bytes_) {
      staged_ = nullptr;
      staging_ = nullptr;
      staging_bytes_ = 0;
      staging_ = allocate_returnable(source->byte_size());
      staging_bytes_ = source->byte_size();
    }
    staged_ = nullptr;
    source->read({staging_.get(), source->byte_size()});
    staged_ = source;
  }
  return {source->type(), source->shape(), staging_.get(), staging_};
}

std::vector<std::string> WeightStore::formats(const ConstantPtr& source) const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> names;
  if (const auto found = forms_.find(source); found != forms_.end()) {
    for (const auto& [format, memory] : found->second) names.push_back(format);
  }
  return names;
}

// Weights share large chunks, so that small ones lie on huge pages too. What is left of a chunk is never
// touched and so costs nothing.
WeightStore::Memory WeightStore::allocate(std::size_t wanted) {
  constexpr std::size_t kSmallModel = std::size_t{256} << 10U;
  constexpr std::size_t kChunk = std::size_t{64} << 20U;
  const std::size_t bytes = (wanted + kAlignment - 1) / kAlignment * kAlignment;
  used_bytes_ += bytes;
  if (bytes > free_bytes_) {
    free_bytes_ = 0;
    const std::size_t usual =
        std::min(used_bytes_ <= kSmallModel ? kSmallModel : kChunk, usable_memory() / 16);
    const std::size_t chunk_bytes = kSharesBlocks ? std::max(bytes, usual) : bytes;
    chunk_ = allocate_bytes(chunk_bytes);
    free_ = chunk_.get();
    free_bytes_ = chunk_bytes;
  }
  free_bytes_ -= bytes;
  return {chunk_, std::exchange(free_, free_ + bytes)};
}

std::string fingerprint(const Constant& constant) {
  return {reinterpret_cast<const char*>(constant.bytes().data()), constant.byte_size()};
}

}  // namespace sardonyx::onednn
