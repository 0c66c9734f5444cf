#include "ops/extensions/gating.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "backends/reference/extensions/families.h"
#include "backends/reference/math/scalar_activations.h"
#include "core/convert.h"

namespace sardonyx::reference {
namespace {

using Values = std::vector<double>;

Values read(const KernelCall& call, int input) {
  call.context().require_memory(byte_size(ElementType::Float64, call.input(input).shape()));
  return widen<double>(call.input(input));
}

Values rounded_like(const Tensor& like, const Values& values) {
  return widen<double>(make_tensor<double>(like.type(), like.shape(), values));
}

/// Divides each `size` neighbours by their root mean square, and multiplies by `scale`, which repeats.
Values rms_norm(Values x, int64_t size, const Values& scale, double epsilon) {
  for (int64_t start = 0; start < std::ssize(x); start += size) {
    double squares = 0;
    for (int64_t i = start; i < start + size; ++i) squares += x[i] * x[i];
    const double root = std::sqrt(squares / static_cast<double>(size) + epsilon);
    for (int64_t i = start; i < start + size; ++i) x[i] *= scale[i % scale.size()] / root;
  }
  return x;
}

void linear_attention_gate(const KernelCall& call) {
  Values decay = read(call, 0);
  const Values bias = read(call, 1), scale = read(call, 2);
  for (std::size_t i = 0; i < decay.size(); ++i) {
    const std::size_t head = i % bias.size();
    decay[i] = scale[head] * scalar::softplus(decay[i] + bias[head]);
  }
  narrow<double>(decay, call.output(0));
  if (!call.has_output(1)) return;
  Values beta = read(call, 3);
  std::ranges::transform(beta, beta.begin(), scalar::sigmoid);
  narrow<double>(beta, call.output(1));
}

void gated_norm(const ops::GatedRMSNorm& op, const KernelCall& call) {
  Values y = rms_norm(read(call, 0), call.input(1).size(), read(call, 1), op.epsilon);
  const Values gate = read(call, 2);
  for (std::size_t i = 0; i < y.size(); ++i)
    y[i] *= op.silu ? scalar::silu(gate[i]) : scalar::sigmoid(gate[i]);
  narrow<double>(y, call.output(0));
}

void gated_add(const KernelCall& call) {
  const Values x = read(call, 0), gate = read(call, 2);
  Values y = read(call, 1);
  const int64_t size = call.input(0).shape().back();
  for (int64_t i = 0; i < std::ssize(y); ++i) y[i] *= gate[i / size];
  y = rounded_like(call.output(0), y);
  std::ranges::transform(x, y, y.begin(), std::plus());
  narrow<double>(y, call.output(0));
}

void scaled_silu(const ops::ScaledSiLU& op, const KernelCall& call) {
  const double scale = call.has_input(1) ? scalar_of<double>(call.input(1)) : op.alpha;
  Values z = read(call, 0), gate(z.size());
  for (double& element : z) element *= scale;
  z = rounded_like(call.output(0), z);
  std::ranges::transform(z, gate.begin(), scalar::sigmoid);
  std::ranges::transform(z, rounded_like(call.output(0), gate), z.begin(), std::multiplies());
  narrow<double>(z, call.output(0));
}

void engram_gate(const ops::EngramGate& op, const KernelCall& call) {
  using ops::EngramGate;
  const int64_t branches = call.output(0).shape()[2], size = call.output(0).shape()[3];
  const Values key =
      rms_norm(read(call, EngramGate::kKey), size, read(call, EngramGate::kKeyScale), op.epsilon);
  const Values query =
      rms_norm(read(call, EngramGate::kQuery), size, read(call, EngramGate::kQueryScale), op.epsilon);
  const Values value = read(call, EngramGate::kValue);
  Values y(key.size());
  for (int64_t row = 0; row * size < std::ssize(y); ++row) {
    double score = 0;
    for (int64_t i = row * size; i < (row + 1) * size; ++i) score += key[i] * query[i];
    score /= std::sqrt(static_cast<double>(size));
    const double signed_root =
        score == 0 ? 0 : std::copysign(std::sqrt(std::max(std::abs(score), 1e-6)), score);
    const double gate = scalar::sigmoid(signed_root);
    for (int64_t i = 0; i < size; ++i) y[row * size + i] = gate * value[row / branches * size + i];
  }
  narrow<double>(y, call.output(0));
  if (call.has_output(1))
    narrow<double>(rms_norm(std::move(y), size, read(call, EngramGate::kOutputScale), op.epsilon),
                   call.output(1));
}

/// The first input, as [tokens, branches, size].
struct Streams {
  Streams(const KernelCall& call, std::optional<int64_t> flattened_branches)
      : values(read(call, 0)),
        branches(flattened_branches ? *flattened_branches : call.input(0).shape().end()[-2]),
        size(call.input(0).shape().back() / flattened_branches.value_or(1)) {}

