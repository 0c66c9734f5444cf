#include "ops/extensions/attention/attention.h"

#include <algorithm>
#include <numeric>

#include "backends/reference/extensions/attention_call.h"
#include "backends/reference/extensions/families.h"

namespace sardonyx::reference {
namespace {

void attention(const Operation& op, const KernelCall& call) { attend(AttentionCall::of(op, call), call); }

/// Which of a token's three positions the pair follows.
int64_t axis_of_pair(const ops::MultimodalRotaryEmbedding& op, int64_t pair) {
  if (op.alternates) return pair / 3 < op.sections[pair % 3] ? pair % 3 : 0;
  if (pair < op.sections[0]) return 0;
  return pair < op.sections[0] + op.sections[1] ? 1 : 2;
}

void multimodal_rotary(const Operation& operation, const KernelCall& call) {
  const auto& op = operation.as<ops::MultimodalRotaryEmbedding>();
  const int64_t tokens = call.input(1).size() / 3, pairs = op.sections[0] + op.sections[1] + op.sections[2];
  const Rotation along_axes(call.input(2), call.input(3), widen<int64_t>(call.input(1)), pairs,
                            op.interleaved);

  // Tables with a row for each token.
  call.context().require_memory(byte_size(ElementType::Float64, Shape{2, tokens, pairs}));
  Tensor cosines(ElementType::Float64, {tokens, pairs}), sines(ElementType::Float64, {tokens, pairs});
  std::vector<double> angles(along_axes.angles_size());
  for (int64_t row = 0; row < 3 * tokens; ++row) {
    along_axes.read_angles(row, angles);
    for (int64_t pair = 0; pair < pairs; ++pair) {
      if (axis_of_pair(op, pair) != row / tokens) continue;
      cosines.mutable_data<double>()[row % tokens * pairs + pair] = op.scale * angles[pair];
      sines.mutable_data<double>()[row % tokens * pairs + pair] = op.scale * angles[pairs + pair];
    }
  }
  Ints own_rows(tokens);
  std::iota(own_rows.begin(), own_rows.end(), 0);
  Rotation(cosines, sines, std::move(own_rows), pairs, op.interleaved)
      .apply(rows_to_rotate(call.input(0), op.heads, call.input(2)), call.output(0));
}

}  // namespace

Family attention_extension_kernels() {
  return {
      {ops::MultiHeadAttention::kName, attention},
      {ops::MultiHeadAttention::kDecoderName, attention},
      {ops::GroupQueryAttention::kName, attention},
      {ops::SparseAttention::kName, attention},
      {ops::kRotaryExtension, rotate_tokens},
      {ops::MultimodalRotaryEmbedding::kName, multimodal_rotary},
  };
}

}  // namespace sardonyx::reference
