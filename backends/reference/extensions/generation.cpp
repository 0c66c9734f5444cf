// One loop serves every search. A strategy looks at the scores of one prompt's beams, and says how they go
// on. Scores are float32, as in ONNX Runtime, so that the same candidates tie.
#include "ops/extensions/generation.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>
#include <utility>

#include "backends/reference/extensions/decoder.h"
#include "backends/reference/extensions/families.h"
#include "backends/reference/extensions/log_softmax.h"
#include "backends/reference/extensions/logits_processor.h"
#include "backends/reference/memory_budget.h"
#include "backends/reference/nn/softmax.h"
#include "backends/reference/tensor/find_best.h"
#include "core/elements.h"
#include "core/error.h"
#include "core/function_ref.h"
#include "core/threads/parallel.h"

namespace sardonyx::reference {
namespace {

using enum ops::Search::Input;
using enum ops::Search::Output;

/// The indices of the `count` highest scores, from the highest down. Of equal ones the first comes first.
Ints best_of(std::span<const float> scores, int64_t count) {
  Ints best;
  find_best<true>(scores, count, /*nan_wins=*/false, best);
  return best;
}

std::vector<double> softmax_of(std::span<const float> scores) {
  std::vector<double> probabilities(scores.begin(), scores.end());
  softmax_in_place(probabilities);
  return probabilities;
}

/// The state that all strategies share. Row `batch * beams + beam` of the decoder is a beam of a prompt.
class Generation {
 public:
  Generation(const ops::Search& op, const KernelCall& call, int64_t beams)
      : op(op),
        call(call),
        batch_size(call.input(kInput).shape()[0]),
        beams(beams),
        max_length(scalar_of<int64_t>(call.input(kMaxLength))),
        decoder(op, call, beams),
        step_count(max_length - std::ssize(decoder.sequence(0))),
        is_done(batch_size),
        processor_(op, call, decoder.vocabulary_size()) {}

  /// `choose(batch, parents, tokens)` fills in how each beam of an unfinished prompt goes on, and returns
  /// whether the prompt is finished. What it leaves alone is padded.
  void run(FunctionRef<bool(int64_t, std::span<int64_t>, std::span<int64_t>)> choose) {
    for (step = 0; step < step_count && std::ranges::count(is_done, false) > 0; ++step) {
      if (step > 0) decoder.step();
      Ints parents(batch_size * beams), tokens(batch_size * beams, op.tokens.pad);
      std::iota(parents.begin(), parents.end(), 0);
      for (int64_t batch = 0; batch < batch_size; ++batch) {
        call.context().check_cancelled();
        const auto own = [&](Ints& rows) { return std::span(rows).subspan(batch * beams, beams); };
        if (!is_done[batch]) is_done[batch] = choose(batch, own(parents), own(tokens));
      }
      decoder.extend(parents, tokens);
    }
  }

  void process(std::span<float> scores, int64_t row) const {
    processor_.apply(scores, decoder.sequence(row), row / beams, step);
  }

  void write_sequence(Ints sequence, int64_t index) const {
    sequence.resize(max_length, op.tokens.pad);
    narrow<int64_t>(sequence, call.output(kSequences), index * max_length);
  }

  const ops::Search& op;
  const KernelCall& call;
  int64_t batch_size;
  int64_t beams;
  int64_t max_length;
  Decoder decoder;
  int64_t step_count;
  int64_t step = 0;
  std::vector<bool> is_done;

 private:
  LogitsProcessor processor_;
};

/// For the lists of tokens, of which each row has several at a time.
void require_memory_for_rows(const KernelCall& call, int64_t beams) {
  const int64_t bytes =
      kBytesPerItem + 4 * int64_t{sizeof(int64_t)} * scalar_of<int64_t>(call.input(kMaxLength));
  call.context().require_memory(
      checked_multiply(checked_multiply(call.input(kInput).shape()[0], beams), bytes));
}

/// Draws tokens as ONNX Runtime does on Linux. The standard's distributions differ from one library to the
/// next.
class Sampler {
 public:
  explicit Sampler(int64_t seed) : bits_(static_cast<std::uint32_t>(seed)) {}

  /// Each prompt has a draw at each step, whether or not it is finished. `number` counts them.
  int64_t draw(std::span<float> scores, const ops::Nucleus& nucleus, int64_t number) {
    if (nucleus.top_p < 1) filter(scores, nucleus);
    std::vector<double> sums = softmax_of(scores);
    std::partial_sum(sums.begin(), sums.end(), sums.begin());
    if (std::isnan(sums.back())) invalid_input("no token has a probability to be drawn with");
    bits_.discard(2 * (number - std::exchange(drawn_, number + 1)));
    const double share = uniform() * sums.back();
    return std::upper_bound(sums.begin(), sums.end() - 1, share) - sums.begin();
  }

