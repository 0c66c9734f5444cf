// Shape inference, with a symbol for the number of rows, shows which axis of each value holds them. The
// operators' rules then say whether a node keeps them apart.
#include "tools/sardonyx/running/row_independence.h"

#include <algorithm>

#include "core/error.h"
#include "graph/shapes/solver.h"
#include "graph/symbolic/polynomial.h"
#include "tools/sardonyx/debugging/model_cut.h"
#include "tools/sardonyx/running/row_rules.h"

namespace sardonyx::tools {
namespace {

using enum RowUse::Kind;

class RowProof {
 public:
  explicit RowProof(const Graph& graph)
      : graph_(graph),
        solver_(graph, pool_, Purpose::Inference),
        facts_(solver_.facts()),
        rows_(pool_.add_symbol(SymbolKind::AnonymousInput, kInputSize).dim()),
        uses_(graph.values.size()),
        culprits_(graph.values.size()) {}

  void assume_rows(ValueId input, const Shape& row_shape) {
    Dims shape = to_dims(row_shape);
    shape.front() = rows_;
    facts_.unify_type(input, graph_.values[input].declared.type);
    facts_.unify_shape(input, shape);
    uses_[input] = {Rows, 0};
  }

  void assume_shared(ValueId input, const Value& value) {
    if (value.is_tensor()) facts_.set_constant(input, make_constant(value.tensor()));
  }

  std::optional<std::string> find_obstacle() {
    try {
      solver_.solve();
    } catch (const Error&) {
      return fmt::format("{} does not take any number of rows", describe(graph_, solver_.current_node()));
    }
    if (resolved(rows_) != rows_) return "the model takes a fixed number of rows";
    for (const Node& node : graph_.nodes) follow(node);
    for (const ValueId output : graph_.outputs) {
      if (culprits_[output] != nullptr)
        return fmt::format("{} may mix rows", describe(graph_, *culprits_[output]));
      if (!has_row_for_each(output))
        return fmt::format("output {:?} has no row for each", graph_.name_of(output));
    }
    return std::nullopt;
  }

 private:
  bool has_row_for_each(ValueId value) const {
    const Fact& fact = facts_.stated(value);
    if (uses_[value].kind != Rows || uses_[value].axis != 0) return false;
    return fact.type.kind == ValueKind::Sequence || (fact.shape && resolved(fact.shape->front()) == rows_);
  }

  // As far as its shape says.
  RowUse use_by_shape(ValueId value) const {
    const Dims shape = resolved(facts_.stated(value).shape.value_or(Dims()));
    const auto is_open = [](Dim size) { return !size.is_known(); };
    if (std::ranges::count_if(shape, is_open) != 1) return {Mixed};
    const auto size = std::ranges::find_if(shape, is_open);
    const Dim each = floor_div(*size, rows_);
    return each.is_known() && each * rows_ == *size ? RowUse{Rows, static_cast<int>(size - shape.begin())}
                                                    : RowUse{Mixed};
  }

  void set_outputs(const Node& node, RowUse use, const Node* culprit = nullptr) {
    for (const ValueId output : node.outputs) {
      if (output == kAbsent) continue;
      // Such is one size out of a shape.
      const bool is_fixed = use.kind == Count && facts_.integers(output);
      uses_[output] = is_fixed ? RowUse() : use;
      culprits_[output] = culprit;
    }
  }

  bool reads(const Node& node, RowUse::Kind kind) const {
    return std::ranges::any_of(node.inputs,
                               [&](ValueId input) { return input != kAbsent && uses_[input].kind == kind; });
  }

  bool reads_count_as_data(const Node& node) const {
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      if (node.inputs[i] != kAbsent && uses_[node.inputs[i]].kind == Count && !is_shape_input(node, i))
        return true;
    }
    return false;
  }

  void follow(const Node& node) {
    for (const ValueId input : node.inputs) {
      if (input != kAbsent && uses_[input].kind == Mixed) return set_outputs(node, {Mixed}, culprits_[input]);
    }
    if (!node.op || node.op->traits().random) return set_outputs(node, {Mixed}, &node);
    if (!reads(node, Rows) && !reads(node, Count)) return;
    if (node.is("Shape") || node.is("Size") || (!reads(node, Rows) && reads_count_as_data(node)))
      return set_outputs(node, {Count});
    if (node.is("Identity") || (node.is("ai.onnx.ml.ZipMap") && is_table(node.input(0))))
      return set_outputs(node, uses_[node.input(0)]);
    if (reads_count_as_data(node) || !follow_rows(node)) set_outputs(node, {Mixed}, &node);
  }

  bool is_table(ValueId value) const {
    return has_row_for_each(value) && facts_.stated(value).shape.value_or(Dims()).size() == 2;
  }

  bool follow_rows(const Node& node) {
    for (const ValueId output : node.outputs) {
      if (output == kAbsent) continue;
      uses_[output] = use_by_shape(output);
      if (uses_[output].kind == Mixed) return false;
    }
    if (reads(node, Rows)) return keeps_rows_apart({node, facts_, uses_});
    // These give every row the same.
    return node.is("ConstantOfShape") || node.is("Expand") || node.is("Tile");
  }

  const Graph& graph_;
  DimPool pool_;
  Solver solver_;
  FactStore& facts_;
  Dim rows_;
  std::vector<RowUse> uses_;
  /// For a value that is mixed, the first node on the way to it that may have mixed rows.
  std::vector<const Node*> culprits_;
};

}  // namespace

std::optional<std::string> find_row_dependence(const Model& model,
                                               const std::map<std::string, Shape>& row_shapes,
                                               const std::vector<NamedValue>& shared) {
  const Graph& graph = graph_of(model);
  std::map<std::string_view, ValueId> inputs;
  for (const ValueId input : graph.inputs) inputs[graph.name_of(input)] = input;
  RowProof proof(graph);
  for (const auto& [name, shape] : row_shapes) {
    const ValueInfo& declared = graph.values[inputs.at(name)].declared;
    if (declared.shape && (declared.shape->empty() || declared.shape->front().size))
      return fmt::format("input {:?} takes a fixed number of rows", name);
    proof.assume_rows(inputs.at(name), shape);
  }
  for (const auto& [name, value] : shared) proof.assume_shared(inputs.at(name), value);
  return proof.find_obstacle();
}

}  // namespace sardonyx::tools
