#include "ops/extensions/attention/linear_attention.h"

#include <algorithm>
#include <cmath>

#include "backends/reference/attention/linear_attention.h"
#include "backends/reference/extensions/families.h"
#include "backends/reference/math/scalar_activations.h"

namespace sardonyx::reference {
namespace {

using ops::GatedDeltaNet;
using ops::VarlenCausalConv;
using Values = std::vector<double>;

void varlen_causal_conv(const VarlenCausalConv& op, const KernelCall& call) {
  const Tensor& x = call.input(0);
  const auto sequences =
      SequenceBounds::packed(call.input(VarlenCausalConv::kCumulativeLengths), x.shape()[0]);
  Tensor* present = call.has_output(VarlenCausalConv::kPresentState)
                        ? &call.output(VarlenCausalConv::kPresentState)
                        : nullptr;
  convolve_causally(op.conv,
                    {.input = x,
                     .weights = call.input(1),
                     .bias = call.optional_input(VarlenCausalConv::kBias),
                     .past = &call.input(VarlenCausalConv::kPastState),
                     .output = call.output(0),
                     .present = present,
                     .channels_last = true},
                    sequences, call.context());
  if (!call.has_output(VarlenCausalConv::kStateUpdate)) return;
  const Ints captured =
      sequences.captured(call.optional_input(VarlenCausalConv::kCaptureCount), op.capture_capacity);
  const int64_t channels = x.shape()[1];
  for (int64_t b = 0; b < sequences.batch(); ++b) {
    Values rows(op.capture_capacity * channels);
    widen<double>(x, sequences.start(b) * channels, std::span(rows).first(captured[b] * channels));
    narrow<double>(rows, call.output(VarlenCausalConv::kStateUpdate), b * std::ssize(rows));
  }
}

/// The output's leading axes: [tokens] or [batch, length].
ShapeView token_axes(const KernelCall& call) {
  return ShapeView(call.output(0).shape()).first(call.output(0).rank() - 2);
}

void scale_to_unit_length(TokenHeads& operand, double epsilon) {
  for (int64_t start = 0; start < std::ssize(operand.values); start += operand.size) {
    const std::span<double> head = std::span(operand.values).subspan(start, operand.size);
    double squares = epsilon;
    for (const double element : head) squares += element * element;
    for (double& element : head) element /= std::sqrt(squares);
  }
}

void activate_decay(const GatedDeltaNet& op, const KernelCall& call, TokenHeads& decay) {
  if (op.decay_activation == GatedDeltaNet::DecayActivation::None) return;
  const Values log_rates = widen<double>(call.input(GatedDeltaNet::kLogRate)),
               bias = widen<double>(call.input(GatedDeltaNet::kDecayBias));
  for (int64_t i = 0; i < std::ssize(decay.values); ++i) {
    const int64_t head = i / decay.size % decay.heads;
    const double rate = std::exp(log_rates[head]);
    const double x = decay.values[i] + bias[std::ssize(bias) == decay.heads ? head : i % std::ssize(bias)];
    decay.values[i] = op.decay_activation == GatedDeltaNet::DecayActivation::Softplus
                          ? -rate * scalar::softplus(x)
                          : op.lowest_decay * scalar::sigmoid(rate * x);
  }
}

Recurrence read_recurrence(const GatedDeltaNet& op, const KernelCall& call) {
  const Shape &x = call.input(0).shape(), &y = call.output(0).shape();
  const bool is_packed = !call.has_input(1);
  const int64_t tokens = element_count(token_axes(call)), heads = y.end()[-2], value_size = y.back();
  const int64_t key_size = is_packed ? call.input(GatedDeltaNet::kPastState).shape()[3] : x.back();
  const int64_t key_heads = is_packed ? (x.back() - heads * value_size) / 2 / key_size : x.end()[-2];
  const auto read = [&](int input, int64_t count, int64_t size) {
    return is_packed ? TokenHeads::read(call.input(0), tokens, count, size, key_heads * key_size * input)
                     : TokenHeads::read(call.input(input), tokens, count, size);
  };
  Recurrence result{.query = read(0, key_heads, key_size),
                    .key = read(1, key_heads, key_size),
                    .value = read(2, heads, value_size),
                    .scale = op.scale};
  if (op.normalizes) {
    // The specification leaves this open. These are ONNX Runtime's.
    const double epsilon = op.decay_activation == GatedDeltaNet::DecayActivation::Sigmoid ? 1e-6 : 1e-12;
    for (TokenHeads* operand : {&result.query, &result.key}) scale_to_unit_length(*operand, epsilon);
  }
  if (const Tensor* decay = call.optional_input(GatedDeltaNet::kDecay)) {
    result.decay = TokenHeads::read(*decay, tokens, heads, decay->rank() == std::ssize(y) ? key_size : 1);
    activate_decay(op, call, *result.decay);
  }
  if (const Tensor* beta = call.optional_input(GatedDeltaNet::kBeta)) {
    result.beta = TokenHeads::read(*beta, tokens, heads, 1);
    if (op.sigmoid_beta)
      std::ranges::transform(result.beta->values, result.beta->values.begin(), scalar::sigmoid);
  }
  return result;
}

SequenceBounds read_sequences(const KernelCall& call) {
  const ShapeView tokens = token_axes(call);
  if (const Tensor* lengths = call.optional_input(GatedDeltaNet::kCumulativeLengths))
    return SequenceBounds::packed(*lengths, tokens[0]);
  const int64_t batch = tokens.size() == 2 ? tokens[0] : call.input(GatedDeltaNet::kPastState).shape()[0];
  return SequenceBounds::uniform(batch, element_count(tokens) / batch);
}

Values transpose_each(const Values& matrices, int64_t rows, int64_t columns) {
  Values result(matrices.size());
  for (int64_t start = 0; start < std::ssize(matrices); start += rows * columns) {
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < columns; ++j) result[start + j * rows + i] = matrices[start + i * columns + j];
    }
  }
  return result;
}

