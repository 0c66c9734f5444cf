// A graph in the making. Each node runs as soon as it is added, so a motif can read the shape of any value
// and choose what fits it.
#pragma once

#include <array>
#include <exception>
#include <string_view>
#include <vector>

#include "core/function_ref.h"
#include "tools/random_graphs/dice.h"
#include "tools/random_graphs/stepwise.h"

namespace sardonyx::random_graphs {

/// An axis of a data input that has one of these sizes is declared with a symbol.
inline constexpr std::array<int64_t, 2> kDynamicSizes{7, 11};

/// A node's result was not tame. It is left out, with the rest of its motif.
struct WildResult : std::exception {};

class Draft {
 public:
  Draft(Dice& chooser, int version);
  /// For a subgraph of `outer`. What it needs from outside becomes a capture.
  explicit Draft(Draft* outer);

  Dice& dice;
  const int opset;

  /// Whether to miss a pattern narrowly at this point. In some graphs never, in others often.
  bool slips() { return dice.chance(slip_chance_); }
  /// Now and then 0 or dynamic, and often 1.
  int64_t random_size();
  Shape random_shape(int64_t rank);
  /// Of any real type. Integers include both ends.
  Tensor random_tensor(ElementType type, const Shape& shape, double low, double high);

  /// An input with fixed sizes, and one whose sizes may be dynamic.
  ValueId fixed_input(const Tensor& tensor);
  ValueId input(const Tensor& tensor);
  ValueId data(const Shape& shape, double low = -1, double high = 1);
  ValueId constant(const Tensor& tensor);
  /// A constant, which sometimes has to be folded first, unless this is a slip.
  ValueId parameter(const Tensor& tensor);
  ValueId weights(const Shape& shape, double low = -1, double high = 1);
  /// A float32 parameter, which a slip makes a little wrong.
  ValueId number(double value);
  ValueId integers(const Ints& values);

  /// A float32 value whose shape `fits`, most likely a recent one. `kAbsent` if there is none.
  ValueId find(FunctionRef<bool(const Shape&)> fits);
  /// One that is found, or else a new input.
  ValueId any(int64_t least_rank = 0, int64_t most_rank = 5);
  /// The same, but only its first axis may be empty.
  ValueId filled(int64_t least_rank, int64_t most_rank);

  ValueId node(std::string_view op, std::vector<ValueId> inputs, Attributes attributes = {});
  std::vector<ValueId> node_with_outputs(int64_t output_count, std::string_view op,
                                         std::vector<ValueId> inputs, Attributes attributes = {},
                                         const std::vector<ValueId>& captures = {});
  /// For operators whose list `name` is an attribute before opset `since`, and an input from then on.
  std::vector<ValueId> node_with_list(int64_t output_count, std::string_view op, ValueId input,
                                      const std::string& name, const Ints& list, int since,
                                      Attributes attributes = {});
  ValueId reshape(ValueId input, const Shape& target);
  ValueId cast(ValueId input, ElementType type);

  const Value& value(ValueId id) const { return values_[id]; }
  Shape shape(ValueId id) const { return values_[id].shape(); }
  int64_t rank(ValueId id) const { return values_[id].tensor().rank(); }

  /// In a subgraph: an input of its own, and a value of the outer graph.
  ValueId argument(const Tensor& example);
  ValueId capture(ValueId outer_value);
  const std::vector<ValueId>& captured() const { return captured_; }

  void output(ValueId id);
  const Graph& graph() const { return graph_; }

 private:
  ValueId add_value(const Value& value, bool is_constant);
  ValueId add_input(const Tensor& tensor, bool may_be_dynamic);
  std::string fresh_name();

  Draft* outer_ = nullptr;
  double slip_chance_;
  int names_ = 0;
  Graph graph_;
  Values values_;
  std::vector<ValueId> captured_;
  Stepwise stepwise_;
};

bool is_dynamic(const Shape& shape);

}  // namespace sardonyx::random_graphs
