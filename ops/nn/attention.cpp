#include "ops/nn/attention.h"

#include "ops/families.h"
#include "ops/nn/nn_rules.h"

namespace sardonyx::ops {
namespace {

// Wider than any sequence, and safe to add to a position.
constexpr int64_t kWidestWindow = int64_t{1} << 60;

/// Exporters write 0 for a count that they leave out.
std::optional<int64_t> parse_heads(const NodeParser& node, std::string_view name) {
  const auto heads = node.get<int64_t>(name, 0);
  if (heads < 0) invalid_model("{} cannot be negative, but is {}", name, heads);
  return heads > 0 ? std::optional(heads) : std::nullopt;
}

std::optional<ElementType> parse_softmax_type(const NodeParser& node) {
  const std::optional<ElementType> type = node.element_type("softmax_precision");
  if (type && !kFloats.contains(*type)) invalid_model("softmax_precision cannot be {}", to_string(*type));
  return type;
}

struct HeadDims {
  Dim batch, heads, length, size;

  Dims shape(int rank) const {
    return rank == 4 ? Dims{batch, heads, length, size} : Dims{batch, length, heads * size};
  }
};

HeadDims split_heads(ShapeContext& node, Port port, int rank, std::optional<int64_t> heads) {
  if (rank != 3 && rank != 4) invalid_input("the input must have rank 3 or 4, but has rank {}", rank);
  const Dims dims = port.with_rank(rank);
  if (rank == 4) return {dims[0], dims[1], dims[2], dims[3]};
  if (!heads) invalid_model("an input of rank 3 needs the number of heads as an attribute");
  require_divisible(node, dims[2], *heads, "the last axis divides among the heads");
  return {dims[0], *heads, dims[1], floor_div(dims[2], *heads)};
}

struct AttentionDims {
  HeadDims query, key, value;
};

/// Relates the first three inputs and the first output.
AttentionDims infer_heads(ShapeContext& node, int rank, std::optional<int64_t> query_heads,
                          std::optional<int64_t> key_heads) {
  const HeadDims query = split_heads(node, node.input(0), rank, query_heads);
  const HeadDims key = split_heads(node, node.input(1), rank, key_heads);
  const HeadDims value = split_heads(node, node.input(2), rank, key_heads);
  node.unify(key.batch, query.batch, "queries and keys have one batch size");
  node.unify(key.size, query.size, "queries and keys have one head size");
  node.input(2).unify_shape(HeadDims{key.batch, key.heads, key.length, value.size}.shape(rank));
  node.require_at_most(1, key.heads, "there must be a head of keys");
  node.unify(floor_mod(query.heads, key.heads), 0, "the query heads divide among the key heads");
  node.output(0).unify_shape(HeadDims{query.batch, query.heads, query.length, value.size}.shape(rank));
  return {query, key, value};
}

int64_t parse_window_size(const NodeParser& node, std::string_view name) {
  const auto size = node.get<int64_t>(name, -1);
  if (size < -1) invalid_model("{} must be -1 or more, but is {}", name, size);
  return std::min(size, kWidestWindow);
}

Attention parse_attention(NodeParser& node) {
  // Only checked: the softmax is computed in float32 at least.
  parse_softmax_type(node);
  const auto stage = node.get<int64_t>("qk_matmul_output_mode", 0);
  if (stage < 0 || stage > 3) invalid_model("qk_matmul_output_mode must be from 0 to 3, but is {}", stage);
  if (node.has_input(Attention::kPastKey) != node.has_input(Attention::kPastValue)) {
    invalid_model("past_key and past_value must be given together");
  }
  return {
      .query_heads = parse_heads(node, "q_num_heads"),
      .key_heads = parse_heads(node, "kv_num_heads"),
      .scale = node.find<float>("scale"),
      .softcap = node.get<float>("softcap", 0),
      .causal = node.flag("is_causal"),
      .left_window = parse_window_size(node, "left_window_size"),
      .right_window = parse_window_size(node, "right_window_size"),
      .pads_mask = node.version() >= 24,
      .stage = static_cast<Attention::Stage>(stage),
  };
}

void infer_mask(const Attention& op, ShapeContext& node, const Dims& scores) {
  std::optional<Dims> mask = node.input(Attention::kMask).shape();
  if (!mask) return;
  if (op.pads_mask && !mask->empty()) {
    node.require_at_most(mask->back(), scores.back(), "the mask has at most a column for each key");
    mask->back() = 1;
  }
  if (op.crops_mask && !mask->empty()) mask->back() = min(mask->back(), scores.back());
  node.require_broadcasts_to(*mask, scores);
}

void infer_attention(const Attention& op, ShapeContext& node) {
  const Port past_key = node.input(Attention::kPastKey), past_value = node.input(Attention::kPastValue);
  unify_types({node.input(0), node.input(1), past_key, node.output(1), node.output(3)}, kFloats);
  if (op.result_type) {
    node.output(0).unify_type(*op.result_type);
  } else {
    unify_types({node.input(0), node.output(0)}, kFloats);
  }
  unify_types({node.input(2), past_value, node.output(2)}, kFloats);
  node.input(Attention::kMask).require_type(kNumbers | kBool);
  node.input(Attention::kKeyCounts).unify_type(ElementType::Int64);
  for (const Port port : {past_key, past_value, node.output(1), node.output(2), node.output(3)})
    port.with_rank(4);
  const std::optional<int> rank =
      node.unify_ranks({node.input(0), node.input(1), node.input(2), node.output(0)});
  if (!rank) return;

  const auto [query, key, value] = infer_heads(node, *rank, op.query_heads, op.key_heads);
  const Dim past = past_key ? past_key.with_rank(4)[2] : 0, total = past + key.length;
  if (!op.skips_empty_past || !may_equal(past, 0)) {
    past_key.unify_shape({key.batch, key.heads, past, key.size});
    past_value.unify_shape({key.batch, key.heads, past, value.size});
  } else if (past_value) {
    node.unify(past_value.with_rank(4)[2], past, "the past has as many values as keys");
  }
  node.output(1).unify_shape({key.batch, key.heads, total, key.size});
  node.output(2).unify_shape({key.batch, key.heads, total, value.size});
  node.input(Attention::kKeyCounts).unify_shape(Dims{key.batch});
  const Dims scores{query.batch, query.heads, query.length, total};
  node.output(3).unify_shape(scores);
  infer_mask(op, node, scores);
}

GraphPtr parse_modifier(const NodeParser& node, std::string_view name) {
  auto graph = node.get<GraphPtr>(name, nullptr);
  if (graph && (graph->inputs.size() != 1 || graph->outputs.size() != 1)) {
    invalid_model("{} must have one input and one output", name);
  }
  return graph;
}

FlexAttention parse_flex_attention(NodeParser& node) {
  return {node.find<float>("scale"), parse_softmax_type(node), parse_modifier(node, "score_mod"),
          parse_modifier(node, "prob_mod")};
}

void infer_flex_attention(const FlexAttention& /*op*/, ShapeContext& node) {
  unify_types({node.input(0), node.input(1), node.input(2), node.output(0)}, kFloats);
  infer_heads(node, 4, std::nullopt, std::nullopt);
}

RotaryEmbedding parse_rotary_embedding(NodeParser& node) {
  const auto size = node.get<int64_t>("rotary_embedding_dim", 0);
  if (size < 0) invalid_model("rotary_embedding_dim cannot be negative, but is {}", size);
  return {parse_heads(node, "num_heads"), size, node.flag("interleaved")};
}

void infer_rotary_embedding(const RotaryEmbedding& op, ShapeContext& node) {
  const Port x = node.input(0), cosines = node.input(1), sines = node.input(2), positions = node.input(3);
  unify_types({x, cosines, sines, node.output(0)}, kFloats);
  positions.unify_type(ElementType::Int64);
  node.output(0).unify_shape(x);
  const Dims table = cosines.with_rank(positions ? 2 : 3);
  sines.unify_shape(table);
  if (!x.rank()) return;

  const HeadDims dims = split_heads(node, x, *x.rank(), op.heads);
  const Dim rotated = op.rotated_size > 0 ? op.rotated_size : dims.size;
  node.require_at_most(rotated, dims.size, "rotary_embedding_dim is at most the head size");
  node.unify(2 * table.back(), rotated, "the caches have a column for each pair that rotates");
  node.require_broadcasts_to(positions ? positions.with_rank(2) : Dims{table[0], table[1]},
                             {dims.batch, dims.length});
}

}  // namespace

std::shared_ptr<const Operation> make_operation(const Attention& attention) {
  return std::make_shared<OperationWith<Attention>>("Attention", OperatorTraits(), attention,
                                                    infer_attention);
}

Family attention_operators() {
  return {
      {"Attention", {23, 24, 25}, inputs(3, 7), outputs(1, 4), parse_attention, infer_attention},
      {"RotaryEmbedding", {23}, inputs(3, 4), outputs(1), parse_rotary_embedding, infer_rotary_embedding},
      {"ai.onnx.preview.FlexAttention",
       {1},
       inputs(3),
       outputs(1),
       parse_flex_attention,
       infer_flex_attention},
  };
}

}  // namespace sardonyx::ops
