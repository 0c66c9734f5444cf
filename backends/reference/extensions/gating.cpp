#include "ops/extensions/gating.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backends/reference/extensions/families.h"
#include "backends/reference/lanes.h"
#include "backends/reference/math/elementwise.h"
#include "backends/reference/math/interleaved_sum.h"
#include "backends/reference/math/scalar_activations.h"
#include "core/convert.h"

namespace sardonyx::reference {
namespace {

using Values = std::vector<double>;

Values read(const KernelCall& call, int input) {
  call.context().require_memory(byte_size(ElementType::Float64, call.input(input).shape()));
  return widen<double>(call.input(input));
}

Values read(const Tensor& tensor, int64_t offset, int64_t count) {
  Values values(count);
  widen<double>(tensor, offset, values);
  return values;
}

/// Makes `output` of the same stretches of `input`.
void transform_rows(const KernelCall& call, int input, int64_t size, int output,
                    FunctionRef<void(int64_t, std::span<double>)> transform) {
  call.context().require_memory(byte_size(ElementType::Float64, Shape{4, size}));
  transform_lanes(call.input(input), {call.input(input).size() / size, size, 1}, &call.output(output),
                  transform);
}

double dot(std::span<const double> a, std::span<const double> b) {
  return interleaved_sum(std::ssize(a), [&](int64_t i) { return a[i] * b[i]; });
}

/// Divides row number `row` by its root mean square, and multiplies by `scale`, whose rows repeat.
void rms_norm(std::span<double> x, int64_t row, const Values& scale, double epsilon) {
  const double factor = 1 / std::sqrt(dot(x, x) / static_cast<double>(x.size()) + epsilon);
  const double* gains = &scale[row * x.size() % scale.size()];
  for (std::size_t i = 0; i < x.size(); ++i) x[i] *= gains[i] * factor;
}

void linear_attention_gate(const KernelCall& call) {
  const Values bias = read(call, 1), scale = read(call, 2);
  transform_rows(call, 0, std::ssize(bias), 0, [&](int64_t, std::span<double> decay) {
    for (std::size_t head = 0; head < decay.size(); ++head)
      decay[head] = scale[head] * scalar::softplus(decay[head] + bias[head]);
  });
  if (call.has_output(1)) map_elements<double>(call.input(3), call.output(1), scalar::sigmoid);
}

void gated_norm(const ops::GatedRMSNorm& op, const KernelCall& call) {
  const Values scale = read(call, 1);
  const int64_t size = std::ssize(scale);
  transform_rows(call, 0, size, 0, [&](int64_t row, std::span<double> y) {
    rms_norm(y, row, scale, op.epsilon);
    const Values gate = read(call.input(2), row * size, size);
    for (int64_t i = 0; i < size; ++i) y[i] *= op.silu ? scalar::silu(gate[i]) : scalar::sigmoid(gate[i]);
  });
}

void gated_add(const KernelCall& call) {
  const Values gate = read(call, 2);
  const int64_t size = call.input(0).shape().back();
  const ElementType type = call.output(0).type();
  transform_rows(call, 1, size, 0, [&](int64_t row, std::span<double> y) {
    const Values x = read(call.input(0), row * size, size);
    for (int64_t i = 0; i < size; ++i) y[i] = x[i] + round_to(type, y[i] * gate[row]);
  });
}

void scaled_silu(const ops::ScaledSiLU& op, const KernelCall& call) {
  const double scale = call.has_input(1) ? scalar_of<double>(call.input(1)) : op.alpha;
  map_floats(call, [scale, type = call.output(0).type()](double x) {
    const double z = round_to(type, x * scale);
    return z * round_to(type, scalar::sigmoid(z));
  });
}

void engram_gate(const ops::EngramGate& op, const KernelCall& call) {
  using ops::EngramGate;
  const int64_t branches = call.input(0).shape()[2], size = call.input(0).shape()[3];
  const Values key_scale = read(call, EngramGate::kKeyScale),
               query_scale = read(call, EngramGate::kQueryScale);
  const Values output_scale = call.has_output(1) ? read(call, EngramGate::kOutputScale) : Values();
  transform_rows(call, EngramGate::kKey, size, 0, [&](int64_t row, std::span<double> y) {
    Values query = read(call.input(EngramGate::kQuery), row * size, size);
    rms_norm(y, row, key_scale, op.epsilon);
    rms_norm(query, row, query_scale, op.epsilon);
    const double score = dot(y, query) / std::sqrt(static_cast<double>(size));
    const double signed_root =
        score == 0 ? 0 : std::copysign(std::sqrt(std::max(std::abs(score), 1e-6)), score);
    const double gate = scalar::sigmoid(signed_root);
    widen(call.input(EngramGate::kValue), row / branches * size, y);
    for (double& value : y) value *= gate;
    if (!call.has_output(1)) return;
    Values normalized(y.begin(), y.end());
    rms_norm(normalized, row, output_scale, op.epsilon);
    narrow<double>(normalized, call.output(1), row * size);
  });
}

/// The sizes of the first input, as [tokens, branches, size].
struct Streams {
  Streams(const KernelCall& call, std::optional<int64_t> flattened_branches)
      : elements(call.input(0).size()),
        branches(flattened_branches ? *flattened_branches : call.input(0).shape().end()[-2]),
        size(call.input(0).shape().back() / flattened_branches.value_or(1)) {}

