// RNN, GRU and LSTM differ only in their cell, which takes a whole batch one step on.
//
// A sequence that is shorter than the input ends early, or going backwards starts late. Its outputs are zero
// past its end, and so are its final states if it is empty.
#include "backends/reference/nn/recurrent.h"

#include <algorithm>
#include <cmath>

#include "backends/reference/families.h"
#include "backends/reference/math/matrix_product.h"
#include "core/convert.h"
#include "core/error.h"
#include "ops/nn/recurrent.h"

namespace sardonyx::reference {
namespace {

using ops::Recurrent;
using Values = std::vector<double>;

double activate(const ops::GateActivation& activation, double x) {
  using Kind = ops::GateActivation::Kind;
  const double alpha = activation.alpha, beta = activation.beta;
  switch (activation.kind) {
    case Kind::Relu: return x < 0 ? 0 : x;
    case Kind::Tanh: return std::tanh(x);
    case Kind::Sigmoid: return 1 / (1 + std::exp(-x));
    case Kind::Affine: return alpha * x + beta;
    case Kind::LeakyRelu: return x < 0 ? alpha * x : x;
    case Kind::ThresholdedRelu: return x < alpha ? 0 : x;
    case Kind::ScaledTanh: return alpha * std::tanh(beta * x);
    case Kind::HardSigmoid: return std::clamp(alpha * x + beta, 0.0, 1.0);
    case Kind::Elu: return x < 0 ? alpha * std::expm1(x) : x;
    case Kind::Softsign: return x / (1 + std::abs(x));
    case Kind::Softplus: break;
  }
  return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
}

/// One direction's share of a weight input. Zeros if that is absent.
Values read_weights(const KernelCall& call, int input, int64_t direction, int64_t count) {
  Values values(count);
  if (call.has_input(input)) widen<double>(call.input(input), direction * count, values);
  return values;
}

/// One direction's weights, and its state for the batch. A cell gets `inputs`, which is X Wᵀ + Wb for the
/// step.
struct Layer {
  const Recurrent& op;
  const std::vector<ops::GateActivation>& activations;
  int64_t batch, hidden;
  Values r, recurrence_bias, peepholes;
  Values h, c;

  double apply(int function, double x) const {
    return activate(activations[function], std::clamp<double>(x, -op.clip, op.clip));
  }

  /// state Rᵀ + Rb for `count` gates, as [batch, count * hidden].
  Values recur(const Values& state, int first_gate, int count) const {
    const int64_t first = first_gate * hidden, columns = count * hidden;
    Values result(batch * columns);
    for (int64_t b = 0; b < batch; ++b) std::copy_n(&recurrence_bias[first], columns, &result[b * columns]);
    multiply_add<double>(
        {.rows = batch, .depth = hidden, .columns = columns}, {state},
        {.values = std::span(r).subspan(first * hidden, columns * hidden), .transposed = true}, result);
    return result;
  }

  /// Where a gate keeps element `i` of the state, in an array of [batch, gates * hidden].
  int64_t at(int64_t i, int gate, int gates) const {
    return (i / hidden * gates + gate) * hidden + i % hidden;
  }
};

void rnn_cell(Layer& layer, const Values& inputs) {
  const Values recurred = layer.recur(layer.h, 0, 1);
  for (std::size_t i = 0; i < layer.h.size(); ++i) layer.h[i] = layer.apply(0, inputs[i] + recurred[i]);
}

void gru_cell(Layer& layer, const Values& inputs) {
  constexpr int kUpdate = 0, kReset = 1, kHidden = 2;
  const Values recurred = layer.recur(layer.h, kUpdate, 2);
  const auto gate = [&](int which, int64_t i) {
    return layer.apply(0, inputs[layer.at(i, which, 3)] + recurred[layer.at(i, which, 2)]);
  };
  const auto reset = [&](Values values) {
    for (int64_t i = 0; i < std::ssize(values); ++i) values[i] *= gate(kReset, i);
    return values;
  };
  const Values memory = layer.op.linear_before_reset ? reset(layer.recur(layer.h, kHidden, 1))
                                                     : layer.recur(reset(layer.h), kHidden, 1);
  for (int64_t i = 0; i < std::ssize(layer.h); ++i) {
    const double update = gate(kUpdate, i);
    layer.h[i] =
        (1 - update) * layer.apply(1, inputs[layer.at(i, kHidden, 3)] + memory[i]) + update * layer.h[i];
  }
}

void lstm_cell(Layer& layer, const Values& inputs) {
  constexpr int kInput = 0, kOutput = 1, kForget = 2, kCell = 3;
  const Values recurred = layer.recur(layer.h, 0, 4);
  for (int64_t i = 0; i < std::ssize(layer.h); ++i) {
    double& c = layer.c[i];
    const auto sum = [&](int which) {
      return inputs[layer.at(i, which, 4)] + recurred[layer.at(i, which, 4)];
    };
    const auto gate = [&](int which) {
      if (layer.peepholes.empty()) return layer.apply(0, sum(which));
      return layer.apply(0, sum(which) + layer.peepholes[which * layer.hidden + i % layer.hidden] * c);
    };
    const double input = gate(kInput), forget = layer.op.input_forget ? 1 - input : gate(kForget);
    c = forget * c + input * layer.apply(1, sum(kCell));
    layer.h[i] = gate(kOutput) * layer.apply(2, c);
  }
}

using Cell = void (*)(Layer&, const Values&);

class Unroller {
 public:
  Unroller(const Recurrent& op, const KernelCall& call)
      : op_(op),
        call_(call),
        steps_(call.input(Recurrent::kX).shape()[op.batch_first ? 1 : 0]),
        batch_(call.input(Recurrent::kX).shape()[op.batch_first ? 0 : 1]),
        directions_(std::ssize(op.directions)),
        hidden_(call.input(Recurrent::kR).shape()[2]),
        width_(op.gates * hidden_),
        lengths_(sequence_lengths(call.optional_input(Recurrent::kLengths), batch_, steps_)) {}

