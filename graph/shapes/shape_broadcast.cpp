// The part of `ShapeContext` that broadcasts whole shapes. `Equations` does so for one axis.
#include <fmt/ranges.h>

#include <algorithm>

#include "core/error.h"
#include "graph/shapes/fact_store.h"
#include "graph/shapes/shape_context.h"

namespace sardonyx {
namespace {

[[noreturn]] void rethrow_at_axis(const Clash& cause, const std::string& message, int axis, int rank) {
  Clash clash(message, cause.a, cause.b);
  clash.axis = axis;
  clash.axis_from_end = rank - axis;
  throw Clash(clash);
}

std::string list_shapes(const std::vector<Dims>& shapes) {
  std::vector<std::string> texts;
  texts.reserve(shapes.size());
  for (const Dims& shape : shapes) texts.push_back(to_string(resolved(shape)));
  return fmt::format("{}", fmt::join(texts, " with "));
}

std::size_t highest_rank(const std::vector<Dims>& shapes) {
  std::size_t rank = 0;
  for (const Dims& shape : shapes) rank = std::max(rank, shape.size());
  return rank;
}

Dims broadcast_together(Equations& equations, const std::vector<Dims>& operands) {
  Dims result(highest_rank(operands), 1);
  for (const Dims& operand : operands) {
    std::size_t axis = result.size() - operand.size();
    try {
      for (const Dim size : operand) {
        result[axis] = equations.broadcast_together(result[axis], size);
        ++axis;
      }
    } catch (const Clash& clash) {
      rethrow_at_axis(clash, "cannot broadcast " + list_shapes(operands), axis, result.size());
    }
  }
  return result;
}

}  // namespace

void ShapeContext::unify_broadcast(Port result, std::span<const Port> operands) {
  std::vector<Dims> shapes;
  shapes.reserve(operands.size());
  std::vector<Port> unranked;
  for (const Port operand : operands) {
    if (std::optional<Dims> shape = operand.shape()) {
      shapes.push_back(std::move(*shape));
    } else if (operand) {
      unranked.push_back(operand);
    }
  }
  if (!result || !facts_.stated(result.value_).shape) {
    const Dims together = broadcast_together(facts_.equations(), shapes);
    if (unranked.empty()) result.unify_shape(together);
    return;
  }
  const Dims whole = *result.shape();
  if (unranked.empty()) return unify_broadcast(whole, shapes);
  for (const Dims& shape : shapes) require_broadcasts_to(shape, whole);
  // Some operand has the result's rank, and none has more.
  if (whole.empty() || (unranked.size() == 1 && highest_rank(shapes) < whole.size())) {
    for (const Port operand : unranked) operand.with_rank(std::ssize(whole));
  }
}

void ShapeContext::unify_broadcast(const Dims& result, const std::vector<Dims>& operands) {
  const Dims together = broadcast_together(facts_.equations(), operands);
  const auto mismatch = [&] {
    return fmt::format("broadcasting {} cannot give {}", list_shapes(operands), to_string(resolved(result)));
  };
  if (together.size() != result.size()) invalid_input("{}", mismatch());
  for (std::size_t axis = 0; axis < result.size(); ++axis) {
    try {
      unify(together[axis], result[axis], {});
    } catch (const Clash& clash) {
      rethrow_at_axis(clash, mismatch(), axis, result.size());
    }
  }
  if (resolved(together) == resolved(result)) return;
  for (const Dims& operand : operands) require_broadcasts_to(operand, result);
}

void ShapeContext::require_broadcasts_to(const Dims& operand, const Dims& result) {
  const auto mismatch = [&] {
    return fmt::format("cannot broadcast {} to {}", to_string(resolved(operand)),
                       to_string(resolved(result)));
  };
  if (operand.size() > result.size()) invalid_input("{}", mismatch());
  const std::size_t offset = result.size() - operand.size();
  for (std::size_t axis = offset; axis < result.size(); ++axis) {
    try {
      facts_.equations().require_broadcasts_to(operand[axis - offset], result[axis]);
    } catch (const Clash& clash) {
      rethrow_at_axis(clash, mismatch(), axis, result.size());
    }
  }
}

}  // namespace sardonyx
