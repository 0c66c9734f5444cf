#include "ops/extensions/ngram_hashing.h"

#include <utility>

#include "ops/extensions/attention/packed_batch.h"
#include "ops/extensions/families.h"

namespace sardonyx::ops {
namespace {

using Op = NGramHashMapping;

Op parse_hashing(const NodeParser& node) {
  const auto longest = node.require<int64_t>("max_ngram_size");
  if (longest < 2) invalid_model("max_ngram_size must be at least 2, but is {}", longest);
  return {longest - 1, parse_positive(node, "n_head_per_ngram"), node.require<int64_t>("pad_id"),
          node.flag("reset_on_eos")};
}

Op parse_uniform(NodeParser& node) {
  if (node.input_count() > Op::kCumulativeLengths) node.insert_absent_input(Op::kCumulativeLengths);
  return parse_hashing(node);
}

Op parse_varlen(NodeParser& node) {
  if (!node.has_input(Op::kSegments) &&
      (node.has_input(Op::kPastSegments) || node.has_output(Op::kPresentSegments)))
    invalid_model("past_segment_ids and present_segment_ids need segment_ids");
  Op op = parse_hashing(node);
  op.capture_capacity = parse_capture_capacity(node, Op::kCaptureCount);
  return op;
}

void infer_hashing(const Op& op, ShapeContext& node) {
  const Port ids = node.input(0), multipliers = node.input(Op::kMultipliers),
             lengths = node.input(Op::kCumulativeLengths);
  const Port sizes = node.input(Op::kVocabularySizes), offsets = node.input(Op::kHeadOffsets),
             eos = node.input(Op::kEos);
  const Port past = node.input(Op::kPastIds), present = node.output(Op::kPresentIds),
             update = node.output(Op::kStateUpdate);
  const Port segments = node.input(Op::kSegments), past_segments = node.input(Op::kPastSegments),
             present_segments = node.output(Op::kPresentSegments);
  unify_types({ids, multipliers, sizes, offsets, eos, past, node.output(0), present, update}, kIndices);
  for (const Port port : {segments, past_segments, present_segments}) port.unify_type(ElementType::Int32);
  if (ids.type() == ElementType::Int32 && !std::in_range<int32_t>(op.pad_id))
    invalid_model("pad_id is {}, which does not fit the int32 ids", op.pad_id);

  Dims shape = ids.with_rank(lengths ? 1 : 2);
  const Dim batch = lengths ? infer_packed_batch(node, lengths) : shape[0];
  const int64_t heads = checked_multiply(op.history, op.heads_per_ngram);
  node.require_at_most(op.history + 1, multipliers.with_rank(1)[0],
                       "each token of an n-gram has a multiplier");
  for (const Port port : {sizes, offsets})
    unify_sizes(node, port, {heads}, "vocab_sizes and head_offsets have a number for each head");
  require_single(node, eos, "eos_token_id is one number");
  unify_sizes(node, segments, shape, "each token has a segment");
  for (const Port state : {past, present, past_segments, present_segments})
    unify_sizes(node, state, {batch, op.history}, "each sequence keeps max_ngram_size - 1 tokens");
  infer_capture_count(node, node.input(Op::kCaptureCount), batch);
  update.unify_shape({batch, op.capture_capacity, op.history});
  shape.emplace_back(heads);
  node.output(0).unify_shape(shape);
}

}  // namespace

Family ngram_hashing_extensions() {
  return {
      {"com.microsoft.NGramHashMapping", {1}, inputs(3, 8), outputs(1, 2), parse_uniform, infer_hashing},
      {"com.microsoft.VarlenNGramHashMapping",
       {1},
       inputs(4, 10),
       outputs(1, 4),
       parse_varlen,
       infer_hashing},
  };
}

}  // namespace sardonyx::ops
