#include "backends/onednn/kernels/gemm/gemm.h"

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "core/convert.h"

namespace sardonyx::onednn {
namespace {

/// The driver knows nothing of it. Bytes in groups of four are what VNNI multiplies.
struct ByteGemm {
  using A = std::uint8_t;
  using B = std::int8_t;
  using Accumulator = std::int32_t;
  static constexpr int kGroup = 4;

  static void multiply(const simd::PanelProduct<ByteGemm>& product) {
    const int64_t stride = round_up(product.n, simd::lanes());
    for (int64_t i = 0; i < product.m * product.n; ++i) {
      const int64_t row = i / product.n, column = i % product.n;
      Accumulator accumulator = 0;
      for (int64_t k = 0; k < product.k; ++k)
        accumulator +=
            product.a.row(row)[k] * product.b[(k / kGroup * stride + column) * kGroup + k % kGroup];
      product.accumulators.row(row)[column] = accumulator;
    }
  }
};

// With small integers, so that every record is exact.
template <class Record>
void expect_exact(int64_t m, int64_t k, int64_t n, int threads) {
  const auto a_at = [](int64_t row, int64_t i) { return static_cast<Record::A>((row * 7 + i * 3) % 11); };
  const auto b_at = [](int64_t i, int64_t column) {
    return static_cast<Record::B>((i * 5 + column) % 13 - 6);
  };
  const ThreadScope scope(threads);
  const Panels panels(k, n);
  std::vector<typename Record::A> a(m * k);
  for (int64_t i = 0; i < m * k; ++i) a[i] = a_at(i / k, i % k);
  std::vector<typename Record::B> b(panels.size());
  pack_elements<Record>(panels, b.data(), b_at);

  std::vector<typename Record::Accumulator> c(m * n);
  Gemm<Record> product{{a.data(), k}, m, b.data(), panels};
  if constexpr (std::floating_point<typename Record::Accumulator>) {
    product.c = {c.data(), n};
  } else {
    product.accumulators = {c.data(), n};
  }
  gemm(product);
  for (int64_t i = 0; i < m * n; ++i) {
    int64_t expected = 0;
    for (int64_t j = 0; j < k; ++j) expected += static_cast<int64_t>(a_at(i / n, j) * b_at(j, i % n));
    ASSERT_EQ(c[i], expected) << m << "x" << k << "x" << n << " at " << i << " on " << threads << " threads";
  }
}

template <class Record>
class OneDnnGemm : public testing::Test {};
using Records = testing::Types<simd::Float32Gemm, simd::Int8Gemm, ByteGemm>;
TYPED_TEST_SUITE(OneDnnGemm, Records, testing::internal::DefaultNameGenerator);

TYPED_TEST(OneDnnGemm, IsExactAcrossTilesPanelsBlocksAndThreads) {
  for (const int threads : {1, 7}) {
    expect_exact<TypeParam>(1, 4, 1, threads);
    expect_exact<TypeParam>(13, 12, 67, threads);
    expect_exact<TypeParam>(101, 36, 150, threads);
    expect_exact<TypeParam>(3, 2500, 130, threads);
  }
}

TEST(OneDnnPanels, PackHalvesAsTheirFloats) {
  constexpr int64_t kRows = 256, kColumns = 256;
  std::vector<std::uint16_t> every_value(kRows * kColumns);
  for (std::size_t i = 0; i < every_value.size(); ++i) every_value[i] = static_cast<std::uint16_t>(i);
  for (const ElementType type : {ElementType::Float16, ElementType::BFloat16}) {
    const std::vector<double> wide =
        widen<double>(Tensor(type, {kRows, kColumns}, every_value.data(), nullptr));
    for (const bool is_transposed : {false, true}) {
      const Panels panels(kRows - 1, kColumns - 3);
      std::vector<float> packed(panels.size());
      pack_matrix({every_value.data(), kColumns}, type, is_transposed, panels, packed.data());
      int wrong = 0;
      for_each_packed<simd::Float32Gemm>(panels, [&](int64_t row, int64_t column, int64_t offset) {
        const double expected = wide[is_transposed ? column * kColumns + row : row * kColumns + column];
        wrong += packed[offset] == expected || (std::isnan(packed[offset]) && std::isnan(expected)) ? 0 : 1;
      });
      EXPECT_EQ(wrong, 0) << to_string(type);
    }
  }
}

}  // namespace

}  // namespace sardonyx::onednn
