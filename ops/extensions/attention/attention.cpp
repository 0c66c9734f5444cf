#include "ops/extensions/attention/attention.h"

#include <algorithm>

#include "ops/extensions/attention/attention_rules.h"
#include "ops/extensions/families.h"

namespace sardonyx::ops {
namespace {

MultiHeadAttention parse_with_inputs(const NodeParser& node, const MultiHeadAttention::Inputs& inputs) {
  if (node.has_input(2) && !node.has_input(1)) invalid_model("has values but no keys");
  require_together(node, inputs.past_key, "past_key and past_value");
  return {.inputs = inputs,
          .heads = parse_heads(node, "num_heads"),
          .scale = parse_nonzero(node, "scale"),
          .masked_score = node.get<float>("mask_filter_value", -10000),
          .causal = false,
          .is_decoder = false,
          .shares_buffer = node.has_input(inputs.past_key) && node.has_input(inputs.past_length)};
}

MultiHeadAttention parse_multi_head(NodeParser& node) {
  // It has no beam_width, which therefore comes after its last input.
  MultiHeadAttention op = parse_with_inputs(node, {.bias = 3,
                                                   .mask = 4,
                                                   .score_bias = 5,
                                                   .past_key = 6,
                                                   .past_length = 8,
                                                   .beam_width = 10,
                                                   .indirection = 9});
  op.causal = node.flag("unidirectional");
  return op;
}

MultiHeadAttention parse_decoder(NodeParser& node) {
  MultiHeadAttention op = parse_with_inputs(node, {.bias = 10,
                                                   .mask = 3,
                                                   .score_bias = 4,
                                                   .past_key = 5,
                                                   .past_length = 7,
                                                   .beam_width = 8,
                                                   .indirection = 9});
  require_together(node, 1, "key and value");
  if (!node.flag("output_qk") && node.has_output(3)) invalid_model("the output qk needs output_qk");
  // Cross-attention has no past, and carries the attribute all the same.
  const bool shares_buffer = node.flag("past_present_share_buffer") && node.has_input(op.inputs.past_key);
  if (shares_buffer && !op.shares_buffer)
    invalid_model("past_present_share_buffer needs past_sequence_length");
  op.shares_buffer = shares_buffer;
  op.is_decoder = true;
  return op;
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

void infer_key_mask(ShapeContext& node, Port mask, Dim batch, Dim queries, Dim keys) {
  const std::optional<Dims> shape = mask.shape();
  if (!shape) return;
  if (shape->size() == 2 || shape->size() == 3) {
    node.require_broadcasts_to(*shape, shape->size() == 2 ? Dims{batch, keys} : Dims{batch, queries, keys});
  } else if (shape->size() != 1 && shape->size() != 4) {
    invalid_input("the mask must have a rank from 1 to 4, but has rank {}", shape->size());
  } else if (const Dim size = shape->front(); shape->size() == 1 && !may_equal(size, batch) &&
                                              !may_equal(size, 2 * batch) &&
                                              !may_equal(size, 3 * batch + 2)) {
    invalid_input("a mask of {} lengths does not suit a batch of {}", to_string(size), to_string(batch));
  }
}

/// [batch or 1, heads or 1, queries, keys].
void infer_score_bias(ShapeContext& node, Port bias, const Dims& scores) {
  if (!bias) return;
  const Dims shape = bias.with_rank(4);
  node.unify(shape[3], scores[3], "the attention bias has a column for each key");
  node.require_broadcasts_to(shape, scores);
}

void infer_multi_head(const MultiHeadAttention& op, ShapeContext& node) {
  const MultiHeadAttention::Inputs& at = op.inputs;
  const Port query = node.input(0), past_key = node.input(at.past_key),
             past_value = node.input(at.past_key + 1);
  unify_types({query, node.input(1), node.input(2), node.input(at.bias), node.input(at.score_bias), past_key,
               past_value, node.output(0), node.output(1), node.output(2), node.output(3)},
              kFloats);
  for (const int input : {at.mask, at.past_length, at.beam_width, at.indirection})
    node.input(input).require_type(kIndices);
  require_single(node, node.input(at.past_length), "past_sequence_length is one number");
  require_single(node, node.input(at.beam_width), "beam_width is one number");

  const bool is_packed = !node.input(1), is_in_heads = is_packed && !op.is_decoder;
  const Dims shape = query.with_rank(is_in_heads ? 5 : 3);
  const Dim batch = shape[0], length = shape[1];
  const Dim size = is_in_heads ? shape[4] : head_size(node, shape[2], op.heads * (is_packed ? 3 : 1));
  if (is_in_heads) query.unify_shape({batch, length, op.heads, 3, size});
  if (op.is_decoder) node.unify(length, 1, "it decodes one token at a time");
  const std::optional<KeyDims> keys =
      is_packed ? KeyDims{length, size} : infer_keys(node, batch, op.heads, size);
  if (!keys) return;

  const Dim past = past_key ? past_key.with_rank(4)[2] : 0,
            present = op.shares_buffer ? past : past + keys->length;
  past_key.unify_shape({batch, op.heads, past, size});
  past_value.unify_shape({batch, op.heads, past, keys->value_size});
  node.input(at.bias).unify_shape(Dims{op.heads * (2 * size + keys->value_size)});
  node.output(0).unify_shape({batch, length, op.heads * keys->value_size});
  node.output(1).unify_shape({batch, op.heads, present, size});
  node.output(2).unify_shape({batch, op.heads, present, keys->value_size});

  const std::optional<Dim> in_use = op.shares_buffer ? single_element(node.input(at.past_length)) : past;
  if (!in_use) return;
  node.require_at_most(0, *in_use, "past_sequence_length is not negative");
  const Dim total = *in_use + keys->length;
  node.require_at_most(total, present, "the cache has room for past_sequence_length and the new tokens");
  infer_key_mask(node, node.input(at.mask), batch, length, total);
  infer_score_bias(node, node.input(at.score_bias), {batch, op.heads, length, total});
  node.output(3).unify_shape({batch, op.heads, length, total});
}

RotaryEmbedding parse_rotation(const NodeParser& node) {
  // It only lets a row of packed sequences be longer than the tables, and each position is checked anyway.
  node.accept_without_effect({"is_packed_batching"});
  const auto size = node.get<int64_t>("rotary_embedding_dim", 0);
  if (size < 0 || size % 2 != 0)
    invalid_model("rotary_embedding_dim must be even and not negative, but is {}", size);
  const bool has_heads = node.get<int64_t>("num_heads", 0) != 0;
  return {has_heads ? std::optional(parse_heads(node, "num_heads")) : std::nullopt, size,
          node.flag("interleaved")};
}

RotaryEmbedding parse_rotary(NodeParser& node) {
  // The specification does not say what it scales, and ONNX Runtime never reads it.
  if (node.get<float>("scale", 1) != 1) unsupported("a scale other than 1 is not supported");
  return parse_rotation(node);
}

MultimodalRotaryEmbedding parse_multimodal_rotary(NodeParser& node) {
  const auto sections = node.require<Ints>("mrope_section");
  if (sections.size() != 3 || std::ranges::min(sections) < 0)
    invalid_model("mrope_section must be three numbers that are not negative, but is {}",
                  to_string(sections));
  const auto layout = node.get<int64_t>("mrope_layout", 0);
  if (layout != 0 && layout != 1) invalid_model("mrope_layout must be 0 or 1, but is {}", layout);
  return {parse_rotation(node),
          {sections[0], sections[1], sections[2]},
          layout == 1,
          node.get<float>("scale", 1)};
}

struct RotatedDims {
  Dim batch, length, size;
};

/// States everything but the shape of the positions.
std::optional<RotatedDims> infer_rotation(const RotaryEmbedding& op, ShapeContext& node) {
  const Port x = node.input(0);
  unify_types({x, node.input(2), node.input(3), node.output(0)}, kFloats);
  node.input(1).require_type(kIndices);
  node.output(0).unify_shape(x);
  const Dim pairs = infer_angles(node.input(2), node.input(3));
  const std::optional<Dims> shape = x.shape();
  if (!shape) return std::nullopt;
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
  return RotatedDims{shape->front(), (*shape)[shape->size() - 2], rotated};
}

void infer_rotary(const RotaryEmbedding& op, ShapeContext& node) {
  const std::optional<RotatedDims> dims = infer_rotation(op, node);
  if (!dims) return;
  const Port positions = node.input(1);
  if (positions.rank() == 2) {
    node.unify(positions.with_rank(2)[1], dims->length, "each token has a position");
    node.require_broadcasts_to(positions.with_rank(2), {dims->batch, dims->length});
  } else if (positions.rank()) {
    require_single(node, positions, "position_ids is [batch, length], or only the first position");
  }
}

void infer_multimodal_rotary(const MultimodalRotaryEmbedding& op, ShapeContext& node) {
  const std::optional<RotatedDims> dims = infer_rotation(op, node);
  if (!dims) return;
  unify_sizes(node, node.input(1), {3, dims->batch, dims->length}, "each token has three positions");
  const int64_t pairs = checked_add(op.sections[0], checked_add(op.sections[1], op.sections[2]));
  node.unify(dims->size, checked_multiply(2, pairs), "mrope_section divides up the pairs that rotate");
}

}  // namespace

Family attention_extensions() {
  Family family = grouped_attention_definitions();
  family.insert(
      family.end(),
      {
          {MultiHeadAttention::kName, {1}, inputs(1, 10), outputs(1, 4), parse_multi_head, infer_multi_head},
          {MultiHeadAttention::kDecoderName,
           {1},
           inputs(1, 11),
           outputs(1, 4),
           parse_decoder,
           infer_multi_head},
          {kRotaryExtension, {1}, inputs(4), outputs(1), parse_rotary, infer_rotary},
          {MultimodalRotaryEmbedding::kName,
           {1},
           inputs(4),
           outputs(1),
           parse_multimodal_rotary,
           infer_multimodal_rotary},
      });
  return family;
}

}  // namespace sardonyx::ops
