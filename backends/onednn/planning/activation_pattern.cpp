#include "backends/onednn/planning/activation_pattern.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numbers>
#include <set>

#include "backends/onednn/planning/post_op.h"

namespace sardonyx::onednn {
namespace {

using simd::ElementStep;

// From the constant term up to x^3.
using Cubic = std::array<double, 4>;

constexpr std::size_t kMaxNodes = 16;

Cubic scaled(Cubic a, double factor) {
  for (double& coefficient : a) coefficient *= factor;
  return a;
}

// Terms that cancel do not do so in float32: adding 1.5 * 2^23 and taking it off again rounds to an integer.
std::optional<Cubic> add(Cubic a, const Cubic& b) {
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (a[i] * b[i] < 0) return std::nullopt;
    a[i] += b[i];
  }
  return a;
}

std::optional<Cubic> multiply(const Cubic& a, const Cubic& b) {
  Cubic product{};
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = 0; j < b.size(); ++j) {
      if (a[i] == 0 || b[j] == 0) continue;
      if (i + j >= product.size()) return std::nullopt;
      product[i + j] += a[i] * b[j];
    }
  }
  return product;
}

// Exporters round their constants to float32, which is all the slack there is.
bool is_near(const Cubic& a, const Cubic& b) {
  return std::ranges::equal(a, b, [](double x, double y) { return std::abs(x - y) <= 4e-7 * std::abs(y); });
}

// `plain + factor * function(argument)`.
struct Term {
  Cubic plain{};
  Cubic factor{};
  std::optional<ElementOp> function;
  Cubic argument{};
};

using MaybeTerm = std::optional<Term>;

Term number(double value) { return {.plain = {value}}; }

MaybeTerm sum(Term a, Term b) {
  if (b.function) std::swap(a, b);
  const std::optional<Cubic> plain = add(a.plain, b.plain);
  if (b.function || !plain) return std::nullopt;
  a.plain = *plain;
  return a;
}

MaybeTerm product(Term a, Term b) {
  if (b.function) std::swap(a, b);
  const std::optional<Cubic> plain = multiply(a.plain, b.plain);
  const std::optional<Cubic> factor = multiply(a.factor, b.plain);
  if (b.function || !plain || !factor) return std::nullopt;
  return Term{*plain, *factor, a.function, a.argument};
}

MaybeTerm function_of(const Term& x, const ElementStep& step) {
  if (x.function) return std::nullopt;
  switch (step.op) {
    case ElementOp::Erf:
    case ElementOp::Tanh:
    case ElementOp::Sigmoid: return Term{{}, {1}, step.op, x.plain};
    case ElementOp::HardSigmoid: {
      const std::optional<Cubic> line = add({step.beta}, scaled(x.plain, step.alpha));
      return line ? MaybeTerm(Term{{}, {1}, step.op, *line}) : std::nullopt;
    }
    case ElementOp::Clip:
      if (step.alpha != 0 || step.beta <= 0 || std::isinf(step.beta)) return std::nullopt;
      return Term{{}, {step.beta}, ElementOp::HardSigmoid, scaled(x.plain, 1.0 / step.beta)};
    default: return std::nullopt;
  }
}

MaybeTerm evaluate(const Term& x, const ElementStep& step, const Term& operand) {
  switch (step.op) {
    case ElementOp::Add: return sum(x, operand);
    case ElementOp::Mul: return product(x, operand);
    case ElementOp::Square: return product(x, x);
    case ElementOp::Cube: {
      const MaybeTerm square = product(x, x);
      return square ? product(*square, x) : std::nullopt;
    }
    case ElementOp::Div:
      if (operand.function || operand.plain != Cubic{operand.plain[0]} || operand.plain[0] == 0)
        return std::nullopt;
      return product(x, number(1 / operand.plain[0]));
    default: return function_of(x, step);
  }
}

