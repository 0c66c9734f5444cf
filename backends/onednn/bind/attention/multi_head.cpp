// ONNX Runtime's MultiHeadAttention.
#include "backends/onednn/bind/attention/operands.h"
#include "core/convert.h"
#include "core/error.h"
#include "core/indexing/broadcast.h"
#include "ops/extensions/attention/attention.h"

namespace sardonyx::onednn {
namespace {

using ops::MultiHeadAttention;

/// Of [batch, length, heads, parts, size].
Heads part_of(const Tensor& packed, int64_t part) {
  const Shape &shape = packed.shape(), strides = strides_of(shape);
  return {const_cast<std::byte*>(packed.bytes().data()) + part * shape[4] * element_size(packed.type()),
          packed.type(),
          shape[2],
          shape[1],
          shape[4],
          strides[0],
          strides[2],
          strides[1]};
}

void take_projections(const MultiHeadAttention& op, AttentionOperands& operands) {
  const KernelCall& call = operands.call;
  const Tensor* bias = call.optional_input(op.inputs.bias);
  int64_t bias_offset = 0;
  for (int input = 0, source = 0;
       Projection* rows : {&operands.attention.queries, &operands.keys, &operands.values}) {
    if (call.has_input(input)) source = input;
    const Tensor& tensor = call.input(source);
    *rows = {tensor.rank() == 5 ? part_of(tensor, input - source) : heads_of(tensor, op.heads)};
    // Those that are in heads already come from an earlier call, with their bias.
    if (bias != nullptr && tensor.rank() != 4) rows->bias = bias->bytes().data() + bias_offset;
    bias_offset += rows->heads * rows->size * rows->element_bytes();
    ++input;
  }
}

/// Each sequence's end, and then perhaps each one's start.
void take_bounds(const Ints& bounds, int64_t keys, float masked_score, AttentionOperands& operands) {
  const int64_t batch = operands.batch, count = std::ssize(bounds);
  if (count != batch && count != 2 * batch && count != 3 * batch + 2)
    invalid_input("a mask of {} lengths does not suit a batch of {}", count, batch);
  const std::span<float> bias = operands.make_bias({batch, 1, 1, keys});
  for (int64_t i = 0; i < std::ssize(bias); ++i) {
    const int64_t sequence = i / keys, key = i % keys,
                  first = count == 2 * batch ? bounds[batch + sequence] : 0;
    bias[i] = key >= first && key < bounds[sequence] ? 0 : masked_score;
  }
}

void take_key_mask(const Tensor& mask, int64_t past, float masked_score, AttentionOperands& operands) {
  const int64_t queries = operands.attention.queries.length, keys = past + operands.keys.length;
  if (mask.rank() == 1) return take_bounds(widen<int64_t>(mask), keys, masked_score, operands);
  Shape shape = mask.shape();
  if (mask.rank() == 2 || mask.rank() == 3) shape.insert(shape.begin() + 1, 4 - mask.rank(), 1);
  // Of rank 4 it has a row and a column for every position that a sequence may reach.
  const bool is_table = mask.rank() == 4 && shape[2] >= past + queries && shape[3] >= keys;
  const Shape used = is_table ? Shape{shape[0], shape[1], queries, keys} : shape;
  if (used.size() != 4 || (mask.rank() == 4 && !is_table) ||
      !broadcasts_to(used, Shape{operands.batch, 1, queries, keys})) {
    invalid_input("the mask is {}, but there are {} sequences of {} queries and {} keys",
                  to_string(mask.shape()), operands.batch, queries, keys);
  }
  operands.add_bias(mask, shape, keys, masked_score);
  if (is_table) operands.attention.biases.back().data += past * keys;
}

}  // namespace

void read_multi_head_attention(const Operation& operation, AttentionOperands& operands) {
  const auto& op = operation.as<MultiHeadAttention>();
  const KernelCall& call = operands.call;
  take_projections(op, operands);
  operands.take_past(op.inputs.past_key, op.scale);
  operands.attention.right_window = op.causal ? 0 : -1;
  operands.attention.last_query_sees_all = true;
  const int64_t fresh = operands.keys.length;
  const int64_t past =
      op.shares_buffer ? scalar_of<int64_t>(call.input(op.inputs.past_length)) : operands.past_length;
  if (op.shares_buffer) {
    if (past < 0 || past > operands.past_length - fresh) {
      invalid_input("past_sequence_length is {}, which does not suit {} new tokens and a cache of {}", past,
                    fresh, operands.past_length);
    }
    operands.present_length = operands.past_length;
    operands.keeps_unused_rows = true;
    operands.attention.sequences.assign(operands.batch, {past, past + fresh, past});
  }
  if (const Tensor* mask = call.optional_input(op.inputs.mask))
    take_key_mask(*mask, past, op.masked_score, operands);
  if (const Tensor* bias = call.optional_input(op.inputs.score_bias))
    operands.add_score_bias(*bias, past + fresh);
}

}  // namespace sardonyx::onednn
