#include "tools/sardonyx/debugging/finite_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/real_parts.h"
#include "core/type_set.h"
#include "tools/sardonyx/support/numbers.h"
#include "tools/sardonyx/support/text.h"

namespace sardonyx::tools {
namespace {

enum class Sought { NanOrInfinity, Nan };

// A NaN if there is one, since that says more than an infinity.
std::optional<NonFinite> find_in_tensor(const Tensor& tensor, Sought sought) {
  if (kComplex.contains(tensor.type())) return find_in_tensor(real_parts(tensor), sought);
  if (!(kFloats | kTinyFloats).contains(tensor.type())) return std::nullopt;
  std::optional<NonFinite> found;
  for_each_number<double>(tensor, 0, tensor.size(), [&](int64_t offset, double number) {
    const bool says_more = std::isnan(number)
                               ? !found || !std::isnan(found->number)
                               : !found && std::isinf(number) && sought == Sought::NanOrInfinity;
    if (says_more) found = NonFinite{number, index_at(offset, tensor.shape())};
  });
  return found;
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

std::optional<FiniteFinding> examine(const Graph& graph, const Node& node, const NodeWalk& walk,
                                     Sought sought) {
  for (const ValueId output : node.outputs) {
    const auto element = output == kAbsent ? std::nullopt : find_in(walk.value(output), sought);
    if (!element) continue;
    FiniteFinding finding{node.name, node.op_type, graph.name_of(output), *element};
    const Sought alike = std::isnan(element->number) ? Sought::Nan : Sought::NanOrInfinity;
    const auto tainted = std::ranges::find_if(
        node.inputs, [&](ValueId input) { return input != kAbsent && find_in(walk.value(input), alike); });
    if (tainted != node.inputs.end()) finding.tainted_input = graph.name_of(*tainted);
    return finding;
  }
  return std::nullopt;
}

}  // namespace

std::vector<FiniteFinding> find_non_finite_nodes(const Model& model, const std::vector<NamedValue>& inputs,
                                                 const ModelRunner& runner) {
  const Model named = with_unique_names(model);
  const Graph& graph = graph_of(named);
  NodeWalk walk(named, inputs, runner);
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
    const auto finding = examine(graph, node, walk, findings.empty() ? Sought::NanOrInfinity : Sought::Nan);
    if (finding) findings.push_back(*finding);
    if (finding && std::isnan(finding->element.number)) break;
  }
  return findings;
}

std::vector<FiniteFinding> find_non_finite_outputs(const Outputs& outputs) {
  std::vector<FiniteFinding> findings;
  for (const auto& [name, value] : outputs) {
    if (const auto element = find_in(value, Sought::NanOrInfinity))
      findings.push_back({.output = name, .element = *element});
  }
  return findings;
}

std::string finding_text(const FiniteFinding& finding) {
  const auto& [node, op_type, output, element, tainted_input] = finding;
  const bool is_nan = std::isnan(element.number);
  const char* kind = is_nan ? "NaN" : "infinity";
  std::string text =
      node.empty() ? fmt::format("An output holds {}, though no node gives any when it runs alone", kind)
                   : fmt::format("The first {} comes from node {:?} ({})", kind, node, printable(op_type));
  text += fmt::format("\n  element {} of {:?} is {}", to_string(element.index), output,
                      is_nan ? "NaN" : fmt::to_string(element.number));
  if (tainted_input) text += fmt::format("\n  its input {:?} holds {} already", *tainted_input, kind);
  return text;
}

Json finding_json(const FiniteFinding& finding) {
  const auto& [node, op_type, output, element, tainted_input] = finding;
  return Json::object({{"node", node.empty() ? nullptr : Json(node)},
                       {"operator", node.empty() ? nullptr : Json(op_type)},
                       {"output", output},
                       {"index", Json::array_of(element.index)},
                       {"value", element.number},
                       {"tainted_input", tainted_input ? Json(*tainted_input) : nullptr}});
}

}  // namespace sardonyx::tools
