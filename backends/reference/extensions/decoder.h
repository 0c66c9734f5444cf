// Runs the subgraphs of a search a step at a time, and keeps what passes from one step to the next.
#pragma once

#include <span>
#include <vector>

#include "backends/kernel_call.h"
#include "ops/extensions/generation.h"

namespace sardonyx::reference {

/// It has a row for each beam of each of the batch.
class Decoder {
 public:
  /// Reads the prompts, and gives each `beams` rows.
  Decoder(const ops::Search& op, const KernelCall& call, int64_t beams);

  int64_t vocabulary_size() const { return vocabulary_size_; }
  /// The tokens so far, the prompt's included.
  const Ints& sequence(int64_t row) const { return sequences_[row]; }
  /// Of the next token.
  std::span<const float> logits(int64_t row) const;

  /// Makes row `i` what row `parents[i]` was, followed by `tokens[i]`. A parent has the row's own prompt.
  void extend(const Ints& parents, const Ints& tokens);
  /// Finds the logits after `extend`.
  void step();

 private:
  void start_decoder_only();
  void start_encoder_decoder();
  void run(const Graph& graph, const Tensor& ids);
  void keep_logits(const Tensor& logits);
  Tensor take_rows(const Value& value, int axis, const Ints& rows) const;
  void take_cache_rows(const Ints& rows);

  const ops::Search& op_;
  const ops::LanguageModel& model_;
  const KernelCall& call_;
  std::vector<Ints> sequences_;
  /// Of the decoder.
  std::vector<Value> inputs_;
  /// Float32 of [rows, 1, at least the vocabulary].
  Tensor logits_;
  int64_t vocabulary_size_ = 0;
  /// For a decoder-only model, how many tokens of each row are not padding.
  Ints positions_;
};

}  // namespace sardonyx::reference
