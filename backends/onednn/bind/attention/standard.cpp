// The standard's Attention, which a pass also makes of Concat and MatMul over a KV cache.
#include "backends/onednn/bind/attention/operands.h"
#include "core/convert.h"
#include "core/error.h"
#include "core/indexing/broadcast.h"
#include "ops/nn/attention.h"

namespace sardonyx::onednn {
namespace {

using ops::Attention;

void take_key_counts(const Tensor& given, AttentionOperands& operands) {
  if (given.shape() != Shape{operands.batch})
    invalid_input("nonpad_kv_seqlen is {}, but there are {} sequences", to_string(given.shape()),
                  operands.batch);
  for (std::size_t i = 0; const int64_t count : widen<int64_t>(given)) {
    if (count < 0 || count > operands.present_length)
      invalid_input("nonpad_kv_seqlen has {}, but there are {} keys", count, operands.present_length);
    KeySpan& keys = operands.attention.sequences[i++];
    keys.end = count;
    if (operands.past_keys == nullptr) keys.first_query = count - operands.attention.queries.length;
  }
}

void take_mask(const Attention& op, const Tensor& mask, AttentionOperands& operands) {
  const int64_t keys = operands.present_length;
  const Shape scores{operands.batch, operands.attention.queries.heads, operands.attention.queries.length,
                     keys};
  const Shape shape = mask.rank() <= 4 ? align_trailing(mask.shape(), 4) : mask.shape();
  const bool is_short = op.pads_mask && mask.rank() > 0 && shape.back() < keys;
  Shape used = shape;
  if (is_short || (op.crops_mask && shape.back() > keys)) used.back() = keys;
  if (!broadcasts_to(used, scores))
    invalid_input("the mask is {}, but the scores are {}", to_string(mask.shape()), to_string(scores));
  for (KeySpan& sequence : operands.attention.sequences)
    sequence.end = std::min(sequence.end, is_short ? shape[3] : keys);
  operands.add_bias(mask, shape, is_short ? shape[3] : keys);
}

}  // namespace

void read_attention(const Operation& operation, AttentionOperands& operands) {
  const auto& op = operation.as<Attention>();
  const KernelCall& call = operands.call;
  FlashAttention& attention = operands.attention;
  attention.queries = {heads_of(call.input(0), op.query_heads.value_or(0))};
  operands.keys = {heads_of(call.input(1), op.key_heads.value_or(0))};
  operands.values = {heads_of(call.input(2), op.key_heads.value_or(0))};
  operands.take_past(Attention::kPastKey, op.scale, op.skips_empty_past);
  attention.softcap = op.softcap;
  attention.hidden_gives_nan = op.undefined_weights == Attention::UndefinedWeights::Stay;
  attention.nan_gives_zeros = op.undefined_weights == Attention::UndefinedWeights::Zeros;
  attention.left_window = op.left_window;
  attention.right_window = op.causal ? 0 : op.right_window;
  if (const Tensor* counts = call.optional_input(Attention::kKeyCounts)) take_key_counts(*counts, operands);
  if (const Tensor* mask = call.optional_input(Attention::kMask)) take_mask(op, *mask, operands);
}

}  // namespace sardonyx::onednn
