#include "ops/math/cast.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <functional>
#include <memory>

#include "backends/reference/families.h"
#include "backends/reference/math/elementwise.h"
#include "core/elements.h"
#include "core/error.h"
#include "core/type_set.h"

namespace sardonyx::reference {
namespace {

std::string text_of(std::integral auto value, ElementType) { return fmt::to_string(value); }

/// The fewest digits that read back as the same float32 or float64.
std::string text_of(double value, ElementType type) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value < 0 ? "-INF" : "INF";
  return type == ElementType::Float64 ? fmt::to_string(value) : fmt::to_string(static_cast<float>(value));
}

void cast_to_strings(const Tensor& x, Tensor& y) {
  with_compute_type(x.type(), [&]<class T>() {
    std::ranges::transform(widen<T>(x), y.mutable_data<std::string>().begin(),
                           [&](T value) { return text_of(value, x.type()); });
  });
}

/// Nothing unless all of `text`, but for spaces around it, is a number in the range of `Number`.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\r\n";
  text = text.substr(0, text.find_last_not_of(kSpaces) + 1);
  text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number number{};
  const char *begin = std::to_address(text.begin()), *end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(begin, end, number);
  return error == std::errc{} && stop == end ? std::optional(number) : std::nullopt;
}

double parse_float(const std::string& text, ElementType type) {
  // Going through a double would round a float32 twice.
  if (type == ElementType::Float32) {
    if (const auto number = parse_number<float>(text)) return *number;
  }
  if (const auto number = parse_number<double>(text)) return *number;
  if (const auto number = parse_number<long double>(text)) return static_cast<double>(*number);
  invalid_input(R"(cannot cast the string "{}" to {})", text, to_string(type));
}

void cast_from_strings(const Tensor& x, Tensor& y, FloatRounding rounding) {
  const bool to_integers = compute_type_of(y.type()) != ElementType::Float64;
  for (int64_t i = 0; i < x.size(); ++i) {
    const std::string& text = x.data<std::string>()[i];
    const auto store = [&]<class T>(T number) { narrow<T>({&number, 1}, y, i, rounding); };
    if (const auto number = to_integers ? parse_number<int64_t>(text) : std::nullopt) {
      store(*number);
    } else if (const auto large = to_integers ? parse_number<uint64_t>(text) : std::nullopt) {
      store(*large);
    } else {
      store(parse_float(text, y.type()));
    }
  }
}

void cast(const ops::Cast& op, const KernelCall& call) {
  const Tensor& x = call.input(0);
  Tensor& y = call.output(0);
  const bool to_tiny_float = kTinyFloats.contains(y.type());
  const FloatRounding rounding = to_tiny_float ? op.rounding : FloatRounding{};
  if (x.type() == y.type() && !to_tiny_float) return copy_elements(x, y);
  if (x.type() == ElementType::String) return cast_from_strings(x, y, rounding);
  if (y.type() == ElementType::String) return cast_to_strings(x, y);

  constexpr TypeSet kFnuz{ElementType::Float8E4M3FNUZ, ElementType::Float8E5M2FNUZ};
  if (op.fnuz_infinity_is_nan && kFnuz.contains(y.type())) {
    return map_elements<double>(x, y, [](double value) { return std::isinf(value) ? NAN : value; }, rounding);
  }
  with_compute_type(x.type(), [&]<class T>() { map_elements<T>(x, y, std::identity{}, rounding); });
}

void bit_cast(const KernelCall& call) {
  Tensor& y = call.output(0);
  std::ranges::copy(call.input(0).bytes(), y.mutable_bytes().begin());
  if (element_bits(y.type()) >= 8 && y.type() != ElementType::Bool) return;
  // These types do not use all of their byte. Narrowing puts the rest of it in order.
  const Tensor bytes(ElementType::UInt8, y.shape(), y.mutable_bytes().data(), nullptr);
  if (!kTinyFloats.contains(y.type())) return map_elements<uint64_t>(bytes, y, std::identity{});
  for (std::byte& code : y.mutable_bytes()) code &= static_cast<std::byte>((1 << element_bits(y.type())) - 1);
}

}  // namespace

Family cast_kernels() {
  return {
      {"Cast", kernel<cast>},
      {"CastLike", kernel<cast>},
      {"BitCast", kernel<bit_cast>},
  };
}

}  // namespace sardonyx::reference