/// A sequence's row of `update` has `capacity` tokens' decays, then their keys, then their deltas.
void capture(const Recurrence& in, const Recurrence::Step& step, int64_t token, int64_t capacity,
             Tensor& update) {
  const int64_t heads = in.value.heads, sharers = heads / in.key.heads;
  Values kept(in.decay ? in.decay->size : 1, 1);
  if (in.decay)
    std::ranges::transform(in.decay->serving(token, step.head, heads), kept.begin(),
                           [](double g) { return std::exp(g); });
  const int64_t decays = step.sequence * update.shape()[1],
                keys = decays + capacity * heads * std::ssize(kept);
  const int64_t deltas = keys + capacity * in.key.heads * in.key.size,
                index = step.position * heads + step.head;
  narrow<double>(kept, update, decays + index * std::ssize(kept));
  if (step.head % sharers == 0)
    narrow<double>(in.key.serving(token, step.head, heads), update, keys + index / sharers * in.key.size);
  narrow<double>(step.delta, update, deltas + index * in.value.size);
}

void gated_delta_net(const GatedDeltaNet& op, const KernelCall& call) {
  const Recurrence recurrence = read_recurrence(op, call);
  const SequenceBounds sequences = read_sequences(call);
  const int64_t key_size = recurrence.key.size, value_size = recurrence.value.size;
  const int64_t count = element_count(Shape{sequences.batch(), recurrence.value.heads, key_size, value_size});
  call.context().require_memory(byte_size(ElementType::Float64, Shape{2, count}));
  const Tensor* past = call.optional_input(GatedDeltaNet::kPastState);
  Values states =
      past != nullptr ? transpose_each(widen<double>(*past), value_size, key_size) : Values(count);

  Tensor* update =
      call.has_output(GatedDeltaNet::kStateUpdate) ? &call.output(GatedDeltaNet::kStateUpdate) : nullptr;
  if (update != nullptr) std::ranges::fill(update->mutable_bytes(), std::byte{});
  const Tensor* active = call.optional_input(GatedDeltaNet::kCaptureActive);
  const bool captures = update != nullptr && (active == nullptr || scalar_of<int64_t>(*active) != 0);
  const Ints captured =
      sequences.captured(call.optional_input(GatedDeltaNet::kCaptureCount), op.capture_capacity);

  recurrence.run(sequences, states, call.output(0), call.context(), [&](const Recurrence::Step& step) {
    if (captures && step.position < captured[step.sequence])
      capture(recurrence, step, sequences.start(step.sequence) + step.position, op.capture_capacity, *update);
  });
  if (call.has_output(GatedDeltaNet::kPresentState))
    narrow<double>(transpose_each(states, key_size, value_size), call.output(GatedDeltaNet::kPresentState));
}

}  // namespace

Family linear_attention_extension_kernels() {
  return {
      {"com.microsoft.CausalConvWithState", kernel<causal_conv>},
      {"com.microsoft.LinearAttention", kernel<linear_attention>},
      {GatedDeltaNet::kName, kernel<gated_delta_net>},
      {VarlenCausalConv::kName, kernel<varlen_causal_conv>},
  };
}

}  // namespace sardonyx::reference
