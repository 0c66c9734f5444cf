// softmax(Q K + anything element-wise) V as one kernel, wherever a graph computes that.
//
// The scores of a few queries at a time stay in the cache. The Transposes that split and join the heads
// become strides, and factors on Q and K move to the scores.
#include <algorithm>
#include <cmath>

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/bind/gemm/packed_weights.h"
#include "backends/onednn/kernels/attention/tiles.h"
#include "backends/onednn/kernels/tasks.h"
#include "backends/onednn/kernels/tensor/rows.h"
#include "backends/onednn/planning/epilogue.h"
#include "core/threads/workers.h"
#include "ops/nn/softmax.h"
#include "ops/tensor/rearrange.h"

namespace sardonyx::onednn {
namespace {

// A batch of matrices, somewhere inside a row-major value.
struct Matrices {
  ValueId value;
  Shape shape;
  Shape strides;
  int64_t start = 0;
  float factor = 1;
  // Those that are no longer needed to bring it into shape.
  std::vector<const Node*> nodes;

  int64_t rows() const { return shape[shape.size() - 2]; }
  int64_t columns() const { return shape.back(); }
  int64_t row_stride() const { return strides[strides.size() - 2]; }
  bool has_dense_rows() const { return strides.back() == 1; }
  bool has_dense_columns() const { return row_stride() == 1; }

  int64_t offset_of(int64_t matrix, const Shape& batch) const {
    int64_t offset = start;
    for (auto axis = std::ssize(batch) - 1; axis >= 0; matrix /= batch[axis--]) {
      if (shape[axis] != 1) offset += matrix % batch[axis] * strides[axis];
    }
    return offset;
  }
};

Matrices plain_matrices(const Planner& planner, ValueId value) {
  return {value, planner.shape(value), strides_of(planner.shape(value))};
}

Ints order_of(const Planner& planner, const Node& transpose) {
  return transpose.op->as<ops::Transpose>().order(
      static_cast<int>(planner.shape(transpose.inputs[0]).size()));
}

// The twelve that Q and K may have between them must multiply to a normal float.
bool is_moderate_factor(float factor) { return std::abs(factor) > 1e-3F && std::abs(factor) < 1e3F; }

// Each of these makes `traced`, which is the node's input, its output. They return false if strides cannot
// say that.

bool follow_transpose(const Planner& planner, const Node& node, Matrices& traced) {
  const Shape strides = traced.strides;
  std::ranges::transform(order_of(planner, node), traced.strides.begin(),
                         [&](int64_t axis) { return strides[axis]; });
  return true;
}

// A part of each row.
bool follow_slice(const Planner& planner, const Node& node, Matrices& traced) {
  const std::optional<Ints> starts = planner.integers(node.input(1));
  if (!starts || planner.integers(node.input(3)) != Ints{-1} || node.input(4) != kAbsent ||
      starts->front() < 0)
    return false;
  traced.start += starts->front() * traced.strides.back();
  return true;
}

// Splits each row into heads. Where nothing has come before, the view that it is anyway serves as well.
bool follow_reshape(const Planner& planner, const Node& node, Matrices& traced) {
  const Shape& to = planner.shape(node.outputs[0]);
  const auto kept = std::ssize(traced.shape) - 1;
  if (traced.nodes.empty() || kept < 0 || !traced.has_dense_rows() || std::ssize(to) <= kept ||
      !std::equal(to.begin(), to.begin() + kept, traced.shape.begin())) {
    return false;
  }
  traced.strides.pop_back();
  std::ranges::copy(strides_of(ShapeView(to).subspan(kept)), std::back_inserter(traced.strides));
  return true;
}

// Looks back through Transposes, Slices and Reshapes, and through constant factors if `takes_factors`.
Matrices trace_back(const Planner& planner, ValueId value, bool takes_factors, int steps_left = 6) {
  const Node* node = planner.graph()[value].producer;
  if (steps_left == 0 || !planner.is_free(node) || planner.graph().only_reader(value) == nullptr)
    return plain_matrices(planner, value);
  const int running = node->is("Mul") && planner.scalar(node->inputs[0]) ? 1 : 0;
  if (!planner.is_float(node->input(running))) return plain_matrices(planner, value);
  Matrices traced = trace_back(planner, node->inputs[running], takes_factors, steps_left - 1);
  bool follows = is_identity(planner, *node);
  if (node->is("Transpose")) follows = follow_transpose(planner, *node, traced);
  if (node->is("Slice")) follows = follow_slice(planner, *node, traced);
  if (node->is("Reshape") && !follows) follows = follow_reshape(planner, *node, traced);
  if (takes_factors && (node->is("Mul") || node->is("Div"))) {
    const float number = planner.scalar(node->inputs[1 - running]).value_or(0);
    follows = is_moderate_factor(number) && traced.shape == planner.shape(value);
    if (follows) traced.factor = node->is("Mul") ? traced.factor * number : traced.factor / number;
  }
  if (!follows) return plain_matrices(planner, value);
  traced.shape = planner.shape(value);
  traced.nodes.push_back(node);
  return traced;
}

Matrices operand(const Planner& planner, ValueId value, bool takes_factors, bool needs_dense_rows) {
  Matrices traced = trace_back(planner, value, takes_factors);
  const bool is_usable = traced.has_dense_rows() || (!needs_dense_rows && traced.has_dense_columns());
  return is_usable ? traced : plain_matrices(planner, value);
}

// Writes straight into the result of a Transpose that follows, if that keeps the rows.
Matrices destination(const Planner& planner, ValueId value) {
  Matrices result = plain_matrices(planner, value);
  const Node* transpose = planner.free_only_reader(value, "Transpose");
  if (transpose == nullptr) return result;
  const Ints order = order_of(planner, *transpose);
  if (order.back() != std::ssize(order) - 1) return result;
  const Shape strides = strides_of(planner.shape(transpose->outputs[0]));
  for (std::size_t axis = 0; axis < order.size(); ++axis) result.strides[order[axis]] = strides[axis];
  result.value = transpose->outputs[0];
  result.nodes = {transpose};
  return result;
}

class Attention {
 public:
  Attention(Matrices queries, Matrices keys, Matrices values, Matrices result, Epilogue on_scores,
            bool rounds)
      : queries_(std::move(queries)),
        keys_(std::move(keys)),
        values_(std::move(values)),
        result_(std::move(result)),
        on_scores_(std::move(on_scores)),
        rounds_(rounds),
        batch_(result_.shape.begin(), result_.shape.end() - 2),
        key_panels_(keys_.rows(), keys_.columns()),
        value_panels_(values_.rows(), values_.columns()),
        score_stride_(round_up(keys_.columns(), 16)),
        blocks_(ceil_div(queries_.rows(), queries_at_once())),
        workers_(static_cast<int>(std::min<int64_t>(worker_count(), element_count(batch_) * blocks_))) {}

