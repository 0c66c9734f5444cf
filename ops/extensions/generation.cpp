// Operators that generate text: each runs a language model, which it holds as subgraphs, token by token.
#include "ops/extensions/generation.h"

#include <cmath>

#include "ops/extensions/families.h"
#include "ops/nn/nn_rules.h"

namespace sardonyx::ops {
namespace {

using Kind = LanguageModel::Kind;
using Context = LanguageModel::Context;
using enum Search::Input;
using enum Search::Output;

void require_count(std::string_view what, const std::vector<ValueId>& ports, int64_t count) {
  if (std::ssize(ports) != count) invalid_model("{} must number {}, not {}", what, count, ports.size());
}

GraphPtr parse_decoder(const NodeParser& node, std::string_view name) {
  GraphPtr graph = node.require<GraphPtr>(name);
  if (graph->inputs.empty() || graph->outputs.size() < 2)
    invalid_model("{} must take token ids, and give logits and a KV cache", name);
  for (const ValueId input : graph->inputs) {
    if (graph->name_of(input) == "past_sequence_length")
      unsupported("a {} with past_sequence_length, for a shared cache, is not supported", name);
  }
  return graph;
}

void parse_decoder_only(const NodeParser& node, LanguageModel& model) {
  if (node.has("encoder")) invalid_model("a model of model_type 0 has no encoder");
  model.context = {Context::Positions, Context::AttentionMask};
  const int input_count = model.first_cache() + model.cache_count();
  require_count("the decoder's inputs", model.decoder->inputs, input_count);
  if (!node.has("init_decoder")) return;
  model.init_decoder = parse_decoder(node, "init_decoder");
  require_count("the inputs of init_decoder", model.init_decoder->inputs, input_count);
  require_count("the outputs of init_decoder", model.init_decoder->outputs, 1 + model.cache_count());
}

void parse_encoder_decoder(const NodeParser& node, LanguageModel& model) {
  if (node.has("init_decoder")) invalid_model("only a model of model_type 0 has an init_decoder");
  model.encoder = node.require<GraphPtr>("encoder");
  const Graph &encoder = *model.encoder, &decoder = *model.decoder;
  const bool reads_text = model.kind == Kind::EncoderDecoder;
  model.encoder_decodes = !encoder.outputs.empty() && encoder.name_of(encoder.outputs[0]) == "logits";
  const auto& ids = decoder.values[decoder.inputs[0]].declared.shape;
  model.takes_whole_sequence = !ids || ids->size() != 2 || ids->back().size != 1;

  // Only their names tell which of the optional inputs the decoder has.
  const auto next_is = [&](std::string_view name) {
    const int next = model.first_cache();
    return next < std::ssize(decoder.inputs) && decoder.name_of(decoder.inputs[next]) == name;
  };
  if (reads_text && next_is("encoder_input_ids")) model.context.push_back(Context::EncoderIds);
  if (reads_text) model.context.push_back(Context::AttentionMask);
  if (model.encoder_decodes && next_is("encoder_hidden_states"))
    model.context.push_back(Context::EncoderStates);

  const int caches = model.cache_count();
  require_count("the decoder's inputs", decoder.inputs, model.first_cache() + 2 * caches);
  require_count("the encoder's inputs", encoder.inputs,
                (reads_text ? 2 : 1) + (model.encoder_decodes ? 1 : 0));
  require_count("the encoder's outputs", encoder.outputs, model.encoder_decodes ? 2 + 2 * caches : caches);
}

LanguageModel parse_model(const NodeParser& node, Kind fallback) {
  const auto kind = node.get<int64_t>("model_type", static_cast<int64_t>(fallback));
  if (kind < 0 || kind > 2) invalid_model("model_type is {}, but must be 0, 1 or 2", kind);
  LanguageModel model{.kind = static_cast<Kind>(kind), .decoder = parse_decoder(node, "decoder")};
  (model.kind == Kind::DecoderOnly ? parse_decoder_only : parse_encoder_decoder)(node, model);
  return model;
}

int64_t parse_token(const NodeParser& node, std::string_view name, bool is_needed = false) {
  const int64_t token = is_needed ? node.require<int64_t>(name) : node.get<int64_t>(name, -1);
  if (token < (is_needed ? 0 : -1) || token > std::numeric_limits<std::int32_t>::max())
    invalid_model("{} is {}, which is no token", name, token);
  return token;
}

int64_t parse_count(const NodeParser& node, std::string_view name) {
  const auto count = node.get<int64_t>(name, 0);
  if (count < 0) invalid_model("{} cannot be negative, but is {}", name, count);
  return count;
}

Search parse_search(const NodeParser& node, Kind fallback = Kind::DecoderOnly) {
  Search op{.model = parse_model(node, fallback)};
  if (op.model.kind == Kind::Whisper) {
    node.refuse_input(kAttentionMask, "attention_mask");
  } else {
    node.refuse_input(kDecoderPrompt, "decoder_input_ids");
  }
  const bool needs_start = op.model.encoder && !node.has_input(kDecoderPrompt);
  op.tokens = {.end = parse_token(node, "eos_token_id", true),
               .pad = parse_token(node, "pad_token_id", true),
               .start = parse_token(node, "decoder_start_token_id", needs_start)};
  if (const auto size = node.get<int64_t>("vocab_size", -1); size != -1 && size != 0)
    op.vocabulary_size = parse_positive(node, "vocab_size");
  op.no_repeat_ngram_size = parse_count(node, "no_repeat_ngram_size");
  return op;
}

template <Kind Fallback>
Search parse_beam_search(NodeParser& node) {
  if (!node.has_input(kBeamCount) || !node.has_input(kReturnCount))
    invalid_model("needs the inputs num_beams and num_return_sequences");
  Search op = parse_search(node, Fallback);
  op.early_stopping = node.flag("early_stopping");
  return op;
}

Search parse_whisper_search(NodeParser& node) {
  if (node.flag("decoder_output_cross_qk")) unsupported("decoder_output_cross_qk is not supported");
  node.refuse_input(kCrossQkHeads, "cross_qk_layer_head");
  node.refuse_output(kCrossQk, "cross_qk");
  Search op = parse_beam_search<Kind::Whisper>(node);
  op.tokens.translate = parse_token(node, "translate_token_id");
  op.tokens.transcribe = parse_token(node, "transcribe_token_id");
  op.tokens.start_of_lm = parse_token(node, "start_of_lm_token_id");
  op.tokens.no_speech = parse_token(node, "no_speech_token_id", node.has_output(kNoSpeech));
  op.tokens.no_timestamps = parse_token(node, "no_timestamps_token_id");
  op.tokens.first_timestamp = parse_token(node, "beginning_timestamp_token_id");
  return op;
}

/// Moves the inputs from `first` on, so that they start at `end`.
void skip_inputs(NodeParser& node, int first, int end) {
  if (node.input_count() <= first) return;
  for (int index = first; index < end; ++index) node.insert_absent_input(index);
}

Search parse_greedy_search(NodeParser& node) {
  skip_inputs(node, kBeamCount, kRepetitionPenalty);
  skip_inputs(node, kDecoderPrompt, kPresenceMask);
  return parse_search(node);
}

Search parse_sampling(NodeParser& node) {
  node.refuse_output(1, "filtered_logits");
  Search op = parse_greedy_search(node);
  op.temperature = node.get<float>("temperature", 1);
  op.presence_penalty = node.get<float>("presence_penalty", 0);
  const auto top_p = node.get<float>("top_p", 0);
  if (std::isnan(top_p) || top_p < 0) invalid_model("top_p is {}, but must be at least 0", top_p);
  const int64_t min_tokens = parse_count(node, "min_tokens_to_keep");
  // The custom logic finds the same nucleus, but has no minimum.
  op.nucleus = {.top_p = top_p,
                .min_tokens = node.flag("custom") ? 1 : std::max<int64_t>(min_tokens, 1),
                .filter_value = node.get<float>("filter_value", -1e20F)};
  return op;
}

/// States the types and shapes of the inputs. Returns the batch size and the length of the decoder's prompt.
std::pair<Dim, Dim> unify_search_inputs(const Search& op, ShapeContext& node) {
  const Port input = node.input(kInput), prompt = node.input(kDecoderPrompt);
  for (const int index : {kMaxLength, kMinLength, kBeamCount, kReturnCount, kLogitsProcessor, kSeed}) {
    node.input(index).unify_type(ElementType::Int32);
    require_single(node, node.input(index), "a length, count, processor or seed is one number");
  }
  for (const int index : {kLengthPenalty, kRepetitionPenalty, kTemperature}) {
    node.input(index).require_type(kFloats);
    require_single(node, node.input(index), "a penalty or temperature is one number");
  }
  const bool is_audio = op.model.kind == Kind::Whisper;
  if (!is_audio) input.unify_type(ElementType::Int32);
  const Dims sizes = input.with_rank(is_audio ? 3 : 2);
  for (const int index : {kPrefixMask, kAttentionMask, kDecoderPrompt, kForcedTokens, kPresenceMask}) {
    const Port rows = node.input(index);
    rows.unify_type(ElementType::Int32);
    if (rows) node.unify(rows.with_rank(2)[0], sizes[0], "masks and ids have a row for each of the batch");
  }
  unify_sizes(node, node.input(kAttentionMask), sizes, "the attention mask has the shape of the ids");
  if (const Port mask = node.input(kVocabularyMask)) {
    mask.unify_type(ElementType::Int32);
    mask.with_rank(1);
  }
  const Dim length = prompt ? prompt.with_rank(2)[1] : op.model.encoder ? Dim(1) : sizes[1];
  node.require_at_most(1, sizes[0], "the batch must not be empty");
  node.require_at_most(1, length, "the prompt must not be empty");
  return {sizes[0], length};
}

/// The number in an input, once that can be told.
std::optional<Dim> number_in(Port port) {
  const std::optional<Dims> elements = port.elements();
  return elements && elements->size() == 1 ? std::optional(elements->front()) : std::nullopt;
}

void infer_beam_scores(const Search& op, ShapeContext& node, Dim batch, std::optional<Dim> steps) {
  const Port typed = node.input(node.input(kLengthPenalty) ? kLengthPenalty : kRepetitionPenalty);
  for (const int index : {kSequenceScores, kStepScores, kNoSpeech}) {
    if (typed) {
      node.output(index).unify_type(typed);
    } else {
      node.output(index).unify_type(ElementType::Float32);
    }
  }
  node.output(kNoSpeech).unify_shape(Dims{batch});
  const Port scores = node.output(kStepScores);
  if (!scores) return;
  Dim vocabulary = scores.with_rank(4)[3];
  if (op.vocabulary_size) {
    vocabulary = *op.vocabulary_size;
  } else {
    node.depends_on_data(vocabulary);
  }
  const std::optional<Dim> beams = number_in(node.input(kBeamCount));
  if (steps && beams) scores.unify_shape({*steps, batch, *beams, node.resolve(vocabulary)});
}

void infer_search(const Search& op, ShapeContext& node) {
  const auto [batch, prompt_length] = unify_search_inputs(op, node);
  const bool has_beams = static_cast<bool>(node.input(kBeamCount));
  node.output(kSequences).unify_type(ElementType::Int32);
  const Dims sequences = node.output(kSequences).with_rank(has_beams ? 3 : 2);
  node.unify(sequences[0], batch, "a search keeps the batch size");
  std::optional<Dim> steps;
  if (const std::optional<Dim> max_length = number_in(node.input(kMaxLength))) {
    steps = *max_length - prompt_length;
    node.require_at_most(prompt_length + 1, *max_length, "max_length must be more than the prompt's length");
    node.unify(sequences.back(), *max_length, "sequences are padded to max_length");
  }
  if (!has_beams) return;
  if (const std::optional<Dim> count = number_in(node.input(kReturnCount))) {
    node.require_at_most(1, *count, "num_return_sequences must be positive");
    node.unify(sequences[1], *count, "there are num_return_sequences for each of the batch");
  }
  node.output(kSequenceScores).unify_shape({batch, sequences[1]});
  infer_beam_scores(op, node, batch, steps);
}

NGramRepeatBlock parse_ngram_repeat_block(NodeParser& node) { return {parse_positive(node, "ngram_size")}; }

void infer_ngram_repeat_block(const NGramRepeatBlock& /*op*/, ShapeContext& node) {
  const Port ids = node.input(0), scores = node.input(1);
  ids.require_type(kIndices);
  unify_types({scores, node.output(0)}, kFloats);
  node.unify(ids.with_rank(2)[0], scores.with_rank(2)[0], "the ids and the scores have one batch size");
  node.output(0).unify_shape(scores);
}

}  // namespace

Family generation_extensions() {
  return {
      {"com.microsoft.BeamSearch",
       {1},
       inputs(2, kCrossQkHeads),
       outputs(1, 3),
       parse_beam_search<Kind::DecoderOnly>,
       infer_search},
      {"com.microsoft.GreedySearch",
       {1},
       inputs(2, kDecoderPrompt),
       outputs(1),
       parse_greedy_search,
       infer_search},
      {"com.microsoft.NGramRepeatBlock",
       {1},
       inputs(2),
       outputs(1),
       parse_ngram_repeat_block,
       infer_ngram_repeat_block},
      {"com.microsoft.Sampling",
       {1},
       inputs(2, kInputCount),
       outputs(1),
       parse_sampling,
       infer_search,
       {.random = true}},
      {"com.microsoft.WhisperBeamSearch",
       {1},
       inputs(2, kPresenceMask),
       outputs(1, 5),
       parse_whisper_search,
       infer_search},
  };
}

}  // namespace sardonyx::ops
