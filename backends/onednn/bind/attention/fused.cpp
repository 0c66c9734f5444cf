// Attention where it is a single operator: the new keys and values join the KV cache, and the queries go
// through it.
#include <limits>

#include "backends/onednn/bind/attention/operands.h"
#include "backends/onednn/bind/claimers.h"
#include "core/error.h"
#include "core/type_set.h"
#include "ops/extensions/attention/attention.h"

namespace sardonyx::onednn {
namespace {

using ops::Attention;
using ops::GroupQueryAttention;
using ops::MultiHeadAttention;

struct Spelling {
  void (*read)(const Operation&, AttentionOperands&);
  CachePorts ports;
  /// Empty if the kernel can run the node.
  std::string_view refusal;
};

CachePorts ports_with(int past_key, std::initializer_list<int> others) {
  CachePorts ports{past_key, 3U << past_key};
  for (const int input : others) ports.open_inputs |= 1U << input;
  return ports;
}

std::optional<Spelling> spelling_of(const Node& node) {
  const std::string_view scores = node.output(3) != kAbsent ? "its scores are wanted" : "";
  if (node.is("Attention"))
    return Spelling{read_attention,
                    ports_with(Attention::kPastKey, {Attention::kMask, Attention::kKeyCounts}), scores};
  if (node.is(MultiHeadAttention::kName) || node.is(MultiHeadAttention::kDecoderName)) {
    const MultiHeadAttention::Inputs& at = node.op->as<MultiHeadAttention>().inputs;
    const bool is_decoder = node.is(MultiHeadAttention::kDecoderName);
    return Spelling{
        read_multi_head_attention, ports_with(at.past_key, {at.mask, at.score_bias, at.past_length}),
        node.input(at.indirection) != kAbsent || (is_decoder && node.input(at.beam_width) != kAbsent)
            ? "it searches beams"
        : is_decoder && node.input(1) == kAbsent ? "its projections are packed"
                                                 : scores};
  }
  if (!node.is(GroupQueryAttention::kName)) return std::nullopt;
  using Op = GroupQueryAttention;
  const auto& op = node.op->as<Op>();
  return Spelling{
      read_group_query_attention,
      ports_with(Op::kPastKey, {Op::kLastPositions, Op::kTotalLength, Op::kPositions, Op::kScoreBias}),
      op.cache_bits != 0                         ? "its cache is quantised"
      : op.slides || op.window == 0              ? "its cache slides, or its window is empty"
      : node.input(Op::kQueryLengths) != kAbsent ? "its sequences have different numbers of queries"
                                                 : scores};
}

/// The keys or values to attend to. They are in `spare` if no input or output has them all.
Heads join(const AttentionOperands& operands, int output, const Projection& fresh, const Tensor* past,
           Tensor& spare) {
  const KernelCall& call = operands.call;
  const Heads old = past != nullptr ? heads_of(*past) : Heads{};
  if (!call.has_output(output) && past == nullptr && fresh.is_plain()) return fresh;
  if (!call.has_output(output) && past != nullptr && fresh.length == 0) return old;

  const Shape shape{operands.batch, fresh.heads, operands.present_length, fresh.size};
  PresentCache cache{.capacity = shape[2]};
  if (call.has_output(output)) {
    Ints first_rows(operands.batch);
    std::ranges::transform(operands.attention.sequences, first_rows.begin(), &KeySpan::past);
    cache = call.place_present(output, past, fresh.type, shape, first_rows, fresh.length);
  } else {
    spare = call.context().allocate(fresh.type, shape);
    cache.data = spare.mutable_bytes().data();
  }
  const int64_t head_stride = cache.capacity * fresh.size;
  const Heads present{cache.data,  fresh.type, fresh.heads, shape[2], fresh.size, fresh.heads * head_stride,
                      head_stride, fresh.size};
  append_rows(cache.holds_past ? nullptr : &old, fresh, operands.attention.sequences, present,
              operands.keeps_unused_rows);
  return present;
}

void run(const Operation& op, const Spelling& spelling, const KernelCall& call) {
  // A batch may be of any size if its sequences hold nothing.
  call.context().require_memory(byte_size(ElementType::Int64, Shape{call.input(0).shape()[0], 4}));
  AttentionOperands operands(call);
  spelling.read(op, operands);
  if (operands.present_length > std::numeric_limits<std::int32_t>::max())
    fail(ErrorKind::LimitExceeded, "there are {} keys, and the limit is 2^31 - 1", operands.present_length);
  FlashAttention& attention = operands.attention;
  Tensor spare_keys, spare_values;
  attention.keys = join(operands, 1, operands.keys, operands.past_keys, spare_keys);
  attention.values = join(operands, 2, operands.values, operands.past_values, spare_values);
  attention.results = heads_of(call.output(0), attention.queries.heads);
  attend(attention);
}

}  // namespace

std::optional<CachePorts> cache_ports_of(const Node& node, ElementType queries, ElementType values) {
  const std::optional<Spelling> spelling = spelling_of(node);
  const TypeSet types = kHalfFloats | TypeSet{ElementType::Float32};
  if (!spelling || !spelling->refusal.empty() || node.output(0) == kAbsent || !types.contains(queries) ||
      values != queries)
    return std::nullopt;
  const bool has_cache = node.input(spelling->ports.past_key) != kAbsent || node.output(1) != kAbsent ||
                         node.output(2) != kAbsent;
  return has_cache ? std::optional(spelling->ports) : std::nullopt;
}

// Its cache has a fixed size, so a plan for one token serves the next.
void claim_sparse_attention(Planner& planner, const Node& node) {
  if (node.output(0) == kAbsent) return planner.refuse(node, "it leaves out its result");
  Claim claim = claim_as_it_is(node, simd::kernel_name("fused_attention"));
  claim.run = [op = node.op.get()](const KernelCall& call) { run(*op, {read_sparse_attention}, call); };
  planner.add(std::move(claim));
}

void claim_fused_attention(Planner& planner, const Node& node) {
  const Spelling spelling = *spelling_of(node);
  if (!spelling.refusal.empty()) return planner.refuse(node, std::string(spelling.refusal));
  if (!node.cache) {
    if (node.output(0) == kAbsent || node.output(1) != kAbsent || node.output(2) != kAbsent)
      return planner.refuse(node, "the type of its cache is not known beforehand");
    for (const int input : {1, 2}) {
      if (node.input(input) != kAbsent && !planner.is_float(node.input(input)))
        return planner.refuse(node, "its keys or values are empty or not float32");
    }
  }
  Claim claim = claim_as_it_is(node, simd::kernel_name("fused_attention"));
  claim.run = [op = node.op.get(), spelling](const KernelCall& call) { run(*op, spelling, call); };
  planner.add(std::move(claim));
}

}  // namespace sardonyx::onednn
