#include "backends/reference/quantization/blocks.h"

#include <cstring>

#include "core/elements.h"
#include "core/threads/parallel.h"

namespace sardonyx::reference {
namespace {

class BlockCopier {
 public:
  BlockCopier(const Tensor& from, Tensor& to, int64_t block)
      : from_(from), to_(to), block_(block), bytes_(block * element_size(from.type())) {}

  void operator()(int64_t from_block, int64_t to_block) const {
    if (from_.type() == ElementType::String) {
      return copy_elements(from_, from_block * block_, to_, to_block * block_, block_);
    }
    const std::byte* source = from_.bytes().data() + from_block * bytes_;
    std::byte* target = to_.mutable_bytes().data() + to_block * bytes_;
    // A copy of a constant size compiles to one move.
    switch (bytes_) {
      case 4: std::memcpy(target, source, 4); break;
      case 8: std::memcpy(target, source, 8); break;
      default: std::memcpy(target, source, bytes_);
    }
  }

 private:
  const Tensor& from_;
  Tensor& to_;
  int64_t block_;
  std::size_t bytes_;
};

}  // namespace

void gather_blocks(const Tensor& from, AxisSplit split, std::span<const int64_t> indices, Tensor& to) {
  if (to.size() == 0) return;
  const BlockCopier copy(from, to, split.inner);
  const int64_t count = std::ssize(indices);
  parallel_for(split.outer * count, grain_for(split.inner), [&](int64_t begin, int64_t end) {
    int64_t outer = begin / count;
    for (int64_t block = begin, i = begin % count; block < end; ++block) {
      copy(outer * split.length + indices[i], block);
      if (++i == count) {
        i = 0;
        ++outer;
      }
    }
  });
}

void scatter_blocks(const Tensor& from, int64_t block, std::span<const int64_t> indices, Tensor& to) {
  if (from.size() == 0) return;
  const BlockCopier copy(from, to, block);
  for (int64_t i = 0; i < std::ssize(indices); ++i) copy(i, indices[i]);
}

}  // namespace sardonyx::reference
