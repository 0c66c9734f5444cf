#include "ops/nn/recurrent.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <limits>

#include "ops/families.h"

namespace sardonyx::ops {
namespace {

using Kind = GateActivation::Kind;

struct NamedActivation {
  std::string_view name;
  Kind kind;
  /// The defaults of the parameters that it has.
  std::optional<float> alpha, beta;
};

constexpr std::array<NamedActivation, 11> kActivations{{
    {"Relu", Kind::Relu},
    {"Tanh", Kind::Tanh},
    {"Sigmoid", Kind::Sigmoid},
    {"Affine", Kind::Affine, 1.0F, 0.0F},
    {"LeakyRelu", Kind::LeakyRelu, 0.01F},
    {"ThresholdedRelu", Kind::ThresholdedRelu, 1.0F},
    {"ScaledTanh", Kind::ScaledTanh, 1.0F, 1.0F},
    {"HardSigmoid", Kind::HardSigmoid, 0.2F, 0.5F},
    {"Elu", Kind::Elu, 1.0F},
    {"Softsign", Kind::Softsign},
    {"Softplus", Kind::Softplus},
}};

/// Exporters differ in their capitals.
const NamedActivation& find_activation(std::string_view name) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  for (const NamedActivation& known : kActivations) {
    if (std::ranges::equal(known.name, name, {}, lower, lower)) return known;
  }
  invalid_model("there is no activation \"{}\"", name);
}

/// Alphas and betas are handed out in order, to those activations that have one.
float take_parameter(Floats& remaining, std::optional<float> fallback) {
  if (!fallback || remaining.empty()) return fallback.value_or(0);
  const float value = remaining.front();
  remaining.erase(remaining.begin());
  return value;
}

std::vector<Recurrent::Direction> parse_directions(const NodeParser& node, const Strings& defaults) {
  using Backwards = std::vector<bool>;
  const auto order = node.choose<Backwards>(
      "direction", {{"forward", {false}}, {"reverse", {true}}, {"bidirectional", {false, true}}});
  const auto names = node.get<Strings>("activations", {});
  // RNN's own default lists two directions' worth, however many the node has.
  if (!names.empty() && names.size() != order.size() * defaults.size() &&
      names.size() != 2 * defaults.size()) {
    invalid_model("needs {} activations, but has {}", order.size() * defaults.size(), names.size());
  }
  auto alphas = node.get<Floats>("activation_alpha", {}), betas = node.get<Floats>("activation_beta", {});
  std::vector<Recurrent::Direction> directions(order.size());
  for (std::size_t d = 0; d < order.size(); ++d) {
    directions[d].backwards = order[d];
    for (std::size_t i = 0; i < defaults.size(); ++i) {
      const NamedActivation& named =
          find_activation(names.empty() ? defaults[i] : names[d * defaults.size() + i]);
      directions[d].activations.push_back(
          {named.kind, take_parameter(alphas, named.alpha), take_parameter(betas, named.beta)});
    }
  }
  return directions;
}

Recurrent parse_recurrent(const NodeParser& node, int gates, const Strings& default_activations) {
  const auto clip = node.get<float>("clip", std::numeric_limits<float>::infinity());
  if (!(clip >= 0)) invalid_model("clip cannot be {}", clip);
  return {
      .gates = gates,
      .directions = parse_directions(node, default_activations),
      .hidden_size = node.find<int64_t>("hidden_size"),
      .clip = clip,
      .batch_first = node.flag("layout"),
      .linear_before_reset = node.flag("linear_before_reset"),
      .input_forget = node.flag("input_forget"),
  };
}

Recurrent parse_rnn(NodeParser& node) { return parse_recurrent(node, 1, {"Tanh"}); }
Recurrent parse_gru(NodeParser& node) { return parse_recurrent(node, 3, {"Sigmoid", "Tanh"}); }
Recurrent parse_lstm(NodeParser& node) { return parse_recurrent(node, 4, {"Sigmoid", "Tanh", "Tanh"}); }

void infer_recurrent(const Recurrent& op, ShapeContext& node) {
  const Port x = node.input(Recurrent::kX);
  for (int i = 1; i < node.input_count(); ++i) {
    if (i != Recurrent::kLengths) node.input(i).unify_type(x);
  }
  for (const Port output : node.outputs()) output.unify_type(x);
  x.require_type(kFloats);
  node.input(Recurrent::kLengths).unify_type(ElementType::Int32);

  const Dims input = x.with_rank(3);
  const Dim steps = input[op.batch_first ? 1 : 0], batch = input[op.batch_first ? 0 : 1];
  const Dim directions = std::ssize(op.directions);
  const Dim hidden = op.hidden_size ? *op.hidden_size : node.input(Recurrent::kR).with_rank(3)[2];
  node.input(Recurrent::kW).unify_shape({directions, op.gates * hidden, input[2]});
  node.input(Recurrent::kR).unify_shape({directions, op.gates * hidden, hidden});
  node.input(Recurrent::kBias).unify_shape({directions, 2 * op.gates * hidden});
  node.input(Recurrent::kLengths).unify_shape(Dims{batch});
  node.input(Recurrent::kPeepholes).unify_shape({directions, 3 * hidden});

  const Dims state = op.batch_first ? Dims{batch, directions, hidden} : Dims{directions, batch, hidden};
  for (const Port port :
       {node.input(Recurrent::kInitialH), node.input(Recurrent::kInitialC), node.output(1), node.output(2)}) {
    port.unify_shape(state);
  }
  node.output(0).unify_shape(op.batch_first ? Dims{batch, steps, directions, hidden}
                                            : Dims{steps, directions, batch, hidden});
}

}  // namespace

Family recurrent_operators() {
  return {
      {"GRU", {1, 3, 7, 14, 22}, inputs(3, 6), outputs(0, 2), parse_gru, infer_recurrent},
      {"LSTM", {1, 7, 14, 22}, inputs(3, 8), outputs(0, 3), parse_lstm, infer_recurrent},
      {"RNN", {1, 7, 14, 22}, inputs(3, 6), outputs(0, 2), parse_rnn, infer_recurrent},
  };
}

}  // namespace sardonyx::ops
