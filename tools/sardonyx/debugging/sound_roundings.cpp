#include "tools/sardonyx/debugging/sound_roundings.h"

#include <algorithm>
#include <cmath>

#include "core/convert.h"
#include "core/type_set.h"
#include "ops/math/cast.h"
#include "ops/term.h"
#include "runtime/model_access.h"
#include "runtime/passes/widening.h"

namespace sardonyx::tools {
namespace {

double largest_finite(const Tensor& tensor) {
  double largest = 0;
  for (const double x : widen<double>(tensor))
    largest = std::isfinite(x) ? std::max(largest, std::abs(x)) : largest;
  return largest;
}

/// For each node, by how much its input may be off if it is a QuantizeLinear, and otherwise 0.
std::vector<double> reaches_of(const ModelCut& cut, const ModelRunner& reference, double tolerance) {
  const Graph& graph = graph_of(cut.model);
  std::vector<double> reaches(graph.nodes.size());
  if (std::ranges::none_of(graph.nodes, [](const Node& node) { return node.is("QuantizeLinear"); }))
    return reaches;
  NodeWalk walk(cut.model, cut.inputs, reference);
  for (const std::size_t position : walk.positions()) {
    walk.run(position);
    const Node& node = graph.nodes[position];
    if (!node.is("QuantizeLinear") || graph.values[node.inputs[0]].constant) continue;
    const Value x = walk.value(node.inputs[0]), scale = walk.value(node.inputs[1]);
    if (!kFloats.contains(x.type().element)) continue;
    // What saturates is no measure for the rest.
    const double levels = std::ldexp(1, 8 * element_size(walk.value(node.outputs[0]).type().element));
    reaches[position] =
        tolerance * std::min(largest_finite(x.tensor()), levels * largest_finite(scale.tensor()));
  }
  return reaches;
}

Model with_nudged_inputs(const Model& model, std::span<const double> nudges) {
  LoadedModel copy = ModelAccess::unwrap(model);
  ops::Tape tape{copy.graph, "nudge"};
  for (std::size_t position = 0; position < nudges.size(); ++position) {
    Node node = copy.graph.nodes[position];
    if (nudges[position] != 0) node.inputs[0] = (ops::Term(tape, node.inputs[0]) + nudges[position]).value();
    tape.nodes.push_back(std::move(node));
  }
  copy.graph.nodes = std::move(tape.nodes);
  return ModelAccess::wrap(std::move(copy));
}

double last_place_of(ElementType type, double number) {
  if (!kHalfFloats.contains(type) || !std::isfinite(number)) return 0;
  const bool is_float16 = type == ElementType::Float16;
  return std::ldexp(1, std::max(std::ilogb(number), is_float16 ? -14 : -126) - (is_float16 ? 10 : 7));
}

}  // namespace

bool rounds_inside(const Node& node) {
  const auto is_half = [](const GraphValue& value) {
    return kHalfFloats.contains(value.constant ? value.constant->type() : value.declared.type.element);
  };
  const auto rounds = [](const Node& inner) {
    return inner.is("QuantizeLinear") || inner.is("DynamicQuantizeLinear") || rounds_inside(inner) ||
           (inner.is("Cast") && kHalfFloats.contains(*inner.op->as<ops::Cast>().to));
  };
  return std::ranges::any_of(node.subgraphs(), [&](const GraphPtr& subgraph) {
    return std::ranges::any_of(subgraph->values, is_half) || std::ranges::any_of(subgraph->nodes, rounds);
  });
}

std::vector<Outputs> other_sound_results(const ModelCut& cut, const ModelRunner& reference,
                                         double tolerance) {
  std::vector<Outputs> results;
  LoadedModel widened = ModelAccess::unwrap(cut.model);
  // Fused attention rounds no score, though its nodes may look for NaN.
  const bool is_attention =
      std::ranges::any_of(widened.graph.nodes, [](const Node& node) { return node.is("Softmax"); });
  if (widen_half_floats(widened.graph, is_attention ? Widening::Unwatched : Widening::All, false))
    results.push_back(reference(ModelAccess::wrap(std::move(widened)), cut.inputs, {}));

  const std::vector<double> reaches = reaches_of(cut, reference, tolerance);
  const auto count = std::ssize(reaches) - std::ranges::count(reaches, 0);
  // Each QuantizeLinear against all the others, since what follows may fall where it rises.
  for (std::size_t position = 0; position < reaches.size(); ++position) {
    if (reaches[position] == 0) continue;
    for (int choice = 0; choice < (count > 1 ? 4 : 2); ++choice) {
      std::vector<double> nudges = reaches;
      for (std::size_t i = 0; i < nudges.size(); ++i)
        nudges[i] *= (choice & (i == position ? 1 : 2)) != 0 ? -1 : 1;
      results.push_back(reference(with_nudged_inputs(cut.model, nudges), cut.inputs, {}));
    }
  }
  return results;
}

Value nearest_sound_value(const Value& actual, std::span<const Value> sound) {
  const ElementType type = actual.type().element;
  const auto is_alike = [&](const Value& other) {
    return other.type() == actual.type() && other.shape() == actual.shape();
  };
  const bool has_numbers =
      (kFloats | kTinyFloats).contains(type) || (kIntegers.contains(type) && element_size(type) < 8);
  if (!actual.is_tensor() || !has_numbers || !std::ranges::all_of(sound, is_alike)) return sound.front();

  const std::vector<double> found = widen<double>(actual.tensor());
  std::vector<double> low = widen<double>(sound.front().tensor()), high = low;
  std::vector<bool> is_met(found.size());
  for (const Value& other : sound) {
    const std::vector<double> numbers = widen<double>(other.tensor());
    for (std::size_t i = 0; i < found.size(); ++i) {
      is_met[i] = is_met[i] || std::abs(found[i] - numbers[i]) <= last_place_of(type, numbers[i]) ||
                  found[i] == numbers[i] || (std::isnan(found[i]) && std::isnan(numbers[i]));
      if (!std::isfinite(numbers[i])) continue;
      low[i] = std::isfinite(low[i]) ? std::min(low[i], numbers[i]) : numbers[i];
      high[i] = std::isfinite(high[i]) ? std::max(high[i], numbers[i]) : numbers[i];
    }
  }
  for (std::size_t i = 0; i < found.size(); ++i)
    low[i] = is_met[i] ? found[i] : found[i] > low[i] ? std::min(found[i], high[i]) : low[i];
  return make_tensor<double>(type, actual.shape(), low);
}

}  // namespace sardonyx::tools
