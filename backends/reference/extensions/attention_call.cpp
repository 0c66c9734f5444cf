#include "backends/reference/extensions/attention_call.h"

#include <limits>
#include <utility>

#include "backends/reference/attention/scores.h"
#include "core/convert.h"
#include "core/error.h"
#include "core/indexing/broadcast.h"
#include "ops/extensions/attention/attention.h"

namespace sardonyx::reference {
namespace {

using Operand = AttentionCall::Operand;

/// One of those in [batch, length, heads, parts, size].
Operand packed_part(const Tensor& tensor, int64_t part) {
  const Shape& shape = tensor.shape();
  const Shape strides = strides_of(shape);
  return {{&tensor, shape[2], shape[1], shape[4], strides[0], strides[2], strides[1], part * shape[4]}};
}

void take_operands(AttentionCall& attention, const ops::MultiHeadAttention& op, const KernelCall& call) {
  const bool is_side_by_side = op.is_decoder && !call.has_input(1);
  if (is_side_by_side) attention.take_side_by_side(call.input(0), op.heads, op.heads);
  int64_t bias_offset = 0;
  for (int input = 0; Operand* operand : {&attention.query, &attention.key, &attention.value}) {
    int source = input;
    while (!call.has_input(source)) --source;
    const Tensor& tensor = call.input(source);
    if (!is_side_by_side)
      *operand =
          tensor.rank() == 5 ? packed_part(tensor, input - source) : Operand{HeadRows::of(tensor, op.heads)};
    // Keys and values that are already in heads come from an earlier call, with their bias in them.
    if (attention.bias != nullptr && tensor.rank() != 4) operand->bias_offset = bias_offset;
    bias_offset += operand->heads * operand->size;
    ++input;
  }
}

/// The end of each sequence, and then perhaps the start of each.
void take_key_bounds(AttentionCall& attention, const Ints& bounds) {
  const std::size_t batch = attention.sequences.size();
  if (bounds.size() != batch && bounds.size() != 2 * batch && bounds.size() != 3 * batch + 2)
    invalid_input("a mask of {} lengths does not suit a batch of {}", bounds.size(), batch);
  for (std::size_t i = 0; i < batch; ++i) {
    attention.sequences[i].end_key = bounds[i];
    if (bounds.size() == 2 * batch) attention.sequences[i].first_key = bounds[batch + i];
  }
}

void take_key_mask(AttentionCall& attention, const Tensor& mask, int64_t past) {
  if (mask.rank() == 1) return take_key_bounds(attention, widen<int64_t>(mask));
  const Shape& given = mask.shape();
  const int64_t queries = attention.query.length, keys = past + attention.key.length;
  const Shape flags{std::ssize(attention.sequences), 1, queries, keys};
  // Of rank 4 it has a row and a column for every position that a sequence may reach.
  const bool is_table = mask.rank() == 4 && given[2] >= past + queries && given[3] >= keys;
  Shape shape = is_table ? Shape{given[0], given[1], queries, keys} : given;
  if (mask.rank() == 2 || mask.rank() == 3) shape.insert(shape.begin() + 1, 4 - mask.rank(), 1);
  if (shape.size() != 4 || (mask.rank() == 4 && !is_table) || !broadcasts_to(shape, flags)) {
    invalid_input("the mask is {}, but there are {} sequences of {} queries and {} keys", to_string(given),
                  flags[0], queries, keys);
  }
  if (!is_table) return attention.add_mask(mask, shape, true);
  const Shape strides = broadcast_strides(given, Shape{flags[0], attention.query.heads, given[2], given[3]});
  attention.masks.push_back({&mask, strides, true, past * given[3]});
}

void take_beams(AttentionCall& attention, const ops::MultiHeadAttention& op, const KernelCall& call,
                int64_t past) {
  const Tensor *indirection = call.optional_input(op.inputs.indirection),
               *width = call.optional_input(op.inputs.beam_width);
  const int64_t batch = std::ssize(attention.sequences);
  int64_t beams = width != nullptr ? scalar_of<int64_t>(*width) : 1;
  if (indirection == nullptr) {
    if (beams != 1) invalid_input("a beam_width of {} needs cache_indirection", beams);
    return;
  }
  const Shape& shape = indirection->shape();
  if (!op.is_decoder && shape.size() == 3) beams = shape[1];
  if (shape.size() != 3 || shape[1] != beams || checked_multiply(shape[0], beams) != batch ||
      shape[2] < past) {
    invalid_input("cache_indirection is {}, but there are {} sequences in beams of {}, with a past of {}",
                  to_string(shape), batch, beams, past);
  }
  for (int64_t sequence = 0; sequence < batch; ++sequence) {
    Ints& ancestors = attention.ancestors.emplace_back(past);
    widen<int64_t>(*indirection, sequence * shape[2], ancestors);
    for (int64_t& beam : ancestors) {
      if (beam < 0 || beam >= beams)
        invalid_input("cache_indirection has {}, but there are {} beams", beam, beams);
      beam += sequence - sequence % beams;
    }
  }
}

AttentionCall describe_call(const ops::MultiHeadAttention& op, const KernelCall& call) {
  AttentionCall attention{.shares_buffer = op.shares_buffer,
                          .bias = call.optional_input(op.inputs.bias),
                          .masked_score = op.masked_score,
                          .causal = op.causal,
                          .last_query_sees_all = true,
                          .score_output = {.hidden = std::numeric_limits<float>::lowest()}};
  take_operands(attention, op, call);
  attention.scale = score_scale(op.scale, attention.query.size);
  attention.take_past(call, op.inputs.past_key);
  const int64_t fresh = attention.key.length;
  int64_t past = attention.past_key.length;
  if (op.shares_buffer) {
    const int64_t capacity = std::exchange(past, scalar_of<int64_t>(call.input(op.inputs.past_length)));
    if (past < 0 || past > capacity - fresh)
      invalid_input("past_sequence_length is {}, which does not suit {} new tokens and a cache of {}", past,
                    fresh, capacity);
    std::ranges::fill(attention.sequences, AttentionCall::Sequence{past, 0, past + fresh});
  }
  if (past > 0) take_beams(attention, op, call, past);
  if (const Tensor* mask = call.optional_input(op.inputs.mask)) take_key_mask(attention, *mask, past);
  if (const Tensor* bias = call.optional_input(op.inputs.score_bias))
    attention.add_score_bias(*bias, past + fresh);
  return attention;
}

}  // namespace

void AttentionCall::take_past(const KernelCall& call, int past_key_input) {
  if (call.has_input(past_key_input)) {
    past_key = HeadRows::of(call.input(past_key_input));
    past_value = HeadRows::of(call.input(past_key_input + 1));
  }
  sequences.assign(call.input(0).shape()[0], {past_key.length, 0, past_key.length + key.length});
}

void AttentionCall::add_mask(const Tensor& mask, const Shape& shape, bool is_flags) {
  const Shape scores{std::ssize(sequences), query.heads, query.length, shape.back()};
  masks.push_back({&mask, broadcast_strides(shape, scores), is_flags});
}

void AttentionCall::add_score_bias(const Tensor& score_bias, int64_t keys) {
  const Shape &shape = score_bias.shape(), scores{std::ssize(sequences), query.heads, query.length, keys};
  if (shape.size() != 4 || shape[3] != keys || !broadcasts_to(shape, scores))
    invalid_input("the attention bias is {}, but the scores are {}", to_string(shape), to_string(scores));
  add_mask(score_bias, shape, false);
}

void AttentionCall::take_side_by_side(const Tensor& tensor, int64_t query_heads, int64_t key_heads) {
  HeadRows rows = HeadRows::of(tensor, query_heads + 2 * key_heads);
  for (Operand* operand : {&query, &key, &value}) {
    rows.heads = operand == &query ? query_heads : key_heads;
    *operand = {rows};
    rows.offset += rows.heads * rows.size;
  }
}

AttentionCall AttentionCall::of(const Operation& op, const KernelCall& call) {
  if (op.name() == ops::MultiHeadAttention::kName || op.name() == ops::MultiHeadAttention::kDecoderName)
    return describe_call(op.as<ops::MultiHeadAttention>(), call);
  if (op.name() == ops::GroupQueryAttention::kName)
    return describe_call(op.as<ops::GroupQueryAttention>(), call);
  return describe_call(op.as<ops::SparseAttention>(), call);
}

}  // namespace sardonyx::reference
