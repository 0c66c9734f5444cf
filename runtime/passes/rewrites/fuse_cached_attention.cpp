// The Concat, MatMul and Softmax of attention over a KV cache become the standard's Attention, which can
// extend the cache in place. Nothing that is left reads the present, so sizes are taken from the graph's
// inputs instead.
#include <algorithm>

#include "core/error.h"
#include "ops/nn/attention.h"
#include "runtime/passes/rewrites/cached_attention.h"

namespace sardonyx::passes {
namespace {

Term axis_size(Rewriter& graph, ValueId value, int64_t axis) {
  return call("Shape", {graph[value]}, {{"start", axis}, {"end", axis + 1}});
}

/// As a vector of one element, from the earliest value that has it.
Term size_with(Rewriter& graph, int64_t identity, const Node& concat) {
  if (identity >= 0) return graph.add_constant(make_constant(Tensor({1}, Ints{identity})));
  std::vector<ValueId> sources = graph.inputs();
  sources.insert(sources.end(), concat.inputs.begin(), concat.inputs.end());
  for (const ValueId source : sources) {
    const Ints shape = graph.identities(source).shape.value_or(Ints{});
    if (const auto found = std::ranges::find(shape, identity); found != shape.end())
      return axis_size(graph, source, found - shape.begin());
  }
  // All that is left is the length of the present.
  return axis_size(graph, concat.input(0), 2) +
         size_with(graph, graph.identities(concat.input(1)).shape->at(2), concat);
}

void replace_shape(Rewriter& graph, const Node& shape, const CachePath& path) {
  graph.replace({&shape}, shape.outputs, [&] {
    std::vector<Term> sizes{graph.add_constant(make_constant(Tensor({0}, Ints{})))};
    for (const int64_t identity : *graph.identities(shape.output(0)).elements)
      sizes.push_back(size_with(graph, path.usual_form_of(identity), *path.concat));
    return ops::concat(sizes);
  });
}

/// The Slice that cuts `value`'s last axis down to the number of keys, if there is one.
const Node* cropping_slice(Rewriter& graph, ValueId value, const CachePath& keys) {
  const Node* slice = graph.producer(value);
  if (slice == nullptr || !slice->is("Slice") || slice->opset < 10 || graph.rank(value) != 4) return nullptr;
  const Ints end = graph.identities(slice->input(2)).elements.value_or(Ints{});
  const std::optional<Ints> axes = graph.integers(slice->input(3));
  const bool crops = graph.integers(slice->input(1)) == Ints{0} && end.size() == 1 &&
                     keys.usual_form_of(end[0]) == graph.identities(keys.concat->output(0)).shape->at(2) &&
                     (axes == Ints{3} || axes == Ints{-1}) &&
                     (slice->input(4) == kAbsent || graph.integers(slice->input(4)) == Ints{1});
  return crops ? slice : nullptr;
}

/// Each layer crops one mask to its keys. The operator does that itself, so that all layers share the mask.
ValueId uncropped_mask(Rewriter& graph, const CachedAttention& found, ops::Attention& op) {
  const Node* where = graph.producer(found.mask);
  const auto is_number = [&](int input) {
    return graph.constant(where->input(input)) && graph.constant(where->input(input))->size() == 1;
  };
  const bool is_choice = where != nullptr && where->is("Where") && is_number(1) && is_number(2);
  const Node* slice = cropping_slice(graph, is_choice ? where->input(0) : found.mask, found.keys);
  if (slice == nullptr) return found.mask;
  op.crops_mask = true;
  graph.absorb(*slice);
  if (!is_choice) return slice->input(0);
  graph.absorb(*where);
  return ops::where(graph[slice->input(0)], graph[where->input(1)], graph[where->input(2)]).value();
}

Replacement fuse(Rewriter& graph, const CachedAttention& found) {
  ops::Attention op{.scale = static_cast<float>(found.scale),
                    .left_window = -1,
                    .right_window = -1,
                    .skips_empty_past = true};
  if (const ElementType type = graph.type(found.last->output(0)); type != graph.type(found.queries))
    op.result_type = type;
  using enum ops::Attention::UndefinedWeights;
  op.undefined_weights = found.has_guard ? Zeros : Stay;
  const Node &keys = *found.keys.concat, &values = *found.values.concat;
  const ValueId mask = uncropped_mask(graph, found, op);
  const std::vector results{graph.add_value({}), graph.add_value({}), graph.add_value({})};
  graph.add_node(
      {.op_type = "Attention",
       .inputs = {found.queries, keys.input(1), values.input(1), mask, keys.input(0), values.input(0)},
       .outputs = {results[0].value(), results[1].value(), results[2].value()},
       .attributes = {{"scale", *op.scale},
                      {"result_type", static_cast<int64_t>(op.result_type.value_or(ElementType::Undefined))},
                      {"crops_mask", int64_t{op.crops_mask ? 1 : 0}},
                      {"undefined_weights", static_cast<int64_t>(op.undefined_weights)}},
       .op = ops::make_operation(op)});
  for (const Node* node : found.nodes) graph.absorb(*node);
  Replacement replacement(results, results[0]);
  replacement.goes_last = true;
  return replacement;
}

}  // namespace

void fuse_cached_attention(Rewriter& graph) {
  graph.for_each_node([&](const Node& node) {
    std::optional<CachedAttention> found;
    try {
      found = match_cached_attention(graph, node);
    } catch (const Error& error) {
      graph.replace({&node}, node.outputs, [&] { return keep("{}", error.what()); });
    }
    if (!found) return;
    const std::vector outputs{found->last->output(0), found->keys.last->output(0),
                              found->values.last->output(0)};
    for (const CachePath* path : {&found->keys, &found->values}) {
      for (const Node* shape : path->shape_readers) replace_shape(graph, *shape, *path);
    }
    graph.replace({found->keys.last, found->values.last, found->last}, outputs,
                  [&] { return fuse(graph, *found); });
  });
}

}  // namespace sardonyx::passes
