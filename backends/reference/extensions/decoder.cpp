#include "backends/reference/extensions/decoder.h"

#include <algorithm>

#include "backends/reference/quantization/blocks.h"
#include "backends/reference/tensor/axis_slices.h"
#include "core/convert.h"
#include "core/error.h"
#include "core/type_set.h"

namespace sardonyx::reference {
namespace {

using Kind = ops::LanguageModel::Kind;
using Context = ops::LanguageModel::Context;
using enum ops::Search::Input;

// Where a decoder-only model takes them.
constexpr int kPositionsInput = 1;
constexpr int kMaskInput = 2;

Tensor int32_matrix(int64_t rows, const Ints& values) {
  return make_tensor<int64_t>(ElementType::Int32, {rows, std::ssize(values) / rows}, values);
}

std::vector<Ints> rows_of(const Tensor& matrix) {
  std::vector<Ints> rows(matrix.shape()[0], Ints(matrix.shape()[1]));
  for (int64_t row = 0; row < std::ssize(rows); ++row)
    widen<int64_t>(matrix, row * matrix.shape()[1], rows[row]);
  return rows;
}

/// [keys and values, rows, heads, 0, head size], as the decoder declares it.
Tensor empty_cache(const ValueInfo& declared, int64_t rows) {
  const auto& shape = declared.shape;
  if (!shape || shape->size() != 5 || !(*shape)[2].size || !(*shape)[4].size ||
      !kFloats.contains(declared.type.element))
    invalid_model("the decoder must declare \"{}\" as floats of [2, batch, heads, length, head size]",
                  declared.name);
  return {declared.type.element, Shape{2, rows, *(*shape)[2].size, 0, *(*shape)[4].size}};
}

/// Hides the padding before each row's first token. A later pad may be the text's end, which has the same id.
Tensor mask_of_left_padding(const Tensor& ids, int64_t pad) {
  Ints mask;
  for (const Ints& row : rows_of(ids)) {
    bool has_begun = false;
    for (const int64_t token : row) {
      has_begun = has_begun || token != pad;
      mask.push_back(has_begun ? 1 : 0);
    }
  }
  return int32_matrix(ids.shape()[0], mask);
}

}  // namespace

// The beams of a prompt are all alike at first, so it is read once and the results are repeated.
Decoder::Decoder(const ops::Search& op, const KernelCall& call, int64_t beams)
    : op_(op), model_(op.model), call_(call), inputs_(op.model.decoder->inputs.size()) {
  if (model_.kind == Kind::DecoderOnly) {
    start_decoder_only();
  } else {
    start_encoder_decoder();
  }
  if (beams == 1) return;
  Ints prompts(sequences_.size() * beams);
  std::vector<Ints> sequences;
  Ints positions;
  for (int64_t row = 0; row < std::ssize(prompts); ++row) {
    prompts[row] = row / beams;
    sequences.push_back(sequences_[row / beams]);
    if (!positions_.empty()) positions.push_back(positions_[row / beams]);
  }
  take_cache_rows(prompts);
  for (int i = 1; i < std::ssize(inputs_); ++i) {
    const bool is_cache = i >= model_.first_cache() && i < model_.first_cache() + model_.cache_count();
    if (!is_cache) inputs_[i] = take_rows(inputs_[i], 0, prompts);
  }
  logits_ = take_rows(logits_, 0, prompts);
  sequences_ = std::move(sequences);
  positions_ = std::move(positions);
}

void Decoder::start_decoder_only() {
  const Tensor& ids = call_.input(kInput);
  sequences_ = rows_of(ids);
  const int64_t rows = std::ssize(sequences_);
  Ints positions, mask;
  for (const Ints& prompt : sequences_) {
    int64_t& count = positions_.emplace_back();
    for (const int64_t token : prompt) {
      positions.push_back(token == op_.tokens.pad ? 0 : count++);
      mask.push_back(token == op_.tokens.pad ? 0 : 1);
    }
  }
  inputs_[kPositionsInput] = int32_matrix(rows, positions);
  inputs_[kMaskInput] =
      call_.has_input(kAttentionMask) ? call_.input(kAttentionMask) : int32_matrix(rows, mask);
  const Graph& decoder = *model_.decoder;
  for (int i = model_.first_cache(); i < std::ssize(inputs_); ++i)
    inputs_[i] = empty_cache(decoder.values[decoder.inputs[i]].declared, rows);
  run(model_.init_decoder ? *model_.init_decoder : decoder, ids);
}

void Decoder::start_encoder_decoder() {
  const Tensor& source = call_.input(kInput);
  const int64_t rows = source.shape()[0];
  const Tensor prompt = call_.has_input(kDecoderPrompt) ? call_.input(kDecoderPrompt)
                                                        : int32_matrix(rows, Ints(rows, op_.tokens.start));
  sequences_ = rows_of(prompt);

  std::vector<Value> given{source};
  if (call_.has_input(kAttentionMask)) {
    given.emplace_back(call_.input(kAttentionMask));
  } else if (model_.kind == Kind::EncoderDecoder) {
    given.emplace_back(mask_of_left_padding(source, op_.tokens.pad));
  }
  if (model_.encoder_decodes) given.emplace_back(prompt);
  const std::vector<Value> encoded = call_.run_subgraph(*model_.encoder, given);

  for (int i = 1; const Context context : model_.context) {
    inputs_[i++] =
        context == Context::EncoderStates ? encoded[1] : given[context == Context::EncoderIds ? 0 : 1];
  }
  const int count = model_.cache_count();
  std::copy_backward(encoded.end() - (model_.encoder_decodes ? 2 * count : count), encoded.end(),
                     inputs_.end());
  if (model_.encoder_decodes) return keep_logits(encoded[0].tensor());
  for (int i = 0; i < count; ++i) {
    const Tensor& cross = encoded[i].tensor();
    if (cross.rank() != 4)
      invalid_model("the encoder gives {}, not [batch, heads, length, head size]", to_string(cross.shape()));
    Shape empty = cross.shape();
    empty[2] = 0;
    inputs_[model_.first_cache() + i] = Tensor(cross.type(), empty);
  }
  run(*model_.decoder, prompt);
}

std::span<const float> Decoder::logits(int64_t row) const {
  return logits_.data<float>().subspan(row * logits_.shape()[2], vocabulary_size_);
}

void Decoder::extend(const Ints& parents, const Ints& tokens) {
  std::vector<Ints> sequences;
  bool is_reordered = false;
  for (int64_t row = 0; row < std::ssize(parents); ++row) {
    sequences.emplace_back(sequences_[parents[row]]).push_back(tokens[row]);
    is_reordered = is_reordered || parents[row] != row;
  }
  if (is_reordered) take_cache_rows(parents);
  sequences_ = std::move(sequences);
}

void Decoder::step() {
  const int64_t rows = std::ssize(sequences_), length = std::ssize(sequences_.front());
  if (model_.kind == Kind::DecoderOnly) {
    inputs_[kPositionsInput] = int32_matrix(rows, positions_);
    for (int64_t& position : positions_) ++position;
    Tensor mask = int32_matrix(rows, Ints(rows * length, 1));
    paste_range(inputs_[kMaskInput].tensor(), mask, 1, 0, length - 1);
    inputs_[kMaskInput] = std::move(mask);
  }
  Ints ids;
  for (const Ints& sequence : sequences_)
    ids.insert(ids.end(), sequence.end() - (model_.takes_whole_sequence ? length : 1), sequence.end());
  run(*model_.decoder, int32_matrix(rows, ids));
}

void Decoder::run(const Graph& graph, const Tensor& ids) {
  call_.context().check_cancelled();
  inputs_[0] = ids;
  std::vector<Value> results = call_.run_subgraph(graph, inputs_);
  keep_logits(results[0].tensor());
  std::move(results.begin() + 1, results.end(), inputs_.begin() + model_.first_cache());
}

void Decoder::keep_logits(const Tensor& logits) {
  const Shape& shape = logits.shape();
  if (!kFloats.contains(logits.type()) || logits.rank() != 3 || logits.size() == 0 ||
      shape[0] != std::ssize(sequences_)) {
    invalid_model("the logits must be floats of [{}, length, vocabulary], but have the shape {}",
                  sequences_.size(), to_string(shape));
  }
  if (vocabulary_size_ == 0) vocabulary_size_ = op_.vocabulary_size.value_or(shape[2]);
  if (shape[2] < vocabulary_size_)
    invalid_model("there are {} logits for a vocabulary of {}", shape[2], vocabulary_size_);
  logits_ = shape[1] == 1 ? logits : copy_range(logits, 1, shape[1] - 1, 1, call_.context());
  if (logits_.type() != ElementType::Float32)
    logits_ = make_tensor<double>(ElementType::Float32, logits_.shape(), widen<double>(logits_));
}

Tensor Decoder::take_rows(const Value& value, int axis, const Ints& rows) const {
  const Tensor& from = value.tensor();
  if (from.rank() <= axis || from.shape()[axis] != std::ssize(sequences_)) {
    invalid_model("a subgraph gives {}, whose axis {} is not the batch of {}", to_string(from.shape()), axis,
                  sequences_.size());
  }
  const AxisSplit split = split_at_axis(from.shape(), axis);
  require_memory_to_gather(from, split, rows, call_.context());
  Shape shape = from.shape();
  shape[axis] = std::ssize(rows);
  Tensor taken = call_.context().allocate(from.type(), shape);
  if (taken.size() > 0) gather_blocks(from, split, rows, taken);
  return taken;
}

void Decoder::take_cache_rows(const Ints& rows) {
  const int axis = model_.kind == Kind::DecoderOnly ? 1 : 0;
  for (Value& cache : std::span(inputs_).subspan(model_.first_cache(), model_.cache_count()))
    cache = take_rows(cache, axis, rows);
}

}  // namespace sardonyx::reference
