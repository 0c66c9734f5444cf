#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "backends/backend.h"
#include "backends/onednn/kernels/target.h"
#include "backends/onednn/planning/layout.h"
#include "backends/onednn/planning/weight_store.h"
#include "sardonyx/program.h"

namespace sardonyx::onednn {

/// Collects the claims on one sized graph, and knows which nodes are taken and how values are laid out.
class Planner {
 public:
  Planner(const SizedGraph& graph, WeightStore& weights, Precision precision);

  const SizedGraph& graph() const { return graph_; }
  const Shape& shape(ValueId value) const { return graph_.shape(value); }
  WeightStore& weights() const { return weights_; }
  Precision precision() const { return precision_; }
  /// Whether products should round their operands to bfloat16.
  bool rounds_products() const { return precision_ == Precision::Fast && simd::gains_by_bfloat16(); }

  /// At least one element, and few enough that kernels can work out their sizes without overflow. Claims are
  /// made before any memory is asked for, so a shape may be far larger than a machine could hold.
  bool has_usable_size(ValueId value) const;
  /// A float32 tensor of a usable size, which is all that most fast kernels take.
  bool is_float(ValueId value) const;
  /// The same for int8 and uint8.
  bool is_bytes(ValueId value) const;
  /// The number in a float32 constant of one element.
  std::optional<float> scalar(ValueId value) const;
  /// The elements of a constant input, or none for an absent one. Empty if they are not known.
  std::optional<Ints> integers(ValueId value) const;

  bool is_free(const Node* node) const { return node != nullptr && claim_of_[index_of(*node)] < 0; }
  /// The free node that computes or that alone reads `value`, if it is of the given operator.
  const Node* free_producer(ValueId value, std::string_view op) const;
  const Node* free_only_reader(ValueId value, std::string_view op) const;
  /// Whether a claim made so far takes `value` as an input.
  bool is_read(ValueId value) const { return is_read_[value]; }
  /// Whether `result` is the only one of their outputs that anything outside `nodes` needs.
  bool is_closed(std::span<const Node* const> nodes, ValueId result) const;

  /// As its producer leaves it. Row-major if that has not been claimed.
  Layout layout_of(ValueId value) const;
  PlacedValue place(ValueId value, Layout layout) const {
    return {value, simplest_layout(shape(value), layout)};
  }

  void add(Claim claim);
  void refuse(const Node& node, std::string reason);
  /// For a node that is to be claimed after its readers: its result will be laid out as its input is.
  void postpone(const Node& node);
  /// If every reader of the node's result is claimed and does without it, gives the node to the first's
  /// claim.
  bool drop_if_unread(const Node& node);
  Partition finish() { return std::move(partition_); }

 private:
  std::size_t index_of(const Node& node) const { return &node - graph_.nodes().front(); }

  const SizedGraph& graph_;
  WeightStore& weights_;
  Precision precision_;
  /// For each node, the index of its claim, or -1.
  std::vector<int> claim_of_;
  std::vector<bool> is_read_;
  std::unordered_map<ValueId, Layout> layouts_;
  Partition partition_;
};

/// A claim on one node, with its own inputs and outputs, all row-major.
Claim claim_as_it_is(const Node& node, std::string kernel);

inline constexpr std::string_view kRoundsToBFloat16 = "it rounds its operands to bfloat16";
void add_note(Claim& claim, std::string_view note);

/// Appends an input to the claim and returns its index.
int add_input(Claim& claim, PlacedValue input);

/// The bits of any type of that size.
template <class Element>
const Element* input_as(const KernelCall& call, int index) {
  return reinterpret_cast<const Element*>(call.input(index).bytes().data());
}
template <class Element>
Element* output_as(const KernelCall& call, int index = 0) {
  return reinterpret_cast<Element*>(call.output(index).mutable_bytes().data());
}

inline const float* input_floats(const KernelCall& call, int index) {
  return call.input(index).data<float>().data();
}
inline float* output_floats(const KernelCall& call, int index = 0) {
  return call.output(index).mutable_data<float>().data();
}
inline float* scratch_floats(const KernelCall& call) { return reinterpret_cast<float*>(call.scratch()); }

}  // namespace sardonyx::onednn
