#include "backends/onednn/weight_store.h"

#include <algorithm>

#include "core/memory.h"

namespace sardonyx::onednn {

const float* WeightStore::packed(const ConstantPtr& source, const std::string& format, std::size_t floats,
                                 FunctionRef<void(const float*, float*)> pack) {
  const std::scoped_lock lock(mutex_);
  auto& forms = forms_[source];
  if (const auto found = forms.find(format); found != forms.end()) return found->second;
  float* memory = allocate(floats);
  pack(reinterpret_cast<const float*>(source->bytes().data()), memory);
  source->release_pages();
  return forms[format] = memory;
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
float* WeightStore::allocate(std::size_t floats) {
  constexpr std::size_t kSmallModel = std::size_t{256} << 10U;
  constexpr std::size_t kChunk = std::size_t{64} << 20U;
  const std::size_t bytes = (floats * sizeof(float) + kAlignment - 1) / kAlignment * kAlignment;
  used_bytes_ += bytes;
  if (bytes > free_bytes_) {
    free_bytes_ = 0;
    const std::size_t usual =
        std::min(used_bytes_ <= kSmallModel ? kSmallModel : kChunk, usable_memory() / 16);
    const std::size_t chunk_bytes = kSharesBlocks ? std::max(bytes, usual) : bytes;
    free_ = chunks_.emplace_back(allocate_bytes(chunk_bytes)).get();
    free_bytes_ = chunk_bytes;
  }
  free_bytes_ -= bytes;
  return reinterpret_cast<float*>(std::exchange(free_, free_ + bytes));
}

}  // namespace sardonyx::onednn
