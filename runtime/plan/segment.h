// Sizes as much of a graph as the shapes at hand allow.
#pragma once

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "backends/sized_graph.h"
#include "runtime/frame.h"
#include "runtime/prepared_graph.h"

namespace sardonyx {

/// Consecutive nodes whose shapes are known before they run.
struct Segment {
  /// The index of the first node that it does not cover.
  std::size_t end = 0;
  /// Whether that node must run by itself, since the size of its output depends on data, or is not a
  /// tensor's.
  bool ends_at_unsized_node = false;
  /// What is known of that node's outputs, if its kernel finds the rest. Otherwise its shape rule is applied
  /// on each run, to the content of its inputs.
  std::optional<std::vector<SizedValue>> last_outputs;
  /// What it assumed about the values that it takes from the frame.
  std::vector<std::pair<ValueId, SizedValue>> assumptions;
  /// Values that followed from shapes alone and are needed after it.
  std::vector<std::pair<ValueId, ConstantPtr>> folded_results;
};

class SegmentSizer {
 public:
  explicit SegmentSizer(const PreparedGraph& prepared);

  /// Goes through the nodes from `begin`, folding shape arithmetic. Throws, naming the node, when one does
  /// not suit its inputs.
  Segment size_from(std::size_t begin, const Frame& frame);
  /// The nodes that the last call left to run.
  const SizedGraph& sized() const { return sized_; }

 private:
  /// Of an open input only the type is known, until another node asks. Of a present KV cache, until it has
  /// run.
  enum class Knowledge : std::uint8_t { None, OpenInput, Present, Whole };

  const SizedValue* look_up(ValueId value, const Frame& frame, Segment& segment);
  const SizedValue* look_up_type(ValueId value, const Frame& frame);
  bool reads_present(const Node& node) const;
  bool size_node(const Node& node, const Frame& frame, Segment& segment, std::vector<const Node*>& to_run);
  void record(ValueId value, SizedValue sized, Knowledge knowledge = Knowledge::Whole);

  const PreparedGraph& prepared_;
  Sizer sizer_;
  SizedGraph sized_;
  std::vector<SizedValue> values_;
  std::vector<Knowledge> knowledge_;
  std::vector<ValueId> recorded_;
  std::vector<const SizedValue*> inputs_;
};

}  // namespace sardonyx
