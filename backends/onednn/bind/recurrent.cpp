// RNN, GRU and LSTM. One product projects the inputs of all steps, and then the cell takes them in turn.
#include "ops/nn/recurrent.h"

#include <algorithm>
#include <array>

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/bind/gemm/packed_weights.h"
#include "backends/onednn/bind/recurrent_cell.h"
#include "backends/onednn/kernels/caches.h"
#include "backends/onednn/kernels/tensor/movement.h"
#include "backends/reference/nn/recurrent.h"
#include "core/threads/parallel.h"
#include "core/threads/workers.h"

namespace sardonyx::onednn {
namespace {

using ops::Recurrent;

constexpr int kY = 0, kFinalH = 1, kFinalC = 2;

std::optional<simd::ElementStep> step_of(const ops::GateActivation& activation) {
  using Kind = ops::GateActivation::Kind;
  switch (activation.kind) {
    case Kind::Sigmoid: return {{ElementOp::Sigmoid}};
    case Kind::Tanh: return {{ElementOp::Tanh}};
    case Kind::Relu: return {{ElementOp::Clip, 0, std::numeric_limits<float>::infinity()}};
    case Kind::HardSigmoid: return {{ElementOp::HardSigmoid, activation.alpha, activation.beta}};
    default: return std::nullopt;
  }
}

RecurrentCell::Kind kind_of(const Recurrent& op) {
  using enum RecurrentCell::Kind;
  if (op.gates == 3) return op.linear_before_reset ? GruLinearBeforeReset : Gru;
  return op.gates == 1 ? Rnn : Lstm;
}

class Layer {
 public:
  /// Adds the node's inputs and outputs to the claim.
  Layer(Planner& planner, const Node& node, Claim& claim)
      : op_(node.op->as<Recurrent>()),
        steps_(planner.shape(node.inputs[Recurrent::kX])[op_.batch_first ? 1 : 0]),
        batch_(planner.shape(node.inputs[Recurrent::kX])[op_.batch_first ? 0 : 1]),
        directions_(std::ssize(op_.directions)),
        hidden_(planner.shape(node.inputs[Recurrent::kR])[2]),
        width_(op_.gates * hidden_),
        input_weights_(packed_matrices(planner, node.inputs[Recurrent::kW],
                                       {planner.shape(node.inputs[Recurrent::kX])[2], width_, true})) {
    // Narrow weights are widened at every step, which pays only where floats would not stay in the cache.
    const bool stays_cached = hidden_ * width_ * int64_t{sizeof(float)} <= caches().l2 / 2;
    const std::vector<Weights> matrices = (stays_cached ? packed_floats : packed_matrices)(
        planner, node.inputs[Recurrent::kR], {hidden_, hidden_, true});
    auto weights = matrices.begin();
    for (const Recurrent::Direction& direction : op_.directions) {
      RecurrentCell& cell =
          cells_.emplace_back(RecurrentCell{kind_of(op_), {}, op_.clip, {weights, weights + op_.gates}});
      for (const auto& activation : direction.activations)
        cell.activations.push_back(step_of(activation).value());
      weights += op_.gates;
    }
    for (int i = 0; i < std::ssize(inputs_); ++i) {
      const bool is_read = i != Recurrent::kW && i != Recurrent::kR && node.input(i) != kAbsent;
      inputs_[i] = is_read ? add_input(claim, {node.input(i)}) : -1;
    }
    for (int i = 0; i < std::ssize(outputs_); ++i) {
      outputs_[i] = node.output(i) != kAbsent ? static_cast<int>(claim.outputs.size()) : -1;
      if (outputs_[i] >= 0) claim.outputs.push_back({node.output(i)});
    }
    claim.scratch_bytes = byte_size(ElementType::Float32, Shape{directions_, scratch_per_direction()});
  }

  void operator()(const KernelCall& call) const {
    const int given = inputs_[Recurrent::kLengths];
    const Ints lengths =
        reference::sequence_lengths(given >= 0 ? &call.input(given) : nullptr, batch_, steps_);
    if (outputs_[kY] >= 0 && std::ranges::min(lengths) < steps_)
      std::ranges::fill(call.output(outputs_[kY]).mutable_data<float>(), 0.F);
    // Directions need not wait for each other at every step, but they cannot occupy more than two threads.
    const bool is_wide = worker_count() > directions_ && batch_ * hidden_ * width_ > 1'000'000;
    parallel_for(directions_, is_wide ? directions_ : 1, [&](int64_t begin, int64_t end) {
      for (int64_t direction = begin; direction < end; ++direction) run_direction(call, direction, lengths);
    });
  }

 private:
  // Neighbours in the batch that have one length, and so advance together.
  struct Sequences {
    int64_t direction;
    int64_t first;
    int64_t count;
    int64_t length;
  };

  // The projected inputs, the gates, two hidden states and the memory.
  int64_t scratch_per_direction() const {
    return round_up(checked_multiply(batch_, (steps_ + 1) * width_ + 3 * hidden_), 16);
  }

