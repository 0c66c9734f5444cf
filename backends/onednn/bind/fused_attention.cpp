// Attention and rotary embedding where they are single operators. What each call has to do is worked out as
// on the reference backend, and done in float32 with packed products.
#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/kernels/gemm/gemm.h"
#include "backends/onednn/kernels/tensor/rows.h"
#include "backends/reference/extensions/attention_call.h"
#include "ops/nn/attention.h"

namespace sardonyx::onednn {
namespace {

class PackedArithmetic final : public reference::HeadArithmetic<float> {
 public:
  void set_head(std::span<const float> keys, std::span<const float> values, int64_t count) override {
    keys_.emplace(std::ssize(keys) / count, count);
    values_.emplace(count, std::ssize(values) / count);
    packed_.resize(keys_->size() + values_->size());
    pack_matrix({{keys.data(), keys_->k}, true}, *keys_, packed_.data());
    pack_matrix({{values.data(), values_->n}}, *values_, packed_.data() + keys_->size());
  }

  void score(std::span<const float> queries, int64_t rows, std::span<float> scores) override {
    gemm({{queries.data(), keys_->k}, rows, packed_.data(), *keys_, {scores.data(), keys_->n}});
  }

  void softmax(std::span<float> row) override {
    simd::softmax_rows({row.data(), 0}, {row.data(), 0}, 1, std::ssize(row));
  }

  void weigh(std::span<const float> weights, int64_t rows, std::span<float> results) override {
    gemm({{weights.data(), values_->k},
          rows,
          packed_.data() + keys_->size(),
          *values_,
          {results.data(), values_->n}});
  }

 private:
  std::optional<Panels> keys_, values_;
  std::vector<float> packed_;
};

bool has_short_mask(const Planner& planner, const Node& node) {
  using ops::Attention;
  if (node.input(Attention::kMask) == kAbsent || !node.op->as<Attention>().pads_mask) return false;
  const auto length = [&](int input) {
    return node.input(input) == kAbsent ? 0 : planner.shape(node.input(input)).end()[-2];
  };
  const Shape& mask = planner.shape(node.input(Attention::kMask));
  return !mask.empty() && mask.back() != length(1) + length(Attention::kPastKey);
}

}  // namespace

void claim_fused_attention(Planner& planner, const Node& node) {
  // Empty keys and values mean to it that the cache is borrowed.
  const bool takes_empty_keys = node.is(ops::GroupQueryAttention::kName);
  for (const int input : {1, 2}) {
    if (!takes_empty_keys && node.input(input) != kAbsent && !planner.is_float(node.input(input)))
      return planner.refuse(node, "its keys or values are empty or not float32");
  }
  if (node.is("Attention") && node.output(3) != kAbsent) return planner.refuse(node, "its scores are wanted");
  if (node.is("Attention") && has_short_mask(planner, node))
    return planner.refuse(node, "its mask leaves out some keys");
  Claim claim = claim_as_it_is(node, simd::kernel_name("fused_attention"));
  claim.run = [op = node.op.get()](const KernelCall& call) {
    reference::attend<float>(reference::AttentionCall::of(*op, call), call,
                             [] { return std::make_unique<PackedArithmetic>(); });
  };
  planner.add(std::move(claim));
}

void claim_rotary_embedding(Planner& planner, const Node& node) {
  if (node.input(3) == kAbsent) return planner.refuse(node, "it has no positions");
  Claim claim = claim_as_it_is(node, "rotary");
  claim.run = [op = node.op.get()](const KernelCall& call) { reference::rotate_tokens<float>(*op, call); };
  planner.add(std::move(claim));
}

}  // namespace sardonyx::onednn
