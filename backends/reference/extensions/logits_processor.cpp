#include "backends/reference/extensions/logits_processor.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "core/error.h"

namespace sardonyx::reference {
namespace {

using enum ops::Search::Input;

/// Finite, so that a search goes on even where every token is banned.
constexpr float kBanned = std::numeric_limits<float>::lowest();

/// Whisper's first timestamp is within a second, which is 50 of its ticks.
constexpr int64_t kLatestFirstTimestamp = 50;

/// From `first` up to but not including `end`, as far as those are in the vocabulary.
void ban(std::span<float> scores, int64_t first, int64_t end) {
  for (int64_t token = std::max<int64_t>(first, 0); token < std::min<int64_t>(end, std::ssize(scores));
       ++token)
    scores[token] = kBanned;
}

void ban(std::span<float> scores, int64_t token) { ban(scores, token, token + 1); }

void ban_masked(std::span<float> scores, std::span<const std::int32_t> mask) {
  for (std::size_t token = 0; token < mask.size(); ++token) {
    if (mask[token] == 0) scores[token] = kBanned;
  }
}

void penalize_repetition(std::span<float> scores, const Ints& sequence, float penalty) {
  for (const int64_t token : std::set(sequence.begin(), sequence.end())) {
    if (token < 0 || token >= std::ssize(scores)) continue;
    scores[token] = scores[token] < 0 ? scores[token] * penalty : scores[token] / penalty;
  }
}

/// Whisper's timestamps are the tokens from `first_timestamp` on. After the first, they come in pairs: one
/// ends a segment of text and the other starts the next. They never go back.
void keep_timestamps_in_order(std::span<float> scores, const Ints& sequence,
                              const ops::SpecialTokens& tokens) {
  const int64_t zero = tokens.first_timestamp, end = std::ssize(scores);
  const auto is_timestamp = [&](int64_t token) { return token >= zero; };
  const bool has_begun = std::any_of(sequence.begin(), sequence.end() - 1, is_timestamp);
  for (const int64_t token : {tokens.no_timestamps, tokens.start_of_lm}) ban(scores, token);
  if (has_begun) {
    for (const int64_t token : {tokens.start, tokens.translate, tokens.transcribe}) ban(scores, token);
  } else {
    ban(scores, zero + kLatestFirstTimestamp + 1, end);
  }
  const bool ends_segment = has_begun && is_timestamp(sequence.back()) && !is_timestamp(sequence.end()[-2]);
  if (ends_segment) {
    ban(scores, 0, tokens.end);
  } else if (is_timestamp(sequence.back())) {
    ban(scores, zero, end);
  }
  if (const auto latest = std::find_if(sequence.rbegin(), sequence.rend(), is_timestamp);
      latest != sequence.rend())
    ban(scores, zero, *latest + (ends_segment ? 0 : 1));
}

/// A timestamp must come next if all of them together are likelier than any other token.
void prefer_timestamps(std::span<float> scores, int64_t first_timestamp) {
  const std::span<const float> timestamps = scores.subspan(first_timestamp);
  const float largest = std::ranges::max(timestamps);
  if (largest <= kBanned) return;
  double sum = 0;
  for (const float score : timestamps) sum += std::exp(score - largest);
  if (largest + std::log(sum) > std::ranges::max(scores.first(first_timestamp)))
    ban(scores, 0, first_timestamp);
}

/// A negative token ends those that are forced.
void force_token(std::span<float> scores, std::span<const std::int32_t> forced, int64_t step) {
  if (step >= std::ssize(forced) || std::ranges::min(forced.first(step + 1)) < 0) return;
  if (forced[step] >= std::ssize(scores))
    invalid_input("extra_decoding_ids has {}, but the vocabulary has {} tokens", forced[step], scores.size());
  std::ranges::fill(scores, kBanned);
  scores[forced[step]] = 0;
}

}  // namespace

Ints repeating_tokens(std::span<const int64_t> sequence, int64_t size, const RunContext& context) {
  Ints tokens;
  for (int64_t first = 0; first <= std::ssize(sequence) - size; ++first) {
    context.check_cancelled();
    const std::span<const int64_t> ngram = sequence.subspan(first, size);
    if (std::ranges::equal(ngram.first(size - 1), sequence.last(size - 1))) tokens.push_back(ngram.back());
  }
  return tokens;
}

LogitsProcessor::LogitsProcessor(const ops::Search& op, const KernelCall& call, int64_t vocabulary_size)
    : op_(op),
      call_(call),
      min_length_(setting<int64_t>(call, kMinLength, 0)),
      repetition_penalty_(static_cast<float>(setting<double>(call, kRepetitionPenalty, 1))),
      temperature_(static_cast<float>(setting<double>(call, kTemperature, op.temperature))),
      has_timestamps_(setting<int64_t>(call, kLogitsProcessor, 0) != 0) {
  if (std::isnan(repetition_penalty_) || repetition_penalty_ <= 0)
    invalid_input("repetition_penalty is {}, but must be positive", repetition_penalty_);
  if (std::isnan(temperature_) || temperature_ < 0)
    invalid_input("the temperature is {}, but must be at least 0", temperature_);
  for (const int mask : {kVocabularyMask, kPrefixMask, kPresenceMask}) {
    if (!call.has_input(mask) || call.input(mask).shape().back() == vocabulary_size) continue;
    invalid_input("a mask is {}, but the vocabulary has {} tokens", to_string(call.input(mask).shape()),
                  vocabulary_size);
  }
  if (!has_timestamps_) return;
  if (const auto number = scalar_of<int64_t>(call.input(kLogitsProcessor)); number != 1)
    invalid_input("logits_processor is {}, but must be 0, or 1 for Whisper's timestamps", number);
  if (op.tokens.first_timestamp < 1 || op.tokens.first_timestamp >= vocabulary_size)
    invalid_input("logits_processor 1 needs a beginning_timestamp_token_id within the vocabulary");
}

void LogitsProcessor::apply(std::span<float> scores, const Ints& sequence, int64_t batch,
                            int64_t step) const {
  if (repetition_penalty_ != 1) penalize_repetition(scores, sequence, repetition_penalty_);
  if (op_.no_repeat_ngram_size > 0) {
    for (const int64_t token : repeating_tokens(sequence, op_.no_repeat_ngram_size, call_.context()))
      ban(scores, token);
  }
  ban_masked(scores, row_of(kVocabularyMask, 0));
  if (step == 0) ban_masked(scores, row_of(kPrefixMask, batch));
  if (std::ssize(sequence) < min_length_) ban(scores, op_.tokens.end);
  // A temperature of 0 means that none is set.
  if (temperature_ > 0 && temperature_ != 1) {
    // Banned scores overflow, as ONNX Runtime's output shows them. But a draw needs one that is finite.
    const float lowest = op_.nucleus ? kBanned : -std::numeric_limits<float>::infinity();
    for (float& score : scores) score = std::max(score / temperature_, std::min(score, lowest));
  }
  for (int64_t token = 0; const std::int32_t presence : row_of(kPresenceMask, batch))
    scores[token++] -= static_cast<float>(static_cast<double>(presence) * op_.presence_penalty);
  if (has_timestamps_) {
    keep_timestamps_in_order(scores, sequence, op_.tokens);
    prefer_timestamps(scores, op_.tokens.first_timestamp);
  }
  force_token(scores, row_of(kForcedTokens, batch), step);
  // Scores must have an order, and their sums too.
  int has_no_order = 0;
  for (const float score : scores) has_no_order |= score <= std::numeric_limits<float>::max() ? 0 : 1;
  if (has_no_order != 0) invalid_input("a token's score is NaN or infinite at step {}", step);
}

std::span<const std::int32_t> LogitsProcessor::row_of(int input, int64_t row) const {
  if (!call_.has_input(input)) return {};
  const Tensor& rows = call_.input(input);
  return rows.data<std::int32_t>().subspan(row * rows.shape().back(), rows.shape().back());
}

}  // namespace sardonyx::reference