  std::size_t scratch_bytes() const { return workers_ * floats_per_worker() * sizeof(float); }

  void operator()(const KernelCall& call) const {
    std::vector<int64_t> packed_heads(workers_, -1);
    run_tasks(workers_, element_count(batch_) * blocks_, [&](int worker, int64_t task) {
      float* keys = scratch_floats(call) + worker * floats_per_worker();
      float* values = keys + floats_for(key_panels_);
      const simd::Rows<float> scores{values + floats_for(value_panels_), score_stride_};
      const int64_t head = task / blocks_;
      const int64_t block = task % blocks_;
      if (packed_heads[worker] != head && !reads_in_place()) {
        pack(keys_, input_floats(call, 1), head, key_panels_, keys);
        pack(values_, input_floats(call, 2), head, value_panels_, values);
        packed_heads[worker] = head;
      }
      const int64_t first = queries_.rows() * block / blocks_;
      const int64_t rows = queries_.rows() * (block + 1) / blocks_ - first;
      const simd::Rows<const float> queries{input_floats(call, 0) + queries_.offset_of(head, batch_),
                                            queries_.row_stride()};
      const simd::Rows<float> result{output_floats(call) + result_.offset_of(head, batch_),
                                     result_.row_stride()};

      const simd::Rows<const float> value_rows{input_floats(call, 2) + values_.offset_of(head, batch_),
                                               values_.row_stride()};
      const int64_t count = keys_.columns();

      if (reads_in_place()) {
        score_in_place(input_floats(call, 1) + keys_.offset_of(head, batch_), queries.from(first), rows,
                       scores);
      } else {
        weights_in(keys, key_panels_).multiply({queries.from(first), rows, scores});
      }
      on_scores_.apply(call, scores, {head * queries_.rows() + first, rows, 0, count});
      simd::softmax_rows(scores, scores, rows, count);
      if (reads_in_place()) {
        simd::weigh_rows(value_rows, count, values_.columns(), scores, rows, nullptr, result.from(first),
                         value_rows.from(std::min(kAhead, count)));
      } else {
        weights_in(values, value_panels_).multiply({scores, rows, result.from(first)});
      }
    });
  }

 private:
  // How many rows ahead to prefetch.
  static constexpr int64_t kAhead = 16;

  // So few queries would not pay for packing.
  bool reads_in_place() const { return queries_.rows() <= 4 && values_.has_dense_rows(); }

  void score_in_place(const float* keys, simd::Rows<const float> queries, int64_t rows,
                      simd::Rows<float> scores) const {
    const int64_t depth = keys_.rows(), count = keys_.columns();
    if (keys_.has_dense_columns()) {
      const simd::Rows<const float> by_key{keys, keys_.strides.back()};
      return simd::score_rows(by_key, count, depth, queries, rows, scores,
                              by_key.from(std::min(kAhead, count)));
    }
    // The keys are stored transposed, so the scores are a weighted sum of those rows.
    const simd::Rows<const float> by_feature{keys, keys_.row_stride()};
    simd::weigh_rows(by_feature, depth, count, queries, rows, nullptr, scores,
                     by_feature.from(0, std::min(4 * kAhead, count)));
  }

