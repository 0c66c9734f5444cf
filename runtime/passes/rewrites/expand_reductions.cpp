// The rarer reductions of float32 become element-wise steps around the usual ones, which have fast kernels.
#include <limits>

#include "ops/math/reduction.h"
#include "runtime/passes/rewrites/rewrites.h"

namespace sardonyx::passes {
namespace {

class Expansion {
 public:
  Expansion(Rewriter& graph, const Node& node)
      : graph_(graph),
        op_(node.op->as<ops::Reduce>()),
        x_(graph[node.input(0)]),
        axes_(graph[node.input(1)]) {}

  Term l1() const { return sum(call("Abs", {x_})); }
  Term sum_square() const { return sum(x_ * x_); }
  Term log_sum() const { return call("Log", {sum(x_)}); }

  Term log_sum_exp() const {
    // An infinity taken from itself would be NaN.
    constexpr float kLargest = std::numeric_limits<float>::max();
    const Term origin = call("Clip", {reduce("ReduceMax", x_, true), number(-kLargest), number(kLargest)});
    const Term logarithm = call("Log", {sum(call("Exp", {x_ - origin}))});
    return logarithm + (op_.keep_dims ? origin : ops::reshape(origin, ops::shape_of(logarithm)));
  }

  // A part of a product soon leaves the range of float32, where the whole may not.
  Term product() const {
    return ops::cast_to(ElementType::Float32,
                        reduce("ReduceProd", ops::cast_to(ElementType::Float64, x_), op_.keep_dims));
  }

 private:
  Term number(float value) const { return graph_.add_constant(make_constant(Tensor({}, Floats{value}))); }
  Term sum(const Term& terms) const { return reduce("ReduceSum", terms, op_.keep_dims); }

  Term reduce(std::string_view name, const Term& terms, bool keep_dims) const {
    return call(
        name, {terms, axes_},
        {{"keepdims", keep_dims ? 1 : 0}, {"noop_with_empty_axes", op_.noop_with_empty_axes ? 1 : 0}});
  }

  Rewriter& graph_;
  const ops::Reduce& op_;
  Term x_;
  Term axes_;
};

constexpr std::pair<std::string_view, Term (Expansion::*)() const> kFormulas[] = {
    {"ReduceL1", &Expansion::l1},
    {"ReduceSumSquare", &Expansion::sum_square},
    {"ReduceLogSum", &Expansion::log_sum},
    {"ReduceLogSumExp", &Expansion::log_sum_exp},
    {"ReduceProd", &Expansion::product}};

}  // namespace

void expand_reductions(Rewriter& graph) {
  graph.for_each_node([&](const Node& node) {
    for (const auto& [name, formula] : kFormulas) {
      if (node.is(name) && graph.type(node.input(0)) == ElementType::Float32)
        graph.replace({&node}, node.outputs,
                      [&] { return Replacement((Expansion(graph, node).*formula)()); });
    }
  });
}

}  // namespace sardonyx::passes
