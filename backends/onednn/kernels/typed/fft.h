// The discrete Fourier transform in double, by Eigen.
#pragma once

#include <complex>
#include <cstdint>
#include <memory>

namespace sardonyx::onednn {

/// For one thread.
class Fft {
 public:
  using Complex = std::complex<double>;

  /// Eigen takes quadratic time over a prime factor, so a length must have only small ones.
  static bool suits(std::int64_t length);

  explicit Fft(std::int64_t length);
  ~Fft();

  void forward(const Complex* signal, Complex* spectrum);
  void inverse(const Complex* spectrum, Complex* signal);
  /// Writes only the first half of the spectrum and the bin in its middle.
  void forward(const double* signal, Complex* spectrum);

 private:
  struct Plans;

  std::int64_t length_;
  std::unique_ptr<Plans> plans_;
};

}  // namespace sardonyx::onednn