  // Whole tiles.
  int64_t queries_at_once() const { return rounds_ ? 64 : 48; }

  int64_t floats_per_worker() const {
    return floats_for(key_panels_) + floats_for(value_panels_) + queries_at_once() * score_stride_;
  }

  void pack(const Matrices& matrices, const float* data, int64_t head, const Panels& panels,
            float* packed) const {
    const bool is_transposed = !matrices.has_dense_rows();
    const StoredMatrix<float> from{{data + matrices.offset_of(head, batch_),
                                    is_transposed ? matrices.strides.back() : matrices.row_stride()},
                                   is_transposed};
    if (rounds_) return round_matrix(from, panels.k, panels.n, reinterpret_cast<std::uint16_t*>(packed));
    pack_matrix(from, panels, packed);
  }

  int64_t floats_for(const Panels& panels) const {
    return round_up(rounds_ ? panels_for<simd::BFloat16Gemm>(panels.k, panels.n).size() / 2 : panels.size(),
                    16);
  }

  Weights weights_in(const float* packed, const Panels& panels) const {
    if (rounds_) return {RoundedPanels{reinterpret_cast<const std::uint16_t*>(packed)}, panels};
    return {packed, panels};
  }

  Matrices queries_;
  Matrices keys_;
  Matrices values_;
  Matrices result_;
  Epilogue on_scores_;
  bool rounds_;
  Shape batch_;
  Panels key_panels_;
  Panels value_panels_;
  int64_t score_stride_;
  int64_t blocks_;
  int workers_;
};

// The product that weighs the values by the softmax of `scores`. Adds the nodes on the way to `nodes`.
const Node* weighing_product(const Planner& planner, ValueId scores, std::vector<const Node*>& nodes) {
  const Node* softmax = planner.free_only_reader(scores, "Softmax");
  if (softmax == nullptr) return nullptr;
  const AxisSplit split = softmax->op->as<ops::Softmax>().split(planner.shape(scores));
  if (split.inner != 1 || split.length != planner.shape(scores).back()) return nullptr;
  nodes.push_back(softmax);
  ValueId weights = softmax->outputs[0];
  const Node* reader = planner.graph().only_reader(weights);
  while (planner.is_free(reader) && is_identity(planner, *reader) && reader->inputs[0] == weights) {
    nodes.push_back(reader);
    weights = reader->outputs[0];
    reader = planner.graph().only_reader(weights);
  }
  if (!planner.is_free(reader) || !reader->is("MatMul") || reader->inputs[0] != weights) return nullptr;
  nodes.push_back(reader);
  return reader;
}

}  // namespace

void claim_attention(Planner& planner, const Node& product) {
  const Shape& scores = planner.shape(product.outputs[0]);
  const auto is_matrices = [&](ValueId value) {
    return planner.is_float(value) && planner.shape(value).size() == scores.size();
  };
  if (scores.size() < 2 || !is_matrices(product.inputs[0]) || !is_matrices(product.inputs[1]) ||
      planner.graph().is_weight(product.inputs[1])) {
    return;
  }
  const ChainRules rules{.columns = scores.back()};
  const PostOpChain chain = follow_chain(planner, {{}, {&product}, product.outputs[0]}, rules);
  Claim claim{.kernel = simd::kernel_name("attention")};
  const Node* weighing = weighing_product(planner, chain.result(), claim.nodes);
  if (weighing == nullptr || planner.shape(chain.result()) != scores || !is_matrices(weighing->inputs[1]) ||
      !std::equal(scores.begin(), scores.end() - 1, planner.shape(weighing->outputs[0]).begin())) {
    return;
  }

  const Matrices queries = operand(planner, product.inputs[0], true, true);
  const Matrices keys = operand(planner, product.inputs[1], true, false);
  const Matrices values = operand(planner, weighing->inputs[1], false, false);
  const Matrices result = destination(planner, weighing->outputs[0]);
  adopt_chain(claim, planner, chain, Layout::RowMajor);
  for (const Matrices* part : {&queries, &keys, &values, &result}) {
    claim.nodes.insert(claim.nodes.end(), part->nodes.begin(), part->nodes.end());
  }
  claim.inputs = {{queries.value}, {keys.value}, {values.value}};
  claim.outputs = {{result.value}};

  std::vector<PostOp> post_ops = chain.post_ops();
  if (const float factor = queries.factor * keys.factor; factor != 1)
    post_ops.insert(post_ops.begin(), PostOp{{ElementOp::Mul, factor}});
  // Fewer queries would not pay for the rounding of the keys and values.
  const bool rounds = planner.rounds_products() && queries.rows() >= 16 &&
                      std::max(keys.rows(), keys.columns()) <= kLongestPackedRow;
  if (rounds) note_rounding(claim, "attention", Rounding::BFloat16);
  Attention attention(queries, keys, values, result, Epilogue(post_ops, rules, claim), rounds);
  claim.scratch_bytes = attention.scratch_bytes();
  claim.run = std::move(attention);
  planner.add(std::move(claim));
}

}  // namespace sardonyx::onednn
