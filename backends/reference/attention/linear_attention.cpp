#include "backends/reference/attention/linear_attention.h"

#include <algorithm>
#include <cmath>

#include "backends/reference/attention/scores.h"
#include "backends/reference/families.h"
#include "backends/reference/lanes.h"
#include "backends/reference/math/scalar_activations.h"
#include "core/threads/parallel.h"

namespace sardonyx::reference {
namespace {

using ops::LinearAttention;
using Values = std::vector<double>;

/// Adds `scale` times the product of a vector and a matrix to `result`.
void add_recalled(double scale, std::span<const double> cue, std::span<const double> state,
                  std::span<double> result) {
  for (std::size_t i = 0; i < cue.size(); ++i) {
    for (std::size_t j = 0; j < result.size(); ++j)
      result[j] += scale * cue[i] * state[i * result.size() + j];
  }
}

void update_state(const Recurrence& in, int64_t token, int64_t head, std::span<double> state,
                  std::span<double> delta) {
  const auto own = [&](const TokenHeads& operand) { return operand.serving(token, head, in.value.heads); };
  const auto row = [&](int64_t i) { return state.subspan(i * in.value.size, in.value.size); };
  for (int64_t i = 0; in.decay && i < in.key.size; ++i) {
    const double kept = std::exp(own(*in.decay)[i % in.decay->size]);
    for (double& element : row(i)) element *= kept;
  }
  const std::span<const double> key = own(in.key);
  std::ranges::copy(own(in.value), delta.begin());
  if (in.beta) {
    add_recalled(-1, key, state, delta);
    const double share = own(*in.beta)[0];
    for (double& element : delta) element *= share;
  }
  for (int64_t i = 0; i < in.key.size; ++i) add_recalled(1, key.subspan(i, 1), delta, row(i));
}

Recurrence read_recurrence(const LinearAttention& op, const KernelCall& call) {
  const int64_t tokens = call.input(0).shape()[0] * call.input(0).shape()[1];
  const auto width = [&](int input) { return call.input(input).shape()[2]; };
  const auto read = [&](int input, int64_t heads) {
    return TokenHeads::read(call.input(input), tokens, heads, width(input) / heads);
  };
  Recurrence result{.query = read(0, op.query_heads),
                    .key = read(1, width(1) / (width(0) / op.query_heads)),
                    .value = read(2, op.value_heads),
                    .scale = op.scale};
  if (call.has_input(LinearAttention::kDecay)) result.decay = read(LinearAttention::kDecay, op.value_heads);
  if (call.has_input(LinearAttention::kBeta))
    result.beta = read(LinearAttention::kBeta, width(LinearAttention::kBeta));
  return result;
}

/// The `count` numbers that a state has, in the last slot if it has a window. Zeros if `past` is null.
Values latest_state(const Tensor* past, int64_t count) {
  Values state(count);
  if (past != nullptr) widen<double>(*past, past->size() - count, state);
  return state;
}

/// Where the positions of one channel of one sequence are in a tensor.
struct Track {
  /// The sequence has `length` positions, and those before it have `start` together.
  Track(bool channels_last, int64_t channels, int64_t channel, int64_t start, int64_t length)
      : first(start * channels + (channels_last ? channel : channel * length)),
        stride(channels_last ? channels : 1) {}

  int64_t operator[](int64_t position) const { return first + position * stride; }

