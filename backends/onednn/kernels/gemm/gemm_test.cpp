#include "backends/onednn/kernels/gemm/gemm.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>
#include <vector>

#include "backends/onednn/kernels/gemm/amx_microkernel.h"
#include "backends/onednn/kernels/gemm/bfloat16.h"
#include "backends/onednn/kernels/gemm/weights.h"
#include "core/convert.h"

namespace sardonyx::onednn {
namespace {

template <class T>
T element_of(int64_t number) {
  if constexpr (std::is_same_v<T, std::uint16_t>)
    return std::bit_cast<std::uint32_t>(static_cast<float>(number)) >> 16U;
  return static_cast<T>(number);
}

/// AMX's instructions in plain code, as Intel's manual defines them.
struct PlainTiles {
  using Row = std::array<std::byte, amx::kRowBytes>;
  static inline std::array<std::array<Row, amx::kTileSide>, 8> tiles;

  template <int Tile>
  static void zero() {
    tiles[Tile] = {};
  }
  template <int Tile>
  static void load(const void* from, int64_t stride) {
    for (int64_t row = 0; row < amx::kTileSide; ++row)
      std::memcpy(&tiles[Tile][row], static_cast<const char*>(from) + row * stride, sizeof(Row));
  }
  template <int Tile>
  static void stream(const void* from, int64_t stride) {
    load<Tile>(from, stride);
  }
  template <int Tile>
  static void store(void* to, int64_t stride) {
    for (int64_t row = 0; row < amx::kTileSide; ++row)
      std::memcpy(static_cast<char*>(to) + row * stride, &tiles[Tile][row], sizeof(Row));
  }

  template <class T>
  static auto number(const Row& row, int64_t index) {
    T element;
    std::memcpy(&element, &row[index * sizeof(T)], sizeof(T));
    if constexpr (sizeof(T) == 2) {
      return std::bit_cast<float>(std::uint32_t{element} << 16U);
    } else {
      return element;
    }
  }

