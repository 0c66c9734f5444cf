#include "tools/sardonyx/debugging/comparison.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/convert.h"
#include "core/function_ref.h"
#include "core/type_set.h"
#include "graph/shapes/shape_hints.h"
#include "tools/sardonyx/debugging/sound_roundings.h"
#include "tools/sardonyx/debugging/subgraph_cut.h"
#include "tools/sardonyx/support/console.h"

namespace sardonyx::tools {
namespace {

// A single coin falls the same way this often once in a million times.
constexpr int kRunsToShowRandomness = 20;

bool has_random_operator(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const Node& node) {
    const auto inside = [](const GraphPtr& subgraph) { return has_random_operator(*subgraph); };
    return node.op->traits().random || std::ranges::any_of(node.subgraphs(), inside);
  });
}

// Two runs with different rounding errors are not equally far from the exact result.
constexpr double kTimesTheExplained = 4;

/// Integers too are then a matter of degree.
Value as_floats(const Value& value) {
  if (!value.is_tensor() || !kIntegers.contains(value.type().element)) return value;
  return make_tensor<double>(ElementType::Float64, value.shape(), widen<double>(value.tensor()));
}

class Comparer {
 public:
  Comparer(const Model& model, const std::vector<NamedValue>& inputs, const ModelRunner& backend,
           const ModelRunner& reference, std::optional<double> tolerance)
      : inputs_(inputs),
        backend_(backend),
        reference_(reference),
        tolerance_(tolerance),
        trace_(trace_run(model, inputs, backend)),
        graph_(graph_of(trace_.model)),
        walk_(new_walk()) {}

  Comparison run() {
    take_steps(walk_, [&](std::size_t index) { compare_step(index); });
    if (!comparison_.fault) compare_outputs();
    return std::move(comparison_);
  }

 private:
  NodeWalk new_walk() const {
    NodeWalk walk(trace_.model, inputs_, reference_);
    for (const TracedStep& step : trace_.steps) {
      for (const std::size_t position : step.positions)
        walk.keep_until(graph_.nodes[position], step.positions.back());
    }
    return walk;
  }

  void take_steps(NodeWalk& walk, FunctionRef<void(std::size_t)> on_step) const {
    for (const std::size_t position : walk.positions()) {
      walk.run(position);
      const std::optional<std::size_t> index = trace_.step_of_node[position];
      // What the backend saw as a constant must be one in the cuts, or they would get other kernels.
      if (!index) walk.freeze_results(graph_.nodes[position]);
      if (index && ends_backend_step(position, trace_.steps[*index])) on_step(*index);
      if (comparison_.fault) return;
    }
  }

  // The steps inside a Loop or an If are compared as one.
  bool ends_backend_step(std::size_t position, const TracedStep& traced) const {
    return position == traced.positions.back() && !traced.results.empty() &&
           (traced.step.backend != to_string(Backend::Reference) ||
            !graph_.nodes[position].subgraphs().empty());
  }

  // Dropout outside training and seeded operators are random in name only, so further runs decide.
  // `suspects` has what some outputs were in the first run, by their indices.
  std::set<std::size_t> find_random(const Model& model, const std::vector<NamedValue>& inputs,
                                    const std::map<std::size_t, Value>& suspects) const {
    std::set<std::size_t> random;
    if (!has_random_operator(graph_of(model))) return random;
    for (int attempt = 0; attempt < kRunsToShowRandomness && random.size() < suspects.size(); ++attempt) {
      const Outputs again = backend_(model, inputs, {});
      for (const auto& [index, first] : suspects) {
        if (measure_deviation(again[index], first, tolerance_).is_excessive()) random.insert(index);
      }
    }
    return random;
  }

  // Its steps may magnify each other's rounding errors, so they are compared as those of a model are.
  void compare_inside(std::size_t index) {
    const std::optional<ModelCut> cut =
        cut_out_subgraph(trace_.model, trace_.steps[index].positions.back(), walk_.known());
    if (!cut) return;
    Comparison inner = Comparer(cut->model, cut->inputs, backend_, reference_, tolerance_).run();
    comparison_.steps_agreeing += inner.steps_agreeing;
    comparison_.steps_on_other_kernels += inner.steps_on_other_kernels;
    comparison_.worst_step_share = std::max(comparison_.worst_step_share, inner.worst_step_share);
    if (inner.fault) {
      comparison_.fault = std::move(inner.fault);
      const auto same = std::ranges::find(trace_.steps, comparison_.fault->step.nodes,
                                          [](const TracedStep& traced) { return traced.step.nodes; });
      comparison_.fault->number = 1 + (same != trace_.steps.end() ? same - trace_.steps.begin() : index);
    }
    const auto differs = [](const NamedDeviation& output) { return output.deviation.is_excessive(); };
    has_unexplained_subgraph_ |= std::ranges::any_of(inner.outputs, differs);
  }

