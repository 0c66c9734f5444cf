#include "backends/reference/math/fourier.h"

#include <bit>
#include <numbers>
#include <utility>

namespace sardonyx::reference {
namespace {

/// exp(-2πi k/n).
Complex root_of_unity(std::size_t k, std::size_t n) {
  return std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(n));
}

void sort_by_reversed_bits(std::vector<Complex>& values) {
  for (std::size_t i = 1, reversed = 0; i < values.size(); ++i) {
    std::size_t bit = values.size() / 2;
    for (; (reversed & bit) != 0; bit /= 2) reversed ^= bit;
    reversed |= bit;
    if (i < reversed) std::swap(values[i], values[reversed]);
  }
}

}  // namespace

Fourier::Fourier(std::size_t length) : length_(length) {
  const std::size_t padded = std::has_single_bit(length) ? length : std::bit_ceil(2 * length - 1);
  for (std::size_t k = 0; k < padded / 2; ++k) roots_.push_back(root_of_unity(k, padded));
  if (padded == length) return;

  filter_spectrum_.resize(padded);
  // k² is kept below 2n, where the angle is still accurate.
  for (std::size_t k = 0, square = 0; k < length; square = (square + 2 * k + 1) % (2 * length), ++k) {
    chirp_.push_back(root_of_unity(square, 2 * length));
    filter_spectrum_[k] = filter_spectrum_[(padded - k) % padded] =
        std::conj(chirp_[k]) / static_cast<double>(padded);
  }
  transform_power_of_two(filter_spectrum_);
}

void Fourier::forward(std::vector<Complex>& values) const {
  values.resize(length_);
  if (chirp_.empty()) {
    transform_power_of_two(values);
    return;
  }
  for (std::size_t k = 0; k < length_; ++k) values[k] *= chirp_[k];
  values.resize(filter_spectrum_.size());
  transform_power_of_two(values);
  // Conjugating before and after makes the second transform an inverse.
  for (std::size_t k = 0; k < values.size(); ++k) values[k] = std::conj(values[k] * filter_spectrum_[k]);
  transform_power_of_two(values);
  values.resize(length_);
  for (std::size_t k = 0; k < length_; ++k) values[k] = std::conj(values[k]) * chirp_[k];
}

void Fourier::inverse(std::vector<Complex>& values) const {
  for (Complex& value : values) value = std::conj(value);
  forward(values);
  for (Complex& value : values) value = std::conj(value) / static_cast<double>(length_);
}

void Fourier::transform_power_of_two(std::vector<Complex>& values) const {
  sort_by_reversed_bits(values);
  for (std::size_t half = 1; half < values.size(); half *= 2) {
    const std::size_t root_step = roots_.size() / half;
    for (std::size_t start = 0; start < values.size(); start += 2 * half) {
      for (std::size_t k = 0; k < half; ++k) {
        const Complex even = values[start + k], odd = values[start + half + k] * roots_[k * root_step];
        values[start + k] = even + odd;
        values[start + half + k] = even - odd;
      }
    }
  }
}

}  // namespace sardonyx::reference
