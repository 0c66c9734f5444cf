#include "backends/reference/extensions/attention_call.h"

#include <utility>

#include "backends/reference/scores.h"
#include "core/broadcast.h"
#include "core/convert.h"
#include "core/error.h"
#include "ops/attention.h"
#include "ops/extensions/attention.h"

namespace sardonyx::reference {
namespace {

using Operand = AttentionCall::Operand;

void take_past(AttentionCall& attention, const KernelCall& call, int past_key) {
  if (call.has_input(past_key)) {
    attention.past_key = HeadRows::of(call.input(past_key));
    attention.past_value = HeadRows::of(call.input(past_key + 1));
  }
  const int64_t past = attention.past_key.length;
  attention.sequences.assign(call.input(0).shape()[0], {past, 0, past + attention.key.length});
}

/// `shape` is the tensor's, with its axes in the places of [batch, heads, queries, keys].
void add_mask(AttentionCall& attention, const Tensor& mask, const Shape& shape, bool is_flags) {
  const Shape scores{std::ssize(attention.sequences), attention.query.heads, attention.query.length,
                     shape.back()};
  attention.masks.push_back({&mask, broadcast_strides(shape, scores), is_flags});
}

/// One of those in [batch, length, heads, parts, size].
Operand packed_part(const Tensor& tensor, int64_t part) {
  const Shape& shape = tensor.shape();
  const Shape strides = strides_of(shape);
  return {{&tensor, shape[2], shape[1], shape[4], strides[0], strides[2], strides[1], part * shape[4]}};
}

void take_key_mask(AttentionCall& attention, const Tensor& mask) {
  const Shape& shape = mask.shape();
  if (mask.rank() > 1)
    return add_mask(attention, mask, {shape[0], 1, mask.rank() == 3 ? shape[1] : 1, shape.back()}, true);
  // The end of each sequence, and then perhaps the start of each.
  const Ints bounds = widen<int64_t>(mask);
  const std::size_t batch = attention.sequences.size();
  for (std::size_t i = 0; i < batch; ++i) {
    attention.sequences[i].end_key = bounds[i];
    if (bounds.size() == 2 * batch) attention.sequences[i].first_key = bounds[batch + i];
  }
}

AttentionCall describe_call(const ops::MultiHeadAttention& op, const KernelCall& call) {
  using Op = ops::MultiHeadAttention;
  AttentionCall attention{
      .bias = call.optional_input(Op::kBias), .masked_score = op.masked_score, .causal = op.causal};
  int64_t bias_offset = 0;
  for (int input = 0; Operand* operand : {&attention.query, &attention.key, &attention.value}) {
    int source = input;
    while (!call.has_input(source)) --source;
    const Tensor& tensor = call.input(source);
    *operand =
        tensor.rank() == 5 ? packed_part(tensor, input - source) : Operand{HeadRows::of(tensor, op.heads)};
    // Keys and values that are already in heads come from an earlier call, with their bias in them.
    if (attention.bias != nullptr && tensor.rank() != 4) operand->bias_offset = bias_offset;
    bias_offset += operand->heads * operand->size;
    ++input;
  }
  attention.scale = score_scale(op.scale, attention.query.size);
  take_past(attention, call, Op::kPastKey);
  if (const Tensor* mask = call.optional_input(Op::kMask)) take_key_mask(attention, *mask);
  if (const Tensor* bias = call.optional_input(Op::kScoreBias))
    add_mask(attention, *bias, bias->shape(), false);
  return attention;
}

void take_group_operands(AttentionCall& attention, const ops::GroupQueryAttention& op,
                         const KernelCall& call) {
  if (call.has_input(1)) {
    attention.query = {HeadRows::of(call.input(0), op.query_heads)};
    attention.key = {HeadRows::of(call.input(1), op.key_heads)};
    attention.value = {HeadRows::of(call.input(2), op.key_heads)};
    return;
  }
  HeadRows rows = HeadRows::of(call.input(0), op.query_heads + 2 * op.key_heads);
  for (Operand* operand : {&attention.query, &attention.key, &attention.value}) {
    rows.heads = operand == &attention.query ? op.query_heads : op.key_heads;
    *operand = {rows};
    rows.offset += rows.heads * rows.size;
  }
}

AttentionCall describe_call(const ops::GroupQueryAttention& op, const KernelCall& call) {
  using Op = ops::GroupQueryAttention;
  AttentionCall attention{
      .softcap = op.softcap, .masked_score = kHiddenScore, .causal = true, .window = op.window};
  take_group_operands(attention, op, call);
  attention.scale = score_scale(op.scale, attention.query.size);
  take_past(attention, call, Op::kPastKey);

  // Only a first prompt may be padded, at its end.
  const int64_t length = attention.query.length, total = scalar_of<int64_t>(call.input(Op::kTotalLength));
  const bool is_first = length == total;
  Ints positions;
  for (std::size_t i = 0; const int64_t last : widen<int64_t>(call.input(Op::kLastPositions))) {
    const bool is_inside = last >= 0 && last < total;
    const int64_t past = is_first || !is_inside ? 0 : last + 1 - length;
    if (!is_inside || past < 0 || past > attention.past_key.length) {
      invalid_input("seqlens_k has {}, which does not suit {} new tokens, a past of {} and a total of {}",
                    last, length, attention.past_key.length, total);
    }
    attention.sequences[i++] = {past, 0, last + 1};
    for (int64_t token = 0; token < length; ++token) positions.push_back(past + token);
  }
  if (op.rotates) {
    if (const Tensor* given = call.optional_input(Op::kPositions))
      positions = token_positions(*given, std::ssize(attention.sequences), length, is_first);
    const Tensor& cosines = call.input(Op::kCosines);
    attention.rotation.emplace(cosines, call.input(Op::kSines), std::move(positions), cosines.shape()[1],
                               op.interleaved);
  }
  if (const Tensor* bias = call.optional_input(Op::kScoreBias)) {
    // Not for the shape rule, which can size the result without knowing the total.
    const Shape scores{std::ssize(attention.sequences), op.query_heads, length, total};
    if (bias->rank() != 4 || bias->shape()[3] != total || !broadcasts_to(bias->shape(), scores))
      invalid_input("the attention bias is {}, but the scores are {}", to_string(bias->shape()),
                    to_string(scores));
    add_mask(attention, *bias, bias->shape(), false);
  }
  if (op.smooth) attention.sinks.resize(op.query_heads);
  if (const Tensor* sinks = call.optional_input(Op::kSinks)) attention.sinks = widen<double>(*sinks);
  return attention;
}

AttentionCall describe_call(const ops::Attention& op, const KernelCall& call) {
  using Op = ops::Attention;
  AttentionCall attention{.query = {HeadRows::of(call.input(0), op.query_heads.value_or(0))},
                          .key = {HeadRows::of(call.input(1), op.key_heads.value_or(0))},
                          .value = {HeadRows::of(call.input(2), op.key_heads.value_or(0))},
                          .softcap = op.softcap,
                          .masked_score = kHiddenScore,
                          .causal = op.causal};
  attention.scale = score_scale(op.scale, attention.query.size);
  take_past(attention, call, Op::kPastKey);
  if (const Tensor* mask = call.optional_input(Op::kMask))
    add_mask(attention, *mask, align_trailing(mask->shape(), 4), mask->type() == ElementType::Bool);
  if (!call.has_input(Op::kKeyCounts)) return attention;
  const Ints counts =
      unpadded_key_counts(call.input(Op::kKeyCounts), attention.past_key.length + attention.key.length);
  for (std::size_t i = 0; i < counts.size(); ++i) attention.sequences[i].end_key = counts[i];
  return attention;
}

}  // namespace

AttentionCall AttentionCall::of(const Operation& op, const KernelCall& call) {
  if (op.name() == ops::MultiHeadAttention::kName)
    return describe_call(op.as<ops::MultiHeadAttention>(), call);
  if (op.name() == ops::GroupQueryAttention::kName)
    return describe_call(op.as<ops::GroupQueryAttention>(), call);
  return describe_call(op.as<ops::Attention>(), call);
}

}  // namespace sardonyx::reference
