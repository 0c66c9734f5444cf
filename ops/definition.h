// An operator is one row of its family's table:
//
//   {"Reshape", {1, 5, 13, 14}, inputs(2), outputs(1), parse_reshape, infer_reshape, {.view = true}},
//   {"Relu", {1, 6, 13, 14}, inputs(1), outputs(1), infer_relu},
#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <string_view>
#include <vector>

#include "graph/operation.h"
#include "graph/shapes/shape_context.h"
#include "ops/node_parser.h"

namespace sardonyx::ops {

inline constexpr int kVariadic = std::numeric_limits<int>::max();

/// How many inputs or outputs a node has once it is parsed. The first `required` must be present. Of variadic
/// inputs all must, except the first `optional_first`.
struct Arity {
  int required;
  int most;
  int optional_first = 0;
};

constexpr Arity inputs(int count) { return {count, count}; }
constexpr Arity inputs(int required, int most, int optional_first = 0) {
  return {required, most, optional_first};
}
constexpr Arity outputs(int count) { return {count, count}; }
constexpr Arity outputs(int required, int most) { return {required, most}; }

struct Formula;

class Definition {
 public:
  /// `name` starts with the domain unless that is the default. `versions` are the opsets in which ONNX
  /// changed the operator, in order.
  template <class Parsed>
  Definition(std::string_view name, std::initializer_list<int> versions, Arity inputs, Arity outputs,
             Parsed (*parse)(NodeParser&), void (*infer)(const Parsed&, ShapeContext&),
             OperatorTraits traits = {})
      : Definition(name, versions, inputs, outputs, [=](NodeParser& node) -> const Operation* {
          return new OperationWith<Parsed>(name, traits, parse(node), infer);
        }) {}

  /// For an operator without attributes.
  Definition(std::string_view name, std::initializer_list<int> versions, Arity inputs, Arity outputs,
             void (*infer)(ShapeContext&), OperatorTraits traits = {});

  /// For one whose older versions had as attributes what are now inputs: `upgrade` moves them.
  Definition(std::string_view name, std::initializer_list<int> versions, Arity inputs, Arity outputs,
             void (*upgrade)(NodeParser&), void (*infer)(ShapeContext&), OperatorTraits traits = {});

  /// For one that only abbreviates others, and needs neither a shape rule nor a kernel.
  Definition(std::string_view name, std::initializer_list<int> versions, Arity inputs, Arity outputs,
             Formula (*parse)(NodeParser&));

  std::string_view name() const { return name_; }
  bool is_formula() const { return is_formula_; }
  const std::vector<int>& versions() const { return versions_; }

  /// Sets `node.op`. Throws when the node's attributes, inputs or outputs do not suit the operator.
  void parse(Graph& graph, Node& node) const;

 private:
  // A plain pointer, so that each attribute struct does not instantiate a smart one.
  using Factory = std::function<const Operation*(NodeParser&)>;

  Definition(std::string_view name, std::initializer_list<int> versions, Arity inputs, Arity outputs,
             Factory factory);

  std::string_view name_;
  std::vector<int> versions_;
  Arity inputs_;
  Arity outputs_;
  Factory factory_;
  bool is_formula_ = false;
};

using Family = std::vector<Definition>;

}  // namespace sardonyx::ops
