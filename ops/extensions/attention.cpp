#include "ops/extensions/attention.h"

#include "ops/attention.h"
#include "ops/extensions/families.h"
#include "ops/nn_rules.h"

namespace sardonyx::ops {
namespace {

// Far above any model's, and low enough that sums of counts cannot overflow.
constexpr int64_t kMaxHeads = 1 << 20;

int64_t parse_heads(const NodeParser& node, std::string_view name) {
  const int64_t heads = parse_positive(node, name);
  if (heads > kMaxHeads) invalid_model("{} is {}, and the limit is {}", name, heads, kMaxHeads);
  return heads;
}

void require_together(const NodeParser& node, int first, std::string_view names) {
  if (node.has_input(first) != node.has_input(first + 1)) invalid_model("{} must be given together", names);
}

Dim head_size(ShapeContext& node, Dim width, int64_t heads) {
  require_divisible(node, width, heads, "the last axis divides among the heads");
  return floor_div(width, heads);
}

/// [batch or 1, heads or 1, queries, keys].
void infer_score_bias(ShapeContext& node, Port bias, const Dims& scores) {
  if (!bias) return;
  const Dims shape = bias.with_rank(4);
  node.unify(shape[3], scores[3], "the attention bias has a column for each key");
  node.require_broadcasts_to(shape, scores);
}

MultiHeadAttention parse_multi_head(NodeParser& node) {
  if (node.has_input(8) || node.has_input(9) || node.has_output(3))
    unsupported("a shared cache, cache_indirection and the output qk are not supported");
  if (node.has_input(2) && !node.has_input(1)) invalid_model("has values but no keys");
  require_together(node, MultiHeadAttention::kPastKey, "past_key and past_value");
  return {parse_heads(node, "num_heads"), parse_nonzero(node, "scale"),
          node.get<float>("mask_filter_value", -10000), node.flag("unidirectional")};
}

struct KeyDims {
  Dim length, value_size;
};

std::optional<KeyDims> infer_keys(ShapeContext& node, Dim batch, int64_t heads, Dim size) {
  const Port key = node.input(1), value = node.input(2);
  if (!value) {
    const Dim length = key.with_rank(5)[1];
    key.unify_shape({batch, length, heads, 2, size});
    return KeyDims{length, size};
  }
  const std::optional<int> rank = node.unify_ranks({key, value});
  if (!rank) return std::nullopt;
  if (*rank == 4) {
    const KeyDims dims{key.with_rank(4)[2], value.with_rank(4)[3]};
    key.unify_shape({batch, heads, dims.length, size});
    value.unify_shape({batch, heads, dims.length, dims.value_size});
    return dims;
  }
  const Dim length = key.with_rank(3)[1], width = value.with_rank(3)[2];
  key.unify_shape({batch, length, heads * size});
  value.unify_shape({batch, length, width});
  return KeyDims{length, head_size(node, width, heads)};
}

void infer_key_mask(ShapeContext& node, Dim batch, Dim queries, Dim keys) {
  const Port mask = node.input(MultiHeadAttention::kMask);
  mask.require_type(kIndices);
  const std::optional<Dims> shape = mask.shape();
  if (!shape) return;
  if (shape->size() == 2 || shape->size() == 3) {
    node.require_broadcasts_to(*shape, shape->size() == 2 ? Dims{batch, keys} : Dims{batch, queries, keys});
  } else if (shape->size() != 1) {
    invalid_input("the mask must have rank 1, 2 or 3, but has rank {}", shape->size());
  } else if (const Dim size = shape->front();
             !may_equal(size, batch) && !may_equal(size, 2 * batch) && !may_equal(size, 3 * batch + 2)) {
    invalid_input("a mask of {} lengths does not suit a batch of {}", to_string(size), to_string(batch));
  }
}

void infer_multi_head(const MultiHeadAttention& op, ShapeContext& node) {
  using Op = MultiHeadAttention;
  const Port query = node.input(0), past_key = node.input(Op::kPastKey),
             past_value = node.input(Op::kPastValue);
  unify_types({query, node.input(1), node.input(2), node.input(Op::kBias), node.input(Op::kScoreBias),
               past_key, past_value, node.output(0), node.output(1), node.output(2)},
              kFloats);
  const bool is_packed = !node.input(1);
  const Dims shape = query.with_rank(is_packed ? 5 : 3);
  const Dim batch = shape[0], length = shape[1],
            size = is_packed ? shape[4] : head_size(node, shape[2], op.heads);
  if (is_packed) query.unify_shape({batch, length, op.heads, 3, size});
  const std::optional<KeyDims> keys =
      is_packed ? KeyDims{length, size} : infer_keys(node, batch, op.heads, size);
  if (!keys) return;

  const Dim past = past_key ? past_key.with_rank(4)[2] : 0, total = past + keys->length;
  past_key.unify_shape({batch, op.heads, past, size});
  past_value.unify_shape({batch, op.heads, past, keys->value_size});
  node.input(Op::kBias).unify_shape(Dims{op.heads * (2 * size + keys->value_size)});
  infer_key_mask(node, batch, length, total);
  infer_score_bias(node, node.input(Op::kScoreBias), {batch, op.heads, length, total});
  node.output(0).unify_shape({batch, length, op.heads * keys->value_size});
  node.output(1).unify_shape({batch, op.heads, total, size});
  node.output(2).unify_shape({batch, op.heads, total, keys->value_size});
}

GroupQueryAttention parse_group_query(NodeParser& node) {
  using Op = GroupQueryAttention;
  if (node.has_input(12) || node.has_input(13) || node.has_output(3))
    unsupported("a quantised cache and the output output_qk are not supported");
  if (!node.has_input(Op::kLastPositions) || !node.has_input(Op::kTotalLength))
    invalid_model("needs seqlens_k and total_sequence_length");
  require_together(node, 1, "key and value");
  require_together(node, Op::kPastKey, "past_key and past_value");
  require_together(node, Op::kCosines, "cos_cache and sin_cache");
  const Op op{.query_heads = parse_heads(node, "num_heads"),
              .key_heads = parse_heads(node, "kv_num_heads"),
              .scale = parse_nonzero(node, "scale"),
              .softcap = node.get<float>("softcap", 0),
              .window = node.get<int64_t>("local_window_size", -1),
              .rotates = node.flag("do_rotary"),
              .interleaved = node.flag("rotary_interleaved"),
              .smooth = node.get<int64_t>("smooth_softmax", 0) == 1};
  if (op.query_heads % op.key_heads != 0) invalid_model("num_heads must be a multiple of kv_num_heads");
  if (op.rotates && !node.has_input(Op::kCosines)) invalid_model("do_rotary needs cos_cache and sin_cache");
  return op;
}

/// Returns the number of pairs that rotate.
Dim infer_angles(Port cosines, Port sines) {
  const Dims table = cosines.with_rank(2);
  sines.unify_shape(table);
  return table[1];
}

void infer_group_query(const GroupQueryAttention& op, ShapeContext& node) {
  using Op = GroupQueryAttention;
  const Port query = node.input(0), past_key = node.input(Op::kPastKey),
             past_value = node.input(Op::kPastValue);
  unify_types({query, node.input(1), node.input(2), past_key, past_value, node.input(Op::kCosines),
               node.input(Op::kSines), node.input(Op::kScoreBias), node.input(Op::kSinks), node.output(0),
               node.output(1), node.output(2)},
              kFloats);
  for (const int input : {Op::kLastPositions, Op::kTotalLength, Op::kPositions})
    node.input(input).require_type(kIndices);
  const Dims shape = query.with_rank(3);
  const Dim batch = shape[0], length = shape[1];
  const Dim size = head_size(node, shape[2], op.query_heads + (node.input(1) ? 0 : 2 * op.key_heads));
  for (const int input : {1, 2}) node.input(input).unify_shape({batch, length, op.key_heads * size});
  node.output(0).unify_shape({batch, length, op.query_heads * size});
  node.input(Op::kSinks).unify_shape(Dims{op.query_heads});
  if (const auto positions = node.input(Op::kLastPositions).shape())
    node.unify(product(*positions), batch, "seqlens_k has an entry for each sequence");
  if (op.rotates) {
    node.require_at_most(2 * infer_angles(node.input(Op::kCosines), node.input(Op::kSines)), size,
                         "at most a whole head rotates");
  }

  const Dim past = past_key ? past_key.with_rank(4)[2] : 0;
  for (const Port cache : {past_key, past_value}) cache.unify_shape({batch, op.key_heads, past, size});
  require_single(node, node.input(Op::kTotalLength), "total_sequence_length is one number");
  const std::optional<Dims> total = node.input(Op::kTotalLength).elements();
  if (!total || total->size() != 1) return;
  node.require_at_most(length, total->front(), "total_sequence_length includes the new tokens");
  for (const int output : {1, 2})
    node.output(output).unify_shape({batch, op.key_heads, max(past, total->front()), size});
}

RotaryEmbedding parse_rotary(NodeParser& node) {
  if (node.get<float>("scale", 1) != 1) unsupported("a scale other than 1 is not supported");
  const auto size = node.get<int64_t>("rotary_embedding_dim", 0);
  if (size < 0 || size % 2 != 0)
    invalid_model("rotary_embedding_dim must be even and not negative, but is {}", size);
  const bool has_heads = node.get<int64_t>("num_heads", 0) != 0;
  return {has_heads ? std::optional(parse_heads(node, "num_heads")) : std::nullopt, size,
          node.flag("interleaved")};
}

void infer_rotary(const RotaryEmbedding& op, ShapeContext& node) {
  const Port x = node.input(0), positions = node.input(1);
  unify_types({x, node.input(2), node.input(3), node.output(0)}, kFloats);
  positions.require_type(kIndices);
  node.output(0).unify_shape(x);
  const Dim pairs = infer_angles(node.input(2), node.input(3));
  const std::optional<Dims> shape = x.shape();
  if (!shape) return;
  if (shape->size() != 3 && shape->size() != 4)
    invalid_input("the input must have rank 3 or 4, but has rank {}", shape->size());

  Dim size = shape->back();
  if (shape->size() == 3 && op.heads) {
    size = head_size(node, size, *op.heads);
  } else if (shape->size() == 3) {
    node.require_at_most(1, pairs, "without num_heads, the caches give the head size");
    node.unify(floor_mod(size, 2 * pairs), 0, "the last axis divides among the heads");
    size = 2 * pairs;
  }
  const Dim rotated = op.rotated_size > 0 ? op.rotated_size : size;
  node.require_at_most(rotated, size, "rotary_embedding_dim is at most the head size");
  node.require_at_most(rotated, 2 * pairs, "the caches have a column for each pair that rotates");
  if (positions.rank() == 2) {
    node.unify(positions.with_rank(2)[1], (*shape)[shape->size() - 2], "each token has a position");
    node.require_broadcasts_to(positions.with_rank(2), {shape->front(), (*shape)[shape->size() - 2]});
  } else if (positions.rank()) {
    require_single(node, positions, "position_ids is [batch, length], or only the first position");
  }
}

}  // namespace

Family attention_extensions() {
  return {
      {MultiHeadAttention::kName, {1}, inputs(1, 10), outputs(1, 4), parse_multi_head, infer_multi_head},
      {GroupQueryAttention::kName, {1}, inputs(1, 14), outputs(1, 4), parse_group_query, infer_group_query},
      {kRotaryExtension, {1}, inputs(4), outputs(1), parse_rotary, infer_rotary},
  };
}

}  // namespace sardonyx::ops
