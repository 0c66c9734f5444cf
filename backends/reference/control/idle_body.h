// A loop of no steps still has outputs, and these need a type and a rank although the body gave nothing.
#pragma once

#include <span>
#include <vector>

#include "backends/kernel_call.h"
#include "graph/shapes/shape_hints.h"

namespace sardonyx::reference {

std::vector<ShapeHint> hints_of(std::span<const Value> values);

/// The type and shape that output `index` of `body` would have for such inputs. The body's declaration stands
/// in for what cannot be inferred. Failing that, a size is 0, a rank is 0 and a type is `Undefined`.
ShapeHint predict_output(const Graph& body, std::span<const ShapeHint> inputs, int index);

}  // namespace sardonyx::reference
