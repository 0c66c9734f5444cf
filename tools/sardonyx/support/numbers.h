// Reading a tensor's numbers without a copy of them all, which could be eight times its size.
#pragma once

#include <algorithm>
#include <vector>

#include "core/convert.h"

namespace sardonyx::tools {

/// How many elements are widened at a time.
inline constexpr int64_t kNumbersInBlock = 4096;

/// Calls `visit(offset, number)` for the elements from `first` up to but not including `end`.
template <ComputeType T, class Visitor>
void for_each_number(const Tensor& tensor, int64_t first, int64_t end, const Visitor& visit) {
  std::vector<T> block;
  for (int64_t start = first; start < end; start += kNumbersInBlock) {
    block.resize(std::min(kNumbersInBlock, end - start));
    widen<T>(tensor, start, block);
    for (int64_t i = 0; i < std::ssize(block); ++i) visit(start + i, block[i]);
  }
}

}  // namespace sardonyx::tools
