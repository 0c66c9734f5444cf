#include "graph/shapes/explanation.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/printable.h"

namespace sardonyx {
namespace {

/// Every value after an unknown one repeats its cause, and so the name in that.
constexpr int kMaxCauseLength = 1000;

/// Where a size appears: in a value's shape, or among its elements.
struct Sighting {
  ValueId value = kAbsent;
  Dim stated;
};

/// Follows a size back through the nodes that passed it on.
class Tracer {
 public:
  explicit Tracer(const Solver& solver) : solver_(solver), producers_(solver.graph().values.size()) {
    for (const Node& node : solver.graph().nodes) {
      for (const ValueId output : node.outputs) {
        if (output != kAbsent) producers_[output] = &node;
      }
    }
  }

  /// An input that has the size at the axis in question is preferred to one that has it anywhere.
  Sighting find(const Node& node, Dim size, int axis_from_end, ValueId except = kAbsent) const {
    Sighting found;
    for (const ValueId input : node.inputs) {
      if (input == kAbsent || input == except) continue;
      const Fact& fact = solver_.facts().stated(input);
      for (const auto* dims : {&fact.shape, &fact.elements}) {
        for (int i = 0; *dims && i < std::ssize(**dims); ++i) {
          if (resolved((**dims)[i]) != size) continue;
          if (dims == &fact.shape && std::ssize(**dims) - i == axis_from_end) return {input, (**dims)[i]};
          if (found.value == kAbsent) found = {input, (**dims)[i]};
        }
      }
    }
    return found;
  }

  std::string origin(Sighting sighting, Dim size, int axis_from_end) const {
    while (const Node* producer = producers_[sighting.value]) {
      const Sighting earlier = find(*producer, size, axis_from_end);
      if (earlier.value == kAbsent) return describe(solver_.graph(), *producer);
      sighting = earlier;
    }
    const GraphValue& source = solver_.graph().values[sighting.value];
    std::string text = fmt::format("{} \"{}\"", source.constant ? "constant" : "input", source.declared.name);
    const Symbol* symbol = as_symbol(sighting.stated);
    if (const Node* cause = symbol ? solver_.last_changed_by(*symbol) : nullptr) {
      text += fmt::format(" (as node \"{}\" requires)", label(solver_.graph(), *cause));
    }
    return text;
  }

 private:
  const Solver& solver_;
  std::vector<const Node*> producers_;
};

std::string next_line(std::string_view text) { return "\n  " + printable(text); }

std::string list_shapes(const Solver& solver, std::span<const ValueId> values) {
  std::vector<std::string> shown;
  for (const ValueId value : values) {
    if (value == kAbsent) continue;
    const Fact fact = solver.facts().fact(value);
    if (!fact.shape) continue;
    shown.push_back(fmt::format("\"{}\" is {} {}", solver.graph().name_of(value), to_string(fact.type),
                                to_string(*fact.shape)));
  }
  return shown.empty() ? "" : next_line(fmt::format("{}", fmt::join(shown, ", ")));
}

std::string trace_sizes(const Solver& solver, const Clash& clash) {
  const Tracer tracer(solver);
  std::vector<std::string> origins;
  ValueId seen = kAbsent;
  for (const Dim size : {resolved(clash.a), resolved(clash.b)}) {
    Sighting sighting = tracer.find(solver.current_node(), size, clash.axis_from_end, seen);
    if (sighting.value == kAbsent) sighting = tracer.find(solver.current_node(), size, clash.axis_from_end);
    if (sighting.value == kAbsent) continue;
    seen = sighting.value;
    origins.push_back(
        fmt::format("{} from {}", to_string(size), tracer.origin(sighting, size, clash.axis_from_end)));
  }
  if (origins.empty()) return "";
  const std::string subject = clash.axis ? fmt::format("axis {} is", *clash.axis) : "it has";
  return next_line(fmt::format("{} {}", subject, fmt::join(origins, " and ")));
}

bool has_gap(const Fact& fact) {
  if (fact.type.kind == ValueKind::Sequence || fact.type.kind == ValueKind::Map) return false;
  return !fact.shape || std::ranges::any_of(*fact.shape, has_unknown);
}

}  // namespace

std::string explain_contradiction(const Solver& solver, const Error& error) {
  const Node& node = solver.current_node();
  const auto* clash = dynamic_cast<const Clash*>(&error);
  std::string message = printable(fmt::format("{}: {}", describe(solver.graph(), node), error.what()));
  try {
    if (!clash || !clash->axis) message += list_shapes(solver, node.inputs);
    return clash ? message + trace_sizes(solver, *clash) : message;
  } catch (const Error&) {
    // The error was that a size overflows, so it cannot be shown.
    return message;
  }
}

std::vector<std::string> explain_unknowns(const Solver& solver) {
  const Graph& graph = solver.graph();
  std::vector<std::string> causes(graph.values.size());
  for (const ValueId input : graph.inputs) {
    if (!has_gap(solver.facts().fact(input))) continue;
    causes[input] =
        fmt::format("input \"{:.{}}\" has no declared shape", graph.name_of(input), kMaxCauseLength);
  }
  for (const Node& node : graph.nodes) {
    const auto inherited = std::ranges::find_if(
        node.inputs, [&](ValueId input) { return input != kAbsent && !causes[input].empty(); });
    for (const ValueId output : node.outputs) {
      if (output == kAbsent || !has_gap(solver.facts().fact(output))) continue;
      if (node.op && inherited != node.inputs.end()) {
        causes[output] = causes[*inherited];
      } else {
        causes[output] = fmt::format(
            "{:.{}} {}", describe(graph, node), kMaxCauseLength,
            node.op ? "needs more than its inputs' shapes to size its output" : "is not supported");
      }
    }
  }
  return causes;
}

}  // namespace sardonyx