  void run(Cell cell) const {
    if (call_.has_output(0)) std::ranges::fill(call_.output(0).mutable_bytes(), std::byte{0});
    for (int64_t direction = 0; direction < directions_; ++direction) run_direction(cell, direction);
  }

 private:
  void run_direction(Cell cell, int64_t direction) const {
    const Values bias = read_weights(call_, Recurrent::kBias, direction, 2 * width_);
    const Values projected = project_inputs(direction, bias);
    Layer layer{
        .op = op_,
        .activations = op_.directions[direction].activations,
        .batch = batch_,
        .hidden = hidden_,
        .r = read_weights(call_, Recurrent::kR, direction, width_ * hidden_),
        .recurrence_bias = Values(bias.begin() + width_, bias.end()),
        .peepholes = call_.has_input(Recurrent::kPeepholes)
                         ? read_weights(call_, Recurrent::kPeepholes, direction, 3 * hidden_)
                         : Values(),
        .h = initial_state(Recurrent::kInitialH, direction),
        .c = initial_state(Recurrent::kInitialC, direction),
    };
    Values inputs(batch_ * width_);
    for (int64_t step = 0, longest = std::ranges::max(lengths_); step <= longest; ++step) {
      call_.context().check_cancelled();
      for (int64_t b = 0; b < batch_; ++b) {
        if (step == lengths_[b]) write_final_state(layer, direction, b);
        if (step >= lengths_[b]) continue;
        std::copy_n(&projected[input_row(time(direction, step, b), b) * width_], width_, &inputs[b * width_]);
      }
      if (step < longest) cell(layer, inputs);
      for (int64_t b = 0; b < batch_; ++b) {
        if (step < lengths_[b]) write(0, output_row(time(direction, step, b), direction, b), layer.h, b);
      }
    }
  }

  /// X Wᵀ + Wb for all steps at once.
  Values project_inputs(int64_t direction, const Values& bias) const {
    const Tensor& x = call_.input(Recurrent::kX);
    const int64_t rows = steps_ * batch_, depth = x.shape()[2];
    call_.context().require_memory(byte_size(ElementType::Float64, Shape{rows, width_}));
    Values projected(rows * width_);
    for (int64_t row = 0; row < rows; ++row) std::copy_n(bias.begin(), width_, &projected[row * width_]);
    multiply_add<double>(
        {.rows = rows, .depth = depth, .columns = width_}, {widen<double>(x)},
        {.values = read_weights(call_, Recurrent::kW, direction, width_ * depth), .transposed = true},
        projected);
    return projected;
  }

  Values initial_state(int input, int64_t direction) const {
    Values state(batch_ * hidden_);
    for (int64_t b = 0; b < batch_ && call_.has_input(input); ++b) {
      widen<double>(call_.input(input), state_row(direction, b) * hidden_,
                    std::span(state).subspan(b * hidden_, hidden_));
    }
    return state;
  }

  void write_final_state(Layer& layer, int64_t direction, int64_t b) const {
    if (lengths_[b] == 0) {
      std::fill_n(&layer.h[b * hidden_], hidden_, 0);
      std::fill_n(&layer.c[b * hidden_], hidden_, 0);
    }
    write(1, state_row(direction, b), layer.h, b);
    write(2, state_row(direction, b), layer.c, b);
  }

  void write(int output, int64_t row, std::span<const double> state, int64_t b) const {
    if (!call_.has_output(output)) return;
    narrow<double>(state.subspan(b * hidden_, hidden_), call_.output(output), row * hidden_);
  }

  int64_t time(int64_t direction, int64_t step, int64_t b) const {
    return op_.directions[direction].backwards ? lengths_[b] - 1 - step : step;
  }
  int64_t input_row(int64_t t, int64_t b) const { return op_.batch_first ? b * steps_ + t : t * batch_ + b; }
  int64_t state_row(int64_t direction, int64_t b) const {
    return op_.batch_first ? b * directions_ + direction : direction * batch_ + b;
  }
  int64_t output_row(int64_t t, int64_t direction, int64_t b) const {
    return op_.batch_first ? (b * steps_ + t) * directions_ + direction
                           : (t * directions_ + direction) * batch_ + b;
  }

  const Recurrent& op_;
  const KernelCall& call_;
  int64_t steps_, batch_, directions_, hidden_;
  /// Of all the gates together.
  int64_t width_;
  Ints lengths_;
};

void rnn(const Recurrent& op, const KernelCall& call) { Unroller(op, call).run(rnn_cell); }
void gru(const Recurrent& op, const KernelCall& call) { Unroller(op, call).run(gru_cell); }
void lstm(const Recurrent& op, const KernelCall& call) { Unroller(op, call).run(lstm_cell); }

}  // namespace

Ints sequence_lengths(const Tensor* given, int64_t batch, int64_t steps) {
  Ints lengths = given != nullptr ? widen<int64_t>(*given) : Ints(batch, steps);
  for (const int64_t length : lengths) {
    if (length < 0 || length > steps)
      invalid_input("a sequence's length is {}, but the input has {} steps", length, steps);
  }
  return lengths;
}

Family recurrent_kernels() { return {{"GRU", kernel<gru>}, {"LSTM", kernel<lstm>}, {"RNN", kernel<rnn>}}; }

}  // namespace sardonyx::reference
