// Makes every edit of the passes. It checks that no value inside what is replaced is needed elsewhere, keeps
// the names of the model's nodes, and logs what it did and what it nearly did.
#pragma once

#include <fmt/format.h>

#include <map>
#include <optional>
#include <set>
#include <span>

#include "runtime/passes/facts.h"
#include "runtime/passes/match.h"
#include "runtime/passes/pass_log.h"

namespace sardonyx::passes {

/// New nodes, written as terms, or the reason to keep the old ones.
struct Replacement {
  Replacement() = default;
  Replacement(const ops::Term& result) : results{result} {}
  /// `main` is the one of several nodes that does the work, and so stands for the old ones. By default it is
  /// the last.
  Replacement(std::vector<ops::Term> all_results, const ops::Term& main_result)
      : results(std::move(all_results)), main(main_result.value()) {}

  std::vector<ops::Term> results;
  ValueId main = kAbsent;
  /// The new nodes go where the last of the old ones was, and not where the first output was computed.
  bool goes_last = false;
  std::string refusal;
};

template <class... Args>
Replacement keep(fmt::format_string<Args...> reason, Args&&... args) {
  Replacement nothing;
  nothing.refusal = fmt::format(reason, std::forward<Args>(args)...);
  return nothing;
}

class Rewriter {
 public:
  Rewriter(Graph& graph, Facts& facts, PassLog& log)
      : graph_(graph), facts_(facts), log_(log), tape_{graph} {}

  /// Returns whether the pass changed anything.
  bool run(std::string_view name, void (*pass)(Rewriter&));

  // Edits. They take effect when the sweep over the nodes ends.

  /// A sweep that asks for a replacement wherever the pattern matches.
  bool replace(const Pattern& pattern, FunctionRef<Replacement(const Match&)> replacement);
  /// A sweep for what no pattern describes, in the graph's order. It passes over nodes that have been
  /// replaced.
  bool for_each_node(FunctionRef<void(const Node&)> visit);
  /// Replaces `nodes` by others that compute `outputs`. An `Error` from `replacement` is a reason to keep
  /// them.
  bool replace(std::vector<const Node*> nodes, std::span<const ValueId> outputs,
               FunctionRef<Replacement()> replacement);
  /// The readers of `duplicate` get the outputs of `original` instead.
  void merge(const Node& duplicate, const Node& original);
  /// The value that stands for `value` since the merges of this sweep.
  ValueId merged(ValueId value) const;

  // Parts for a replacement.

  ops::Term operator[](ValueId value) { return {tape_, value}; }
  ops::Term add_value(GraphValue value) { return (*this)[graph_.add_value(std::move(value))]; }
  ops::Term add_constant(ConstantPtr constant) { return add_value({.constant = std::move(constant)}); }
  /// For a node that `ops::call` cannot make. It must be parsed, and have its outputs.
  void add_node(Node node) { tape_.nodes.push_back(std::move(node)); }

  /// The replacement does the work of this node too, which others may still need. It goes once none does.
  void absorb(const Node& node) { absorbed_.push_back(&node); }

  // Questions. Each has an empty answer for `kAbsent`.

  const Node* producer(ValueId value) const;
  /// A node is listed once for each of its inputs that is this value.
  std::span<const Node* const> readers(ValueId value) const;
  bool is_output(ValueId value) const { return outputs_.contains(value); }
  /// The node that reads it, if nothing else needs it.
  const Node* only_reader(ValueId value) const;
  ConstantPtr constant(ValueId value) const;
  /// The same, if it has this type.
  ConstantPtr constant(ValueId value, ElementType type) const;
  /// Of a float32 constant of one element.
  std::optional<double> scalar(ValueId value) const;
  std::optional<Ints> integers(ValueId value) const;
  /// These hold in every valid run. A size that varies is `ShapeHint::kVaries`.
  ElementType type(ValueId value);
  std::optional<Shape> shape(ValueId value);
  std::optional<int> rank(ValueId value);
  /// These take an inference of their own.
  const SizeIdentities& identities(ValueId value) { return facts_.identities_of(value); }
  /// The graph's inputs and captures.
  std::vector<ValueId> inputs() const;

 private:
  struct NearMiss {
    std::vector<const Node*> nodes;
    std::string reason;
  };

  std::size_t position_of(const Node& node) const { return &node - graph_.nodes.data(); }
  void index_graph();
  bool has_operators_for(const Pattern& pattern) const;
  std::string find_outside_use(std::span<const Node* const> nodes, std::span<const ValueId> outputs,
                               const Replacement& replacement) const;
  void insert(std::span<const Node* const> nodes, std::span<const ValueId> outputs,
              const Replacement& replacement);
  std::vector<SourceNode> sources_of(std::span<const Node* const> nodes) const;
  void log(std::span<const Node* const> nodes, std::string refusal);
  void apply_edits();

  Graph& graph_;
  Facts& facts_;
  PassLog& log_;
  ops::Tape tape_;
  std::string_view pass_;
  bool has_changed_ = false;

  bool is_indexed_ = false;
  std::vector<const Node*> producers_;
  std::vector<std::vector<const Node*>> readers_;
  std::set<ValueId> outputs_;
  std::set<std::string_view> operators_;

  std::vector<const Node*> absorbed_;

  // The edits of this sweep, by the positions of nodes.
  std::vector<bool> is_replaced_;
  std::map<std::size_t, std::vector<Node>> inserted_;
  std::map<ValueId, ValueId> merged_;
  std::map<std::size_t, NearMiss> near_misses_;
};

}  // namespace sardonyx::passes
