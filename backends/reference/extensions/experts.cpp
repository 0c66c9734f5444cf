#include "backends/reference/extensions/experts.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "backends/reference/extensions/families.h"
#include "backends/reference/math/matrix_product.h"
#include "backends/reference/math/scalar_activations.h"
#include "backends/reference/nn/softmax.h"
#include "ops/extensions/quantized.h"

namespace sardonyx::reference {
namespace {

using ops::MoE;
using ops::MoEGroupRouter;
using Values = std::vector<double>;

constexpr double kFp4Values[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6};
constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The specifications leave ties open. As in ONNX Runtime, the two operators break them in opposite ways.
enum class Tie { First, Last };

/// The `count` candidates with the highest scores, best first. NaN wins, and so is not lost.
Ints best(Ints candidates, std::span<const double> scores, int64_t count, Tie tie) {
  const auto rank = [&](int64_t i) {
    return std::pair(std::isnan(scores[i]) ? kInfinity : scores[i], tie == Tie::Last ? i : -i);
  };
  std::partial_sort(candidates.begin(), candidates.begin() + count, candidates.end(),
                    [&](int64_t a, int64_t b) { return rank(a) > rank(b); });
  candidates.resize(count);
  return candidates;
}

Ints count_from(int64_t first, int64_t count) {
  Ints numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

Values values_at(std::span<const double> values, const Ints& indices) {
  Values result;
  result.reserve(indices.size());
  for (const int64_t index : indices) result.push_back(values[index]);
  return result;
}

double sum_of(const Values& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

Values read_row(const Tensor& tensor, int64_t row) {
  Values values(tensor.shape().back());
  widen<double>(tensor, row * std::ssize(values), values);
  return values;
}

/// SparseMixer weighs each expert in turn by a softmax over those that are left and nearly as good.
Values sparse_mixer_weights(Values logits, const Ints& chosen) {
  constexpr double kJitter = 0.01;
  Values weights;
  for (const int64_t expert : chosen) {
    Values rivals = logits;
    for (double& logit : rivals) {
      if (logits[expert] - logit > 2 * kJitter * std::max(std::abs(logit), logits[expert]))
        logit = -kInfinity;
    }
    softmax_in_place(rivals);
    weights.push_back(rivals[expert]);
    logits[expert] = -kInfinity;
  }
  return weights;
}

Values routing_weights(const MoE& op, const KernelCall& call, int64_t token, Values logits,
                       const Ints& chosen) {
  if (op.sparse_mixer) return sparse_mixer_weights(std::move(logits), chosen);
  const Tensor* given = call.optional_input(MoE::kRouterWeights);
  softmax_in_place(logits);
  Values weights = values_at(given != nullptr ? read_row(*given, token) : logits, chosen);
  if (const double total = sum_of(weights); op.normalizes && total != 0) {
    for (double& weight : weights) weight /= total;
  }
  return weights;
}

/// The number at `index` of those that are packed from byte `start` on.
int quantized_at(const Tensor& packed, int64_t start, int64_t index, int bits) {
  return ops::packed_value(packed.bytes().data() + start, index, bits);
}

/// One layer of one expert.
struct Projection {
  Values operator()(const Values& x) const {
    const int64_t rows = std::ssize(x) / inputs;
    call.context().require_memory(byte_size(ElementType::Float64, Shape{rows, outputs}));
    const Values bias =
        call.has_input(layer.bias) ? read_row(call.input(layer.bias), expert) : Values(outputs);
    Values y(rows * outputs);
    const auto read_input = [&](const MatrixPosition& at, std::span<double> to) {
      std::copy_n(x.begin() + at.offset(rows, inputs), to.size(), to.begin());
    };
    const auto read_weights = [&](const MatrixPosition& at, std::span<double> to) {
      if (layer.bits > 0) return dequantize(at.row, at.column, to);
      widen(call.input(layer.weights), (expert * outputs + at.row) * inputs + at.column, to);
    };
    const auto write = [&](const MatrixPosition& at, std::span<double> sums) {
      call.context().check_cancelled();
      for (int64_t i = 0; i < std::ssize(sums); ++i)
        y[at.offset(rows, outputs) + i] = sums[i] + bias[at.column + i];
    };
    multiply<double>({.rows = rows, .depth = inputs, .columns = outputs}, {read_input},
                     {.read = read_weights, .transposed = true}, write);
    return y;
  }

  void dequantize(int64_t row, int64_t column, std::span<double> to) const {
    const Tensor &weights = call.input(layer.weights), &scales = call.input(layer.scales);
    const int64_t blocks = scales.rank() == 3 ? scales.shape()[2] : 1,
                  step = blocks > 1 ? block_size : inputs;
    const int64_t start = expert * weights.shape()[1] * weights.shape()[2];
    double global_scale = 1, scale = 0, zero = 0;
    if (layer.fp4_global_scale)
      widen<double>(call.input(*layer.fp4_global_scale), expert, {&global_scale, 1});
    for (int64_t k = column; k < column + std::ssize(to); ++k) {
      if (k == column || k % step == 0) {
        widen<double>(scales, (expert * outputs + row) * blocks + k / step, {&scale, 1});
        zero = zero_point_of(layer, call.optional_input(layer.zero_points), expert, outputs, row, k / step);
      }
      const int quantized = quantized_at(weights, start, row * inputs + k, layer.bits);
      to[k - column] =
          (layer.fp4_global_scale ? kFp4Values[quantized] : quantized - zero) * scale * global_scale;
    }
  }

  const KernelCall& call;
  const ops::ExpertLayer& layer;
  int64_t expert, inputs, outputs, block_size;
};

/// `factor` is 1 if the experts have no gating.
double activate(const MoE& op, double x, double factor) {
  using enum MoE::Activation;
  switch (op.activation) {
    case Relu: return std::max(x, 0.0) * factor;
    case SquaredRelu: return std::max(x, 0.0) * std::max(x, 0.0) * factor;
    case Gelu:
    case GeGlu: return scalar::tanh_gelu(x) * factor;
    case Silu: return scalar::silu(x) * factor;
    case Identity: return x * factor;
    case SwiGlu: break;
  }
  const double limit = op.limit;
  const auto swish = [&](double gate) { return gate * scalar::sigmoid(op.alpha * gate); };
  const double activated = op.limits_after_activation ? std::min(swish(x), limit) : swish(std::min(x, limit));
  return activated * (std::min(std::max(factor, -limit), limit) + op.beta);
}

Values run_expert(const MoE& op, const KernelCall& call, int64_t expert, const Values& x) {
  const Shape& second = call.input(op.second.weights).shape();
  const int64_t hidden = call.input(0).shape().back();
  const int64_t inner =
      second[1] * (op.second.bits > 0 ? second[2] * 8 / op.second.bits : second[2]) / hidden;
  const auto projection = [&](const ops::ExpertLayer& layer, int64_t inputs, int64_t outputs) {
    return Projection{call, layer, expert, inputs, outputs, op.block_size};
  };
  const Values first = projection(op.first, hidden, inner * op.fused_parts())(x);
  Values y = op.gating == MoE::Gating::ThirdLayer ? projection(op.third, hidden, inner)(x)
                                                  : Values(first.size() / op.fused_parts(), 1);
  for (int64_t start = 0; start < std::ssize(y); start += inner)
    activate_row(op, std::span(first).subspan(start * op.fused_parts()), std::span(y).subspan(start, inner));
  return projection(op.second, inner, hidden)(y);
}

void moe(const MoE& op, const KernelCall& call) {
  const Tensor& input = call.input(0);
  const int64_t hidden = input.shape().back();
  call.context().require_memory(byte_size(ElementType::Float64, Shape{3, input.size()}));
  Values sums(input.size());
  const std::vector<std::vector<Route>> routes = route_tokens(op, call);
  for (int64_t expert = 0; expert < std::ssize(routes); ++expert) {
    const std::vector<Route>& own = routes[expert];
    if (own.empty()) continue;
    Values x(own.size() * hidden);
    for (int64_t i = 0; i < std::ssize(own); ++i)
      widen<double>(input, own[i].token * hidden, std::span(x).subspan(i * hidden, hidden));
    const Values y = run_expert(op, call, expert, x);
    for (int64_t i = 0; i < std::ssize(own); ++i) {
      for (int64_t j = 0; j < hidden; ++j)
        sums[own[i].token * hidden + j] += own[i].weight * y[i * hidden + j];
    }
  }
  narrow<double>(sums, call.output(0));
}

Ints choose_in_groups(const MoEGroupRouter& op, const Values& scores) {
  const int64_t size = std::ssize(scores) / op.groups, counted = std::min(op.experts_per_group_score, size);
  Values group_scores(op.groups);
  for (int64_t group = 0; group < op.groups; ++group)
    group_scores[group] =
        sum_of(values_at(scores, best(count_from(group * size, size), scores, counted, Tie::First)));
  Ints candidates;
  for (const int64_t group : best(count_from(0, op.groups), group_scores, op.groups_per_token, Tie::First)) {
    for (int64_t i = 0; i < size; ++i) candidates.push_back(group * size + i);
  }
  return best(std::move(candidates), scores, op.experts_per_token, Tie::First);
}

void group_router(const MoEGroupRouter& op, const KernelCall& call) {
  const bool selects = call.has_output(MoEGroupRouter::kLogScores);
  const Shape& shape = call.output(selects ? MoEGroupRouter::kLogScores : MoEGroupRouter::kScores).shape();
  const int64_t tokens = shape[0], experts = shape[1];
  call.context().require_memory(byte_size(ElementType::Float64, shape));
  Values logits = widen<double>(call.input(0));
  if (const Tensor* projection = call.optional_input(MoEGroupRouter::kProjection)) {
    const Values x = std::exchange(logits, Values(tokens * experts)), weights = widen<double>(*projection);
    multiply_add<double>({.rows = tokens, .depth = projection->shape()[1], .columns = experts}, {x},
                         {.values = weights, .transposed = true}, logits);
  }
  const Values bias = widen<double>(call.input(MoEGroupRouter::kBias));
  Values scores(experts), biased(experts);
  for (int64_t start = 0; start < std::ssize(logits); start += experts) {
    call.context().check_cancelled();
    for (int64_t i = 0; i < experts; ++i) {
      scores[i] = scalar::sigmoid(logits[start + i]);
      biased[i] = scores[i] + bias[i];
    }
    if (selects) {
      Values row(experts, op.sentinel);
      for (const int64_t expert : choose_in_groups(op, biased))
        row[expert] = std::log(std::max(scores[expert], 1e-20));
      narrow<double>(row, call.output(MoEGroupRouter::kLogScores), start);
    } else {
      narrow<double>(biased, call.output(MoEGroupRouter::kBiasedScores), start);
      narrow<double>(scores, call.output(MoEGroupRouter::kScores), start);
    }
  }
}

}  // namespace

std::vector<std::vector<Route>> route_tokens(const MoE& op, const KernelCall& call) {
  const Tensor& router = call.input(MoE::kRouterLogits);
  std::vector<std::vector<Route>> routes(router.shape()[1]);
  for (int64_t token = 0; token < router.shape()[0]; ++token) {
    call.context().check_cancelled();
    const Values logits = read_row(router, token);
    const Ints chosen = best(count_from(0, std::ssize(logits)), logits, op.experts_per_token, Tie::Last);
    const Values weights = routing_weights(op, call, token, logits, chosen);
    for (std::size_t i = 0; i < chosen.size(); ++i) routes[chosen[i]].push_back({token, weights[i]});
  }
  return routes;
}

int zero_point_of(const ops::ExpertLayer& layer, const Tensor* given, int64_t expert, int64_t outputs,
                  int64_t row, int64_t block) {
  if (given == nullptr) return 1 << (layer.bits - 1);
  const int64_t bytes = given->shape().back();
  return given->rank() == 2 ? quantized_at(*given, expert * bytes, row, layer.bits)
                            : quantized_at(*given, (expert * outputs + row) * bytes, block, layer.bits);
}

void activate_row(const MoE& op, std::span<const double> first, std::span<double> y) {
  for (std::size_t i = 0; i < y.size(); ++i) {
    if (op.gating == MoE::Gating::Interleaved) {
      y[i] = activate(op, first[2 * i], first[2 * i + 1]);
    } else {
      y[i] = activate(op, first[i], op.gating == MoE::Gating::Concatenated ? first[y.size() + i] : y[i]);
    }
  }
}

Family experts_extension_kernels() {
  return {
      {"com.microsoft.MoE", kernel<moe>},
      {"com.microsoft.QMoE", kernel<moe>},
      {MoEGroupRouter::kName, kernel<group_router>},
  };
}

}  // namespace sardonyx::reference
