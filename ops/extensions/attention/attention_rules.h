// What the parsers and shape rules of ONNX Runtime's attention operators share.
#pragma once

#include "ops/definition.h"
#include "ops/nn/nn_rules.h"

namespace sardonyx::ops {

inline int64_t parse_heads(const NodeParser& node, std::string_view name) {
  // Far above any model's, and low enough that sums of counts cannot overflow.
  constexpr int64_t kMaxHeads = 1 << 20;
  const int64_t heads = parse_positive(node, name);
  if (heads > kMaxHeads) invalid_model("{} is {}, and the limit is {}", name, heads, kMaxHeads);
  return heads;
}

/// Of the input `first` and the one after it.
inline void require_together(const NodeParser& node, int first, std::string_view names) {
  if (node.has_input(first) != node.has_input(first + 1)) invalid_model("{} must be given together", names);
}

inline Dim head_size(ShapeContext& node, Dim width, int64_t heads) {
  require_divisible(node, width, heads, "the last axis divides among the heads");
  return floor_div(width, heads);
}

/// Returns the number of pairs that the tables have angles for.
inline Dim infer_angles(Port cosines, Port sines) {
  const Dims table = cosines.with_rank(2);
  sines.unify_shape(table);
  return table[1];
}

/// The one number of an input such as a length, once that is known.
inline std::optional<Dim> single_element(Port port) {
  const std::optional<Dims> elements = port.elements();
  return elements && elements->size() == 1 ? std::optional(elements->front()) : std::nullopt;
}

/// GroupQueryAttention and SparseAttention.
Family grouped_attention_definitions();

}  // namespace sardonyx::ops
