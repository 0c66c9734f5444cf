#include "runtime/passes/rewrites/quantization.h"

#include <algorithm>
#include <cmath>

#include "core/convert.h"
#include "core/error.h"
#include "ops/math/quantization.h"

namespace sardonyx::passes {

void require(bool holds, std::string_view otherwise) {
  if (!holds) unsupported("{}", otherwise);
}

bool is_finite_constant(const Rewriter& graph, ValueId value) {
  const ConstantPtr constant = graph.constant(value, ElementType::Float32);
  return constant &&
         std::ranges::all_of(constant->tensor().data<float>(), [](float x) { return std::isfinite(x); });
}

bool swaps_matrix(Rewriter& graph, const Node& transpose) {
  const auto found = transpose.attributes.find("perm");
  return graph.rank(transpose.input(0)) == 2 &&
         (found == transpose.attributes.end() || std::get<Ints>(found->second) == Ints{1, 0});
}

int ByteScale::quantize(double number) const {
  const float lowest = type == ElementType::Int8 ? -128 : 0;
  const float rounded = std::nearbyint(static_cast<float>(number) / scale) + static_cast<float>(zero_point);
  return static_cast<int>(std::clamp(rounded, lowest, lowest + 255));
}

std::optional<ByteScale> byte_scale_of(Rewriter& graph, const Node* node, std::string_view op) {
  if (node == nullptr || !node->is(op)) return std::nullopt;
  const bool quantizes = op == "QuantizeLinear";
  const ElementType type = graph.type(quantizes ? node->output(0) : node->input(0));
  const double scale = graph.scalar(node->input(1)).value_or(0);
  const bool is_ordinary_scale = scale > 1e-18 && scale < 1e18;
  const ConstantPtr zero_point = graph.constant(node->input(2), type);
  const auto& attributes = node->op->as<ops::LinearQuantization>();
  const bool is_single =
      node->input(2) == kAbsent || (zero_point && zero_point->size() == 1 && zero_point->shape().size() <= 1);
  if (!is_byte(type) || graph.type(quantizes ? node->input(0) : node->output(0)) != ElementType::Float32 ||
      !is_ordinary_scale || graph.rank(node->input(1)) > 1 || !is_single || attributes.block_size != 0 ||
      attributes.precision.value_or(ElementType::Float32) != ElementType::Float32)
    return std::nullopt;
  return ByteScale{type, static_cast<float>(scale),
                   zero_point ? static_cast<int>(scalar_of<int64_t>(zero_point->tensor())) : 0};
}

}  // namespace sardonyx::passes
