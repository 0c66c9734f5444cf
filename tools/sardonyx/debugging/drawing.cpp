#include "tools/sardonyx/debugging/drawing.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "tools/sardonyx/support/text.h"

namespace sardonyx::tools {
namespace {

constexpr std::size_t kLongestName = 44;
constexpr std::size_t kOperatorsInLine = 4;
constexpr std::size_t kMostNamesInBox = 6;

constexpr std::string_view kPreamble = R"(digraph model {
  graph [ranksep=0.25, nodesep=0.4, pad=0.2, fontname="Helvetica", fontsize=10, labelloc=t];
  node [shape=box, style="rounded,filled", fontname="Helvetica", fontsize=12, color="#8090a0", height=0.3];
  edge [fontname="Helvetica", fontsize=10, color="#607080", arrowsize=0.7];
)";

// For a label in Graphviz's HTML, where a backslash starts an escape too. A long name keeps its end, which is
// what tells it from its neighbours.
std::string plain_text(std::string_view name) {
  std::u32string shown = decode_utf8(printable(name));
  if (shown.size() > kLongestName) shown = U"..." + shown.substr(shown.size() - kLongestName);
  std::string text;
  for (const char character : encode_utf8(shown)) {
    switch (character) {
      case '&': text += "&amp;"; break;
      case '<': text += "&lt;"; break;
      case '>': text += "&gt;"; break;
      case '"': text += "&quot;"; break;
      case '\\': text += "\\\\"; break;
      default: text += character;
    }
  }
  return text;
}

std::string small_line(std::string_view text, std::string_view colour) {
  return fmt::format(R"(<br/><font point-size="9" color="{}">{}</font>)", colour, plain_text(text));
}

std::string box_attributes(std::size_t number, const Step& step) {
  if (is_view(step)) {
    return fmt::format(R"(label=<{}>, style="rounded,dashed", fontsize=10, fontcolor="#506070")",
                       plain_text(step.operators.front()));
  }
  std::string text = "<b>";
  for (std::size_t i = 0; i < step.operators.size(); ++i) {
    if (i > 0) text += i % kOperatorsInLine == 0 ? "</b><br/><b>+ " : " + ";
    text += plain_text(step.operators[i]);
  }
  const bool is_reference = step.backend == to_string(Backend::Reference);
  text += "</b>" +
          small_line(fmt::format("step {}, {}", number, is_reference ? step.backend : step.kernel), "black");
  const std::size_t shown = step.nodes.size() <= kMostNamesInBox ? step.nodes.size() : kMostNamesInBox - 1;
  for (std::size_t i = 0; i < shown; ++i) text += small_line(step.nodes[i], "#506070");
  if (shown < step.nodes.size())
    text += small_line(fmt::format("and {} more", step.nodes.size() - shown), "#506070");
  return fmt::format(R"(label=<{}>, fillcolor="{}")", text, is_reference ? "#ffe4c0" : "#d8e8fa");
}

// The values that a run shows us have their real shapes. Those in between follow from the inputs'.
std::map<std::string, ValueInfo> shapes_of(const Trace& trace, const std::vector<NamedValue>& inputs) {
  std::map<std::string, ValueInfo> infos;
  ShapeQuery query;
  for (const auto& [name, value] : inputs) {
    if (const auto shape = info_of(name, value, {}).shape) query.shapes[name] = *shape;
  }
  for (const ValueInfo& info : trace.model.infer_shapes(query).values) infos[info.name] = info;
  for (const auto& [name, value] : trace.outputs) infos[name] = info_of(name, value, {});
  return infos;
}

class Drawing {
 public:
  Drawing(const Trace& trace, const std::vector<NamedValue>& inputs)
      : trace_(trace), graph_(graph_of(trace.model)), infos_(shapes_of(trace, inputs)) {
    std::set<std::string_view> names;
    for (const NamedValue& input : inputs) names.insert(input.name);
    for (const ValueId input : graph_.inputs) {
      const bool is_fed = names.contains(graph_.name_of(input));
      if (is_fed && !is_ignored(graph_.values[input].declared)) fed_.insert(input);
    }
  }

  std::string draw() {
    for (const ValueId input : fed_) add_terminal(fmt::format("input{}", input), input);
    for (std::size_t index = 0; index < trace_.steps.size(); ++index) add_step(index);
    for (std::size_t i = 0; i < graph_.outputs.size(); ++i) {
      add_terminal(fmt::format("output{}", i), graph_.outputs[i]);
      add_edge(graph_.outputs[i], fmt::format("output{}", i));
    }
    return fmt::format("{}{}}}\n", kPreamble, body_);
  }

 private:
  void add_terminal(const std::string& id, ValueId value) {
    body_ += fmt::format("  {} [label=<{}>, style=filled, fillcolor=\"#e0f0d8\"];\n", id,
                         plain_text(graph_.name_of(value)));
  }

  void add_step(std::size_t index) {
    const TracedStep& traced = trace_.steps[index];
    if (traced.positions.empty()) return;
    const std::string id = fmt::format("step{}", index + 1);
    body_ += fmt::format("  {} [{}];\n", id, box_attributes(index + 1, traced.step));
    std::set<ValueId> operands;
    for (const std::size_t position : traced.positions) {
      for (const ValueId input : graph_.nodes[position].inputs) {
        if (input != kAbsent && trace_.step_of_value[input] != index) operands.insert(input);
      }
    }
    for (const ValueId operand : operands) add_edge(operand, id);
  }

  // Weights and folded values have none.
  void add_edge(ValueId value, const std::string& target) {
    const std::optional<std::size_t> step = trace_.step_of_value[value];
    if (!step && !fed_.contains(value)) return;
    const std::string source = step ? fmt::format("step{}", *step + 1) : fmt::format("input{}", value);
    body_ += fmt::format("  {} -> {} [label=<  {}>];\n", source, target, plain_text(edge_text(value)));
  }

  std::string edge_text(ValueId value) {
    const auto& [name, type, shape] = infos_[graph_.name_of(value)];
    if (!shape) return to_string(type);
    const bool is_usual = type == ValueType{ValueKind::Tensor, ElementType::Float32};
    return (is_usual ? "" : to_string(type) + ' ') + to_string(*shape);
  }

  const Trace& trace_;
  const Graph& graph_;
  std::map<std::string, ValueInfo> infos_;
  std::set<ValueId> fed_;
  std::string body_;
};

}  // namespace

std::string draw_as_dot(const Trace& trace, const std::vector<NamedValue>& inputs) {
  return Drawing(trace, inputs).draw();
}

}  // namespace sardonyx::tools
