#include "core/small_float.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace sardonyx {
namespace {

using Specials = SmallFloat::Specials;

constexpr std::array<SmallFloat, 10> kFormats{{
    {ElementType::Float16, 5, 10, 15, Specials::Ieee},
    {ElementType::BFloat16, 8, 7, 127, Specials::Ieee},
    {ElementType::Float8E4M3FN, 4, 3, 7, Specials::NanAtTop},
    {ElementType::Float8E4M3FNUZ, 4, 3, 8, Specials::NanAtNegativeZero},
    {ElementType::Float8E5M2, 5, 2, 15, Specials::Ieee},
    {ElementType::Float8E5M2FNUZ, 5, 2, 16, Specials::NanAtNegativeZero},
    {ElementType::Float6E2M3, 2, 3, 1, Specials::None},
    {ElementType::Float6E3M2, 3, 2, 3, Specials::None},
    {ElementType::Float4E2M1, 2, 1, 1, Specials::None},
    {ElementType::Float8E8M0, 8, 0, 127, Specials::PowersOfTwo},
}};

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Both work on a double's exponent field, since ldexp and ilogb are calls into the library.
double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
}
int exponent_of(double magnitude) {
  return static_cast<int>(std::bit_cast<uint64_t>(magnitude) >> 52) - 1023;
}

int sign_bit(const SmallFloat& format) { return 1 << (format.exponent_bits + format.mantissa_bits); }

int largest_finite_code(const SmallFloat& format) {
  const int all_ones = sign_bit(format) - 1;
  switch (format.specials) {
    case Specials::Ieee: return all_ones - (1 << format.mantissa_bits);
    case Specials::NanAtTop:
    case Specials::PowersOfTwo: return all_ones - 1;
    default: return all_ones;
  }
}

int nan_code(const SmallFloat& format) {
  switch (format.specials) {
    case Specials::Ieee: return largest_finite_code(format) + 1 + (1 << (format.mantissa_bits - 1));
    case Specials::NanAtTop:
    case Specials::PowersOfTwo: return sign_bit(format) - 1;
    default: return sign_bit(format);
  }
}

// Codes count the representable magnitudes in order, so a mantissa that rounds up carries into the exponent.
// The result may be past the largest code.
int nearest_code(const SmallFloat& format, double magnitude) {
  magnitude = std::min(magnitude, 0x1p200);
  const int least_exponent = 1 - format.bias;
  const int exponent = std::max(exponent_of(magnitude), least_exponent);
  const double steps = magnitude * power_of_two(format.mantissa_bits - exponent);
  const double whole_steps = (steps + 0x1p52) - 0x1p52;  // doubles from 2^52 on have no fraction
  return ((exponent - least_exponent) << format.mantissa_bits) + static_cast<int>(whole_steps);
}

int encode_power_of_two(const SmallFloat& format, double magnitude, FloatRounding rounding) {
  const double inside = std::clamp(magnitude, power_of_two(-format.bias), power_of_two(format.bias));
  if (inside != magnitude && !rounding.saturate) return nan_code(format);
  const int exponent = exponent_of(inside);
  const double below = power_of_two(exponent);
  const bool up = rounding.mode == RoundMode::Nearest ? inside >= 1.5 * below
                                                      : rounding.mode == RoundMode::Up && inside > below;
  return exponent + format.bias + (up ? 1 : 0);
}

}  // namespace

const SmallFloat* SmallFloat::find(ElementType type) {
  const auto* format = std::ranges::find(kFormats, type, &SmallFloat::type);
  return format == kFormats.end() ? nullptr : format;
}

double SmallFloat::decode(std::uint16_t code) const {
  const int unsigned_code = code & (sign_bit(*this) - 1);
  // Signs are random, so a branch on them would often be mispredicted.
  const double sign = 1 - 2 * (code >> (exponent_bits + mantissa_bits) & 1);
  if (unsigned_code > largest_finite_code(*this)) {
    const bool infinite = specials == Specials::Ieee && unsigned_code == largest_finite_code(*this) + 1;
    return std::copysign(infinite ? kInfinity : kNan, sign);
  }
  if (specials == Specials::NanAtNegativeZero && code == sign_bit(*this)) return kNan;
  if (specials == Specials::PowersOfTwo) return power_of_two(code - bias);

  const int exponent = std::max(unsigned_code >> mantissa_bits, 1);
  const int steps = unsigned_code - ((exponent - 1) << mantissa_bits);
  return sign * steps * power_of_two(exponent - bias - mantissa_bits);
}

std::uint16_t SmallFloat::encode(double value, FloatRounding rounding) const {
  const bool is_signed = specials != Specials::PowersOfTwo;
  const int sign = is_signed ? static_cast<int>(std::bit_cast<uint64_t>(value) >> 63) * sign_bit(*this) : 0;
  if (std::isnan(value)) return sign | nan_code(*this);
  if (!is_signed) return encode_power_of_two(*this, std::abs(value), rounding);

  const int code = nearest_code(*this, std::abs(value));
  const int largest = largest_finite_code(*this);
  if (code == 0 && specials == Specials::NanAtNegativeZero) return 0;
  if (code <= largest) return sign | code;
  if (rounding.saturate || specials == Specials::None) return sign | largest;
  return sign | (specials == Specials::Ieee ? largest + 1 : nan_code(*this));
}

double round_to(ElementType type, double value) {
  if (type == ElementType::Float32) return static_cast<float>(value);
  const SmallFloat* format = SmallFloat::find(type);
  return format != nullptr ? format->decode(format->encode(value)) : value;
}

}  // namespace sardonyx
