// Elements are drawn in row-major order on one thread, so a seed gives the same tensor everywhere.
#include "ops/math/random.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "backends/reference/families.h"
#include "backends/reference/math/elementwise.h"
#include "core/elements.h"
#include "core/error.h"

namespace sardonyx::reference {
namespace {

/// Draws what NumPy's `RandomState` draws. The standard's distributions differ from one library to the next.
class RandomStream {
 public:
  explicit RandomStream(ops::Seed seed) : bits_(seed ? *seed : std::random_device()()) {}

  /// In [0, 1), from 27 bits of one word and 26 of the next.
  double uniform() {
    const auto high = static_cast<double>(bits_() >> 5);
    const auto low = static_cast<double>(bits_() >> 6);
    return (high * 0x1p26 + low) * 0x1p-53;
  }

  /// Marsaglia's polar method, which makes two numbers from each point of the unit disc. There is an even
  /// number of them.
  void fill_normally(std::span<double> numbers) {
    // A point that is not kept is overwritten, which takes no unpredictable branch.
    for (std::size_t i = 0; i < numbers.size();) {
      const double x = numbers[i + 1] = 2 * uniform() - 1;
      const double y = numbers[i] = 2 * uniform() - 1;
      const double square = x * x + y * y;
      i += 2 * (static_cast<std::size_t>(square < 1) - static_cast<std::size_t>(square == 0));
    }
    for (std::size_t i = 0; i < numbers.size(); i += 2) {
      const double square = numbers[i + 1] * numbers[i + 1] + numbers[i] * numbers[i],
                   factor = std::sqrt(-2 * std::log(square) / square);
      numbers[i] *= factor;
      numbers[i + 1] *= factor;
    }
  }

 private:
  /// `std::mt19937`, whose words would be twice as wide and so slower.
  std::mersenne_twister_engine<std::uint32_t, 32, 624, 397, 31, 0x9908B0DF, 11, 0xFFFFFFFF, 7, 0x9D2C5680, 15,
                               0xEFC60000, 18, 1812433253>
      bits_;
};

/// Sets each element of `result`, in order, to `draw` of the same element of `source`, or of 0 without one.
template <class Draw>
void draw_elements(const Tensor* source, Tensor& result, const Draw& draw) {
  BlockBuffer<double> buffer;
  for (int64_t position = 0; position < result.size(); position += kBlockElements) {
    const std::span<double> block = buffer.first(std::min(kBlockElements, result.size() - position));
    if (source != nullptr) widen(*source, position, block);
    for (double& value : block) value = draw(source != nullptr ? value : 0);
    narrow<double>(block, result, position);
  }
}

void random_normal(const ops::RandomTensor& op, const KernelCall& call) {
  RandomStream stream(op.seed);
  Tensor& y = call.output(0);
  BlockBuffer<double> buffer;
  for (int64_t position = 0; position < y.size(); position += kBlockElements) {
    const int64_t count = std::min(kBlockElements, y.size() - position);
    stream.fill_normally(buffer.first(round_up(count, 2)));
    for (double& value : buffer.first(count)) value = op.mean + op.scale * value;
    narrow<double>(buffer.first(count), y, position);
  }
}

void random_uniform(const ops::RandomTensor& op, const KernelCall& call) {
  RandomStream stream(op.seed);
  Tensor& y = call.output(0);
  const double low = op.low, high = op.high;
  draw_elements(nullptr, y, [&](double) {
    // What rounds up to `high` goes to `low`, which lacks the draws that would round up to it.
    const double value = round_to(y.type(), low + (high - low) * stream.uniform());
    return value == high ? low : value;
  });
}

void bernoulli(const ops::RandomTensor& op, const KernelCall& call) {
  RandomStream stream(op.seed);
  draw_elements(&call.input(0), call.output(0), [&](double probability) {
    const bool valid = probability >= 0 && probability <= 1;
    if (!valid) invalid_input("a probability is {}, but must be from 0 to 1", probability);
    return stream.uniform() < probability ? 1.0 : 0.0;
  });
}

/// Turns unnormalised log-probabilities into running sums of weights.
void accumulate_weights(std::span<double> row) {
  const double largest = *std::ranges::max_element(row);
  double total = 0;
  for (double& value : row) {
    total += std::exp(value - largest);
    value = total;
  }
  if (std::isnan(total))
    invalid_input("the largest log-probability of each row must be finite, and none NaN");
}

void multinomial(const ops::Multinomial& op, const KernelCall& call) {
  const Tensor& x = call.input(0);
  const int64_t rows = x.shape()[0], classes = x.shape()[1];
  if (classes == 0) invalid_input("there are no classes to draw from in {}", to_string(x.shape()));
  RandomStream stream(op.seed);
  std::vector<double> sums(classes);
  for (int64_t row = 0; row < rows; ++row) {
    widen<double>(x, row * classes, sums);
    accumulate_weights(sums);
    for (int64_t sample = 0; sample < op.sample_size; ++sample) {
      const int64_t drawn = std::ranges::upper_bound(sums, stream.uniform() * sums.back()) - sums.begin();
      narrow<int64_t>({&drawn, 1}, call.output(0), row * op.sample_size + sample);
    }
  }
}

double dropout_ratio(const KernelCall& call) {
  if (!call.has_input(2) || scalar_of<int64_t>(call.input(2)) == 0) return 0;
  const double ratio = call.has_input(1) ? scalar_of<double>(call.input(1)) : 0.5;
  if (ratio >= 0 && ratio < 1) return ratio;
  invalid_input("the ratio is {}, but must be at least 0 and less than 1", ratio);
}

void dropout(const ops::Dropout& op, const KernelCall& call) {
  const double ratio = dropout_ratio(call);
  if (ratio == 0) {
    copy_elements(call.input(0), call.output(0));
    if (call.has_output(1)) draw_elements(nullptr, call.output(1), [](double) { return 1.0; });
    return;
  }
  // The mask replays the draws of the output from a copy of the stream.
  RandomStream stream(op.seed), replay = stream;
  const auto keeps = [=](RandomStream& from) { return from.uniform() >= ratio ? 1.0 : 0.0; };
  draw_elements(&call.input(0), call.output(0), [&](double x) { return x * keeps(stream) / (1 - ratio); });
  if (call.has_output(1)) draw_elements(nullptr, call.output(1), [&](double) { return keeps(replay); });
}

}  // namespace

Family random_kernels() {
  return {
      {"RandomNormal", kernel<random_normal>},
      {"RandomNormalLike", kernel<random_normal>},
      {"RandomUniform", kernel<random_uniform>},
      {"RandomUniformLike", kernel<random_uniform>},
      {"Bernoulli", kernel<bernoulli>},
      {"Multinomial", kernel<multinomial>},
      {"Dropout", kernel<dropout>},
  };
}

}  // namespace sardonyx::reference
