#include "core/convert.h"

#include <cmath>
#include <limits>

#include "conformance/test_support.h"
#include "core/small_float.h"
#include "core/type_set.h"

namespace sardonyx::test {
namespace {

using enum ElementType;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double rounded(ElementType type, double value, FloatRounding rounding = {}) {
  const SmallFloat& format = *SmallFloat::find(type);
  return format.decode(format.encode(value, rounding));
}

template <class To, class From>
std::vector<To> stored_as(ElementType type, const std::vector<From>& values) {
  return widen<To>(make_tensor<From>(type, {std::ssize(values)}, values));
}

TEST(SmallFloats, EveryCodeSurvivesAndEveryTieGoesToTheEvenCode) {
  for (const ElementType type :
       {Float16, BFloat16, Float8E4M3FN, Float8E4M3FNUZ, Float8E5M2, Float8E5M2FNUZ, Float4E2M1}) {
    SCOPED_TRACE(to_string(type));
    const SmallFloat& format = *SmallFloat::find(type);
    const int codes = 1 << element_bits(type);
    for (int code = 0; code < codes; ++code) {
      const double value = format.decode(code);
      if (std::isnan(value)) continue;
      ASSERT_EQ(format.encode(value), code);
      const double next = format.decode(code + 1);
      if (code + 1 >= codes / 2 || !std::isfinite(next)) continue;
      const double tie = (value + next) / 2;
      ASSERT_EQ(format.encode(tie), code + code % 2);
      ASSERT_EQ(format.encode(std::nextafter(tie, 0)), code);
      ASSERT_EQ(format.encode(std::nextafter(tie, kInfinity)), code + 1);
    }
  }
}

TEST(SmallFloats, HaveThePublishedRanges) {
  struct Range {
    ElementType type;
    double smallest;
    double largest;
  };
  for (const auto [type, smallest, largest] : {Range{Float16, 0x1p-24, 65504},
                                               {BFloat16, 0x1p-133, 0x1.fep127},
                                               {Float8E4M3FN, 0x1p-9, 448},
                                               {Float8E4M3FNUZ, 0x1p-10, 240},
                                               {Float8E5M2, 0x1p-16, 57344},
                                               {Float8E5M2FNUZ, 0x1p-17, 57344},
                                               {Float4E2M1, 0.5, 6}}) {
    EXPECT_EQ(SmallFloat::find(type)->decode(1), smallest) << to_string(type);
    EXPECT_EQ(rounded(type, -kInfinity, {.saturate = true}), -largest) << to_string(type);
  }
}

TEST(SmallFloats, OverflowAsTheirFormatAllows) {
  EXPECT_EQ(rounded(Float16, 65519.9), 65504);
  EXPECT_EQ(rounded(Float16, -65520), -kInfinity);
  EXPECT_EQ(rounded(Float8E4M3FN, 464), 448);
  EXPECT_TRUE(std::isnan(rounded(Float8E4M3FN, 465)));
  EXPECT_TRUE(std::isnan(rounded(Float8E5M2FNUZ, -1e9)));
  EXPECT_EQ(rounded(Float4E2M1, 100), 6);
  EXPECT_EQ(rounded(Float8E4M3FNUZ, -1e-9), 0) << "the code of -0 is NaN";
}

TEST(SmallFloats, PowersOfTwoRoundInEachMode) {
  EXPECT_EQ(rounded(Float8E8M0, 4.1, {.mode = RoundMode::Up}), 8);
  EXPECT_EQ(rounded(Float8E8M0, 4, {.mode = RoundMode::Up}), 4);
  EXPECT_EQ(rounded(Float8E8M0, 7.9, {.mode = RoundMode::Down}), 4);
  EXPECT_EQ(rounded(Float8E8M0, 5.9), 4);
  EXPECT_EQ(rounded(Float8E8M0, 6), 8);
  EXPECT_EQ(rounded(Float8E8M0, 0, {.saturate = true}), 0x1p-127);
  EXPECT_EQ(rounded(Float8E8M0, kInfinity, {.saturate = true}), 0x1p127);
  EXPECT_TRUE(std::isnan(rounded(Float8E8M0, 0)));
}

TEST(Convert, IntegersRoundOnceToFloats) {
  // Each is just past a tie, and would fall on it as a double.
  EXPECT_EQ(stored_as<double>(Float32, Ints{(1LL << 60) + (1LL << 36) + 1})[0], 0x1p60 + 0x1p37);
  EXPECT_EQ(stored_as<double>(BFloat16, Ints{-(1LL << 60) - (1LL << 52) - 1})[0], -0x1p60 - 0x1p53);
}

TEST(Convert, IntegersKeepTheirLowBits) {
  const Ints values{-9, -1, 7, 200};
  EXPECT_EQ(stored_as<int64_t>(Int8, values), (Ints{-9, -1, 7, -56}));
  EXPECT_EQ(stored_as<int64_t>(Int4, values), (Ints{7, -1, 7, -8}));
  EXPECT_EQ(stored_as<int64_t>(UInt2, values), (Ints{3, 3, 3, 0}));
  EXPECT_EQ(stored_as<int64_t>(Bool, Ints{0, 256}), (Ints{0, 1}));
}

TEST(Convert, FloatsTruncateToIntegers) {
  EXPECT_EQ(stored_as<int64_t>(Int64, std::vector<double>{-1.9, 1.9, NAN, 1e30, -kInfinity}),
            (Ints{-1, 1, INT64_MIN, INT64_MAX, INT64_MIN}));
  EXPECT_EQ(stored_as<uint64_t>(UInt64, std::vector{0x1.8p63})[0], 3ULL << 62);
}

TEST(Convert, RefusesWhatItCannotRead) {
  EXPECT_TRUE(fails_with("not string", [] { widen<double>(strings({1}, {"1"})); }));
  EXPECT_TRUE(fails_with("one number", [] { scalar_of<double>(ramp({2})); }));
  std::vector<double> two(2);
  EXPECT_TRUE(fails_with("at offset 2", [&] { widen<double>(ramp({3}), 2, two); }));
}

}  // namespace
}  // namespace sardonyx::test