  /// Adds `x` to `sums` through the gates of a row, whether each element has its own or they share one.
  void add_gated(const Tensor& gates, int64_t row, double scale, std::span<const double> x,
                 std::span<double> sums) const {
    const Values own =
        gates.size() == elements ? read(gates, row * size, size) : Values(size, read(gates, row, 1)[0]);
    for (int64_t i = 0; i < size; ++i) sums[i] += scale * own[i] * x[i];
  }

  int64_t elements, branches, size;
};

void branchwise_norm(const ops::BranchwiseRMSNorm& op, const KernelCall& call) {
  const Streams x(call, op.branches);
  const Values scale = call.has_input(1) ? read(call, 1) : Values(x.size, 1);
  transform_rows(call, 0, x.size, 0,
                 [&](int64_t row, std::span<double> y) { rms_norm(y, row, scale, op.epsilon); });
}

void pre_mix(const ops::HyperConnectionPreMix& op, const KernelCall& call) {
  const Streams x(call, op.branches);
  Tensor& y = call.output(0);
  call.context().require_memory(byte_size(ElementType::Float64, Shape{x.branches + 2, x.size}));
  transform_lanes(call.input(0), {y.size() / x.size, x.branches * x.size, 1}, nullptr,
                  [&](int64_t token, std::span<double> streams) {
                    Values sums(x.size);
                    for (int64_t branch = 0; branch < x.branches; ++branch)
                      x.add_gated(call.input(1), token * x.branches + branch, op.scale,
                                  streams.subspan(branch * x.size), sums);
                    narrow<double>(sums, y, token * x.size);
                  });
}

void post_mix(const ops::HyperConnectionPostMix& op, const KernelCall& call) {
  using ops::HyperConnectionPostMix;
  const Streams x(call, op.branches);
  const Values mix = call.has_input(HyperConnectionPostMix::kStreamMix)
                         ? read(call, HyperConnectionPostMix::kStreamMix)
                         : Values();
  transform_rows(call, 0, x.branches * x.size, 0, [&](int64_t token, std::span<double> y) {
    const Values streams(y.begin(), y.end()),
        block = read(call.input(HyperConnectionPostMix::kBlockOutput), token * x.size, x.size);
    for (int64_t branch = 0, first = token * x.branches; branch < x.branches; ++branch) {
      call.context().check_cancelled();
      const std::span<double> sums = y.subspan(branch * x.size, x.size);
      if (!mix.empty()) std::ranges::fill(sums, 0);
      for (int64_t source = 0; source < x.branches && !mix.empty(); ++source) {
        const double weight = mix[(first + source) * x.branches + branch];
        for (int64_t i = 0; i < x.size; ++i) sums[i] += weight * streams[source * x.size + i];
      }
      x.add_gated(call.input(HyperConnectionPostMix::kGates), first + branch, 1, block, sums);
    }
  });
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
