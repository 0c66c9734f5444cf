#include "ops/linear_attention.h"

#include <cmath>

#include "backends/reference/families.h"
#include "backends/reference/heads.h"
#include "backends/reference/scores.h"
#include "core/convert.h"
#include "core/parallel.h"

namespace sardonyx::reference {
namespace {

/// Adds `scale` times the product of a vector and a matrix to `result`.
void add_recalled(double scale, std::span<const double> cue, std::span<const double> state,
                  std::span<double> result) {
  for (std::size_t i = 0; i < cue.size(); ++i) {
    for (std::size_t j = 0; j < result.size(); ++j)
      result[j] += scale * cue[i] * state[i * result.size() + j];
  }
}

/// LinearAttention's decay or beta, of which there may be one for all the heads or all of a head's rows.
std::optional<Heads> read_gate(const Tensor* gate, int64_t heads) {
  if (gate == nullptr) return std::nullopt;
  return Heads::read(*gate, gate->shape()[2] == 1 ? 1 : heads);
}

// Each head of keys has a state of [key size, value size]. A step decays it, and stores the value under the
// key. The delta rules store only a share of what the state does not already recall.
void linear_attention(const ops::LinearAttention& op, const KernelCall& call) {
  using ops::LinearAttention;
  Heads query = Heads::read(call.input(0), op.query_heads);
  Heads key = Heads::read(call.input(1), op.key_heads), value = Heads::read(call.input(2), op.key_heads);
  std::optional<Heads> decay = read_gate(call.optional_input(LinearAttention::kDecay), op.key_heads);
  std::optional<Heads> beta = read_gate(call.optional_input(LinearAttention::kBeta), op.key_heads);
  call.context().require_room(
      byte_size(ElementType::Float64, Shape{key.batch, key.heads, key.size, value.size}));
  Heads state = call.has_input(LinearAttention::kPastState)
                    ? Heads::read(call.input(LinearAttention::kPastState))
                    : Heads(key.batch, key.heads, key.size, value.size);
  Heads result(query.batch, query.heads, query.length, value.size);
  const double scale = score_scale(op.scale, key.size);
  const int64_t group = query.heads / key.heads;

  const auto step = [&](int64_t matrix, int64_t t) {
    const std::span<double> cue = key.row(matrix, t), news = value.row(matrix, t);
    for (int64_t i = 0; decay && i < key.size; ++i) {
      const double kept = std::exp(decay->row(matrix, t)[i % decay->size]);
      for (double& element : state.row(matrix, i)) element *= kept;
    }
    if (beta) add_recalled(-1, cue, state.matrix(matrix), news);
    const double share = beta ? beta->row(matrix / (key.heads / beta->heads), t)[0] : 1;
    for (int64_t i = 0; i < key.size; ++i) add_recalled(share, cue.subspan(i, 1), news, state.row(matrix, i));
    for (int64_t head = matrix * group; head < (matrix + 1) * group; ++head) {
      add_recalled(scale, query.row(head, t), state.matrix(matrix), result.row(head, t));
    }
  };
  parallel_for(key.batch * key.heads, grain_for(key.length * key.size), [&](int64_t begin, int64_t end) {
    for (int64_t matrix = begin; matrix < end; ++matrix) {
      for (int64_t t = 0; t < key.length; ++t) {
        call.context().check_cancelled();
        step(matrix, t);
      }
    }
  });
  result.write(call.output(0));
  if (call.has_output(1)) state.write(call.output(1));
}

void causal_conv(const ops::CausalConvWithState& op, const KernelCall& call) {
  const Tensor &x = call.input(0), &w = call.input(1);
  const int64_t channels = x.shape()[1], length = x.shape()[2], taps = w.shape()[2], kept = taps - 1;
  const std::vector<double> weights = widen<double>(w), bias = call.has_input(2)
                                                                   ? widen<double>(call.input(2))
                                                                   : std::vector<double>(channels);
  parallel_for(x.shape()[0] * channels, grain_for(length * taps), [&](int64_t begin, int64_t end) {
    std::vector<double> buffer(kept + length), results(length);
    const std::span<double> history(buffer);
    for (int64_t row = begin; row < end; ++row) {
      const int64_t channel = row % channels;
      if (call.has_input(3)) widen(call.input(3), row * kept, history.first(kept));
      widen(x, row * length, history.last(length));
      for (int64_t t = 0; t < length; ++t) {
        call.context().check_cancelled();
        double sum = bias[channel];
        for (int64_t k = 0; k < taps; ++k) sum += weights[channel * taps + k] * history[t + k];
        results[t] = op.silu ? sum / (1 + std::exp(-sum)) : sum;
      }
      narrow<double>(results, call.output(0), row * length);
      if (call.has_output(1)) narrow<double>(history.last(kept), call.output(1), row * kept);
    }
  });
}

}  // namespace

Family linear_attention_kernels() {
  return {
      {"LinearAttention", kernel<linear_attention>},
      {"CausalConvWithState", kernel<causal_conv>},
  };
}

}  // namespace sardonyx::reference