  template <class Record, int C, int A, int B>
  static void multiply_add() {
    for (int64_t i = 0; i < amx::kTileSide * amx::kTileSide; ++i) {
      const int64_t row = i / amx::kTileSide, column = i % amx::kTileSide;
      auto sum = number<typename Record::Accumulator>(tiles[C][row], column);
      for (int64_t k = 0; k < amx::kTileSide * Record::kGroup; ++k) {
        sum += number<typename Record::A>(tiles[A][row], k) *
               number<typename Record::B>(tiles[B][k / Record::kGroup],
                                          column * Record::kGroup + k % Record::kGroup);
      }
      std::memcpy(&tiles[C][row][column * sizeof sum], &sum, sizeof sum);
    }
  }
};

// With small integers, so that every record is exact.
template <class Record>
void expect_exact(int64_t m, int64_t k, int64_t n, int threads) {
  const auto a_at = [](int64_t row, int64_t i) { return (row * 7 + i * 3) % 11; };
  const auto b_at = [](int64_t i, int64_t column) { return (i * 5 + column) % 13 - 6; };
  const ThreadScope scope(threads);
  const Panels panels(k, n);
  std::vector<typename Record::A> a(m * k);
  for (int64_t i = 0; i < m * k; ++i) a[i] = element_of<typename Record::A>(a_at(i / k, i % k));
  std::vector<typename Record::B> b(panels.size());
  pack_elements<Record>(panels, b.data(), [&](int64_t i, int64_t column) {
    return element_of<typename Record::B>(b_at(i, column));
  });

  std::vector<typename Record::Accumulator> c(m * n);
  Gemm<Record> product{{a.data(), k}, m, b.data(), panels};
  product.store_in({c.data(), n});
  // These operands are too small to need any.
  const std::vector<std::int32_t> no_excess(simd::max_panel_vectors() + 1);
  const auto multiply = [&](const PanelStep& step) {
    simd::PanelProduct<Record> part = product.part(step);
    if (!simd::has_vnni() && simd::target() != simd::Target::Baseline) part.excess.starts = no_excess.data();
    Record::multiply(part);
  };
  for_each_panel_step(product.sizes(), multiply, [](const Block&) {});
  for (int64_t i = 0; i < m * n; ++i) {
    int64_t expected = 0;
    for (int64_t j = 0; j < k; ++j) expected += a_at(i / n, j) * b_at(j, i % n);
    ASSERT_EQ(c[i], expected) << m << "x" << k << "x" << n << " at " << i << " on " << threads << " threads";
  }
}

template <class Record>
class OneDnnGemm : public testing::Test {};
using Records = testing::Types<simd::Float32Gemm, simd::Int8Gemm, simd::Int16Gemm, simd::BFloat16Gemm>;
TYPED_TEST_SUITE(OneDnnGemm, Records, testing::internal::DefaultNameGenerator);

TYPED_TEST(OneDnnGemm, IsExactAcrossTilesPanelsBlocksAndThreads) {
  for (const int threads : {1, 7}) {
    expect_exact<TypeParam>(1, 4, 1, threads);
    expect_exact<TypeParam>(13, 12, 67, threads);
    expect_exact<TypeParam>(101, 36, 150, threads);
    expect_exact<TypeParam>(3, 2500, 130, threads);
  }
}

template <class Record>
void expect_exact_on_plain_tiles(int64_t m, int64_t k, int64_t n) {
  const int64_t rows = round_up(m, amx::kTileSide), width = round_up(n, amx::kTileSide);
  std::vector<typename Record::A> a(rows * k);
  std::vector<typename Record::B> b(k * width);
  for (int64_t i = 0; i < rows * k; ++i) a[i] = element_of<typename Record::A>(i * 37 % 256);
  const auto b_at = [](int64_t i, int64_t column) { return (i * 5 + column * 11) % 256 - 128; };
  for (int64_t i = 0; i < k; ++i) {
    for (int64_t column = 0; column < n; ++column)
      b[(i / Record::kGroup * width + column) * Record::kGroup + i % Record::kGroup] =
          element_of<typename Record::B>(b_at(i, column));
  }
  std::vector<typename Record::Accumulator> c(rows * width);
  amx::Microkernel<PlainTiles, Record>::multiply({.a = {a.data(), k},
                                                  .b = b.data(),
                                                  .m = m,
                                                  .k = k,
                                                  .n = n,
                                                  .prefetch = b.data(),
                                                  .accumulators = {c.data(), width}});
  for (int64_t i = 0; i < m * n; ++i) {
    int64_t expected = 0;
    for (int64_t j = 0; j < k; ++j) expected += (i / n * k + j) * 37 % 256 * b_at(j, i % n);
    ASSERT_EQ(c[i / n * width + i % n], expected) << m << "x" << k << "x" << n << " at " << i;
  }
}

TEST(AmxMicrokernel, IsExactWithoutTheInstructions) {
  for (const auto& [m, n] : {std::pair{3, 5}, {17, 16}, {16, 40}, {37, 64}}) {
    expect_exact_on_plain_tiles<simd::Int8Gemm>(m, 128, n);
    expect_exact_on_plain_tiles<simd::BFloat16Gemm>(m, 96, n);
  }
}

TEST(AmxMicrokernel, TakesAFloatAsThreeTerms) {
  std::vector<float> a(16 * 32), c(16 * 16);
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = std::sin(static_cast<float>(i)) * 1e3F;
  std::vector<std::uint16_t> terms(3 * a.size()), first_columns(32 * 16);
  simd::split_rows({a.data(), 32}, 16, 32, 32, {terms.data(), 96});
  for (int i = 0; i < 16; ++i) first_columns[(i / 2 * 16 + i) * 2 + i % 2] = element_of<std::uint16_t>(1);
  amx::Microkernel<PlainTiles, simd::BFloat16Gemm, 3>::multiply({.a = {terms.data(), 96},
                                                                 .b = first_columns.data(),
                                                                 .m = 16,
                                                                 .k = 32,
                                                                 .n = 16,
                                                                 .accumulators = {c.data(), 16}});
  for (std::size_t i = 0; i < c.size(); ++i) EXPECT_EQ(c[i], a[i / 16 * 32 + i % 16]) << i;
}

// Whether or not this CPU gains by it.
TEST(OneDnnWeights, RoundedToBFloat16MultiplyWholeNumbersExactly) {
  const ThreadScope scope(3);
  for (const auto& [m, k, n] : {std::array<int64_t, 3>{1, 7, 3}, {35, 75, 70}, {330, 33, 130}}) {
    std::vector<float> a(m * k), b(k * n), c(m * n), bias(n, 0.5F);
    for (int64_t i = 0; i < m * k; ++i) a[i] = static_cast<float>(i % 19 - 9) * 1.0001F;
    for (int64_t i = 0; i < k * n; ++i) b[i] = static_cast<float>(i % 23 - 11) * 0.9999F;
    const Panels panels = panels_for<simd::BFloat16Gemm>(k, n);
    std::vector<std::uint16_t> rounded(panels.size()), rest(panels.size());
    round_matrix({{b.data(), n}}, k, n, rounded.data(), rest.data());
    for_each_packed<simd::BFloat16Gemm>(panels, [&](int64_t row, int64_t column, int64_t offset) {
      EXPECT_EQ(std::bit_cast<float>(simd::restored_bits(rounded[offset], rest[offset])),
                row < k ? b[row * n + column] : 0);
    });
    Weights{RoundedPanels{rounded.data()}, Panels(k, n)}.multiply(
        {{a.data(), k}, m, {c.data(), n}, {bias.data()}});
    for (int64_t i = 0; i < m * n; ++i) {
      float expected = 0.5F;
      for (int64_t j = 0; j < k; ++j) expected += std::round(a[i / n * k + j]) * std::round(b[j * n + i % n]);
      ASSERT_EQ(c[i], expected) << m << "x" << k << "x" << n << " at " << i;
    }
  }
}

TEST(OneDnnWeights, ExpandEveryHalfAsItsFloat) {
  constexpr int64_t kWidth = 16, kRows = 4096;
  std::vector<std::uint16_t> every_value(kRows * kWidth);
  std::iota(every_value.begin(), every_value.end(), 0);
  for (const ElementType type : {ElementType::Float16, ElementType::BFloat16}) {
    const Tensor halves(type, {kRows, kWidth}, every_value.data(), nullptr);
    const std::vector<double> wide = widen<double>(halves);
    std::vector<float> expanded(wide.size());
    simd::expand_panel(simd::NarrowPanel{halves.bytes().data(), type, kWidth}, 0, kRows, expanded.data());
    EXPECT_TRUE(std::ranges::equal(expanded, wide, [](double x, double y) {
      return x == y || (std::isnan(x) && std::isnan(y));
    })) << to_string(type);
  }
}

}  // namespace

}  // namespace sardonyx::onednn
