#include "ops/nn/attention.h"

#include <algorithm>
#include <cmath>

#include "backends/reference/attention/heads.h"
#include "backends/reference/attention/rotation.h"
#include "backends/reference/attention/scores.h"
#include "backends/reference/families.h"
#include "backends/reference/math/matrix_product.h"
#include "backends/reference/nn/softmax.h"
#include "core/convert.h"
#include "core/error.h"
#include "core/indexing/broadcast.h"
#include "core/threads/parallel.h"

namespace sardonyx::reference {
namespace {

using ops::Attention;
using Undefined = Attention::UndefinedWeights;
using Values = std::vector<double>;

void softmax_rows(std::span<double> scores, int64_t keys, Undefined undefined = Undefined::ZerosIfAllHidden) {
  for (int64_t start = 0; start < std::ssize(scores); start += keys) {
    const std::span<double> row = scores.subspan(start, keys);
    undefined == Undefined::Stay ? softmax_in_place(row) : scores_to_weights(row, softmax_in_place);
    if (undefined == Undefined::Zeros && std::isnan(row[0])) std::ranges::fill(row, 0);
  }
}

/// Everything that Attention adds to its scores: the mask, causality, the window, and the count of keys that
/// are not padding.
class ScoreBias {
 public:
  ScoreBias(const Attention& op, const KernelCall& call, const Heads& query, int64_t keys)
      : op_(op), heads_(query.heads), queries_(query.length), keys_(keys), columns_(keys) {
    if (const Tensor* past = call.optional_input(Attention::kPastKey)) past_ = past->shape()[2];
    if (const Tensor* counts = call.optional_input(Attention::kKeyCounts))
      key_counts_ = unpadded_key_counts(*counts, keys);
    if (const Tensor* mask = call.optional_input(Attention::kMask)) {
      if (op.pads_mask && mask->rank() > 0) columns_ = mask->shape().back();
      const int64_t width = op.crops_mask && mask->rank() > 0 ? mask->shape().back() : columns_;
      strides_ = broadcast_strides(mask->shape(), Shape{query.batch, query.heads, query.length, width});
      mask_ = widen<double>(*mask);
      if (mask->type() == ElementType::Bool) {
        for (double& takes_part : mask_) takes_part = takes_part != 0 ? 0 : kHiddenScore;
      }
    }
  }

  /// To the [queries, keys] of one head.
  void add(int64_t matrix, std::span<double> scores) const {
    const int64_t b = matrix / heads_, head = matrix % heads_;
    const int64_t given = keys_given(b), first_position = position_of_first_query(b);
    for (int64_t query = 0; query < queries_; ++query) {
      for (int64_t key = 0; key < keys_; ++key) {
        double& score = scores[query * keys_ + key];
        if (key >= given || !is_in_window(key - first_position - query)) {
          score = kHiddenScore;
        } else if (!mask_.empty()) {
          score += mask_[b * strides_[0] + head * strides_[1] + query * strides_[2] + key * strides_[3]];
        }
      }
    }
  }

  /// Whether a key is hidden from every query, whatever the mask holds.
  bool is_out_of_sight(int64_t b, int64_t key) const {
    const int64_t distance = key - position_of_first_query(b);
    return key >= keys_given(b) || !is_in_window(distance - std::clamp<int64_t>(distance, 0, queries_ - 1));
  }

 private:
  int64_t keys_given(int64_t b) const {
    return key_counts_.empty() ? columns_ : std::min(columns_, key_counts_[b]);
  }

  /// In a cache that the caller keeps, the queries are the last of the keys that count.
  int64_t position_of_first_query(int64_t b) const {
    return past_.value_or(key_counts_.empty() ? 0 : key_counts_[b] - queries_);
  }

  /// For a key that lies so far after the query.
  bool is_in_window(int64_t distance) const {
    if (distance > 0) return !op_.causal && (op_.right_window < 0 || distance <= op_.right_window);
    return op_.left_window < 0 || -distance <= op_.left_window;
  }

