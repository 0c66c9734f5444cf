// Work that passes through scratch memory in strips: pixels gathered into patches, or tiles transformed.
//
// With small weights each thread takes strips of its own, which stay in its cache. With large ones there is
// one strip at a time and the threads share each step, so that every weight is read from memory only once.
#pragma once

#include <cstddef>

#include "core/function_ref.h"
#include "core/shape.h"

namespace sardonyx::onednn {

class Strips {
 public:
  Strips(int64_t items, int64_t bytes_per_item, int64_t weight_bytes);

  std::size_t scratch_bytes() const { return workers_ * bytes_per_strip_; }

  /// Calls `body(first item, items, scratch)`. Parallel loops inside it use the threads that are left.
  void for_each(std::byte* scratch, FunctionRef<void(int64_t, int64_t, std::byte*)> body) const;

 private:
  int64_t items_;
  int workers_;
  int64_t items_per_strip_;
  int64_t bytes_per_strip_;
};

}  // namespace sardonyx::onednn
