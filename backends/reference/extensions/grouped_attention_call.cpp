// What a call of GroupQueryAttention or SparseAttention has to do.
#include <utility>

#include "backends/reference/attention/scores.h"
#include "backends/reference/extensions/attention_call.h"
#include "core/convert.h"
#include "core/error.h"
#include "core/indexing/broadcast.h"

namespace sardonyx::reference {
namespace {

using GroupQuery = ops::GroupQueryAttention;
using Sequence = AttentionCall::Sequence;

AttentionCall describe_heads(const ops::GroupedHeads& op, const KernelCall& call) {
  AttentionCall attention{.masked_score = kHiddenScore, .causal = true};
  if (call.has_input(1)) {
    attention.query = {HeadRows::of(call.input(0), op.query_heads)};
    attention.key = {HeadRows::of(call.input(1), op.key_heads)};
    attention.value = {HeadRows::of(call.input(2), op.key_heads)};
  } else {
    attention.take_side_by_side(call.input(0), op.query_heads, op.key_heads);
  }
  attention.scale = score_scale(op.scale, attention.query.size);
  attention.take_past(call, ops::GroupedHeads::kPastKey);
  return attention;
}

/// Without `given` positions, each token has its place in its sequence.
void take_rotation(AttentionCall& attention, const ops::GroupedHeads& op, const KernelCall& call, int cosines,
                   std::optional<Ints> given = std::nullopt) {
  const int64_t length = attention.query.length;
  Ints positions;
  for (const Sequence& sequence : attention.sequences) {
    const int64_t first = sequence.evicted_before + sequence.past + sequence.query_shift;
    for (int64_t token = 0; token < length; ++token) {
      const int64_t position = given ? (*given)[positions.size()] : first + token;
      // An idle token may lie beyond the tables.
      positions.push_back(token < length - sequence.idle_tokens ? position : 0);
    }
  }
  const Tensor& table = call.input(cosines);
  attention.rotation.emplace(table, call.input(cosines + 1), std::move(positions), table.shape()[1],
                             op.interleaved);
}

/// A full sliding cache evicts all that it can at once, so the number depends only on the sequence's length.
int64_t evicted_of(int64_t tokens, int64_t capacity, int64_t window) {
  return tokens <= capacity ? 0 : tokens - window - (tokens - capacity - 1) % (capacity - window + 1);
}

void take_lengths(AttentionCall& attention, const GroupQuery& op, const KernelCall& call, int64_t total) {
  const int64_t length = attention.query.length, capacity = attention.past_key.length;
  const bool borrows = attention.key.length != length, is_chunk = call.has_input(GroupQuery::kQueryLengths);
  if (borrows && attention.key.length != 0)
    invalid_input("there are {} queries but {} new keys, and only a borrowed cache has none", length,
                  attention.key.length);
  const Ints counts = is_chunk ? widen<int64_t>(call.input(GroupQuery::kQueryLengths)) : Ints{};
  for (std::size_t i = 0; const int64_t last : widen<int64_t>(call.input(GroupQuery::kLastPositions))) {
    const auto refuse = [&] {
      invalid_input("seqlens_k has {}, which does not suit {} new tokens, a past of {} and a total of {}",
                    last, length, capacity, total);
    };
    // Without query_seqlens only a first prompt may be padded, at its end.
    if (last < 0 || last >= total || (!is_chunk && length != total && last + 1 < length)) refuse();
    const int64_t tokens = last + 1, most = std::min(length, tokens), fresh = is_chunk ? counts[i] : most;
    if (fresh < 0 || fresh > most)
      invalid_input("query_seqlens has {}, but the chunk has {} tokens and the sequence {}", fresh, length,
                    tokens);

    Sequence sequence{
        .past = borrows ? tokens : tokens - fresh, .end_key = tokens, .query_shift = borrows ? -fresh : 0};
    if (is_chunk || op.slides) sequence.idle_tokens = length - fresh;
    if (op.slides) {
      sequence.evicted_before = evicted_of(sequence.past, capacity, op.window);
      sequence.evicted_after = evicted_of(tokens, capacity, op.window);
      sequence.past -= sequence.evicted_before;
      sequence.end_key -= sequence.evicted_before;
    }
    if (sequence.past > capacity) refuse();
    attention.sequences[i++] = sequence;
  }
}

QuantizedCache cache_quantization(const GroupQuery& op, const KernelCall& call, int input, int64_t size) {
  const bool is_keys = input == GroupQuery::kKeyScale;
  const Tensor& scales = call.input(input);
  const Shape channels{1, op.key_heads, 1, size};
  const Shape shape =
      scales.size() == element_count(channels) && scales.rank() < 3 ? channels : scales.shape();
  const bool is_single = (is_keys ? op.key_scales : op.value_scales) == GroupQuery::Scales::PerTensor;
  if (!broadcasts_to(shape, channels) || (is_single && scales.size() != 1)) {
    invalid_input("{} is {}, but needs {}", is_keys ? "k_scale" : "v_scale", to_string(scales.shape()),
                  is_single ? "one number" : "to broadcast to " + to_string(channels));
  }
  const Shape strides = broadcast_strides(align_trailing(shape, 4), channels);
  const ElementType usual = op.cache_bits == 4 ? ElementType::UInt8 : ElementType::Int8;
  const Tensor* past = call.optional_input(GroupQuery::kPastKey);
  return {past != nullptr ? past->type() : usual, size, widen<double>(scales), strides[1], strides[3]};
}

/// `starts` has where each block of queries begins in `columns`, and then where the last ends.
AttentionCall::BlockLayout read_layout(std::span<const int64_t> starts, std::span<const int64_t> columns) {
  const int64_t blocks = std::ssize(starts) - 1;
  AttentionCall::BlockLayout layout;
  for (int64_t row = 0; row < blocks; ++row) {
    const int64_t first = starts[row], end = starts[row + 1];
    if (first < 0 || end < first || end > std::ssize(columns))
      invalid_input("block_row_indices goes from {} to {}, but there are {} column indices", first, end,
                    columns.size());
    for (const int64_t column : layout.emplace_back(columns.begin() + first, columns.begin() + end)) {
      if (column < 0 || column >= blocks)
        invalid_input("block_col_indices has {}, but there are {} blocks", column, blocks);
    }
  }
  return layout;
}

void take_layouts(AttentionCall& attention, const ops::SparseAttention& op, const KernelCall& call,
                  int64_t total) {
  const Tensor &starts = call.input(ops::SparseAttention::kRowStarts),
               &columns = call.input(ops::SparseAttention::kColumns);
  const int64_t layouts = starts.shape()[0], rows = starts.shape()[1], entries = columns.shape()[1];
  if (layouts == 0 || op.query_heads % layouts != 0)
    invalid_input("{} heads do not divide among {} layouts", op.query_heads, layouts);
  if (checked_multiply(rows, op.block_size) - op.block_size < total)
    invalid_input("block_row_indices is {}, too short for {} tokens in blocks of {}",
                  to_string(starts.shape()), total, op.block_size);
  const Ints all_starts = widen<int64_t>(starts), all_columns = widen<int64_t>(columns);
  for (int64_t i = 0; i < layouts; ++i) {
    attention.layouts.push_back(read_layout(std::span(all_starts).subspan(i * rows, rows),
                                            std::span(all_columns).subspan(i * entries, entries)));
  }
  attention.block_size = op.block_size;
}

}  // namespace

AttentionCall describe_call(const GroupQuery& op, const KernelCall& call) {
  AttentionCall attention = describe_heads(op, call);
  attention.softcap = op.softcap;
  attention.causal = op.causal;
  attention.window = op.window;
  attention.score_output.is_after_softmax = op.score_output == GroupQuery::ScoreOutput::AfterSoftmax;
  const int64_t length = attention.query.length,
                total = scalar_of<int64_t>(call.input(GroupQuery::kTotalLength));
  if (!op.slides && total < length)
    invalid_input("total_sequence_length is {}, but there are {} new tokens", total, length);
  take_lengths(attention, op, call, total);

  if (call.has_input(GroupQuery::kQueryNorm)) {
    attention.query.norm_weights = widen<double>(call.input(GroupQuery::kQueryNorm));
    attention.query.norm_epsilon = op.query_epsilon;
    attention.key.norm_weights = widen<double>(call.input(GroupQuery::kKeyNorm));
    attention.key.norm_epsilon = op.key_epsilon;
  }
  if (op.rotates) {
    std::optional<Ints> positions;
    if (const Tensor* given = call.optional_input(GroupQuery::kPositions)) {
      const bool is_first_prompt = length == total && !call.has_input(GroupQuery::kQueryLengths);
      positions = token_positions(*given, std::ssize(attention.sequences), length, is_first_prompt);
    }
    take_rotation(attention, op, call, GroupQuery::kCosines, std::move(positions));
  }
  if (op.cache_bits != 0) {
    attention.key.quantization = cache_quantization(op, call, GroupQuery::kKeyScale, attention.key.size);
    attention.value.quantization =
        cache_quantization(op, call, GroupQuery::kValueScale, attention.value.size);
  }
  if (const Tensor* bias = call.optional_input(GroupQuery::kScoreBias))
    attention.add_score_bias(*bias, total);
  if (op.smooth) attention.sinks.resize(op.query_heads);
  if (const Tensor* sinks = call.optional_input(GroupQuery::kSinks)) attention.sinks = widen<double>(*sinks);
  return attention;
}

AttentionCall describe_call(const ops::SparseAttention& op, const KernelCall& call) {
  using Op = ops::SparseAttention;
  AttentionCall attention = describe_heads(op, call);
  attention.shares_buffer = true;
  const int64_t length = attention.query.length, total = scalar_of<int64_t>(call.input(Op::kTotalLength));
  if (total < length || total > attention.past_key.length) {
    invalid_input("total_sequence_length is {}, which does not suit {} new tokens and a cache of {}", total,
                  length, attention.past_key.length);
  }
  // Only a first prompt may be padded, at its end.
  const bool is_first = length == total;
  for (std::size_t i = 0; const int64_t count : widen<int64_t>(call.input(Op::kKeyCounts))) {
    if (count < (is_first ? 1 : length) || count > total)
      invalid_input("key_total_sequence_lengths has {}, which does not suit {} new tokens and a total of {}",
                    count, length, total);
    attention.sequences[i++] = {is_first ? 0 : count - length, 0, count};
  }
  take_layouts(attention, op, call, total);
  if (op.rotates) take_rotation(attention, op, call, Op::kCosines);
  return attention;
}

}  // namespace sardonyx::reference
