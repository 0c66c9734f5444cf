#include "backends/reference/quantization/blocks.h"

#include <algorithm>

#include "core/indexing/cells.h"
#include "core/threads/parallel.h"

namespace sardonyx::reference {
namespace {

template <class Cell>
void gather_cells(const Cell* from, std::span<const int64_t> indices, int64_t block, Cell* to) {
  if (block == 1) {
    for (const int64_t index : indices) *to++ = from[index];
  } else {
    for (const int64_t index : indices) to = std::copy_n(from + index * block, block, to);
  }
}

template <class Cell>
void scatter_cells(const Cell* from, std::span<const int64_t> indices, int64_t block, Cell* to) {
  if (block == 1) {
    for (const int64_t index : indices) to[index] = *from++;
  } else {
    for (int64_t i = 0; i < std::ssize(indices); ++i)
      std::copy_n(from + i * block, block, to + indices[i] * block);
  }
}

}  // namespace

void gather_blocks(const Tensor& from, AxisSplit split, std::span<const int64_t> indices, Tensor& to) {
  if (to.size() == 0) return;
  const int64_t count = std::ssize(indices);
  with_cell_of(from.type(), [&]<class Cell>() {
    parallel_for(split.outer * count, grain_for(split.inner), [&](int64_t block, int64_t end) {
      for (int64_t outer = block / count; block < end; block = ++outer * count) {
        const int64_t first = block - outer * count;
        gather_cells(cells_of<Cell>(from) + outer * split.length * split.inner,
                     indices.subspan(first, std::min(count - first, end - block)), split.inner,
                     mutable_cells_of<Cell>(to) + block * split.inner);
      }
    });
  });
}

void scatter_blocks(const Tensor& from, int64_t block, std::span<const int64_t> indices, Tensor& to) {
  if (from.size() == 0) return;
  with_cell_of(from.type(), [&]<class Cell>() {
    scatter_cells(cells_of<Cell>(from), indices, block, mutable_cells_of<Cell>(to));
  });
}

}  // namespace sardonyx::reference
