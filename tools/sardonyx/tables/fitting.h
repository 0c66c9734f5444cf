// Giving a table or a list the shape that an input takes, where that involves no guess.
#pragma once

#include <cstdint>
#include <optional>
#include <set>

#include "sardonyx/value.h"

namespace sardonyx::tools {

/// The number of values behind each index of the input's first axis, if its shape says.
std::optional<std::int64_t> row_width(const ValueInfo& input);

/// The shapes that a scalar, list or table of shape `given` can have as this input. Its rows go to the first
/// axes and its columns to the rest: for [batch, 1, 8, 8], 8 rows of 8 are one image, and 5 rows of 64 are
/// five.
std::set<Shape> fitting_shapes(const Shape& given, const ValueInfo& input);
/// Throws unless there is exactly one.
Shape fit_shape(const Shape& given, const ValueInfo& input);

}  // namespace sardonyx::tools