  const Attention& op_;
  int64_t heads_, queries_, keys_;
  /// The keys that the mask covers.
  int64_t columns_;
  /// The length of the past, if there is one.
  std::optional<int64_t> past_;
  Ints key_counts_;
  Values mask_;
  Shape strides_;
};

void attention(const Attention& op, const KernelCall& call) {
  Heads query = Heads::read(call.input(0), op.query_heads);
  Heads key = Heads::read_after(call.optional_input(Attention::kPastKey), call.input(1), op.key_heads);
  Heads value = Heads::read_after(call.optional_input(Attention::kPastValue), call.input(2), op.key_heads);
  if (call.has_output(1)) key.write(call.output(1));
  if (call.has_output(2)) value.write(call.output(2));
  if (call.output(0).size() == 0 && (!call.has_output(3) || call.output(3).size() == 0)) return;

  const ScoreBias bias(op, call, query, key.length);
  // The unused rows of a cache may hold anything, and a weight of 0 would pass on a NaN.
  for (int64_t row = 0; value.size > 0 && row < query.batch * key.heads * key.length; ++row) {
    const int64_t matrix = row / key.length;
    if (bias.is_out_of_sight(matrix / key.heads, row % key.length))
      std::ranges::fill(value.matrix(matrix).subspan(row % key.length * value.size, value.size), 0);
  }
  const double scale = score_scale(op.scale, query.size);
  call.context().require_memory(byte_size(ElementType::Float64, Shape{query.length, key.length}));
  Heads result(query.batch, query.heads, query.length, value.size);
  parallel_for(query.batch * query.heads, grain_for(query.length * key.length),
               [&](int64_t begin, int64_t end) {
                 Values scores;
                 for (int64_t matrix = begin; matrix < end; ++matrix) {
                   call.context().check_cancelled();
                   const int64_t shared = matrix / (query.heads / key.heads);
                   const auto reached = [&](Attention::Stage stage) {
                     if (op.stage == stage && call.has_output(3))
                       narrow<double>(scores, call.output(3), matrix * std::ssize(scores));
                   };
                   scores.assign(query.length * key.length, 0);
                   multiply_add<double>({.rows = query.length, .depth = query.size, .columns = key.length},
                                        {query.matrix(matrix)},
                                        {.values = key.matrix(shared), .transposed = true}, scores);
                   for (double& score : scores) score *= scale;
                   reached(Attention::Stage::Product);
                   if (op.softcap != 0) {
                     for (double& score : scores) score = op.softcap * std::tanh(score / op.softcap);
                   }
                   reached(Attention::Stage::Softcap);
                   bias.add(matrix, scores);
                   reached(Attention::Stage::Mask);
                   softmax_rows(scores, key.length, op.undefined_weights);
                   reached(Attention::Stage::Softmax);
                   multiply_add<double>({.rows = query.length, .depth = key.length, .columns = value.size},
                                        {scores}, {value.matrix(shared)}, result.matrix(matrix));
                 }
               });
  result.write(call.output(0));
}

void modify(const GraphPtr& modifier, ElementType type, const Shape& shape, Values& scores,
            const KernelCall& call) {
  if (!modifier) return;
  const Value output = call.run_subgraph(*modifier, {make_tensor<double>(type, shape, scores)}).front();
  if (!output.is_tensor() || output.tensor().type() != type || output.shape() != shape) {
    invalid_model("a modifier must return {} {}, like its input", to_string(type), to_string(shape));
  }
  scores = widen<double>(output.tensor());
}

void flex_attention(const ops::FlexAttention& op, const KernelCall& call) {
  const Heads query = Heads::read(call.input(0)), key = Heads::read(call.input(1)),
              value = Heads::read(call.input(2));
  const Shape shape{query.batch, query.heads, query.length, key.length};
  const ElementType type = op.softmax_type.value_or(
      call.input(0).type() == ElementType::Float64 ? ElementType::Float64 : ElementType::Float32);
  // The queries that share a head of keys are the rows of one product.
  const int64_t count = key.batch * key.heads, rows = query.heads / key.heads * query.length;

  call.context().require_memory(byte_size(ElementType::Float64, shape));
  Values scores(element_count(shape));
  multiply_add<double>({count, rows, query.size, key.length}, {query.values},
                       {.values = key.values, .transposed = true}, scores);
  const double scale = score_scale(op.scale, query.size);
  for (double& score : scores) score *= scale;
  modify(op.score_modifier, type, shape, scores, call);
  softmax_rows(scores, key.length);
  modify(op.probability_modifier, type, shape, scores, call);
  Values result(call.output(0).size());
  multiply_add<double>({count, rows, key.length, value.size}, {scores}, {value.values}, result);
  narrow<double>(result, call.output(0));
}

}  // namespace

Family attention_kernels() {
  return {
      {"Attention", kernel<attention>},
      {"RotaryEmbedding", rotate_tokens},
      {"ai.onnx.preview.FlexAttention", kernel<flex_attention>},
  };
}

}  // namespace sardonyx::reference
