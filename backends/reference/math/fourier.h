// The discrete Fourier transform, in O(n log n) for any length.
//
// A power of two is halved again and again. Any other length uses Bluestein's identity,
// jk = (j² + k² - (k - j)²) / 2, which turns the transform into a convolution with a chirp, and a convolution
// can be padded to a power of two.
#pragma once

#include <complex>
#include <cstddef>
#include <vector>

namespace sardonyx::reference {

using Complex = std::complex<double>;

/// Safe to share between threads.
class Fourier {
 public:
  /// `length` must be positive.
  explicit Fourier(std::size_t length);

  /// An upper bound on the memory that a transform of `length` takes.
  static std::size_t bytes_for(std::size_t length) { return 12 * length * sizeof(Complex); }

  /// These first cut `values` to the length, or pad them with zeros.
  void forward(std::vector<Complex>& values) const;
  void inverse(std::vector<Complex>& values) const;

 private:
  void transform_power_of_two(std::vector<Complex>& values) const;

  std::size_t length_;
  /// The first half of the roots of unity, for the power of two that is transformed.
  std::vector<Complex> roots_;
  /// Empty when the length is a power of two.
  std::vector<Complex> chirp_;
  std::vector<Complex> filter_spectrum_;
};

}  // namespace sardonyx::reference
