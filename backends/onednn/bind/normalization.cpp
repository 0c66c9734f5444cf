// Layer and RMS normalisation, as operators and as exporters spell them out:
//
//   d = x - mean(x)                           absent in the RMS form
//   y = d / sqrt(mean(d * d) + epsilon)       or d * (1 / sqrt(...))
//
// The scale and the bias are post-ops of the chain that follows.
#include "ops/nn/normalization.h"

#include <algorithm>

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/kernels/tensor/rows.h"
#include "backends/onednn/planning/epilogue.h"
#include "core/threads/parallel.h"
#include "ops/math/reduction.h"

namespace sardonyx::onednn {
namespace {

struct Normalization {
  ValueId input;
  int64_t columns;
  bool centre;
  float epsilon;
  Stage anchor;
};

void claim_normalization(Planner& planner, Normalization norm) {
  const int64_t columns = norm.columns;
  const int64_t rows = element_count(planner.shape(norm.input)) / columns;
  const int64_t block_rows = std::max<int64_t>(4096 / columns, 1);
  Claim claim{.inputs = {{norm.input}}, .kernel = simd::kernel_name(norm.centre ? "layer_norm" : "rms_norm")};
  claim.run = [=, centre = norm.centre, epsilon = norm.epsilon,
               epilogue = fuse_epilogue(claim, planner, std::move(norm.anchor), {.columns = columns})](
                  const KernelCall& call) {
    const simd::Rows<const float> input{input_floats(call, 0), columns};
    const simd::Rows<float> output{output_floats(call), columns};
    parallel_for(rows, grain_for(2 * columns), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; row += block_rows) {
        const int64_t count = std::min(block_rows, end - row);
        simd::normalize_rows(input.from(row), output.from(row), count, columns, centre, epsilon);
        epilogue.apply(call, output.from(row), {row, count, 0, columns});
      }
    });
  };
  planner.add(std::move(claim));
}

// Walks outwards from the Sqrt, and collects the nodes that it passes.
class DecomposedMatcher {
 public:
  explicit DecomposedMatcher(const Planner& planner) : planner_(planner) {}

  std::optional<Normalization> match(const Node& root) {
    nodes_ = {&root};
    const auto shifted = step_before(root.inputs[0]);
    if (!shifted || shifted->step.op != ElementOp::Add) return std::nullopt;
    const ValueId squares = mean_before(shifted->input);
    const ValueId deviations = squares == kAbsent ? kAbsent : root_of_square(squares);
    if (deviations == kAbsent || planner_.shape(deviations).size() != planner_.shape(root.outputs[0]).size())
      return std::nullopt;
    const auto [numerator, result] = division_by(root.outputs[0]);
    if (result == kAbsent) return std::nullopt;

    const auto finish = [&](ValueId input, bool centre) {
      return Normalization{input, columns_, centre, shifted->step.alpha, {{}, nodes_, result}};
    };
    const std::size_t without_centring = nodes_.size();
    const ValueId centred = source_of_deviations(deviations);
    if (centred != kAbsent && source_of_deviations(numerator) == centred &&
        planner_.is_closed(nodes_, result)) {
      return finish(centred, true);
    }
    nodes_.resize(without_centring);
    if (numerator == deviations && planner_.is_closed(nodes_, result)) return finish(deviations, false);
    return std::nullopt;
  }

 private:
  struct ScalarStep {
    simd::ElementStep step;
    ValueId input;
  };

  void pass(const Node* node) {
    if (std::ranges::find(nodes_, node) == nodes_.end()) nodes_.push_back(node);
  }

  // The node as one post-op without an operand in memory, if it is that.
  std::optional<ScalarStep> as_scalar_step(const Node* node) {
    if (!planner_.is_free(node)) return std::nullopt;
    const int running = planner_.scalar(node->input(0)) ? 1 : 0;
    const auto post_ops = post_ops_of(planner_, *node, running);
    if (!post_ops || post_ops->size() != 1 || post_ops->front().reads_memory()) return std::nullopt;
    pass(node);
    return ScalarStep{post_ops->front().step, node->inputs[running]};
  }