  void compare_step(std::size_t index) {
    const TracedStep& traced = trace_.steps[index];
    if (rounds_inside(graph_.nodes[traced.positions.back()])) return compare_inside(index);
    show_progress("comparing step " + std::to_string(index + 1) + " of " +
                  std::to_string(trace_.steps.size()));
    const ModelCut cut = cut_out(trace_.model, traced.positions, traced.results, walk_.known());
    bool has_same_kernel = false;
    const Outputs actual = backend_(cut.model, cut.inputs, [&](const Step& step, double /*milliseconds*/) {
      has_same_kernel |= step.kernel == traced.step.kernel && step.nodes == traced.step.nodes;
    });
    std::vector<NamedValue> expected;
    expected.reserve(traced.results.size());
    for (const ValueId result : traced.results)
      expected.push_back({graph_.name_of(result), walk_.value(result)});

    // The steps inside a subgraph hand their errors on.
    const std::optional<double> tolerance = graph_.nodes[traced.positions.back()].subgraphs().empty()
                                                ? tolerance_.value_or(kUsualTolerance)
                                                : tolerance_;
    std::optional<std::vector<Outputs>> others;
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const auto& [name, value] = expected[i];
      Deviation deviation = measure_deviation(actual[i], value, tolerance);
      if (deviation.is_excessive() && tolerance != 0) {
        if (!others) others = other_sound_results(cut, reference_, tolerance.value_or(kUsualTolerance));
        std::vector<Value> sound{value};
        for (const Outputs& other : *others) sound.push_back(other[i]);
        deviation = measure_deviation(actual[i], nearest_sound_value(actual[i], sound), tolerance);
      }
      if (deviation.is_excessive()) {
        if (!find_random(cut.model, cut.inputs, {{i, actual[i]}}).empty()) return;
        comparison_.fault = {index + 1, traced.step, {name, deviation}, cut, expected};
        return;
      }
      comparison_.worst_step_share = std::max(comparison_.worst_step_share, deviation.share);
    }
    ++comparison_.steps_agreeing;
    if (!has_same_kernel && !is_view(traced.step)) ++comparison_.steps_on_other_kernels;
  }

  void allow_for_rounding(std::vector<NamedDeviation>& results) {
    NodeWalk walk = new_walk();
    take_steps(walk, [&](std::size_t index) {
      const TracedStep& traced = trace_.steps[index];
      show_progress("following step " + std::to_string(index + 1) + " of " +
                    std::to_string(trace_.steps.size()));
      const ModelCut cut = cut_out(trace_.model, traced.positions, traced.results, walk.known());
      const Outputs actual = backend_(cut.model, cut.inputs, {});
      for (std::size_t i = 0; i < actual.size(); ++i) walk.replace(traced.results[i], actual[i]);
    });
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (!results[i].deviation.is_excessive()) continue;
      const Value expected = as_floats(walk_.value(graph_.outputs[i]));
      const double explained =
          measure_deviation(as_floats(walk.value(graph_.outputs[i])), expected, tolerance_).share;
      Deviation deviation = measure_deviation(as_floats(trace_.outputs[i].value), expected, tolerance_);
      if (deviation.share > kTimesTheExplained * explained) continue;
      deviation.tolerance = kTimesTheExplained * explained;
      results[i].deviation = deviation;
      comparison_.magnifies_rounding = true;
    }
  }

  // One that is only cast from 16 bits is no more precise than those.
  std::optional<double> tolerance_for(ValueId output) {
    const auto cast = std::ranges::find_if(
        graph_.nodes, [&](const Node& node) { return node.is("Cast") && node.output(0) == output; });
    if (tolerance_ || cast == graph_.nodes.end()) return tolerance_;
    if (hints_.empty()) hints_ = shape_hints(graph_);
    return kHalfFloats.contains(hints_[cast->input(0)].type.element) ? std::optional(kNarrowFloatTolerance)
                                                                     : std::nullopt;
  }

  void compare_outputs() {
    std::vector<NamedDeviation> results;
    std::map<std::size_t, Value> suspects;
    for (std::size_t i = 0; i < trace_.outputs.size(); ++i) {
      const auto& [name, value] = trace_.outputs[i];
      results.push_back(
          {name, measure_deviation(value, walk_.value(graph_.outputs[i]), tolerance_for(graph_.outputs[i]))});
      if (results.back().deviation.is_excessive()) suspects.emplace(i, value);
    }
    const std::set<std::size_t> random = find_random(trace_.model, inputs_, suspects);
    if (random.size() < suspects.size() && tolerance_ != 0 && !has_unexplained_subgraph_)
      allow_for_rounding(results);
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (random.contains(i)) {
        comparison_.random_outputs.push_back(results[i].name);
      } else {
        comparison_.outputs.push_back(results[i]);
      }
    }
  }

  const std::vector<NamedValue>& inputs_;
  const ModelRunner& backend_;
  const ModelRunner& reference_;
  std::optional<double> tolerance_;
  Trace trace_;
  const Graph& graph_;
  NodeWalk walk_;
  Comparison comparison_;
  std::vector<ShapeHint> hints_;
  bool has_unexplained_subgraph_ = false;
};

}  // namespace

Comparison compare_with_reference(const Model& model, const std::vector<NamedValue>& inputs,
                                  const ModelRunner& backend, const ModelRunner& reference,
                                  std::optional<double> tolerance) {
  Comparison comparison = Comparer(model, inputs, backend, reference, tolerance).run();
  show_progress("");
  return comparison;
}

}  // namespace sardonyx::tools
