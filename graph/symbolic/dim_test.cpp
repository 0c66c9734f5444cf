#include "graph/symbolic/dim.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "conformance/test_support.h"
#include "graph/symbolic/dim_bounds.h"
#include "graph/symbolic/equations.h"

namespace sardonyx {
namespace {

using test::fails_with;

class DimAlgebra : public testing::Test {
 protected:
  Dim symbol(const char* name, Interval bounds = kInputSize) {
    return pool.add_symbol(SymbolKind::NamedInput, bounds, name).dim();
  }

  DimPool pool;
  Equations equations{pool};
  const Dim batch = symbol("batch");
  const Dim past = symbol("past");
  const Dim seq = symbol("seq");
  const Dim h = symbol("h");
};

TEST_F(DimAlgebra, EqualPolynomialsAreEqual) {
  EXPECT_EQ((past + seq) * (past - seq), past * past - seq * seq);
  EXPECT_EQ(seq + 3 - seq, 3);
  EXPECT_EQ(to_string(seq * 768 * batch - 1), "768*batch*seq-1");
  EXPECT_EQ(to_string(5 - seq), "5-seq");
}

TEST_F(DimAlgebra, DivisionSimplifies) {
  const auto strided = [](Dim size) { return floor_div(size - 1, 2) + 1; };
  EXPECT_EQ(to_string(strided(h)), "(h+1)//2");
  EXPECT_EQ(to_string(strided(strided(strided(h)))), "(h+7)//8");
  EXPECT_EQ(ceil_div(h, 2), strided(h));
  EXPECT_EQ(to_string(floor_div(4 * seq + 2 * h + 1, 4)), "seq+h//2");
  EXPECT_EQ(floor_div(batch * seq * 768, batch * seq), 768);
  EXPECT_EQ(floor_div(batch * (past + seq) * 768, (past + seq) * 64), 12 * batch);
  EXPECT_EQ(to_string(floor_div(batch * h * 3, batch * seq * 6)), "h//(2*seq)");
  EXPECT_EQ(floor_mod(6 * h + 1, 3), 1);
  EXPECT_TRUE(fails_with("divided by zero", [&] { floor_div(h, 0); }));
}

TEST_F(DimAlgebra, ALongMaximumDropsWhatIsBeaten) {
  Dim others = h;
  for (int i = 0; i < 126; ++i) others = max(others, symbol("other"));
  EXPECT_EQ(max(max(others, seq), seq + 1), max(seq + 1, others));
  EXPECT_EQ(max(max(others, seq + 1), max(seq, batch)), max(max(batch, others), seq + 1));
}

TEST_F(DimAlgebra, BoundsDecideChoices) {
  EXPECT_EQ(max(seq, 0), seq);
  EXPECT_EQ(min(past + seq, seq), seq);
  EXPECT_EQ(min(floor_div(h, 2), h), floor_div(h, 2));
  EXPECT_EQ(min(min(seq, 512), seq), min(512, seq));
  EXPECT_EQ(min(past + seq, kNoHigh - 1), past + seq);
  EXPECT_EQ(max(seq + kNoLow, 0), 0);
  EXPECT_EQ(broadcast(seq, past + seq), past + seq);
  EXPECT_EQ(broadcast(broadcast(seq, h), seq), broadcast(h, seq));
  EXPECT_EQ(broadcast(symbol("maybe_empty", kAnySize), seq).bounds().low, 0);
}

TEST_F(DimAlgebra, IntegersThrowOnOverflowAndExpressionsBecomeUnknown) {
  EXPECT_TRUE(fails_with("overflows", [] { Dim(kNoHigh) + 1; }));
  EXPECT_TRUE(fails_with("overflows", [] { floor_div(kNoLow, -1); }));
  EXPECT_TRUE(has_unknown(seq * kNoHigh * 2));
  Dim power = past + seq + h;
  for (int i = 0; i < 100; ++i) power = power * power + seq;
  EXPECT_TRUE(has_unknown(power));
}

TEST_F(DimAlgebra, EquationsAreSolvedForTheLeastImportantSymbol) {
  const Dim x = pool.unknown(kAnySize);
  equations.unify(batch * seq * 12 * x, batch * seq * 768, "");
  EXPECT_EQ(resolved(x), 64);
  const Dim half = pool.unknown(kAnySize);
  equations.unify(2 * half, h, "");
  EXPECT_EQ(resolved(half), floor_div(h, 2));
  equations.unify(batch, past + seq, "");
  EXPECT_EQ(to_string(resolved(batch)), "past+seq");
}

TEST_F(DimAlgebra, WhatCannotBeSolvedNarrows) {
  equations.unify(floor_div(h + 1, 2), 5, "");
  EXPECT_EQ(h.bounds(), (Interval{9, 10}));
  equations.require_at_most(past + seq, 1024, "");
  EXPECT_EQ(resolved(min(past + seq, 1024)), past + seq);
  EXPECT_TRUE(
      fails_with("why: h would be 11, but must be at most 10", [&] { equations.unify(h, 11, "why"); }));
  EXPECT_TRUE(fails_with("why: 2*batch is not 7", [&] { equations.unify(2 * batch, 7, "why"); }));
}

TEST_F(DimAlgebra, ALongChainOfSolutionsNeedsNoRecursion) {
  Dims chain(100'000);
  for (Dim& link : chain) link = pool.unknown();
  for (std::size_t i = chain.size() - 1; i > 0; --i) equations.unify(chain[i], chain[i - 1] + 1, "");
  equations.unify(chain[0], seq, "");
  EXPECT_EQ(resolved(chain.back()), seq + 99'999);
}

using Point = std::array<int64_t, 3>;

int64_t floored(int64_t a, int64_t b) {
  return static_cast<int64_t>(std::floor(static_cast<double>(a) / static_cast<double>(b)));
}

/// Evaluates the Python that a Dim prints, with the symbols a, b and c.
class Python {
 public:
  Python(std::string_view text, Point point) : text_(text), point_(point) {}

  int64_t sum() {
    int64_t value = product();
    while (text_.starts_with('+') || text_.starts_with('-'))
      value += take("+") || !take("-") ? product() : -product();
    return value;
  }

 private:
  bool take(std::string_view token) {
    if (!text_.starts_with(token)) return false;
    text_.remove_prefix(token.size());
    return true;
  }

  int64_t product() {
    for (int64_t value = factor();;) {
      if (take("*")) {
        value *= factor();
      } else if (take("//")) {
        value = floored(value, factor());
      } else {
        return value;
      }
    }
  }

  int64_t factor() {
    if (take("-")) return -factor();
    if (take("min(")) return std::ranges::min(arguments());
    if (take("max(")) return std::ranges::max(arguments());
    if (take("broadcast(")) {
      const Ints sizes = arguments();
      return sizes.at(0) == 1 ? sizes.at(1) : sizes.at(0);
    }
    if (take("(")) return arguments().at(0);
    for (int i = 0; i < 3; ++i) {
      if (take(std::string(1, static_cast<char>('a' + i)))) return point_[i];
    }
    std::size_t length = 0;
    const int64_t number = std::stoll(std::string(text_), &length);
    text_.remove_prefix(length);
    return number;
  }

  Ints arguments() {
    Ints values{sum()};
    while (take(", ")) values.push_back(sum());
    EXPECT_TRUE(take(")"));
    return values;
  }

  std::string_view text_;
  Point point_;
};

/// Makes random expressions, and works out with integers what they are at one random point.
class Sampler {
 public:
  struct Sample {
    Dim dim;
    int64_t value;
  };

  explicit Sampler(unsigned seed) : engine_(seed) {
    const std::array<Interval, 3> kinds{kInputSize, kAnySize, Interval{}};
    for (int i = 0; i < 3; ++i) {
      Interval bounds = kinds[between(0, 2)];
      point[i] = between(std::max<int64_t>(bounds.low, -9), between(0, 1) == 0 ? 2 : 12);
      if (between(0, 3) == 0) bounds.high = point[i] + between(0, 5);
      symbols[i] =
          pool.add_symbol(SymbolKind::NamedInput, bounds, std::string(1, static_cast<char>('a' + i))).dim();
    }
  }

  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine_() % (high - low + 1));
  }

  Sample expression(int depth) {
    if (depth == 0 || between(0, 5) == 0) {
      const int64_t number = between(-3, 8);
      const int64_t which = between(0, 4);
      return which < 3 ? Sample{symbols[which], point[which]} : Sample{number, number};
    }
    const auto [a, x] = expression(depth - 1);
    const auto [b, y] = expression(static_cast<int>(between(0, depth - 1)));
    const int64_t operation = between(0, 8);
    if (operation == 0) return {a - b, x - y};
    if (operation == 1) return {a * b, x * y};
    if (operation == 2) return {min(a, b), std::min(x, y)};
    if (operation == 3) return {max(a, b), std::max(x, y)};
    if (operation == 4 && y != 0) return {floor_div(a, b), floored(x, y)};
    if (operation == 5 && y != 0) return {ceil_div(a, b), -floored(-x, y)};
    if (operation == 6 && y != 0) return {floor_mod(a, b), x - y * floored(x, y)};
    if (operation == 7 && x >= 0 && y >= 0 && (x == y || x == 1 || y == 1))
      return {broadcast(a, b), x == 1 ? y : x};
    return {a + b, x + y};
  }

  void expect_right(Dim dim, int64_t value) const {
    EXPECT_TRUE(dim.bounds().contains(value)) << to_string(dim);
    if (has_unknown(dim)) return;
    EXPECT_EQ(Python(to_string(dim), point).sum(), value) << to_string(dim);
  }

  DimPool pool;
  Equations equations{pool};
  Point point{};
  std::array<Dim, 3> symbols;

 private:
  std::mt19937 engine_;
};

constexpr unsigned kSeeds = 3000;

TEST(DimProperties, ArithmeticBoundsAndPrintingAgreeWithIntegers) {
  for (unsigned seed = 0; seed < kSeeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Sampler sampler(seed);
    const auto [a, x] = sampler.expression(4);
    const auto [b, y] = sampler.expression(2);
    sampler.expect_right(a, x);
    EXPECT_TRUE(x <= y || !certainly_at_most(a, b));
    EXPECT_TRUE(may_equal(a, b + (x - y)));
    for (int i = 0; i < 3; ++i) sampler.equations.unify(sampler.symbols[i], sampler.point[i], "");
    EXPECT_TRUE(has_unknown(a) || resolved(a) == x) << to_string(a);
  }
}

TEST(DimProperties, TrueStatementsLeadOnlyToTrueConclusions) {
  for (unsigned seed = 0; seed < kSeeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Sampler sampler(seed);
    const auto [watched, value] = sampler.expression(3);
    for (int statement = 0; statement < 3; ++statement) {
      const auto [a, x] = sampler.expression(2);
      const auto [b, y] = sampler.expression(2);
      if (x >= 0 && y >= 0 && (x == y || x == 1 || y == 1)) {
        sampler.expect_right(sampler.equations.broadcast_together(a, b), x == 1 ? y : x);
      } else if (x <= y) {
        sampler.equations.require_at_most(a, b, "");
      } else {
        sampler.equations.unify(a, b + (x - y), "");
      }
      sampler.expect_right(resolved(watched), value);
      for (int i = 0; i < 3; ++i) sampler.expect_right(resolved(sampler.symbols[i]), sampler.point[i]);
    }
  }
}

}  // namespace
}  // namespace sardonyx
