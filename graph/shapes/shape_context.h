// What a shape rule sees of its node. A rule states equations and does not care which side is known:
//
//   void infer_transpose(const Transpose& op, ShapeContext& node) {
//     const Port x = node.input(0), y = node.output(0);
//     y.unify_type(x);
//     const Dims from = x.with_rank(op.perm.size()), to = y.with_rank(op.perm.size());
//     for (std::size_t i = 0; i < to.size(); ++i) node.unify(to[i], from[op.perm[i]], "Transpose keeps
//     sizes");
//   }
//
// The solver calls it again whenever something that it read has changed, so it returns early when it knows
// too little, and states only what holds for every valid run. Before a kernel runs, the same rule gets the
// actual inputs: it must then refuse whatever the kernel could not handle, and size every output that does
// not depend on the data. A contradiction throws `Error`, to which the solver adds the node.
#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/type_set.h"
#include "graph/graph.h"
#include "graph/shapes/fact.h"
#include "graph/symbolic/dim.h"

namespace sardonyx {

class FactStore;
class ShapeContext;

/// One input or output of the node. For an absent one, nothing is known and statements do nothing.
class Port {
 public:
  explicit operator bool() const { return value_ != kAbsent; }

  // Types. All but the last three also state that the value is a tensor.

  /// `Undefined` until known.
  ElementType type() const;
  void unify_type(ElementType type) const;
  void unify_type(Port other) const;
  void require_type(TypeSet allowed) const;
  ValueType value_type() const;
  /// Merges the parts of `type` that are known. `optional` is only ever set, and never a contradiction.
  void unify_value_type(ValueType type) const;

  // Shapes. What these return has everything solved so far substituted.

  std::optional<int> rank() const;
  std::optional<Dims> shape() const;
  /// States the rank, and returns the sizes, which are fresh unknowns if the rank is news.
  Dims with_rank(int64_t rank) const;
  /// Also states that no size is negative.
  void unify_shape(const Dims& shape) const;
  void unify_shape(Port other) const;

  // Contents.

  /// The elements of a small integer or bool tensor, such as a shape. Where only their number is known, they
  /// are unknowns of any sign, about which the rule may state equations like any other.
  std::optional<Dims> elements() const;
  /// The elements, if every one is a known integer. A constant may be of any size.
  std::optional<Ints> integers() const;
  /// Null unless the whole content is known.
  const Tensor* constant() const;
  /// Does nothing unless the tensor is of an integer or bool type and small enough to track. An element that
  /// may not fit a narrow type is left unknown, except that symbolic sizes are taken to fit in int32.
  void unify_elements(const Dims& elements) const;
  /// States the type and the shape too.
  void set_constant(const ConstantPtr& constant) const;

  // Sequences, and values of any kind.

  Fact fact() const;
  /// States all that `fact` knows, as Identity does of its output.
  void unify_fact(const Fact& fact) const;

 private:
  friend class ShapeContext;
  Port(ShapeContext& context, ValueId value) : context_(&context), value_(value) {}

  ShapeContext* context_;
  ValueId value_;
};

class ShapeContext {
 public:
  /// `inputs` and `outputs` are the store's values for the node's inputs, captures included, and outputs.
  ShapeContext(const Node& node, FactStore& facts, std::span<const ValueId> inputs,
               std::span<const ValueId> outputs)
      : node_(node), facts_(facts), inputs_(inputs), outputs_(outputs) {}

  /// These count absent ports too, but not captures. An index past them gives an absent port.
  int input_count() const { return node_.own_input_count(); }
  int output_count() const { return static_cast<int>(outputs_.size()); }
  Port input(int index) { return {*this, index < input_count() ? inputs_[index] : kAbsent}; }
  Port output(int index) { return {*this, index < output_count() ? outputs_[index] : kAbsent}; }
  std::vector<Port> inputs();
  std::vector<Port> outputs();

  /// `why` completes the message of a contradiction: "the inner sizes of a product must agree".
  void unify(Dim a, Dim b, std::string_view why);
  void require_at_most(Dim a, Dim b, std::string_view why);
  /// `dim` with everything solved since it was read substituted.
  Dim resolve(Dim dim) const;
  /// Gives `size`, a dim of an output, a symbol of its own that starts with "?", between the bounds given.
  /// At run time the kernel allocates such an output.
  void depends_on_data(Dim size, Dim at_least = 0, std::optional<Dim> at_most = std::nullopt);

  /// Gives all that are present one rank, and returns it once any of them has one.
  std::optional<int> unify_ranks(std::span<const Port> ports);
  std::optional<int> unify_ranks(std::initializer_list<Port> ports) { return unify_ranks(std::span(ports)); }

  /// States that `operands` broadcast together to `result`, and what follows from that for the operands.
  void unify_broadcast(Port result, std::span<const Port> operands);
  void unify_broadcast(Port result, std::initializer_list<Port> operands) {
    unify_broadcast(result, std::span(operands));
  }
  /// The same for parts of shapes, such as MatMul's batches. `result` has the rank of the longest operand.
  void unify_broadcast(const Dims& result, const std::vector<Dims>& operands);
  /// Unidirectional: `operand` repeats to fill `result` and does not enlarge it.
  void require_broadcasts_to(const Dims& operand, const Dims& result);

  /// What a subgraph of this node yields for the given inputs and the node's captures. Nothing learnt inside
  /// escapes. Sizes that only exist inside come back as unknowns for which `is_local` holds. Empty when the
  /// subgraph contradicts its inputs, which is no error as long as it never runs.
  std::optional<std::vector<Fact>> infer_subgraph(const Graph& subgraph, const std::vector<Fact>& inputs);
  /// An unknown size that is valid only during this call of the rule, for feeding to `infer_subgraph`.
  Dim local_unknown();
  /// Whether `dim` involves such an unknown. It must then not be unified with anything of the node's.
  bool is_local(Dim dim) const;

 private:
  friend class Port;

  const Node& node_;
  FactStore& facts_;
  std::span<const ValueId> inputs_;
  std::span<const ValueId> outputs_;
};

}  // namespace sardonyx
