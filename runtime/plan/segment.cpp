#include "runtime/plan/segment.h"

#include <algorithm>

#include "core/error.h"
#include "runtime/passes/fold.h"
#include "runtime/run_node.h"

namespace sardonyx {
namespace {

// Every cached plan holds what it folded, so only shapes, positions and the like are.
constexpr std::int64_t kMaxFoldedBytes = 16384;

bool sizes_its_outputs(const Node& node, std::span<const SizedValue* const> inputs,
                       std::span<const SizedValue> outputs) {
  const auto is_container = [](const ValueType& type) {
    return type.optional || type.kind == ValueKind::Sequence;
  };
  return node.is("Loop") || node.is("Scan") ||
         std::ranges::any_of(outputs, is_container, &SizedValue::type) ||
         (!node.op->traits().view && !inputs.empty() && inputs[0] != nullptr &&
          is_container(inputs[0]->type));
}

}  // namespace

SegmentSizer::SegmentSizer(const PreparedGraph& prepared)
    : prepared_(prepared),
      sized_(prepared.graph),
      values_(prepared.graph.values.size()),
      knowledge_(values_.size()) {}

Segment SegmentSizer::size_from(std::size_t begin, const Frame& frame) {
  for (const ValueId value : recorded_) knowledge_[value] = Knowledge::None;
  recorded_.clear();

  const Graph& graph = prepared_.graph;
  Segment segment{.end = begin};
  std::vector<const Node*> to_run;
  try {
    const std::size_t last = begin < prepared_.prologue_end ? prepared_.prologue_end : graph.nodes.size();
    for (; segment.end < last && !reads_present(graph.nodes[segment.end]); ++segment.end) {
      segment.ends_at_unsized_node = !size_node(graph.nodes[segment.end], frame, segment, to_run);
      if (segment.ends_at_unsized_node) break;
    }
  } catch (...) {
    rethrow_current_in(describe(graph, graph.nodes[segment.end]));
  }

  for (std::size_t index = begin; index < segment.end; ++index) {
    for (const ValueId output : graph.nodes[index].outputs) {
      if (output != kAbsent && values_[output].constant && prepared_.needed_until[output] > segment.end) {
        segment.folded_results.emplace_back(output, values_[output].constant);
      }
    }
  }
  sized_.clear();
  for (const ValueId value : recorded_) {
    sized_.set_value(value, std::move(values_[value]), prepared_.needed_until[value] > segment.end);
  }
  for (const Node* node : to_run) sized_.add_node(*node);
  return segment;
}

bool SegmentSizer::size_node(const Node& node, const Frame& frame, Segment& segment,
                             std::vector<const Node*>& to_run) {
  if (prepared_.branches_into_decoder(node)) {
    segment.last_outputs.emplace(node.outputs.size());
    return false;
  }
  inputs_.clear();
  for (const ValueId input : node.inputs) {
    const bool is_open = node.cache && node.cache->is_open(inputs_.size());
    inputs_.push_back(is_open ? look_up_type(input, frame) : look_up(input, frame, segment));
  }
  std::vector<SizedValue> outputs = sizer_.size_outputs(node, inputs_);
  if (node.cache) {
    for (std::size_t i = 1; i < outputs.size(); ++i) {
      if (node.outputs[i] != kAbsent) record(node.outputs[i], {outputs[i].type}, Knowledge::Present);
    }
    outputs.resize(1);
  }
  const bool folded = !node.cache && fold_node(node, inputs_, outputs, kMaxFoldedBytes);

  if (!all_present(node, outputs, [](const SizedValue& output) { return is_sized(output); })) {
    if (node.is("If")) {
      segment.last_outputs.emplace(outputs.size());
    } else if (sizes_its_outputs(node, inputs_, outputs)) {
      segment.last_outputs = std::move(outputs);
    }
    return false;
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (node.outputs[i] == kAbsent) continue;
    byte_size(outputs[i].type.element, *outputs[i].shape);  // Overflow is reported here, against its node.
    if (!folded) outputs[i].constant = nullptr;
    record(node.outputs[i], std::move(outputs[i]));
  }
  if (!folded) to_run.push_back(&node);
  return true;
}

const SizedValue* SegmentSizer::look_up(ValueId value, const Frame& frame, Segment& segment) {
  if (value == kAbsent) return nullptr;
  if (knowledge_[value] != Knowledge::Whole) {
    record(value, frame.sized(value));
    if (!prepared_.graph.values[value].constant) segment.assumptions.emplace_back(value, values_[value]);
  }
  return &values_[value];
}

const SizedValue* SegmentSizer::look_up_type(ValueId value, const Frame& frame) {
  if (value == kAbsent) return nullptr;
  if (knowledge_[value] != Knowledge::None) return &values_[value];
  const SizedValue sized = frame.sized(value);
  record(value, prepared_.graph.values[value].constant ? sized : SizedValue{sized.type},
         Knowledge::OpenInput);
  return &values_[value];
}

bool SegmentSizer::reads_present(const Node& node) const {
  for (std::size_t i = 0; prepared_.has_cache && i < node.inputs.size(); ++i) {
    const bool is_open = node.cache && node.cache->is_open(i);
    if (node.inputs[i] != kAbsent && knowledge_[node.inputs[i]] == Knowledge::Present && !is_open)
      return true;
  }
  return false;
}

void SegmentSizer::record(ValueId value, SizedValue sized, Knowledge knowledge) {
  values_[value] = std::move(sized);
  if (std::exchange(knowledge_[value], knowledge) == Knowledge::None) recorded_.push_back(value);
}

}  // namespace sardonyx