  int64_t first, stride;
};

}  // namespace

TokenHeads TokenHeads::read(const Tensor& tensor, int64_t tokens, int64_t heads, int64_t size,
                            int64_t first) {
  TokenHeads result{heads, size, Values(tokens * heads * size)};
  for (int64_t token = 0; token < tokens; ++token) {
    widen<double>(tensor, tensor.size() / tokens * token + first,
                  std::span(result.values).subspan(token * heads * size, heads * size));
  }
  return result;
}

void Recurrence::run(const SequenceBounds& sequences, std::span<double> states, Tensor& output,
                     const RunContext& context, FunctionRef<void(const Step&)> observe) const {
  if (sequences.tokens() == 0) return;
  const int64_t state_size = key.size * value.size, output_heads = std::max(query.heads, value.heads);
  const int64_t readers = output_heads / value.heads,
                mean_length = ceil_div(sequences.tokens(), sequences.batch());
  const double factor = score_scale(scale, key.size);
  parallel_for(sequences.batch() * value.heads, ceil_div(grain_for(state_size), mean_length),
               [&](int64_t begin, int64_t end) {
                 Values delta(value.size), recalled;
                 for (int64_t index = begin; index < end; ++index) {
                   const int64_t sequence = index / value.heads, head = index % value.heads;
                   const std::span<double> state = states.subspan(index * state_size, state_size);
                   for (int64_t position = 0; position < sequences.length(sequence); ++position) {
                     const int64_t token = sequences.start(sequence) + position;
                     update_state(*this, token, head, state, delta);
                     for (int64_t reader = head * readers; reader < (head + 1) * readers; ++reader) {
                       context.check_cancelled();
                       recalled.assign(value.size, 0);
                       add_recalled(factor, query.serving(token, reader, output_heads), state, recalled);
                       narrow<double>(recalled, output, (token * output_heads + reader) * value.size);
                     }
                     observe({sequence, position, head, delta, state});
                   }
                 }
               });
}

void linear_attention(const LinearAttention& op, const KernelCall& call) {
  const int64_t batch = call.input(0).shape()[0], length = call.input(0).shape()[1];
  const Recurrence recurrence = read_recurrence(op, call);
  const Shape shape{batch, op.value_heads, recurrence.key.size, recurrence.value.size};
  call.context().require_memory(byte_size(ElementType::Float64, shape));
  Values states = latest_state(call.optional_input(LinearAttention::kPastState), element_count(shape));
  Tensor* present = call.has_output(LinearAttention::kPresentState)
                        ? &call.output(LinearAttention::kPresentState)
                        : nullptr;
  if (present != nullptr) std::ranges::fill(present->mutable_bytes(), std::byte{});

  const auto keep = [&](const Recurrence::Step& step) {
    const auto store = [&](Tensor& tensor, int64_t index) {
      narrow<double>(step.state, tensor, (index * op.value_heads + step.head) * std::ssize(step.state));
    };
    if (call.has_output(LinearAttention::kTrajectory))
      store(call.output(LinearAttention::kTrajectory), step.sequence * length + step.position);
    const int64_t slot = op.window - length + step.position;
    if (present != nullptr && slot >= 0) store(*present, slot * batch + step.sequence);
  };
  recurrence.run(SequenceBounds::uniform(batch, length), states, call.output(0), call.context(), keep);
  if (present != nullptr) narrow<double>(states, *present, present->size() - std::ssize(states));
}

void convolve_causally(const ops::CausalConvWithState& op, const CausalConvTensors& tensors,
                       const SequenceBounds& sequences, const RunContext& context) {
  const int64_t channels = tensors.weights.shape()[0], taps = tensors.weights.shape()[2];
  const int64_t reach = (taps - 1) * op.dilation, slots = std::max<int64_t>(op.window, 1);
  const int64_t present_size = tensors.present != nullptr ? tensors.present->size() : 0;
  context.require_memory(byte_size(ElementType::Float64, Shape{2, tensors.input.size() + present_size}));
  const Values weights = widen<double>(tensors.weights);
  const Values bias = tensors.bias != nullptr ? widen<double>(*tensors.bias) : Values(channels);
  const Values past = latest_state(tensors.past, tensors.past != nullptr ? tensors.past->size() / slots : 0);
  Values present(present_size);

  const auto convolve = [&](int64_t sequence, int64_t channel, std::span<double> line) {
    const int64_t length = std::ssize(line);
    const auto state_track = [&](int64_t slot) {
      return Track(op.channels_last, channels, channel, (slot * sequences.batch() + sequence) * reach, reach);
    };
    const Values x(line.begin(), line.end());
    const auto sample = [&, history = state_track(0)](int64_t position) {
      if (position >= 0) return x[position];
      return past.empty() ? 0 : past[history[reach + position]];
    };
    std::ranges::fill(line, bias[channel]);
    for (int64_t k = 0; k < taps; ++k) {
      context.check_cancelled();
      const double weight = weights[channel * taps + k];
      const int64_t delay = reach - k * op.dilation;
      for (int64_t t = 0; t < std::min(delay, length); ++t) line[t] += weight * sample(t - delay);
      for (int64_t t = delay; t < length; ++t) line[t] += weight * x[t - delay];
    }
    if (op.silu) std::ranges::transform(line, line.begin(), scalar::silu);
    // The last slot has the final state even if there are no positions.
    for (int64_t slot = std::clamp<int64_t>(slots - length, 0, slots - 1); slot < slots && !present.empty();
         ++slot) {
      const int64_t end = length - (slots - 1 - slot);
      for (int64_t i = 0; i < reach; ++i) present[state_track(slot)[i]] = sample(end - reach + i);
    }
  };
  if (tensors.channels_last) {
    transform_lanes(tensors.input, {1, sequences.tokens(), channels}, &tensors.output,
                    [&](int64_t channel, std::span<double> tokens) {
                      for (int64_t b = 0; b < sequences.batch(); ++b)
                        convolve(b, channel, tokens.subspan(sequences.start(b), sequences.length(b)));
                    });
  } else {
    transform_lanes(
        tensors.input, split_at_axis(tensors.input.shape(), 2), &tensors.output,
        [&](int64_t row, std::span<double> line) { convolve(row / channels, row % channels, line); });
  }
  if (tensors.present != nullptr) narrow<double>(present, *tensors.present);
}

void causal_conv(const ops::CausalConvWithState& op, const KernelCall& call) {
  const Shape& shape = call.input(0).shape();
  call.context().require_memory(byte_size(ElementType::Int64, Shape{shape[0]}));
  convolve_causally(op,
                    {.input = call.input(0),
                     .weights = call.input(1),
                     .bias = call.optional_input(2),
                     .past = call.optional_input(3),
                     .output = call.output(0),
                     .present = call.has_output(1) ? &call.output(1) : nullptr,
                     .channels_last = op.channels_last},
                    SequenceBounds::uniform(shape[0], shape[op.channels_last ? 1 : 2]), call.context());
}

Family linear_attention_kernels() {
  return {
      {"CausalConvWithState", kernel<causal_conv>},
      {"LinearAttention", kernel<linear_attention>},
  };
}

}  // namespace sardonyx::reference
