// (conv(x, w) + b - mean) * gain + shift, where the gain is scale / sqrt(variance + epsilon), is the
// convolution with the weights w * gain and the bias (b - mean) * gain + shift.
#include <algorithm>
#include <cmath>

#include "core/convert.h"
#include "core/error.h"
#include "ops/nn/normalization.h"
#include "runtime/passes/rewrites/rewrites.h"

namespace sardonyx::passes {
namespace {

// It is computed when it is packed, so that neither form of the weights is held until then.
ConstantPtr scaled_by_channel(const ConstantPtr& weights, const std::vector<double>& gains) {
  return std::make_shared<const Constant>(
      weights->type(), weights->shape(), [weights, gains](std::span<std::byte> to) {
        weights->read(to);
        const int64_t each = weights->size() / std::ssize(gains);
        auto* kernel = reinterpret_cast<float*>(to.data());
        for (const double gain : gains)
          kernel = std::transform(kernel, kernel + each, kernel,
                                  [&](float w) { return static_cast<float>(w * gain); });
      });
}

}  // namespace

void fold_batch_norm_into_conv(Rewriter& graph) {
  const Pattern x = any(), w = constant(), conv = op("Conv", {x, w});
  const Pattern scale = constant(), shift = constant(), mean = constant(), variance = constant();
  const Pattern norm = op("BatchNormalization", {conv, scale, shift, mean, variance});
  graph.replace(norm, [&](const Match& m) -> Replacement {
    const auto& parameters = m.node(norm).op->as<ops::BatchNormalization>();
    if (parameters.training || !parameters.spatial)
      return keep("it does not use fixed statistics for each channel");
    const ConstantPtr weights = graph.constant(m.value(w), ElementType::Float32);
    if (!weights || weights->shape().empty() || weights->size() == 0)
      return keep("it has no float32 weights");
    if (weights->narrow_source()) return keep("its weights would no longer fit in their few bits");
    const int64_t channels = weights->shape().front();
    const auto by_channel = [&](ValueId value) {
      if (value == kAbsent) return std::vector<double>(channels);
      const ConstantPtr numbers = graph.constant(value, ElementType::Float32);
      if (!numbers || numbers->shape() != Shape{channels})
        invalid_model("a parameter is no constant for each channel");
      return widen<double>(numbers->tensor());
    };

    std::vector gains = by_channel(m.value(scale)), bias = by_channel(m.node(conv).input(2));
    const std::vector shifts = by_channel(m.value(shift)), means = by_channel(m.value(mean));
    const std::vector variances = by_channel(m.value(variance));
    for (int64_t i = 0; i < channels; ++i) {
      gains[i] /= std::sqrt(variances[i] + parameters.epsilon);
      // The weights would overflow where the result does not.
      if (!(std::abs(gains[i]) < 1e15)) return keep("the gain of channel {} is {}", i, gains[i]);
      bias[i] = (bias[i] - means[i]) * gains[i] + shifts[i];
    }
    return call(
        "Conv",
        {m[x], graph.add_constant(scaled_by_channel(weights, gains)),
         graph.add_constant(make_constant(make_tensor<double>(ElementType::Float32, {channels}, bias)))},
        m.node(conv).attributes);
  });
}

}  // namespace sardonyx::passes
