// The three projections of one input that attention starts with become one product, with their weights side
// by side, and a Slice for each. The attention kernel reads the slices where they lie.
#include <algorithm>

#include "core/memory.h"
#include "core/threads/parallel.h"
#include "runtime/passes/rewrites/rewrites.h"

namespace sardonyx::passes {
namespace {

struct Projection {
  std::vector<const Node*> nodes;
  ConstantPtr weights;
  /// Null without one.
  ConstantPtr bias;
  ValueId result;

  int64_t width() const { return weights->shape().back(); }
};

// A product whose result is split into heads. Others are better off with the post-ops that follow them.
std::optional<Projection> projection_at(const Rewriter& graph, const Node& node, ValueId x) {
  const ConstantPtr weights = graph.constant(node.input(1), ElementType::Float32);
  if (!node.is("MatMul") || node.input(0) != x || !weights || weights->shape().size() != 2 ||
      !weights->dequantization().scales.empty())
    return std::nullopt;
  Projection projection{{&node}, weights, nullptr, node.output(0)};
  if (const Node* add = graph.only_reader(projection.result);
      add != nullptr && add->is("Add") && add->opset >= 7) {
    projection.bias =
        graph.constant(add->inputs[add->inputs[0] == projection.result ? 1 : 0], ElementType::Float32);
    if (!projection.bias || projection.bias->shape() != Shape{projection.width()}) return std::nullopt;
    projection.nodes.push_back(add);
    projection.result = add->output(0);
  }
  const auto splits = [](const Node* reader) { return reader->is("Reshape"); };
  return std::ranges::any_of(graph.readers(projection.result), splits) ? std::optional(projection)
                                                                       : std::nullopt;
}

/// Joins matrices or vectors along their last axis, when the result is read. A null part is zeros.
ConstantPtr side_by_side(const std::vector<ConstantPtr>& parts, const Ints& widths, Shape shape) {
  const ConstantPtr narrow = parts.front() ? parts.front()->narrow_source() : nullptr;
  std::vector<ConstantPtr> stored;
  stored.reserve(parts.size());
  for (const ConstantPtr& part : parts) stored.push_back(part && narrow ? part->narrow_source() : nullptr);
  if (std::ranges::all_of(stored, [&](const ConstantPtr& part) {
        return part && part->type() == narrow->type() && element_size(part->type()) == 2;
      }))
    return std::make_shared<const Constant>(side_by_side(stored, widths, std::move(shape)));

  const auto given = std::ranges::find_if(parts, [](const ConstantPtr& part) { return part != nullptr; });
  const ElementType type = (*given)->type();
  const int64_t element = element_size(type), stride = shape.back() * element;
  return std::make_shared<const Constant>(type, std::move(shape), [=](std::span<std::byte> to) {
    constexpr int64_t kRowsPerThread = 64;
    const int64_t rows = stride == 0 ? 0 : std::ssize(to) / stride;
    Tensor buffer = uninitialized_tensor(type, {rows, std::ranges::max(widths)});
    int64_t column = 0;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const int64_t length = widths[i] * element;
      const std::span part = buffer.mutable_bytes().first(rows * length);
      if (parts[i]) {
        parts[i]->read(part);
      } else {
        std::ranges::fill(part, std::byte{});
      }
      parallel_for(rows, kRowsPerThread, [&](int64_t begin, int64_t end) {
        for (int64_t row = begin; row < end; ++row)
          std::ranges::copy(part.subspan(row * length, length), to.subspan(row * stride + column).begin());
      });
      column += length;
    }
  });
}

Replacement merge(Rewriter& graph, ValueId x, const std::vector<Projection>& projections) {
  const int64_t depth = projections.front().weights->shape().front();
  std::vector<ConstantPtr> weights, biases;
  Ints widths, ends{0};
  for (const Projection& projection : projections) {
    if (projection.weights->shape().front() != depth) return keep("their weights are of different heights");
    weights.push_back(projection.weights);
    biases.push_back(projection.bias);
    widths.push_back(projection.width());
    ends.push_back(ends.back() + projection.width());
  }
  const Term product =
      call("MatMul", {graph[x], graph.add_constant(side_by_side(weights, widths, {depth, ends.back()}))});
  const bool has_bias = std::ranges::count(biases, nullptr) < std::ssize(biases);
  const Term all =
      has_bias ? product + graph.add_constant(side_by_side(biases, widths, {ends.back()})) : product;
  std::vector<Term> slices;
  slices.reserve(projections.size());
  for (std::size_t i = 0; i < projections.size(); ++i)
    slices.push_back(call("Slice", {all, Ints{ends[i]}, Ints{ends[i + 1]}, Ints{-1}}));
  return {slices, product};
}

}  // namespace

void merge_qkv(Rewriter& graph) {
  std::set<ValueId> seen;
  graph.for_each_node([&](const Node& node) {
    const ValueId x = node.input(0);
    if (!node.is("MatMul") || !seen.insert(x).second) return;
    std::vector<Projection> projections;
    for (const Node* reader : graph.readers(x)) {
      if (const std::optional<Projection> projection = projection_at(graph, *reader, x))
        projections.push_back(*projection);
    }
    if (projections.size() != 3) return;
    std::vector<const Node*> nodes;
    std::vector<ValueId> results;
    for (const Projection& projection : projections) {
      nodes.insert(nodes.end(), projection.nodes.begin(), projection.nodes.end());
      results.push_back(projection.result);
    }
    graph.replace(nodes, results, [&] { return merge(graph, x, projections); });
  });
}

}  // namespace sardonyx::passes
