#include "ops/nn/softmax.h"

#include "ops/families.h"
#include "ops/nn/nn_rules.h"

namespace sardonyx::ops {
namespace {

Softmax parse_softmax(NodeParser& node) {
  const bool flatten = node.version() < 13;
  return {node.get<int64_t>("axis", flatten ? 1 : -1), flatten};
}

void infer_softmax(const Softmax& op, ShapeContext& node) {
  unify_like_input(node);
  if (const std::optional<int> rank = node.input(0).rank()) normalize_axis(op.axis, *rank);
}

}  // namespace

AxisSplit Softmax::split(ShapeView shape) const {
  const auto rank = static_cast<int>(shape.size());
  const int first = normalize_axis(axis, rank);
  return split_at_axes(shape, first, flatten ? rank : first + 1);
}

Family softmax_operators() {
  return {
      {"Softmax", {1, 11, 13}, inputs(1), outputs(1), parse_softmax, infer_softmax},
      {"LogSoftmax", {1, 11, 13}, inputs(1), outputs(1), parse_softmax, infer_softmax},
      {"Hardmax", {1, 11, 13}, inputs(1), outputs(1), parse_softmax, infer_softmax},
  };
}

}  // namespace sardonyx::ops
