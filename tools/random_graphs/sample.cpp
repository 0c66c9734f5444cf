#include "tools/random_graphs/sample.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>

#include "core/elements.h"
#include "sardonyx/error.h"
#include "tools/random_graphs/motifs.h"

namespace sardonyx::random_graphs {
namespace {

const Motif& choose_motif(Draft& draft) {
  static const std::vector<Motif> motifs = [] {
    std::vector<Motif> all;
    for (const auto family : {cache_motifs, control_motifs, layer_motifs, movement_motifs, pattern_motifs,
                              quantized_motifs, rewrite_motifs})
      std::ranges::copy(family(), std::back_inserter(all));
    return all;
  }();
  const double heaviest = std::ranges::max(motifs, {}, &Motif::weight).weight;
  for (;;) {
    const Motif& motif = draft.dice.one_of(motifs);
    if (motif.first_opset <= draft.opset && draft.dice.chance(motif.weight / heaviest)) return motif;
  }
}

void add_motif(Draft& draft) {
  try {
    const ValueId result = choose_motif(draft).add(draft);
    if (draft.value(result).tensor().type() == ElementType::Float32) add_chain(draft, result, 3);
  } catch (const WildResult&) {
    return;  // The nodes before the wild one stay.
  }
}

// Most of what nothing reads, so that few nodes are dead, and now and then any other value.
void choose_outputs(Draft& draft) {
  const Graph& graph = draft.graph();
  std::vector<bool> is_read(graph.values.size());
  for (const Node& node : graph.nodes) {
    for (const ValueId input : node.inputs) {
      if (input != kAbsent) is_read[input] = true;
    }
  }
  for (const Node& node : graph.nodes) {
    for (const ValueId value : node.outputs) {
      if (!is_read[value] && (&node == &graph.nodes.back() || draft.dice.chance(0.9))) draft.output(value);
    }
  }
  if (!graph.inputs.empty() && draft.dice.chance(0.02)) draft.output(draft.dice.one_of(graph.inputs));
}

// Its elements are drawn from the first run's, which keeps them in the range that their readers expect.
Tensor resized(Dice& dice, const Tensor& first, const ValueInfo& declared,
               std::map<std::string, int64_t>& sizes) {
  Shape shape;
  for (const auto& [size, symbol] : *declared.shape) {
    if (!size && !sizes.contains(symbol)) sizes[symbol] = dice.pick({0, 1, 1, 2, 3, 7, 11, 12, 16, 19});
    shape.push_back(size ? *size : sizes[symbol]);
  }
  Tensor tensor(first.type(), shape);
  if (shape == first.shape() && first.type() == ElementType::Int64)
    return first;  // It may be a list of sizes.
  for (int64_t i = 0; i < tensor.size(); ++i)
    copy_elements(first, dice.between(0, first.size() - 1), tensor, i, 1);
  return tensor;
}

/// A copy with NaN or an infinity in one place, in a few, or all over.
Tensor poisoned(Dice& dice, const Tensor& tensor) {
  if (tensor.type() != ElementType::Float32 || tensor.size() == 0) return tensor;
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  std::vector<float> numbers(tensor.data<float>().begin(), tensor.data<float>().end());
  for (int64_t count = dice.pick<int64_t>({1, 1, 1, 3, tensor.size()}); count > 0; --count)
    numbers[dice.between(0, tensor.size() - 1)] = dice.pick({std::nanf(""), kInfinity, -kInfinity});
  return {tensor.shape(), numbers};
}

void poison_a_weight(Dice& dice, Graph& graph) {
  static const std::set<std::string_view> readers{"Add",    "Conv", "ConvTranspose", "Div",   "Gemm",
                                                  "MatMul", "Max",  "Mul",           "PRelu", "Sub"};
  const Node& node = dice.one_of(graph.nodes);
  if (!readers.contains(node.op_type)) return;
  const ValueId input = dice.one_of(node.inputs);
  if (input != kAbsent && graph.values[input].constant)
    graph.values[input].constant = make_constant(poisoned(dice, graph.values[input].constant->tensor()));
}

}  // namespace

Sample generate(std::uint64_t seed, bool has_finite_weights) {
  Dice dice(seed);
  Draft draft(dice, dice.pick({12, 13, 17, 18, 20, 21, 23, 24, 29}));
  for (int64_t count = dice.between(1, 4); count > 0 || draft.graph().nodes.empty(); --count)
    add_motif(draft);
  choose_outputs(draft);

  Sample sample{.graph = draft.graph(), .runs = {{}, {}}, .threads = dice.pick({1, 1, 2, 3})};
  std::map<std::string, int64_t> sizes;
  for (const ValueId input : sample.graph.inputs) {
    const Tensor& first = draft.value(input).tensor();
    sample.runs[0].emplace_back(first);
    sample.runs[1].emplace_back(resized(dice, first, sample.graph.values[input].declared, sizes));
  }
  if (sizes.empty()) sample.runs.pop_back();
  if (!sample.graph.inputs.empty()) {
    Inputs inputs = sample.runs.front();
    Value& victim = inputs[dice.between(0, std::ssize(inputs) - 1)];
    victim = poisoned(dice, victim.tensor());
    sample.runs.push_back(std::move(inputs));
  }
  if (!has_finite_weights && dice.chance(0.2)) poison_a_weight(dice, sample.graph);
  return sample;
}

Sample with_outputs(Sample sample, std::vector<ValueId> outputs, const Values& values) {
  for (const ValueId output : outputs) sample.graph.values[output].declared.type = values[output].type();
  sample.graph.outputs = std::move(outputs);
  return sample;
}

bool is_valid(const Sample& sample, std::size_t run) {
  try {
    Stepwise().run(sample.graph, sample.runs[run]);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace sardonyx::random_graphs
