#include "backends/reference/math/matrix_product.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <vector>

#include "core/threads/parallel.h"

namespace sardonyx::reference {
namespace {

std::vector<double> noise(int64_t count, double phase) {
  std::vector<double> values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = std::sin(phase * static_cast<double>(i + 1));
  return values;
}

std::vector<double> plain_loops(const ProductSizes& sizes, Matrices<double> a, Matrices<double> b) {
  const auto at = [](Matrices<double> from, MatrixPosition position, int64_t height, int64_t width) {
    if (from.transposed) {
      std::swap(position.row, position.column);
      std::swap(height, width);
    }
    return from.values[position.offset(height, width)];
  };
  std::vector<double> result(sizes.count * sizes.rows * sizes.columns);
  Shape index(3);
  for (double& sum : result) {
    for (int64_t k = 0; k < sizes.depth; ++k) {
      sum += at(a, {index[0], index[1], k}, sizes.rows, sizes.depth) *
             at(b, {index[0], k, index[2]}, sizes.depth, sizes.columns);
    }
    next_index(index, Shape{sizes.count, sizes.rows, sizes.columns});
  }
  return result;
}

TEST(MatrixProduct, HasTheBitsOfPlainLoopsAcrossBlockEdges) {
  const std::vector<ProductSizes> all{{1, 1, 1, 1},     {3, 5, 7, 6}, {2, 131, 130, 5}, {2, 6, 129, 259},
                                      {1, 130, 3, 261}, {2, 3, 0, 2}, {2, 0, 3, 2},     {0, 2, 2, 2}};
  for (const ProductSizes& sizes : all) {
    const std::vector<double> a = noise(sizes.count * sizes.rows * sizes.depth, 1.7);
    const std::vector<double> b = noise(sizes.count * sizes.depth * sizes.columns, 2.3);
    for (int variant = 0; variant < 4; ++variant) {
      const ThreadScope threads(1 + variant % 3);
      const Matrices<double> left{a, variant % 2 == 1}, right{b, variant >= 2};
      std::vector<double> result(sizes.count * sizes.rows * sizes.columns);
      multiply_add<double>(sizes, left, right, result);
      EXPECT_EQ(result, plain_loops(sizes, left, right)) << sizes.rows << " rows, variant " << variant;
    }
  }
}

TEST(MatrixProduct, AddsToTheResultAndWraps) {
  const std::vector<int64_t> a{std::numeric_limits<int64_t>::max(), 3}, b{2, 5};
  std::vector<int64_t> result{100};
  multiply_add<int64_t>({.rows = 1, .depth = 2, .columns = 1}, {a}, {b}, result);
  EXPECT_EQ(result[0], 100 - 2 + 15);
}

}  // namespace
}  // namespace sardonyx::reference
