// RotaryEmbedding, the standard's and ONNX Runtime's.
#include "backends/onednn/bind/attention/operands.h"
#include "backends/onednn/bind/claimers.h"
#include "ops/extensions/attention/attention.h"

namespace sardonyx::onednn {
namespace {

void rotate(const ops::RotaryEmbedding& op, bool is_extension, const KernelCall& call) {
  const Tensor &x = call.input(0), &cosines = call.input(is_extension ? 2 : 1),
               &sines = call.input(is_extension ? 3 : 2), &given = call.input(is_extension ? 1 : 3);
  const int64_t batch = x.shape()[0], columns = cosines.shape()[1];
  const int64_t heads = op.heads.value_or(x.shape().back() / std::max<int64_t>(2 * columns, 1));
  Projection rows{heads_of(x, heads)};
  const Angles angles{.cosines = cosines.bytes().data(),
                      .sines = sines.bytes().data(),
                      .stride = columns,
                      .pairs = (op.rotated_size > 0 ? op.rotated_size : rows.size) / 2,
                      .interleaved = op.interleaved,
                      .positions = positions_of(given, batch, rows.length, given.rank() != 2)};
  require_positions(angles.positions, cosines.shape()[0]);
  rows.angles = &angles;
  append_rows(nullptr, rows, std::vector<KeySpan>(batch), heads_of(call.output(0), heads), false);
}

}  // namespace

void claim_rotary_embedding(Planner& planner, const Node& node) {
  const ElementType type = planner.graph()[node.inputs[0]].type.element;
  if (type == ElementType::Float64 || !planner.has_usable_size(node.inputs[0]))
    return planner.refuse(node, "its input is float64, empty or too large");
  if (node.input(3) == kAbsent) return planner.refuse(node, "it has no positions");
  Claim claim = claim_as_it_is(node, "rotary");
  claim.run = [&op = node.op->as<ops::RotaryEmbedding>(), is_extension = node.is(ops::kRotaryExtension)](
                  const KernelCall& call) { rotate(op, is_extension, call); };
  planner.add(std::move(claim));
}

}  // namespace sardonyx::onednn
