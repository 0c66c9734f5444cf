#pragma once

#include <string_view>

namespace sardonyx {

class ShapeContext;

struct OperatorTraits {
  /// The outputs may differ from run to run, so the node is never folded.
  bool random = false;
  /// The one output holds the first input's elements in their order, so it needs no memory of its own.
  bool view = false;
};

/// A node's meaning, with its attributes parsed and its opset version left behind. `ops/` makes these.
class Operation {
 public:
  Operation(std::string_view name, OperatorTraits traits) : name_(name), traits_(traits) {}
  virtual ~Operation() = default;

  /// With its domain unless that is the default: "Conv", "ai.onnx.ml.Scaler".
  std::string_view name() const { return name_; }
  OperatorTraits traits() const { return traits_; }

  /// States what must hold between the node's inputs and outputs. It is called again as more becomes known.
  virtual void infer(ShapeContext& node) const = 0;

  /// The operator's attribute struct. Throws `std::bad_cast` when it has another.
  template <class Parsed>
  const Parsed& as() const;

 private:
  std::string_view name_;
  OperatorTraits traits_;
};

template <class Parsed>
class OperationWith : public Operation {
 public:
  using Rule = void (*)(const Parsed&, ShapeContext&);

  OperationWith(std::string_view name, OperatorTraits traits, Parsed parsed, Rule rule)
      : Operation(name, traits), parsed_(static_cast<Parsed&&>(parsed)), rule_(rule) {}

  void infer(ShapeContext& node) const override { rule_(parsed_, node); }
  const Parsed& parsed() const { return parsed_; }

 private:
  Parsed parsed_;
  Rule rule_;
};

template <class Parsed>
const Parsed& Operation::as() const {
  return dynamic_cast<const OperationWith<Parsed>&>(*this).parsed();
}

}  // namespace sardonyx
