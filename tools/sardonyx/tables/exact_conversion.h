// Giving numbers the type that an input takes, where that loses nothing but a float's rounding.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "sardonyx/value.h"

namespace sardonyx::tools {

/// Throws, naming the first element that does not fit, if more than a float's rounding would be lost: 0.1
/// fits float32 and 3.0 fits int64, but 2.5 does not fit int64 nor 300 uint8.
Tensor convert_exactly(const Tensor& from, ElementType type);

/// The type of what is read from text for this input: float64 if it does not say. Throws for a complex one.
ElementType type_of_cells(const ValueInfo& input);
/// Writes numbers from `offset` on, and returns the index of the first that does not fit, if any.
template <std::floating_point Number>
std::optional<std::int64_t> store_numbers(std::span<const Number> numbers, Tensor& to,
                                          std::int64_t offset = 0);
/// The same, but throws.
Tensor tensor_of_numbers(const std::vector<long double>& numbers, const Shape& shape, const ValueInfo& input);

}  // namespace sardonyx::tools