 private:
  static void filter(std::span<float> scores, const ops::Nucleus& nucleus) {
    const std::vector<double> probabilities = softmax_of(scores);
    double mass = 0;
    for (int64_t rank = 0; const int64_t token : best_of(scores, std::ssize(scores))) {
      if (rank++ >= nucleus.min_tokens && mass >= nucleus.top_p) scores[token] = nucleus.filter_value;
      mass += probabilities[token];
    }
  }

  double uniform() {
    constexpr auto kRange = static_cast<double>(std::minstd_rand0::max());
    const auto low = static_cast<double>(bits_() - 1);
    const auto high = static_cast<double>(bits_() - 1);
    return (low + high * kRange) / (kRange * kRange);
  }

  std::minstd_rand0 bits_;
  int64_t drawn_ = 0;
};

/// GreedySearch and Sampling. The end token is not kept: padding starts in its place.
void single_search(const ops::Search& op, const KernelCall& call) {
  require_memory_for_rows(call, 1);
  Generation search(op, call, 1);
  Sampler sampler(setting<int64_t>(call, kSeed, 0));
  std::vector<float> scores(search.decoder.vocabulary_size());
  search.run([&](int64_t batch, std::span<int64_t> /*parents*/, std::span<int64_t> tokens) {
    std::ranges::copy(search.decoder.logits(batch), scores.begin());
    search.process(scores, batch);
    const int64_t token = op.nucleus
                              ? sampler.draw(scores, *op.nucleus, search.step * search.batch_size + batch)
                              : best_of(scores, 1).front();
    if (token != op.tokens.end) tokens[0] = token;
    return token == op.tokens.end;
  });
  for (int64_t batch = 0; batch < search.batch_size; ++batch)
    search.write_sequence(search.decoder.sequence(batch), batch);
}

/// The best finished sequences of one prompt, from the best down.
class Hypotheses {
 public:
  struct Entry {
    Ints sequence;
    double score;
  };

  Hypotheses(int64_t capacity, double length_penalty)
      : capacity_(capacity), length_penalty_(length_penalty) {}

  const Entry& operator[](int64_t rank) const { return entries_[rank]; }
  bool is_full() const { return std::ssize(entries_) == capacity_; }
  bool would_take(const Ints& sequence, double log_probability) const {
    return !is_full() || score_of(sequence, log_probability) > entries_.back().score;
  }

  void add(const Ints& sequence, double log_probability) {
    if (!would_take(sequence, log_probability)) return;
    if (is_full()) entries_.pop_back();
    const double score = score_of(sequence, log_probability);
    const auto worse =
        std::ranges::find_if(entries_, [&](const Entry& entry) { return score > entry.score; });
    entries_.insert(worse, {sequence, score});
  }

 private:
  double score_of(const Ints& sequence, double log_probability) const {
    return log_probability / std::pow(static_cast<double>(sequence.size()), length_penalty_);
  }

