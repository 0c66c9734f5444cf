// What an operator's parser sees of its node. Opset versions end here: whatever the version, the parser
// returns the same attribute struct and leaves the node with the inputs of the newest version.
//
// Nothing is ignored: a node that has an attribute which its parser never read is refused.
#pragma once

#include <initializer_list>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "core/error.h"
#include "graph/graph.h"

namespace sardonyx::ops {

class NodeParser {
 public:
  NodeParser(Graph& graph, Node& node, int version) : graph_(graph), node_(node), version_(version) {}

  /// The version of the operator, which is the opset in which it last changed.
  int version() const { return version_; }
  int input_count() const { return node_.own_input_count(); }
  int output_count() const { return static_cast<int>(node_.outputs.size()); }
  bool has_input(int index) const { return node_.input(index) != kAbsent; }
  bool has_output(int index) const { return node_.output(index) != kAbsent; }
  bool has(std::string_view name) const { return node_.attributes.contains(name); }

  /// `T` is one of the types of `Attribute`. These throw when the attribute is of another.
  template <class T>
  std::optional<T> find(std::string_view name) const;
  template <class T>
  T get(std::string_view name, T fallback) const {
    return find<T>(name).value_or(std::move(fallback));
  }
  template <class T>
  T require(std::string_view name) const {
    std::optional<T> found = find<T>(name);
    if (!found) invalid_model("attribute \"{}\" is missing", name);
    return std::move(*found);
  }

  /// Accepts attributes that cannot change the result here, such as a hint for another runtime's kernel.
  void accept_without_effect(std::initializer_list<std::string_view> names) const;
  /// Throws, with `name`, if the node has that input or output.
  void refuse_input(int index, std::string_view name) const;
  void refuse_output(int index, std::string_view name) const;
  /// Whether the parser has asked for the attribute's value.
  bool was_read(std::string_view name) const { return read_.contains(name); }

  bool flag(std::string_view name, bool fallback = false) const;
  std::optional<ElementType> element_type(std::string_view name) const;

  /// A string attribute as one of a fixed set of values. The first is the default.
  template <class Choice>
  Choice choose(std::string_view name,
                std::initializer_list<std::pair<std::string_view, Choice>> choices) const {
    std::vector<std::string_view> names;
    for (const auto& choice : choices) names.push_back(choice.first);
    return choices.begin()[index_of_choice(name, names)].second;
  }

  /// Makes an attribute of an older version, if the node has it, the constant input that it later became.
  /// Integers become int64 and floats float32, as a scalar or a vector.
  void attribute_as_input(std::string_view name, int index);
  void set_input(int index, const Tensor& constant);
  /// Makes room at `index` for an optional input that a later version put there.
  void insert_absent_input(int index);

 private:
  /// Null when the node lacks it.
  const Attribute* read(std::string_view name) const;
  std::size_t index_of_choice(std::string_view name, const std::vector<std::string_view>& choices) const;

  Graph& graph_;
  Node& node_;
  int version_;
  mutable std::set<std::string, std::less<>> read_;
};

}  // namespace sardonyx::ops
