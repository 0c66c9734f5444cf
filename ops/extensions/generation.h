#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "graph/graph.h"

namespace sardonyx::ops {

/// The subgraphs of a search. The decoder takes token ids, its context, its KV cache and, after an encoder,
/// the cross-attention cache. It gives the logits and the new KV cache.
struct LanguageModel {
  /// The values of the attribute `model_type`.
  enum class Kind : std::uint8_t { DecoderOnly, EncoderDecoder, Whisper };
  enum class Context : std::uint8_t { Positions, AttentionMask, EncoderIds, EncoderStates };

  Kind kind;
  GraphPtr decoder;
  /// Takes the decoder's place for the prompt. May be null.
  GraphPtr init_decoder;
  /// Null for a decoder-only model.
  GraphPtr encoder;
  std::vector<Context> context;
  /// The encoder runs the decoder's first step too, and gives logits, its states and both caches. Otherwise
  /// it gives only the cross-attention cache.
  bool encoder_decodes = false;
  /// At each step the decoder takes all tokens so far, and not just the newest.
  bool takes_whole_sequence = false;

  int first_cache() const { return 1 + static_cast<int>(context.size()); }
  int cache_count() const { return static_cast<int>(decoder->outputs.size()) - 1; }
};

/// Each is negative where the node does not name it.
struct SpecialTokens {
  std::int64_t end = -1;
  std::int64_t pad = -1;
  std::int64_t start = -1;
  // Whisper's.
  std::int64_t translate = -1;
  std::int64_t transcribe = -1;
  std::int64_t start_of_lm = -1;
  std::int64_t no_speech = -1;
  std::int64_t no_timestamps = -1;
  std::int64_t first_timestamp = -1;
};

/// Top-p sampling.
struct Nucleus {
  float top_p;
  std::int64_t min_tokens;
  /// The score of the tokens outside it.
  float filter_value;
};

/// BeamSearch, WhisperBeamSearch, GreedySearch and Sampling.
struct Search {
  /// As WhisperBeamSearch has them, followed by those that only Sampling has. The parsers move them here.
  enum Input : std::uint8_t {
    kInput,
    kMaxLength,
    kMinLength,
    kBeamCount,
    kReturnCount,
    kLengthPenalty,
    kRepetitionPenalty,
    kVocabularyMask,
    kPrefixMask,
    kAttentionMask,
    kDecoderPrompt,
    kLogitsProcessor,
    kCrossQkHeads,
    kForcedTokens,
    kTemperature,
    kPresenceMask,
    kSeed,
    kInputCount
  };
  enum Output : std::uint8_t { kSequences, kSequenceScores, kStepScores, kCrossQk, kNoSpeech };

  LanguageModel model;
  SpecialTokens tokens;
  /// Logits past it are padding. Absent when all of them count.
  std::optional<std::int64_t> vocabulary_size;
  /// 0 lets n-grams repeat.
  std::int64_t no_repeat_ngram_size = 0;
  bool early_stopping = false;
  float temperature = 1;
  float presence_penalty = 0;
  std::optional<Nucleus> nucleus;
};

struct NGramRepeatBlock {
  std::int64_t size;
};

}  // namespace sardonyx::ops
