// Kernels for any of several types, which take what the others have left. Each returns whether it has claimed
// the node.
#pragma once

#include "backends/onednn/planning/planner.h"

namespace sardonyx::onednn {

bool try_typed_elementwise(Planner& planner, const Node& node);
bool try_typed_clip(Planner& planner, const Node& node);
/// ArgMax, ArgMin, TopK and Hardmax along the last axis, and the first two along another.
bool try_selection(Planner& planner, const Node& node);
bool try_outer_arg_extreme(Planner& planner, const Node& node);
/// CumSum and CumProd.
bool try_cumulative(Planner& planner, const Node& node);
/// GatherElements and ScatterElements.
bool try_indexed_elements(Planner& planner, const Node& node);
bool try_typed_product(Planner& planner, const Node& node);
bool try_distances(Planner& planner, const Node& node);
bool try_fourier(Planner& planner, const Node& node);

/// A smaller node is over before a kernel of its own would be bound.
inline bool is_worth_binding(const Planner& planner, ValueId value) {
  constexpr int64_t kFewestElements = 256;
  return planner.has_usable_size(value) && element_count(planner.shape(value)) >= kFewestElements;
}

/// Calls `body(T())` for float32, float64, int32 and int64, and returns whether the type is one of them.
template <class Body>
bool with_number_type(ElementType type, const Body& body) {
  switch (type) {
    case ElementType::Float32: return body(float{}), true;
    case ElementType::Float64: return body(double{}), true;
    case ElementType::Int32: return body(std::int32_t{}), true;
    case ElementType::Int64: return body(int64_t{}), true;
    default: return false;
  }
}

}  // namespace sardonyx::onednn