  const float* bias(const KernelCall& call, int64_t index) const {
    return inputs_[Recurrent::kBias] >= 0 ? input_floats(call, inputs_[Recurrent::kBias]) + index * width_
                                          : nullptr;
  }

  void run_direction(const KernelCall& call, int64_t direction, const Ints& lengths) const {
    float* scratch = scratch_floats(call) + direction * scratch_per_direction();
    const Weights& weights = input_weights_[direction];
    weights.multiply({{input_floats(call, inputs_[Recurrent::kX]), weights.panels.k},
                      steps_ * batch_,
                      {scratch, width_},
                      {.bias = bias(call, 2 * direction)}});
    for (int64_t first = 0, end = 0; first < batch_; first = end) {
      while (end < batch_ && lengths[end] == lengths[first]) ++end;
      run_sequences(call, {direction, first, end - first, lengths[first]}, scratch);
    }
  }

  void run_sequences(const KernelCall& call, const Sequences& sequences, float* scratch) const {
    const auto [direction, first, count, length] = sequences;
    const simd::Rows<float> gates{scratch + steps_ * batch_ * width_, width_};
    const simd::Rows<float> memory{gates.row(batch_), hidden_};
    simd::Rows<float> state = memory.from(batch_);
    simd::Rows<float> next = state.from(batch_);
    read_state(call, Recurrent::kInitialH, sequences, state);
    read_state(call, Recurrent::kInitialC, sequences, memory);
    const float* recurrence_bias = bias(call, 2 * direction + 1);
    for (int64_t step = 0; step < length; ++step) {
      call.context().check_cancelled();
      const int64_t time = op_.directions[direction].backwards ? length - 1 - step : step;
      const auto inputs = rows_at<const float>(scratch, time, steps_, width_).from(first);
      cells_[direction].advance({count, inputs, recurrence_bias, state, next, memory, gates}, step % 2 == 1);
      std::swap(state, next);
      write(call, kY, time * directions_ + direction, steps_ * directions_, sequences, state);
    }
    write(call, kFinalH, direction, directions_, sequences, state);
    write(call, kFinalC, direction, directions_, sequences, memory);
  }

  // A row for each sequence, from an array of [total, batch, columns], or of [batch, total, columns].
  template <class Float>
  simd::Rows<Float> rows_at(Float* data, int64_t index, int64_t total, int64_t columns) const {
    if (op_.batch_first) return {data + index * columns, total * columns};
    return {data + index * batch_ * columns, columns};
  }

  // An empty sequence ends with zeros, whatever it starts with.
  void read_state(const KernelCall& call, int input, const Sequences& sequences, simd::Rows<float> to) const {
    if (inputs_[input] < 0 || sequences.length == 0) return std::fill(to.data, to.row(sequences.count), 0.F);
    const auto from = rows_at(input_floats(call, inputs_[input]), sequences.direction, directions_, hidden_);
    simd::copy_rows(from.from(sequences.first), to, sequences.count, hidden_);
  }

  void write(const KernelCall& call, int output, int64_t index, int64_t total, const Sequences& sequences,
             simd::Rows<const float> from) const {
    if (outputs_[output] < 0) return;
    const auto to = rows_at(output_floats(call, outputs_[output]), index, total, hidden_);
    simd::copy_rows(from, to.from(sequences.first), sequences.count, hidden_);
  }

  Recurrent op_;
  int64_t steps_;
  int64_t batch_;
  int64_t directions_;
  int64_t hidden_;
  /// Of all the gates together.
  int64_t width_;
  std::vector<Weights> input_weights_;
  std::vector<RecurrentCell> cells_;
  // Where the node's inputs and outputs are among the claim's, or -1.
  std::array<int, Recurrent::kInitialC + 1> inputs_{};
  std::array<int, kFinalC + 1> outputs_{};
};

}  // namespace

void claim_recurrent(Planner& planner, const Node& node) {
  const auto& op = node.op->as<Recurrent>();
  if (!planner.graph().is_weight(node.inputs[Recurrent::kW]) ||
      !planner.graph().is_weight(node.inputs[Recurrent::kR]))
    return planner.refuse(node, "its weights are not constant");
  if (node.input(Recurrent::kPeepholes) != kAbsent) return planner.refuse(node, "it has peepholes");
  if (op.input_forget) return planner.refuse(node, "its input and forget gates are coupled");
  for (const Recurrent::Direction& direction : op.directions) {
    if (!std::ranges::all_of(direction.activations, [](const auto& f) { return step_of(f).has_value(); }))
      return planner.refuse(node, "an activation is not Sigmoid, Tanh, Relu or HardSigmoid");
  }
  Claim claim{.nodes = {&node}, .kernel = simd::kernel_name("recurrent")};
  claim.run = Layer(planner, node, claim);
  planner.add(std::move(claim));
}

}  // namespace sardonyx::onednn
