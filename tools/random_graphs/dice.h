#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>

namespace sardonyx::random_graphs {

/// Seeded choices.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  /// Both ends are included.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(engine_() % static_cast<std::uint64_t>(high - low + 1));
  }
  double uniform(double low, double high) {
    return low + (high - low) * static_cast<double>(engine_() >> 11U) * 0x1p-53;
  }
  bool chance(double probability) { return uniform(0, 1) < probability; }
  bool coin() { return chance(0.5); }
  /// For an attribute that is 0 or 1.
  std::int64_t flag() { return between(0, 1); }

  template <class Range>
  const auto& one_of(const Range& choices) {
    return std::data(choices)[between(0, std::ssize(choices) - 1)];
  }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return one_of(choices);
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace sardonyx::random_graphs
