#include "core/constant.h"

#include <algorithm>
#include <cstdint>

#include "core/elements.h"

namespace sardonyx {

Constant::Constant(const Tensor& stored, std::function<void()> release)
    : stored_(owned(stored)), release_(std::move(release)) {}

const Tensor& Constant::tensor() const {
  const std::size_t alignment = std::min(element_size(type()), alignof(double));
  if (alignment == 0 || reinterpret_cast<std::uintptr_t>(bytes().data()) % alignment == 0) return stored_;
  std::call_once(aligned_once_, [this] {
    aligned_ = stored_.clone();
    release_pages();
  });
  return aligned_;
}

void Constant::release_pages() const {
  if (release_) release_();
}

ConstantPtr make_constant(const Tensor& tensor) { return std::make_shared<const Constant>(tensor); }

}  // namespace sardonyx