std::optional<ElementStep> recognize(const Term& term) {
  constexpr Cubic kHalfX{0, 0.5};
  const double tanh_scale = std::sqrt(2 / std::numbers::pi);
  const Cubic& r = term.argument;
  if (is_near(term.plain, kHalfX) && is_near(term.factor, kHalfX)) {
    if (term.function == ElementOp::Erf && is_near(r, {0, 1 / std::numbers::sqrt2}))
      return {{ElementOp::GeluErf}};
    if (term.function == ElementOp::Tanh && is_near(r, {0, tanh_scale, 0, tanh_scale * 0.044715})) {
      return {{ElementOp::GeluTanh}};
    }
  }
  if (term.plain != Cubic{} || !is_near(term.factor, {0, 1}) || r[2] != 0 || r[3] != 0) return std::nullopt;
  const auto slope = static_cast<float>(r[1]);
  if (!std::isnormal(slope)) return std::nullopt;
  if (term.function == ElementOp::Sigmoid && r[0] == 0) return {{ElementOp::Swish, slope}};
  if (term.function == ElementOp::HardSigmoid)
    return {{ElementOp::HardSwish, slope, static_cast<float>(r[0])}};
  return std::nullopt;
}

class Matcher {
 public:
  Matcher(const Planner& planner, ValueId x) : planner_(planner), x_(x) { learn(x, {.plain = {0, 1}}); }

  std::optional<ActivationPattern> match() {
    for (std::size_t visited = 0; visited < kMaxNodes && !pending_.empty(); ++visited) {
      const Node& node = *pending_.extract(pending_.begin()).value();
      const MaybeTerm term = term_of(node);
      if (!term) continue;
      learn(node.outputs[0], *term);
      if (const std::optional<ElementStep> step = recognize(*term)) {
        ActivationPattern pattern{*step, {}, node.outputs[0]};
        collect_ancestors(pattern.result, pattern.nodes);
        if (planner_.is_closed(pattern.nodes, pattern.result)) return pattern;
      }
    }
    return std::nullopt;
  }

 private:
  void learn(ValueId value, const Term& term) {
    terms_[value] = term;
    const auto& readers = planner_.graph()[value].readers;
    if (readers.size() <= kMaxNodes) pending_.insert(readers.begin(), readers.end());
  }

  MaybeTerm term_of(const Node& node) const {
    if (!planner_.is_free(&node)) return std::nullopt;
    const int running = terms_.contains(node.inputs[0]) ? 0 : 1;
    if (!terms_.contains(node.input(running))) return std::nullopt;
    const auto post_ops = post_ops_of(planner_, node, running);
    if (!post_ops || planner_.shape(node.outputs[0]) != planner_.shape(x_)) return std::nullopt;
    MaybeTerm term = terms_.at(node.inputs[running]);
    for (const PostOp& post_op : *post_ops) {
      if (!term || (post_op.reads_memory() && !terms_.contains(post_op.operand))) return std::nullopt;
      term = evaluate(*term, post_op.step,
                      post_op.reads_memory() ? terms_.at(post_op.operand) : number(post_op.step.alpha));
    }
    return term;
  }

  void collect_ancestors(ValueId value, std::vector<const Node*>& nodes) const {
    if (value == x_ || !terms_.contains(value)) return;
    const Node* producer = planner_.graph()[value].producer;
    if (std::ranges::find(nodes, producer) != nodes.end()) return;
    nodes.push_back(producer);
    for (const ValueId input : producer->inputs) collect_ancestors(input, nodes);
  }

  const Planner& planner_;
  ValueId x_;
  std::map<ValueId, Term> terms_;
  // Nodes lie in one array, so this is in the graph's order.
  std::set<const Node*> pending_;
};

}  // namespace

std::optional<ActivationPattern> match_activation(const Planner& planner, ValueId x) {
  // In every one of them x is read at least twice.
  if (planner.graph()[x].readers.size() < 2 || !planner.is_float(x)) return std::nullopt;
  return Matcher(planner, x).match();
}

}  // namespace sardonyx::onednn
