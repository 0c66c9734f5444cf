#include "tools/finite_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "conformance/compare.h"
#include "core/convert.h"
#include "core/type_set.h"
#include "ops/registry.h"
#include "tools/console.h"
#include "tools/json.h"
#include "tools/node_walk.h"
#include "tools/text.h"

namespace sardonyx::tools {
namespace {

enum class Sought { NanOrInfinity, Nan };

struct NonFinite {
  double number;
  Shape index;
};

struct FiniteFinding {
  const Node* node;
  ValueId output;
  NonFinite element;
  /// An input or a weight that has such an element already.
  ValueId tainted_input;
};

// A NaN if there is one, since that says more than an infinity.
std::optional<NonFinite> find_in_tensor(const Tensor& tensor, Sought sought) {
  if (kComplex.contains(tensor.type())) return find_in_tensor(conformance::complex_parts(tensor), sought);
  if (!(kFloats | kTinyFloats).contains(tensor.type())) return std::nullopt;
  const std::vector<double> numbers = widen<double>(tensor);
  auto found = std::ranges::find_if(numbers, [](double number) { return std::isnan(number); });
  if (found == numbers.end() && sought == Sought::NanOrInfinity) {
    found = std::ranges::find_if(numbers, [](double number) { return std::isinf(number); });
  }
  if (found == numbers.end()) return std::nullopt;
  return NonFinite{*found, index_at(found - numbers.begin(), tensor.shape())};
}

std::optional<NonFinite> find_in(const Value& value, Sought sought) {
  if (value.is_tensor()) return find_in_tensor(value.tensor(), sought);
  if (value.is_map()) return find_in_tensor(value.map().values, sought);
  if (!value.is_sequence()) return std::nullopt;
  for (const Value& item : value.sequence().items) {
    if (auto found = find_in(item, sought)) return found;
  }
  return std::nullopt;
}

std::optional<FiniteFinding> examine(const Node& node, const NodeWalk& walk, Sought sought) {
  for (const ValueId output : node.outputs) {
    const auto element = output == kAbsent ? std::nullopt : find_in(walk.value(output), sought);
    if (!element) continue;
    const Sought alike = std::isnan(element->number) ? Sought::Nan : Sought::NanOrInfinity;
    const auto tainted = std::ranges::find_if(
        node.inputs, [&](ValueId input) { return input != kAbsent && find_in(walk.value(input), alike); });
    return FiniteFinding{&node, output, *element, tainted == node.inputs.end() ? kAbsent : *tainted};
  }
  return std::nullopt;
}

void print_finding(const Graph& graph, const FiniteFinding& finding) {
  const auto& [node, output, element, tainted_input] = finding;
  const char* kind = std::isnan(element.number) ? "NaN" : "infinity";
  print_line(printable(fmt::format("The first {} comes from {}", kind, describe(graph, *node))));
  print_line(fmt::format("  element {} of {:?} is {}", to_string(element.index), graph.name_of(output),
                         std::isnan(element.number) ? "NaN" : fmt::to_string(element.number)));
  if (tainted_input != kAbsent) {
    print_line(fmt::format("  its input {:?} holds {} already", graph.name_of(tainted_input), kind));
  }
}

void print_findings_as_json(const Graph& graph, const std::vector<FiniteFinding>& findings) {
  std::vector<Json> entries;
  entries.reserve(findings.size());
  for (const auto& [node, output, element, tainted_input] : findings) {
    entries.push_back(Json::object(
        {{"node", node->name},
         {"operator", node->op->name()},
         {"output", graph.name_of(output)},
         {"index", Json::array_of(element.index)},
         {"value", element.number},
         {"tainted_input", tainted_input == kAbsent ? Json(nullptr) : Json(graph.name_of(tainted_input))}}));
  }
  print_line(Json::object({{"not_finite", Json::array(entries)}}).text());
}

}  // namespace

bool check_finite(const Model& model, const std::vector<NamedValue>& inputs, const Options& options,
                  Watchdog& watchdog) {
  ops::require_supported(graph_of(model));
  const Model named = with_unique_names(model);
  const Graph& graph = graph_of(named);
  NodeWalk walk(named, inputs, make_runner(options.compile, options.max_memory, watchdog));
  std::vector<FiniteFinding> findings;
  for (const std::size_t position : walk.positions()) {
    const Node& node = graph.nodes[position];
    try {
      walk.run(position);
    } catch (const Error& error) {
      // An infinity can make a later node fail, and is then the better answer.
      if (findings.empty() || error.kind() == ErrorKind::Cancelled) throw;
      break;
    }
    // Like an initializer, a Constant node produces nothing: it may well be a Clip's bound.
    if (node.is("Constant")) continue;
    const auto finding = examine(node, walk, findings.empty() ? Sought::NanOrInfinity : Sought::Nan);
    if (finding) findings.push_back(*finding);
    if (finding && std::isnan(finding->element.number)) break;
  }
  if (findings.empty()) return true;
  if (options.json) {
    print_findings_as_json(graph, findings);
  } else {
    for (const FiniteFinding& finding : findings) print_finding(graph, finding);
  }
  return false;
}

}  // namespace sardonyx::tools
