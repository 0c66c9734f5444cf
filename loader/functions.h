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
  /// Its own imports. For other domains, the model's apply.
  Opsets opsets;
  std::map<std::string_view, const onnx::AttributeProto*> defaults;
};

class FunctionTable {
 public:
  explicit FunctionTable(const onnx::ModelProto& model);

  /// The function that `node` calls, or null.
  const Function* find(const onnx::NodeProto& node) const;

 private:
  /// By domain, name and overload.
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, Function> functions_;
};

/// What messages call the node. The names inside a call start with it.
std::string_view label_of(const onnx::NodeProto& node);

struct Invocation;

/// Where in the file a node is written, which decides what its names and attribute references mean.
struct Site {
  Scope& scope;
  /// Null outside functions.
  const Invocation* invocation = nullptr;
};

/// An attribute's value, and the site whose names it may use if it is a graph.
struct BoundAttribute {
  /// Null when it refers to an attribute that was left out and has no default.
  const onnx::AttributeProto* proto;
  const Site* site;
};

/// Follows `attribute` to its value, if it refers to an attribute of the function that it is written in.
BoundAttribute bind_attribute(const onnx::AttributeProto& attribute, const Site& site);

/// What a function's attributes stand for in one call.
struct Invocation {
  Invocation(const Function& function, const onnx::NodeProto& node, const Site& caller, Scope& body_scope);
  Invocation(const Invocation&) = delete;
  Invocation& operator=(const Invocation&) = delete;

  /// What the caller gave, or else the default.
  BoundAttribute attribute_named(std::string_view name) const;

  const Function& function;
  const Site& caller;
  Site body;

 private:
  std::map<std::string_view, BoundAttribute> given_;
};

/// What a function's values stand for in one call, while its body is being read.
class Call {
 public:
  /// Throws when the node does not suit the function.
  Call(const Function& function, const onnx::NodeProto& node, const Site& caller);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  const Site& body() const { return invocation_.body; }
  /// The caller's value that the body should write for the first output of that name, else `kAbsent`.
  ValueId result_named(std::string_view name) const;
  /// After the body has been read: adds an Identity for each output that is an input or repeats another.
  void forward_results() const;

 private:
  const onnx::NodeProto& node_;
  Scope scope_;
  Invocation invocation_;
  std::map<std::string_view, ValueId> results_;
};

}  // namespace sardonyx::loader
