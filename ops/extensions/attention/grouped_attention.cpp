// Attention in which groups of query heads share a head of the KV cache.
#include <cmath>

#include "ops/extensions/attention/attention.h"
#include "ops/extensions/attention/attention_rules.h"

namespace sardonyx::ops {
namespace {

GroupedHeads parse_grouped_heads(const NodeParser& node, int cosines) {
  require_together(node, 1, "key and value");
  require_together(node, GroupedHeads::kPastKey, "past_key and past_value");
  require_together(node, cosines, "cos_cache and sin_cache");
  const GroupedHeads op{.query_heads = parse_heads(node, "num_heads"),
                        .key_heads = parse_heads(node, "kv_num_heads"),
                        .scale = parse_nonzero(node, "scale"),
                        .rotates = node.flag("do_rotary"),
                        .interleaved = node.flag("rotary_interleaved")};
  if (op.query_heads % op.key_heads != 0) invalid_model("num_heads must be a multiple of kv_num_heads");
  if (op.rotates && !node.has_input(cosines)) invalid_model("do_rotary needs cos_cache and sin_cache");
  return op;
}

struct GroupedDims {
  Dim batch, length, key_length, size;
};

/// Of the queries, the new keys and values, the angles and the result.
GroupedDims infer_grouped_heads(const GroupedHeads& op, ShapeContext& node, int cosines) {
  const Port query = node.input(0), key = node.input(1);
  unify_types({query, key, node.input(2), node.input(cosines), node.input(cosines + 1), node.output(0)},
              kFloats);
  const Dims shape = query.with_rank(3);
  const Dim batch = shape[0], length = shape[1], key_length = key ? key.with_rank(3)[1] : length;
  const Dim size = head_size(node, shape[2], op.query_heads + (key ? 0 : 2 * op.key_heads));
  for (const int input : {1, 2}) node.input(input).unify_shape({batch, key_length, op.key_heads * size});
  node.output(0).unify_shape({batch, length, op.query_heads * size});
  if (op.rotates) {
    node.require_at_most(2 * infer_angles(node.input(cosines), node.input(cosines + 1)), size,
                         "at most a whole head rotates");
  }
  return {batch, length, key_length, size};
}

void infer_lengths(ShapeContext& node, Port lengths, Dim batch, std::string_view why) {
  lengths.require_type(kIndices);
  if (const std::optional<Dims> shape = lengths.shape()) node.unify(product(*shape), batch, why);
}

void infer_total_length(ShapeContext& node, Port total) {
  total.require_type(kIndices);
  require_single(node, total, "total_sequence_length is one number");
}

void parse_cache_quantization(const NodeParser& node, GroupQueryAttention& op) {
  using Scales = GroupQueryAttention::Scales;
  const auto parse_scales = [&](std::string_view name, int input, std::string_view input_name) {
    const auto scales = node.choose<Scales>(
        name,
        {{"NONE", Scales::None}, {"PER_TENSOR", Scales::PerTensor}, {"PER_CHANNEL", Scales::PerChannel}});
    if ((scales != Scales::None) != node.has_input(input))
      invalid_model("{} goes with a {} other than NONE, and that with it", input_name, name);
    return scales;
  };
  op.key_scales = parse_scales("k_quant_type", GroupQueryAttention::kKeyScale, "k_scale");
  op.value_scales = parse_scales("v_quant_type", GroupQueryAttention::kValueScale, "v_scale");
  require_together(node, GroupQueryAttention::kKeyScale, "k_scale and v_scale");
  op.cache_bits = node.get<int64_t>("kv_cache_bit_width", 0);
  if (op.key_scales == Scales::None ? op.cache_bits != 0 : op.cache_bits != 4 && op.cache_bits != 8)
    invalid_model("kv_cache_bit_width must be 4 or 8 for a quantised cache and else 0, but is {}",
                  op.cache_bits);
}

float parse_epsilon(const NodeParser& node, std::string_view name) {
  const auto epsilon = node.get<float>(name, node.get<float>("qk_norm_epsilon", 1e-6F));
  if (!std::isfinite(epsilon) || epsilon <= 0)
    invalid_model("{}, or else qk_norm_epsilon, must be finite and positive, but is {}", name, epsilon);
  return epsilon;
}

GroupQueryAttention::ScoreOutput parse_score_output(const NodeParser& node) {
  const auto stage = node.get<int64_t>("qk_output", 0);
  if (stage < 0 || stage > 2) invalid_model("qk_output must be 0, 1 or 2, but is {}", stage);
  if (stage == 0 && node.has_output(3)) invalid_model("the output output_qk needs qk_output");
  return static_cast<GroupQueryAttention::ScoreOutput>(stage);
}

GroupQueryAttention parse_group_query(NodeParser& node) {
  using Op = GroupQueryAttention;
  if (!node.has_input(Op::kLastPositions) || !node.has_input(Op::kTotalLength))
    invalid_model("needs seqlens_k and total_sequence_length");
  require_together(node, Op::kQueryNorm, "q_norm_weight and k_norm_weight");
  Op op{parse_grouped_heads(node, Op::kCosines)};
  op.causal = node.flag("causal", true);
  op.softcap = node.get<float>("softcap", 0);
  op.window = node.get<int64_t>("local_window_size", -1);
  op.slides = node.flag("sliding_window_cache");
  op.smooth = node.get<int64_t>("smooth_softmax", 0) == 1;
  op.query_epsilon = parse_epsilon(node, "q_norm_epsilon");
  op.key_epsilon = parse_epsilon(node, "k_norm_epsilon");
  op.score_output = parse_score_output(node);
  parse_cache_quantization(node, op);

  const bool has_past = node.has_input(Op::kPastKey);
  if (op.softcap < 0) invalid_model("softcap must not be negative, but is {}", op.softcap);
  if (!op.causal && op.window >= 0) invalid_model("local_window_size needs causal attention");
  if (op.slides && (op.window < 1 || !has_past))
    invalid_model("sliding_window_cache needs a positive local_window_size, and past_key");
  if (node.has_input(Op::kQueryLengths) && (!op.causal || !has_past))
    invalid_model("query_seqlens needs causal attention, and past_key");
  return op;
}

/// Returns how many elements a row of the cache has.
Dim infer_cache_type(const GroupQueryAttention& op, ShapeContext& node, Dim size) {
  using Op = GroupQueryAttention;
  const Port past_key = node.input(Op::kPastKey);
  for (const Port cache : {past_key, node.input(Op::kPastValue), node.output(1), node.output(2)}) {
    if (op.cache_bits == 0) {
      cache.unify_type(node.input(0));
    } else if (op.cache_bits == 4) {
      cache.unify_type(ElementType::UInt8);
    } else if (past_key) {
      cache.unify_type(past_key);
      cache.require_type({ElementType::Int8, ElementType::Float8E4M3FN});
    } else {
      cache.unify_type(ElementType::Int8);
    }
  }
  for (const int input : {Op::kKeyScale, Op::kValueScale}) node.input(input).require_type(kFloats);
  return op.cache_bits == 4 ? ceil_div(size, Dim{2}) : size;
}

void infer_group_query(const GroupQueryAttention& op, ShapeContext& node) {
  using Op = GroupQueryAttention;
  const auto [batch, length, key_length, size] = infer_grouped_heads(op, node, Op::kCosines);
  unify_types({node.input(0), node.input(Op::kScoreBias), node.input(Op::kSinks), node.input(Op::kQueryNorm),
               node.input(Op::kKeyNorm), node.output(3)},
              kFloats);
  const Port past_key = node.input(Op::kPastKey);
  const bool may_borrow =
      past_key && !op.slides && !node.input(Op::kQueryLengths) && may_equal(key_length, 0);
  if (!may_borrow)
    node.unify(key_length, length, "each query comes with a key, unless the cache is borrowed");
  node.input(Op::kPositions).require_type(kIndices);
  node.input(Op::kSinks).unify_shape(Dims{op.query_heads});
  for (const int input : {Op::kQueryNorm, Op::kKeyNorm})
    unify_sizes(node, node.input(input), {size}, "the weights of a norm are those of one head");
  infer_lengths(node, node.input(Op::kLastPositions), batch, "seqlens_k has an entry for each sequence");
  infer_lengths(node, node.input(Op::kQueryLengths), batch, "query_seqlens has an entry for each sequence");
  infer_total_length(node, node.input(Op::kTotalLength));

  const Dim past = past_key ? past_key.with_rank(4)[2] : 0, row = infer_cache_type(op, node, size);
  for (const Port cache : {past_key, node.input(Op::kPastValue)})
    cache.unify_shape({batch, op.key_heads, past, row});
  if (op.slides) {
    node.require_at_most(op.window, past, "a sliding cache holds at least local_window_size tokens");
    for (const int output : {1, 2}) node.output(output).unify_shape(past_key);
  }
  const std::optional<Dim> total = single_element(node.input(Op::kTotalLength));
  if (!total) return;
  node.output(3).unify_shape({batch, op.query_heads, length, *total});
  if (op.slides) return;
  node.require_at_most(length, *total, "total_sequence_length includes the new tokens");
  for (const int output : {1, 2})
    node.output(output).unify_shape({batch, op.key_heads, max(past, *total), row});
}

SparseAttention parse_sparse(NodeParser& node) {
  using Op = SparseAttention;
  for (int input = Op::kPastKey; input <= Op::kKeyCounts; ++input) {
    if (!node.has_input(input)) invalid_model("needs the past, the block indices and both total lengths");
  }
  return {parse_grouped_heads(node, Op::kCosines), parse_positive(node, "sparse_block_size")};
}

void infer_sparse(const SparseAttention& op, ShapeContext& node) {
  using Op = SparseAttention;
  const auto [batch, length, key_length, size] = infer_grouped_heads(op, node, Op::kCosines);
  node.unify(key_length, length, "each query comes with a key");
  const Dim capacity = node.input(Op::kPastKey).with_rank(4)[2];
  for (const Port cache :
       {node.input(Op::kPastKey), node.input(Op::kPastValue), node.output(1), node.output(2)}) {
    cache.unify_type(node.input(0));
    cache.unify_shape({batch, op.key_heads, capacity, size});
  }
  const Port row_starts = node.input(Op::kRowStarts), columns = node.input(Op::kColumns);
  unify_types({row_starts, columns}, kIndices);
  node.unify(row_starts.with_rank(2)[0], columns.with_rank(2)[0],
             "the block indices have a row for each layout");
  infer_total_length(node, node.input(Op::kTotalLength));
  infer_lengths(node, node.input(Op::kKeyCounts), batch,
                "key_total_sequence_lengths has an entry for each sequence");
}

}  // namespace

Family grouped_attention_definitions() {
  return {
      {GroupQueryAttention::kName, {1}, inputs(1, 17), outputs(1, 4), parse_group_query, infer_group_query},
      {SparseAttention::kName, {1}, inputs(1, 11), outputs(1, 3), parse_sparse, infer_sparse},
  };
}

}  // namespace sardonyx::ops
