#include "core/constant.h"

#include <algorithm>
#include <array>
#include <optional>

#include "core/convert.h"
#include "core/elements.h"
#include "core/memory.h"
#include "core/threads/guest_scope.h"
#include "core/threads/parallel.h"

namespace sardonyx {

namespace {

class Lock {
 public:
  // A helper must not queue behind a fork that waits for its caller.
  explicit Lock(std::mutex& mutex) {
    if (!is_in_parallel()) barrier_.emplace();
    lock_ = std::unique_lock(mutex);
  }

 private:
  std::optional<ForkBarrier> barrier_;
  std::unique_lock<std::mutex> lock_;
};

void widen_into(const Tensor& stored, const Dequantization& by, std::span<std::byte> to) {
  Tensor wide(ElementType::Float32, stored.shape(), to.data(), nullptr);
  constexpr std::int64_t kBlock = 1024;
  parallel_for(ceil_div(stored.size(), kBlock), grain_for(kBlock), [&](int64_t begin, int64_t end) {
    std::array<double, kBlock> numbers;
    for (int64_t first = begin * kBlock; first < end * kBlock; first += kBlock) {
      const auto block = std::span(numbers).first(std::min(kBlock, stored.size() - first));
      widen<double>(stored, first, block);
      for (int64_t i = 0; i < std::ssize(block) && !by.scales.empty(); ++i) {
        const int64_t place = (first + i) / by.run % std::ssize(by.scales);
        block[i] = (block[i] - by.zero_points[place]) * by.scales[place];
      }
      narrow<double>(block, wide, first);
    }
  });
}

}  // namespace

Constant::Constant(const Tensor& elements)
    : type_(elements.type()), shape_(elements.shape()), size_(elements.size()), elements_(owned(elements)) {}

Constant::Constant(ElementType type, Shape shape, Source source)
    : type_(type), shape_(std::move(shape)), size_(element_count(shape_)), source_(std::move(source)) {}

Constant::Constant(const ConstantPtr& narrow, Dequantization dequantization)
    : Constant(ElementType::Float32, narrow->shape(), [this, narrow](std::span<std::byte> to) {
        widen_into(narrow->transient(), dequantization_, to);
      }) {
  dequantization_ = std::move(dequantization);
  narrow_source_ = narrow;
}

const Tensor& Constant::tensor() const {
  if (!is_kept_.load(std::memory_order_acquire)) {
    const Lock lock(mutex_);
    load();
    is_kept_.store(true, std::memory_order_release);
  }
  return elements_;
}

Tensor Constant::in_memory() const {
  const Lock lock(mutex_);
  return elements_;
}

Tensor Constant::transient() const {
  if (Tensor held = in_memory(); held.type() != ElementType::Undefined) return held;
  const std::shared_ptr<std::byte> memory = allocate_returnable(byte_size());
  read({memory.get(), byte_size()});
  return {type_, shape_, memory.get(), memory};
}

ConstantPtr Constant::narrow_source() const {
  const Lock lock(mutex_);
  return narrow_source_;
}

void Constant::read(std::span<std::byte> to) const {
  const Lock lock(mutex_);
  if (source_) return source_(to);
  std::ranges::copy(elements_.bytes(), to.begin());
}

void Constant::detach() const {
  const Lock lock(mutex_);
  if (narrow_source_) return narrow_source_->detach();
  if (!source_lasts_) load();
}

void Constant::restore_from(Source source) const {
  const Lock lock(mutex_);
  if (is_kept_) return;
  source_ = std::move(source);
  source_lasts_ = true;
  narrow_source_ = nullptr;
  elements_ = {};
}

void Constant::load() const {
  if (!source_) return;
  const std::shared_ptr<std::byte> memory = allocate_returnable(byte_size());
  source_({memory.get(), byte_size()});
  elements_ = Tensor(type_, shape_, memory.get(), memory);
  source_ = nullptr;
  narrow_source_ = nullptr;
}

ConstantPtr make_constant(const Tensor& tensor) { return std::make_shared<const Constant>(tensor); }

}  // namespace sardonyx
