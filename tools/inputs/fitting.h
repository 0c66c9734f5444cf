// Making what a file holds into the type and shape that an input takes, where that involves no guess.
#pragma once

#include <vector>

#include "sardonyx/value.h"

namespace sardonyx::tools {

/// Throws, naming the first element that does not fit, if more than a float's rounding would be lost: 0.1
/// fits float32 and 3.0 fits int64, but 2.5 does not fit int64 nor 300 uint8.
Tensor convert_exactly(const Tensor& from, ElementType type);

/// The same for numbers that were read from text. They are float64 if the input does not say.
Tensor tensor_of_numbers(const std::vector<long double>& numbers, const Shape& shape, const ValueInfo& input);

/// The shape that a scalar, list or table of shape `given` has as this input. Its rows go to the first axes
/// and its columns to the rest: for [batch, 1, 8, 8], 8 rows of 8 are one image, and 5 rows of 64 are five.
/// Throws when no shape fits, or several do.
Shape fit_shape(const Shape& given, const ValueInfo& input);

}  // namespace sardonyx::tools
