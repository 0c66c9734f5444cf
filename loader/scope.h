// What the names in a file stand for. A subgraph sees the names of the graphs around it, and a value that it
// reads from further out becomes a capture of every subgraph on the way in.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"

namespace sardonyx::loader {

class CaptureList;

/// A graph that is being read.
struct Draft {
  Graph& graph;
  /// The memory that the captures of all the model's graphs take so far.
  std::size_t& captured_bytes;
  /// That of the node that owns the graph. Null for the main graph.
  CaptureList* captures = nullptr;

  /// What stands here for `value` of `home`, which is this draft or one around it.
  ValueId reach(const Draft& home, ValueId value);
};

/// The values that one node's subgraphs read from the graph that the node is in.
class CaptureList {
 public:
  explicit CaptureList(Draft& outer) : outer_(outer) {}

  /// Lists `value` of `home` if it is new, and returns what stands for it in `subgraph`.
  ValueId capture(const Draft& home, ValueId value, Graph& subgraph);
  /// Appends the list to the node's inputs, and gives each of its subgraphs a value for every entry.
  void attach_to(Node& node) const;

 private:
  void add_stand_ins(Graph& subgraph) const;

  Draft& outer_;
  std::vector<ValueId> values_;
  std::unordered_map<ValueId, std::size_t> positions_;
};

/// The names of one graph, or of one call of a function. It keeps views of the names that it is given.
class Scope {
 public:
  /// `outer` is searched next. New values get `prefix` before their names.
  Scope(Draft& draft, const Scope* outer, std::string prefix)
      : draft_(draft), outer_(outer), prefix_(std::move(prefix)) {}

  Draft& draft() const { return draft_; }
  Graph& graph() const { return draft_.graph; }
  const std::string& prefix() const { return prefix_; }

  /// These throw when the name is empty, or taken in this scope.
  ValueId define(std::string_view name);
  void bind(std::string_view name, ValueId value);

  /// Null unless this very scope has the name.
  const ValueId* find_own(std::string_view name) const;
  /// `kAbsent` for the empty name, and for an input that a function's caller left out. Throws for one
  /// unknown.
  ValueId resolve(std::string_view name) const;

 private:
  Draft& draft_;
  const Scope* outer_;
  std::string prefix_;
  std::unordered_map<std::string_view, ValueId> values_;
};

}  // namespace sardonyx::loader
