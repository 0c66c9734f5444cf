#pragma once

#include <algorithm>
#include <random>

#include "backends/onednn/test_support.h"

namespace sardonyx::test {

/// For tests that draw their sizes and attributes, the same ones on every run.
class SeededTest : public testing::Test {
 protected:
  explicit SeededTest(std::uint32_t seed = 7) : engine_(seed) {}

  int64_t between(int64_t low, int64_t high) { return std::uniform_int_distribution(low, high)(engine_); }
  bool coin() { return between(0, 1) == 1; }

  Ints several(int64_t count, int64_t low, int64_t high) {
    Ints values(count);
    for (int64_t& value : values) value = between(low, high);
    return values;
  }

  void shuffle(Ints& values) { std::ranges::shuffle(values, engine_); }

  std::string one_of(std::initializer_list<const char*> names) {
    return names.begin()[between(0, std::ssize(names) - 1)];
  }

  static Shape joined(Shape first, const Shape& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
  }

  /// In either layout.
  ValueId image(DifferentialTest& test, const Shape& shape) {
    return coin() ? test.feed(shape) : test.channels_last(shape);
  }

  /// Half of the time, `x` times a number for each of its channels.
  ValueId maybe_scaled(DifferentialTest& test, ValueId x, int64_t channels, int64_t spatial_rank) {
    return coin() ? x : test.node("Mul", {x, test.weights(joined({channels}, Shape(spatial_rank, 1)))});
  }

 private:
  std::mt19937 engine_;
};

}  // namespace sardonyx::test
