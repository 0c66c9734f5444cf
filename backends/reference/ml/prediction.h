// The loop over examples that every classifier and regressor of ai.onnx.ml shares.
#pragma once

#include <span>

#include "backends/kernel_call.h"
#include "core/function_ref.h"
#include "ops/ml/rules.h"

namespace sardonyx::reference {

/// Fills in the raw scores of one example, which start as zeros. Returns its class, or else nothing to choose
/// the first class with the highest score.
using Scorer =
    FunctionRef<std::optional<int64_t>(std::span<const double> features, std::span<double> scores)>;

/// In characters. 0 unless the labels are strings.
int64_t longest_label(const ops::Prediction& prediction);

/// Two classes with one margin between them score [-margin, margin].
inline void spread_margin(double margin, std::span<double> scores) {
  scores[0] = -margin;
  scores[1] = margin;
}

void apply_transform(ops::PostTransform transform, std::span<double> scores);
/// The first with the highest score.
int64_t best_class(std::span<const double> scores);

/// Writes one example's label and its transformed scores.
void store_prediction(const ops::Prediction& prediction, const KernelCall& call, int64_t row,
                      std::span<double> scores, std::optional<int64_t> chosen = std::nullopt);

/// Scores each row of the input, at about `cost` operations each, and writes the labels and the transformed
/// scores.
void predict(const ops::Prediction& prediction, const KernelCall& call, int64_t cost, Scorer score);

}  // namespace sardonyx::reference
