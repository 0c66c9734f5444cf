#include "tools/sardonyx/tables/exact_conversion.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/convert.h"
#include "core/error.h"
#include "core/real_parts.h"
#include "core/type_set.h"
#include "tools/sardonyx/support/numbers.h"

namespace sardonyx::tools {
namespace {

// `long double` holds every 64-bit integer as well as every float.
std::vector<long double> exact_values(const Tensor& tensor, int64_t offset, int64_t count) {
  return with_compute_type(tensor.type(), [&]<class T>() {
    std::vector<T> values(count);
    widen<T>(tensor, offset, values);
    return std::vector<long double>(values.begin(), values.end());
  });
}

// The coarsest float rounds by up to a quarter. Anything further off was out of range.
template <std::floating_point Number>
bool is_rounding_of(Number converted, Number original) {
  if (std::isnan(original)) return std::isnan(converted);
  return std::isfinite(original) &&
         std::abs(converted - original) <= std::max<Number>(std::abs(original), 1) / 4;
}

template <ComputeType T>
T cast_or_zero(long double number) {
  const bool in_range = number >= std::numeric_limits<T>::lowest() && number <= std::numeric_limits<T>::max();
  return in_range || (std::floating_point<T> && !std::isfinite(number)) ? static_cast<T>(number) : 0;
}

void store_exactly(const std::vector<long double>& numbers, Tensor& to, int64_t offset) {
  if (const std::optional<int64_t> misfit = store_numbers<long double>(numbers, to, offset)) {
    invalid_input("element {} is {}, which does not fit {}",
                  to_string(index_at(offset + *misfit, to.shape())), static_cast<double>(numbers[*misfit]),
                  to_string(to.type()));
  }
}

void copy_exactly(const Tensor& from, Tensor to) {
  for (int64_t offset = 0; offset < from.size(); offset += kNumbersInBlock)
    store_exactly(exact_values(from, offset, std::min(kNumbersInBlock, from.size() - offset)), to, offset);
}

}  // namespace

Tensor convert_exactly(const Tensor& from, ElementType type) {
  Tensor to(type, from.shape());
  if (kComplex.contains(from.type()) && kComplex.contains(type)) {
    copy_exactly(real_parts(from), real_parts(to));
  } else if ((kComplex | kString).contains(from.type()) || (kComplex | kString).contains(type)) {
    invalid_input("the one does not convert to the other");
  } else {
    copy_exactly(from, to);
  }
  return to;
}

ElementType type_of_cells(const ValueInfo& input) {
  const ElementType type = input.type.element;
  if (kComplex.contains(type)) unsupported("input {:?} is complex, so it needs .npy or .pb", input.name);
  return type == ElementType::Undefined ? ElementType::Float64 : type;
}

template <std::floating_point Number>
std::optional<int64_t> store_numbers(std::span<const Number> numbers, Tensor& to, int64_t offset) {
  return with_compute_type(to.type(), [&]<class T>() -> std::optional<int64_t> {
    std::vector<T> stored;
    for (int64_t start = 0; start < std::ssize(numbers); start += kNumbersInBlock) {
      const auto block = numbers.subspan(start, std::min(kNumbersInBlock, std::ssize(numbers) - start));
      stored.resize(block.size());
      if constexpr (std::same_as<T, Number>) {
        narrow<T>(block, to, offset + start);
      } else {
        std::ranges::transform(block, stored.begin(), cast_or_zero<T>);
        narrow<T>(stored, to, offset + start);
      }
      widen<T>(to, offset + start, stored);
      const auto fits = [](Number number, T value) {
        if constexpr (std::floating_point<T>) return is_rounding_of<Number>(value, number) || value == number;
        return static_cast<long double>(value) == number;
      };
      const auto misfit = std::ranges::mismatch(block, stored, fits).in1;
      if (misfit != block.end()) return start + (misfit - block.begin());
    }
    return std::nullopt;
  });
}

template std::optional<int64_t> store_numbers(std::span<const double>, Tensor&, int64_t);
template std::optional<int64_t> store_numbers(std::span<const long double>, Tensor&, int64_t);

Tensor tensor_of_numbers(const std::vector<long double>& numbers, const Shape& shape,
                         const ValueInfo& input) {
  Tensor tensor(type_of_cells(input), shape);
  store_exactly(numbers, tensor, 0);
  return tensor;
}

}  // namespace sardonyx::tools
