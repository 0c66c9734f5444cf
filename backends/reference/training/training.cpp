#include "ops/training/training.h"

#include <array>
#include <cmath>

#include "backends/reference/families.h"
#include "backends/reference/repeated.h"
#include "core/function_ref.h"

namespace sardonyx::reference {
namespace {

/// One element of a weight, with what the optimiser remembers about it.
struct Parameter {
  double weight;
  double gradient;
  std::array<double, ops::Adam::kStates> states;
};

std::vector<double> widen_to(const Tensor& tensor, const Shape& shape) {
  std::vector<double> values(element_count(shape));
  Repeated<double>(tensor, shape).apply(0, std::span(values), [](double, double value) { return value; });
  return values;
}

/// Calls `update` on every element of every weight, with the regularisation already in its gradient.
template <class Optimizer>
void optimize(const Optimizer& op, const KernelCall& call, FunctionRef<void(Parameter&)> update) {
  const int weights = call.output_count() / (1 + Optimizer::kStates);
  for (int w = 0; w < weights; ++w) {
    Shape shape;
    for (int i = 2 + w; i < call.input_count(); i += weights)
      shape = broadcast_shapes(shape, call.input(i).shape());
    call.context().require_memory(
        byte_size(ElementType::Float64, Shape{2 + Optimizer::kStates, element_count(shape)}));
    std::vector<std::vector<double>> groups;
    for (int i = 2 + w; i < call.input_count(); i += weights)
      groups.push_back(widen_to(call.input(i), shape));

    for (std::size_t i = 0; i < groups[0].size(); ++i) {
      Parameter parameter{groups[0][i], groups[1][i] + op.norm_coefficient * groups[0][i]};
      for (int state = 0; state < Optimizer::kStates; ++state) parameter.states[state] = groups[2 + state][i];
      update(parameter);
      groups[0][i] = parameter.weight;
      for (int state = 0; state < Optimizer::kStates; ++state) groups[2 + state][i] = parameter.states[state];
    }

    groups.erase(groups.begin() + 1);
    for (int group = 0; group < std::ssize(groups); ++group) {
      const int output = w + group * weights;
      if (call.has_output(output)) narrow<double>(groups[group], call.output(output));
    }
  }
}

double learning_rate(const KernelCall& call) { return scalar_of<double>(call.input(0)); }
double step_number(const KernelCall& call) { return scalar_of<double>(call.input(1)); }

void adagrad(const ops::Adagrad& op, const KernelCall& call) {
  const double rate = learning_rate(call) / (1 + step_number(call) * op.decay);
  optimize(op, call, [&](Parameter& p) {
    double& squares = p.states[0];
    squares += p.gradient * p.gradient;
    p.weight -= rate * p.gradient / (std::sqrt(squares) + op.epsilon);
  });
}

void adam(const ops::Adam& op, const KernelCall& call) {
  const double step = step_number(call), alpha = op.alpha, beta = op.beta;
  const double correction = step > 0 ? std::sqrt(1 - std::pow(beta, step)) / (1 - std::pow(alpha, step)) : 1;
  const double rate = learning_rate(call) * correction;
  optimize(op, call, [&](Parameter& p) {
    auto& [mean, mean_square] = p.states;
    mean = alpha * mean + (1 - alpha) * p.gradient;
    mean_square = beta * mean_square + (1 - beta) * p.gradient * p.gradient;
    p.weight -= rate * mean / (std::sqrt(mean_square) + op.epsilon);
    p.weight *= 1.0 - op.norm_coefficient_after;
  });
}

void momentum(const ops::Momentum& op, const KernelCall& call) {
  const double rate = learning_rate(call), beta = step_number(call) > 0 ? op.beta : 1;
  optimize(op, call, [&](Parameter& p) {
    double& velocity = p.states[0];
    velocity = op.alpha * velocity + beta * p.gradient;
    p.weight -= rate * (op.nesterov ? p.gradient + op.alpha * velocity : velocity);
  });
}

}  // namespace

Family training_kernels() {
  return {
      {"ai.onnx.preview.training.Adagrad", kernel<adagrad>},
      {"ai.onnx.preview.training.Adam", kernel<adam>},
      {"ai.onnx.preview.training.Momentum", kernel<momentum>},
  };
}

}  // namespace sardonyx::reference