  std::optional<ScalarStep> step_before(ValueId value) {
    return as_scalar_step(planner_.graph()[value].producer);
  }

  // What `value` is the mean of, over its trailing axes, which must stay as axes of size 1.
  ValueId mean_before(ValueId value) {
    const Node* mean = planner_.free_producer(value, "ReduceMean");
    if (mean == nullptr || !planner_.is_float(mean->inputs[0])) return kAbsent;
    const Shape& input = planner_.shape(mean->inputs[0]);
    const Shape& output = planner_.shape(value);
    if (input.size() != output.size()) return kAbsent;
    const auto kept = std::ranges::mismatch(input, output).in2 - output.begin();
    const int64_t columns = element_count(ShapeView(input).subspan(kept));
    if (element_count(ShapeView(output).subspan(kept)) != 1 || (columns_ != 0 && columns != columns_))
      return kAbsent;
    columns_ = columns;
    pass(mean);
    return mean->inputs[0];
  }

  ValueId root_of_square(ValueId value) {
    if (const Node* mul = planner_.free_producer(value, "Mul");
        mul != nullptr && mul->inputs[0] == mul->inputs[1]) {
      pass(mul);
      return mul->inputs[0];
    }
    const auto power = step_before(value);
    return power && power->step.op == ElementOp::Square ? power->input : kAbsent;
  }

  // x, if `value` is x - mean(x).
  ValueId source_of_deviations(ValueId value) {
    const Node* sub = planner_.free_producer(value, "Sub");
    if (sub == nullptr || mean_before(sub->inputs[1]) != sub->inputs[0]) return kAbsent;
    pass(sub);
    return sub->inputs[0];
  }

  // The numerator and the quotient.
  std::pair<ValueId, ValueId> division_by(ValueId divisor) {
    const Node* reader = planner_.graph().only_reader(divisor);
    const Node* last = nullptr;
    if (const auto inverse = as_scalar_step(reader)) {
      if (inverse->step.op != ElementOp::DivInto || inverse->step.alpha != 1) return {kAbsent, kAbsent};
      divisor = reader->outputs[0];
      last = planner_.free_only_reader(divisor, "Mul");
    } else if (planner_.is_free(reader) && reader->is("Div") && reader->inputs[1] == divisor) {
      last = reader;
    }
    if (last == nullptr) return {kAbsent, kAbsent};
    pass(last);
    return {last->inputs[last->inputs[0] == divisor ? 1 : 0], last->outputs[0]};
  }

  const Planner& planner_;
  std::vector<const Node*> nodes_;
  int64_t columns_ = 0;
};

}  // namespace

void claim_layer_normalization(Planner& planner, const Node& node) {
  if (node.output(1) != kAbsent || node.output(2) != kAbsent)
    return planner.refuse(node, "its statistics are wanted");
  const auto& op = node.op->as<ops::LayerNormalization>();
  const Shape& shape = planner.shape(node.inputs[0]);
  const int64_t columns = element_count(ShapeView(shape).subspan(normalize_axis(op.axis, std::ssize(shape))));
  Stage anchor{{}, {&node}, node.outputs[0]};
  for (const auto& [input, element_op] : {std::pair{1, ElementOp::Mul}, std::pair{2, ElementOp::Add}}) {
    if (node.input(input) == kAbsent) continue;
    if (!planner.is_float(node.input(input))) return planner.refuse(node, "its parameters are not float32");
    const PostOp& post_op =
        anchor.post_ops.emplace_back(post_op_with(planner, element_op, node.input(input), shape));
    if (post_op.reads_memory() && !walk_operand(post_op, Layout::RowMajor, columns)) {
      return planner.refuse(node, "its parameters repeat within the normalised axes");
    }
  }
  claim_normalization(
      planner, {node.inputs[0], columns, node.is("LayerNormalization"), op.epsilon, std::move(anchor)});
}

void claim_decomposed_normalization(Planner& planner, const Node& root) {
  if (auto norm = DecomposedMatcher(planner).match(root)) claim_normalization(planner, std::move(*norm));
}

}  // namespace sardonyx::onednn
