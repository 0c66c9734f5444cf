// Model-local functions. A call is inlined by reading the function's nodes into the caller's graph, in a
// scope where the function's inputs and outputs stand for the caller's values.
#pragma once

#include <map>
#include <string_view>
#include <tuple>

#include "loader/declarations.h"
#include "loader/scope.h"

namespace sardonyx::loader {

struct Function {
  const onnx::FunctionProto& proto;
  /// Its own imports, and the model's for other domains.
  Opsets opsets;
};

class FunctionTable {
 public:
  FunctionTable(const onnx::ModelProto& model, const Opsets& model_opsets);

  /// The function that `node` calls, or null.
  const Function* find(const onnx::NodeProto& node) const;

 private:
  /// By domain, name and overload.
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, Function> functions_;
};

struct Call;

/// Where in the file a node is written, which decides what its names and attribute references mean.
struct Site {
  Scope& scope;
  const Opsets& opsets;
  /// Null outside functions.
  const Call* call = nullptr;
};

/// An attribute's value, and the site whose names it may use if it is a graph.
struct BoundAttribute {
  /// Null when it refers to an attribute that was left out and has no default.
  const onnx::AttributeProto* proto;
  const Site* site;
};

/// Follows `attribute` to its value, if it refers to an attribute of the function that it is written in.
BoundAttribute bind_attribute(const onnx::AttributeProto& attribute, const Site& site);

/// One call of a function, while its body is being read.
struct Call {
  /// Throws when the function is recursive or the node does not suit it.
  Call(const Function& function, const onnx::NodeProto& node, const Site& caller, std::string_view label);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  /// The caller's value that the body should write for the first output of that name, else `kAbsent`.
  ValueId result_named(std::string_view name) const;
  /// After the body has been read: adds an Identity for each output that is an input or repeats another.
  void forward_results() const;

  const Function& function;
  const onnx::NodeProto& node;
  const Site& caller;
  Scope scope;
  Site body;

 private:
  std::map<std::string_view, ValueId> results_;
};

}  // namespace sardonyx::loader
