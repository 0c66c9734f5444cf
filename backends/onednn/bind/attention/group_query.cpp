// ONNX Runtime's GroupQueryAttention and SparseAttention.
#include <algorithm>

#include "backends/onednn/bind/attention/operands.h"
#include "backends/onednn/kernels/attention/rows.h"
#include "backends/reference/extensions/attention_call.h"
#include "core/convert.h"
#include "core/error.h"
#include "core/indexing/broadcast.h"
#include "ops/extensions/attention/attention.h"

namespace sardonyx::onednn {
namespace {

using Op = ops::GroupQueryAttention;

void take_projections(const ops::GroupedHeads& op, AttentionOperands& operands) {
  const KernelCall& call = operands.call;
  Heads packed = heads_of(call.input(0), op.query_heads + 2 * op.key_heads);
  for (int input = 0; Projection* rows : {&operands.attention.queries, &operands.keys, &operands.values}) {
    packed.heads = input == 0 ? op.query_heads : op.key_heads;
    *rows = {call.has_input(1) ? heads_of(call.input(input), packed.heads) : packed};
    if (!call.has_input(1)) packed.data = packed.row(0, packed.heads, 0);
    ++input;
  }
}

void take_norms(const Op& op, AttentionOperands& operands) {
  const KernelCall& call = operands.call;
  operands.attention.queries.gain = call.input(Op::kQueryNorm).bytes().data();
  operands.attention.queries.epsilon = op.query_epsilon;
  operands.keys.gain = call.input(Op::kKeyNorm).bytes().data();
  operands.keys.epsilon = op.key_epsilon;
}

void take_lengths(int64_t total, AttentionOperands& operands) {
  const int64_t length = operands.attention.queries.length;
  const Tensor& lasts = operands.call.input(Op::kLastPositions);
  if (total < length)
    invalid_input("total_sequence_length is {}, but there are {} new tokens", total, length);
  if (lasts.size() != operands.batch)
    invalid_input("seqlens_k has {} entries, but there are {} sequences", lasts.size(), operands.batch);
  // Then another layer's cache has the new tokens already.
  const bool borrows = operands.keys.length != length;
  for (std::size_t i = 0; const int64_t last : widen<int64_t>(lasts)) {
    const int64_t tokens = last >= 0 && last < total ? last + 1 : 0,
                  first_query = std::max<int64_t>(tokens - length, 0);
    const int64_t past = borrows ? tokens : first_query;
    // Only a first prompt may be padded, at its end.
    if (tokens == 0 || (length != total && tokens < length) || past > operands.past_length) {
      invalid_input("seqlens_k has {}, which does not suit {} new tokens, a past of {} and a total of {}",
                    last, length, operands.past_length, total);
    }
    operands.attention.sequences[i++] = {past, tokens, first_query};
  }
  operands.present_length = std::max(operands.past_length, total);
}

/// The sines are the input after the cosines. `given` is null if each token has its place in its sequence.
void take_angles(const ops::GroupedHeads& op, int cosines_input, const Tensor* given, bool is_first_prompt,
                 AttentionOperands& operands) {
  const Tensor& cosines = operands.call.input(cosines_input);
  const int64_t length = operands.attention.queries.length, pairs = cosines.shape()[1];
  Angles& angles = operands.angles;
  angles = {cosines.bytes().data(), operands.call.input(cosines_input + 1).bytes().data(), pairs, pairs,
            op.interleaved};
  if (given != nullptr) {
    angles.positions = positions_of(*given, operands.batch, length, is_first_prompt);
  } else {
    for (const KeySpan& sequence : operands.attention.sequences) {
      for (int64_t token = 0; token < length; ++token)
        angles.positions.push_back(sequence.first_query + token);
    }
  }
  require_positions(angles.positions, cosines.shape()[0]);
  operands.attention.queries.angles = operands.keys.angles = &angles;
}

}  // namespace

void read_group_query_attention(const Operation& operation, AttentionOperands& operands) {
  const auto& op = operation.as<Op>();
  const KernelCall& call = operands.call;
  FlashAttention& attention = operands.attention;
  take_projections(op, operands);
  if (call.has_input(Op::kQueryNorm)) take_norms(op, operands);
  operands.take_past(Op::kPastKey, op.scale);
  const auto total = scalar_of<int64_t>(call.input(Op::kTotalLength));
  take_lengths(total, operands);
  if (op.rotates)
    take_angles(op, Op::kCosines, call.optional_input(Op::kPositions), attention.queries.length == total,
                operands);
  attention.softcap = op.softcap;
  attention.left_window = op.window - 1;
  attention.right_window = op.causal ? 0 : -1;
  if (const Tensor* bias = call.optional_input(Op::kScoreBias)) operands.add_score_bias(*bias, total);
  if (op.smooth || call.has_input(Op::kSinks)) attention.sinks.resize(op.query_heads);
  if (const Tensor* sinks = call.optional_input(Op::kSinks))
    simd::read_floats(sinks->type(), sinks->bytes().data(), op.query_heads, attention.sinks.data());
}

void read_sparse_attention(const Operation& operation, AttentionOperands& operands) {
  const auto& op = operation.as<ops::SparseAttention>();
  FlashAttention& attention = operands.attention;
  reference::AttentionCall checked = reference::AttentionCall::of(operation, operands.call);
  take_projections(op, operands);
  operands.take_past(Op::kPastKey, op.scale);
  operands.present_length = operands.past_length;
  operands.keeps_unused_rows = true;
  std::ranges::transform(checked.sequences, attention.sequences.begin(), [](const auto& sequence) {
    return KeySpan{sequence.past, sequence.end_key, sequence.past};
  });
  if (op.rotates) take_angles(op, ops::SparseAttention::kCosines, nullptr, false, operands);
  attention.right_window = 0;
  attention.layouts = {op.block_size, std::move(checked.layouts)};
  for (auto& layout : attention.layouts.visible) std::ranges::for_each(layout, std::ranges::sort);
}

}  // namespace sardonyx::onednn
