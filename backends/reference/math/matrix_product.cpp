// The result is cut into blocks that stay in the second-level cache, which the threads share out, and each
// block into tiles that stay in registers.
#include "backends/reference/math/matrix_product.h"

#include <algorithm>
#include <array>
#include <vector>

#include "core/threads/parallel.h"

namespace sardonyx::reference {
namespace {

constexpr int64_t kTileRows = 4;
constexpr int64_t kTileColumns = 4;
constexpr int64_t kBlockRows = 128;
constexpr int64_t kBlockDepth = 128;
constexpr int64_t kBlockColumns = 256;

struct Range {
  int64_t begin;
  int64_t size;
};

/// An axis cut into nearly equal parts, each a whole number of tiles.
struct Cut {
  Cut(int64_t total, int64_t largest, int64_t tile)
      : total(total), step(round_up(ceil_div(total, ceil_div(total, largest)), tile)) {}

  int64_t count() const { return ceil_div(total, step); }
  Range part(int64_t index) const { return {index * step, std::min(step, total - index * step)}; }

  int64_t total;
  int64_t step;
};

/// A piece of a matrix. What lies beyond the part in use is computed with, but never looked at.
template <class T>
class Block {
 public:
  // Rows an odd number of cache lines apart do not evict each other.
  Block(int64_t rows, int64_t columns) : stride_(round_up(columns, 16) + 8), values_(rows * stride_) {}

  int64_t stride() const { return stride_; }
  T* row(int64_t index) { return values_.data() + index * stride_; }
  void clear() { std::ranges::fill(values_, T{}); }

  void load(const Factor<T>& factor, int64_t matrix, Range rows, Range columns) {
    if (!factor.transposed) {
      for (int64_t i = 0; i < rows.size; ++i) {
        factor.read({matrix, rows.begin + i, columns.begin}, std::span(row(i), columns.size));
      }
      return;
    }
    std::array<T, std::max(kBlockRows, kBlockDepth)> column;
    for (int64_t j = 0; j < columns.size; ++j) {
      factor.read({matrix, columns.begin + j, rows.begin}, std::span(column.data(), rows.size));
      for (int64_t i = 0; i < rows.size; ++i) row(i)[j] = column[i];
    }
  }

 private:
  int64_t stride_;
  std::vector<T> values_;
};

/// The fixed sizes let the compiler unroll the inner loops and keep `sums` in vector registers.
template <int64_t Rows, class T>
void add_tile(int64_t depth, const T* left, int64_t left_stride, const T* right, T* result, int64_t stride) {
  T sums[Rows][kTileColumns];
  for (int64_t i = 0; i < Rows; ++i) {
    for (int64_t j = 0; j < kTileColumns; ++j) sums[i][j] = result[i * stride + j];
  }
  for (int64_t k = 0; k < depth; ++k) {
    for (int64_t i = 0; i < Rows; ++i) {
      // Left alone, GCC vectorises along the depth, and shuffles to keep the order of the sums.
#pragma omp simd
      for (int64_t j = 0; j < kTileColumns; ++j) {
        sums[i][j] = add_product(sums[i][j], left[i * left_stride + k], right[k * stride + j]);
      }
    }
  }
  for (int64_t i = 0; i < Rows; ++i) {
    for (int64_t j = 0; j < kTileColumns; ++j) result[i * stride + j] = sums[i][j];
  }
}

/// `right` and `sums` have the same stride.
template <class T>
void add_block(const ProductSizes& sizes, Block<T>& left, Block<T>& right, Block<T>& sums) {
  for (int64_t j = 0; j < sizes.columns; j += kTileColumns) {
    int64_t i = 0;
    for (; i + kTileRows <= sizes.rows; i += kTileRows) {
      add_tile<kTileRows>(sizes.depth, left.row(i), left.stride(), right.row(0) + j, sums.row(i) + j,
                          sums.stride());
    }
    for (; i < sizes.rows; ++i) {
      add_tile<1>(sizes.depth, left.row(i), left.stride(), right.row(0) + j, sums.row(i) + j, sums.stride());
    }
  }
}

}  // namespace

template <ComputeType T>
void multiply(const ProductSizes& sizes, Factor<T> left, Factor<T> right, RowAccess<T> write) {
  if (sizes.rows == 0 || sizes.columns == 0) return;
  const Cut row_cut(sizes.rows, kBlockRows, 1), column_cut(sizes.columns, kBlockColumns, kTileColumns);
  const int64_t blocks_each = row_cut.count() * column_cut.count();
  const int64_t block_depth = std::min(sizes.depth, kBlockDepth);
  const int64_t grain = grain_for(row_cut.step * block_depth * column_cut.step);
  parallel_for(sizes.count * blocks_each, grain, [&](int64_t begin, int64_t end) {
    Block<T> a(row_cut.step, block_depth), b(block_depth, column_cut.step),
        sums(row_cut.step, column_cut.step);
    for (int64_t block = begin; block < end; ++block) {
      const int64_t matrix = block / blocks_each;
      const Range rows = row_cut.part(block % row_cut.count());
      const Range columns = column_cut.part(block % blocks_each / row_cut.count());
      sums.clear();
      for (int64_t k = 0; k < sizes.depth; k += block_depth) {
        const Range depth{k, std::min(block_depth, sizes.depth - k)};
        a.load(left, matrix, rows, depth);
        b.load(right, matrix, depth, columns);
        add_block({.rows = rows.size, .depth = depth.size, .columns = columns.size}, a, b, sums);
      }
      for (int64_t i = 0; i < rows.size; ++i) {
        write({matrix, rows.begin + i, columns.begin}, std::span(sums.row(i), columns.size));
      }
    }
  });
}

template <ComputeType T>
void multiply_add(const ProductSizes& sizes, Matrices<T> left, Matrices<T> right, std::span<T> result) {
  const auto reader = [](Matrices<T> from, int64_t rows, int64_t columns) {
    if (from.transposed) std::swap(rows, columns);
    return [=](const MatrixPosition& at, std::span<T> to) {
      std::ranges::copy(from.values.subspan(at.offset(rows, columns), to.size()), to.begin());
    };
  };
  multiply<T>(sizes, {reader(left, sizes.rows, sizes.depth), left.transposed},
              {reader(right, sizes.depth, sizes.columns), right.transposed},
              [&](const MatrixPosition& at, std::span<T> sums) {
                const std::span<T> to = result.subspan(at.offset(sizes.rows, sizes.columns), sums.size());
                for (std::size_t j = 0; j < sums.size(); ++j) to[j] = add_product<T>(to[j], sums[j], 1);
              });
}

template void multiply(const ProductSizes&, Factor<double>, Factor<double>, RowAccess<double>);
template void multiply(const ProductSizes&, Factor<int64_t>, Factor<int64_t>, RowAccess<int64_t>);
template void multiply(const ProductSizes&, Factor<uint64_t>, Factor<uint64_t>, RowAccess<uint64_t>);
template void multiply_add(const ProductSizes&, Matrices<double>, Matrices<double>, std::span<double>);
template void multiply_add(const ProductSizes&, Matrices<int64_t>, Matrices<int64_t>, std::span<int64_t>);
template void multiply_add(const ProductSizes&, Matrices<uint64_t>, Matrices<uint64_t>, std::span<uint64_t>);

}  // namespace sardonyx::reference
