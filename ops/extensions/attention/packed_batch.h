// Continuous batching packs the tokens of all sequences along one axis, and passes the cumulative lengths.
// For speculative decoding such an operator can also capture what its first few tokens did to its state.
#pragma once

#include "ops/nn/nn_rules.h"

namespace sardonyx::ops {

/// An attribute that says of how many tokens the states are kept.
inline int64_t parse_state_count(const NodeParser& node, std::string_view name) {
  constexpr int64_t kMost = 8;
  const auto count = node.get<int64_t>(name, 0);
  if (count < 0 || count > kMost) invalid_model("{} must be from 0 to {}, but is {}", name, kMost, count);
  return count;
}

inline int64_t parse_capture_capacity(const NodeParser& node, int capture_count) {
  const int64_t capacity = parse_state_count(node, "state_update_capacity");
  if (node.has_input(capture_count) != (capacity > 0))
    invalid_model("capture_count and a positive state_update_capacity must be given together");
  return capacity;
}

/// The number of sequences.
inline Dim infer_packed_batch(ShapeContext& node, Port cumulative_lengths) {
  cumulative_lengths.unify_type(ElementType::Int32);
  const Dim count = cumulative_lengths.with_rank(1)[0];
  node.require_at_most(1, count, "the cumulative lengths start with 0");
  return count - 1;
}

inline void infer_capture_count(ShapeContext& node, Port counts, Dim batch) {
  counts.unify_type(ElementType::Int32);
  unify_sizes(node, counts, {batch}, "capture_count has a number for each sequence");
}

}  // namespace sardonyx::ops
