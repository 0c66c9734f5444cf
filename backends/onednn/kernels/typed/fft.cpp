#include "backends/onednn/kernels/typed/fft.h"

#include <unsupported/Eigen/FFT>

namespace sardonyx::onednn {

struct Fft::Plans : Eigen::FFT<double> {};

bool Fft::suits(std::int64_t length) {
  constexpr std::int64_t kLongest = 1 << 24, kLargestFactor = 31;
  if (length < 2 || length > kLongest) return false;
  for (std::int64_t factor = 2; factor <= kLargestFactor; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length == 1;
}

Fft::Fft(std::int64_t length) : length_(length), plans_(std::make_unique<Plans>()) {
  plans_->SetFlag(Plans::HalfSpectrum);
}

Fft::~Fft() = default;

void Fft::forward(const Complex* signal, Complex* spectrum) { plans_->fwd(spectrum, signal, length_); }

void Fft::inverse(const Complex* spectrum, Complex* signal) { plans_->inv(signal, spectrum, length_); }

void Fft::forward(const double* signal, Complex* spectrum) { plans_->fwd(spectrum, signal, length_); }

}  // namespace sardonyx::onednn