  int64_t capacity_;
  double length_penalty_;
  std::vector<Entry> entries_;
};

/// The log-probability of each beam of a prompt followed by each token: [beams, vocabulary].
void score_candidates(const Generation& search, int64_t batch, std::span<const float> beam_scores,
                      std::span<float> candidates) {
  const int64_t vocabulary = search.decoder.vocabulary_size();
  parallel_for(search.beams, grain_for(8 * vocabulary), [&](int64_t begin, int64_t end) {
    for (int64_t beam = begin, row = batch * search.beams + begin; beam < end; ++beam, ++row) {
      const std::span<float> scores = candidates.subspan(beam * vocabulary, vocabulary);
      write_log_softmax(search.decoder.logits(row), scores);
      search.process(scores, row);
      const float so_far = beam_scores[row];
      for (float& score : scores) score += so_far;
    }
  });
}

void write_no_speech_probabilities(const Generation& search) {
  const int64_t token = search.op.tokens.no_speech;
  if (token >= search.decoder.vocabulary_size())
    invalid_model("no_speech_token_id {} is not in the vocabulary", token);
  for (int64_t batch = 0; batch < search.batch_size; ++batch) {
    const std::vector<double> probabilities = softmax_of(search.decoder.logits(batch * search.beams));
    narrow<double>({&probabilities[token], 1}, search.call.output(kNoSpeech), batch);
  }
}

/// Null if they are not wanted. Those of a finished prompt stay 0.
Tensor* allocate_step_scores(const Generation& search) {
  const KernelCall& call = search.call;
  if (!call.has_output(kStepScores)) return nullptr;
  const Tensor* typed =
      call.optional_input(call.has_input(kLengthPenalty) ? kLengthPenalty : kRepetitionPenalty);
  Tensor& scores = call.allocate_output(
      kStepScores, typed != nullptr ? typed->type() : ElementType::Float32,
      {search.step_count, search.batch_size, search.beams, search.decoder.vocabulary_size()});
  fill_elements(Tensor(scores.type(), {}), scores);
  return &scores;
}

void beam_search(const ops::Search& op, const KernelCall& call) {
  const auto beams = scalar_of<int64_t>(call.input(kBeamCount));
  const auto returned = scalar_of<int64_t>(call.input(kReturnCount));
  if (beams < returned) invalid_input("num_beams is {}, but num_return_sequences is {}", beams, returned);
  require_memory_for_rows(call, beams);
  Generation search(op, call, beams);
  const Decoder& decoder = search.decoder;
  const int64_t vocabulary = decoder.vocabulary_size();
  if (vocabulary < 2) invalid_model("the vocabulary must have at least two tokens");
  call.context().require_memory(byte_size(ElementType::Float32, Shape{4, beams, vocabulary}));
  if (call.has_output(kNoSpeech)) write_no_speech_probabilities(search);
  Tensor* step_scores = allocate_step_scores(search);

  std::vector finished(search.batch_size, Hypotheses(beams, setting<double>(call, kLengthPenalty, 1)));
  // All but the first beam start out idle, or they would all make the same choice.
  std::vector<float> beam_scores(search.batch_size * beams, -1e9F);
  for (int64_t batch = 0; batch < search.batch_size; ++batch) beam_scores[batch * beams] = 0;

  std::vector<float> scores(beams * vocabulary);
  search.run([&](int64_t batch, std::span<int64_t> parents, std::span<int64_t> tokens) {
    score_candidates(search, batch, beam_scores, scores);
    if (step_scores != nullptr) {
      narrow<double>(std::vector<double>(scores.begin(), scores.end()), *step_scores,
                     (search.step * search.batch_size + batch) * std::ssize(scores));
    }
    // Each beam can end only once, so twice as many candidates are enough.
    const Ints best = best_of(scores, 2 * beams);
    for (int64_t rank = 0, beam = 0; beam < beams; ++rank) {
      const int64_t parent = batch * beams + best[rank] / vocabulary, token = best[rank] % vocabulary;
      if (token != op.tokens.end) {
        parents[beam] = parent;
        tokens[beam] = token;
        beam_scores[batch * beams + beam++] = scores[best[rank]];
      } else if (rank < beams) {
        finished[batch].add(decoder.sequence(parent), scores[best[rank]]);
      }
    }
    return op.early_stopping ? finished[batch].is_full()
                             : !finished[batch].would_take(decoder.sequence(batch * beams), scores[best[0]]);
  });

  for (int64_t row = 0; row < search.batch_size * beams; ++row) {
    if (!search.is_done[row / beams]) finished[row / beams].add(decoder.sequence(row), beam_scores[row]);
  }
  for (int64_t index = 0; index < search.batch_size * returned; ++index) {
    const auto& [sequence, score] = finished[index / returned][index % returned];
    search.write_sequence(sequence, index);
    if (call.has_output(kSequenceScores)) narrow<double>({&score, 1}, call.output(kSequenceScores), index);
  }
}

void ngram_repeat_block(const ops::NGramRepeatBlock& op, const KernelCall& call) {
  constexpr double kBlocked = -std::numeric_limits<double>::infinity();
  Tensor& scores = call.output(0);
  copy_elements(call.input(1), scores);
  const int64_t vocabulary = scores.shape()[1];
  Ints sequence(call.input(0).shape()[1]);
  for (int64_t row = 0; row < scores.shape()[0]; ++row) {
    widen<int64_t>(call.input(0), row * std::ssize(sequence), sequence);
    for (const int64_t token : repeating_tokens(sequence, op.size, call.context())) {
      if (token < 0 || token >= vocabulary)
        invalid_input("token {} is not among the {} scores", token, vocabulary);
      narrow<double>({&kBlocked, 1}, scores, row * vocabulary + token);
    }
  }
}

}  // namespace

Family generation_extension_kernels() {
  return {
      {"com.microsoft.BeamSearch", kernel<beam_search>},
      {"com.microsoft.GreedySearch", kernel<single_search>},
      {"com.microsoft.NGramRepeatBlock", kernel<ngram_repeat_block>},
      {"com.microsoft.Sampling", kernel<single_search>},
      {"com.microsoft.WhisperBeamSearch", kernel<beam_search>},
  };
}

}  // namespace sardonyx::reference