  /// The gate of an element, whether each has its own or a branch shares one.
  double gate(const Values& gates, int64_t element) const {
    return gates[gates.size() == values.size() ? element : element / size];
  }
  /// Where an element belongs in [tokens, size].
  int64_t without_branch(int64_t element) const {
    return element / (branches * size) * size + element % size;
  }

  Values values;
  int64_t branches, size;
};

void branchwise_norm(const ops::BranchwiseRMSNorm& op, const KernelCall& call) {
  Streams x(call, op.branches);
  const Values scale = call.has_input(1) ? read(call, 1) : Values{1};
  narrow<double>(rms_norm(std::move(x.values), x.size, scale, op.epsilon), call.output(0));
}

void pre_mix(const ops::HyperConnectionPreMix& op, const KernelCall& call) {
  const Streams x(call, op.branches);
  const Values gates = read(call, 1);
  call.context().require_memory(byte_size(ElementType::Float64, call.output(0).shape()));
  Values y(call.output(0).size());
  for (int64_t i = 0; i < std::ssize(x.values); ++i)
    y[x.without_branch(i)] += op.scale * x.gate(gates, i) * x.values[i];
  narrow<double>(y, call.output(0));
}

void post_mix(const ops::HyperConnectionPostMix& op, const KernelCall& call) {
  using ops::HyperConnectionPostMix;
  const Streams x(call, op.branches);
  const Values block = read(call, HyperConnectionPostMix::kBlockOutput),
               gates = read(call, HyperConnectionPostMix::kGates);
  const Values mix = call.has_input(HyperConnectionPostMix::kStreamMix)
                         ? read(call, HyperConnectionPostMix::kStreamMix)
                         : Values();
  const auto mixed = [&](int64_t element) {
    call.context().check_cancelled();
    const int64_t row = element / x.size, branch = row % x.branches, first = row - branch;
    double sum = 0;
    for (int64_t source = first; source < first + x.branches; ++source)
      sum += mix[source * x.branches + branch] * x.values[source * x.size + element % x.size];
    return sum;
  };
  Values y(x.values.size());
  for (int64_t i = 0; i < std::ssize(y); ++i)
    y[i] = (mix.empty() ? x.values[i] : mixed(i)) + x.gate(gates, i) * block[x.without_branch(i)];
  narrow<double>(y, call.output(0));
}

}  // namespace

Family gating_extension_kernels() {
  return {
      {"com.microsoft.BranchwiseRMSNorm", kernel<branchwise_norm>},
      {"com.microsoft.EngramGate", kernel<engram_gate>},
      {"com.microsoft.GatedAdd", kernel<gated_add>},
      {"com.microsoft.GatedRMSNorm", kernel<gated_norm>},
      {"com.microsoft.HyperConnectionPostMix", kernel<post_mix>},
      {"com.microsoft.HyperConnectionPreMix", kernel<pre_mix>},
      {"com.microsoft.LinearAttentionGate", kernel<linear_attention_gate>},
      {"com.microsoft.ScaledSiLU", kernel<scaled_silu>},
  };
}

}  // namespace sardonyx::reference
