#include "runtime/passes/rewriter.h"

#include <algorithm>

#include "core/convert.h"
#include "core/error.h"
#include "graph/pruning.h"
#include "ops/tape_results.h"

namespace sardonyx::passes {

bool Rewriter::run(std::string_view name, void (*pass)(Rewriter&)) {
  pass_ = name;
  has_changed_ = false;
  pass(*this);
  return has_changed_;
}

bool Rewriter::replace(const Pattern& pattern, FunctionRef<Replacement(const Match&)> replacement) {
  index_graph();
  if (!has_operators_for(pattern)) return false;
  Match match(*this);
  return for_each_node([&](const Node& root) {
    match.search(pattern, root, [&] {
      return replace(match.nodes(), std::span(root.outputs).first(1), [&] {
        const std::string flaw = match.flaw();
        return flaw.empty() ? replacement(match) : keep("{}", flaw);
      });
    });
  });
}

bool Rewriter::for_each_node(FunctionRef<void(const Node&)> visit) {
  index_graph();
  for (const Node& node : graph_.nodes) {
    if (!is_replaced_[position_of(node)]) visit(node);
  }
  // A part of a formula misses the pattern that the whole then matches.
  const auto is_replaced = [&](const Node* node) -> bool { return is_replaced_[position_of(*node)]; };
  for (auto& [position, miss] : std::exchange(near_misses_, {})) {
    if (std::ranges::none_of(miss.nodes, is_replaced)) log(miss.nodes, std::move(miss.reason));
  }
  if (std::ranges::count(is_replaced_, true) == 0) return false;
  apply_edits();
  return has_changed_ = true;
}

bool Rewriter::replace(std::vector<const Node*> nodes, std::span<const ValueId> outputs,
                       FunctionRef<Replacement()> replacement) {
  std::ranges::sort(nodes);
  nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
  tape_.name = label(graph_, *nodes.back());
  tape_.nodes.clear();
  absorbed_.clear();
  Replacement result;
  try {
    result = replacement();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::Io) throw;
    result = keep("{}", error.what());
  }
  if (result.refusal.empty()) result.refusal = find_outside_use(nodes, outputs, result);
  if (!result.refusal.empty()) {
    near_misses_.try_emplace(position_of(*nodes.back()), nodes, result.refusal);
    return false;
  }
  absorbed_.insert(absorbed_.end(), nodes.begin(), nodes.end());
  std::ranges::sort(absorbed_);
  absorbed_.erase(std::ranges::unique(absorbed_).begin(), absorbed_.end());
  log(absorbed_, {});
  insert(absorbed_, outputs, result);
  for (const Node* node : nodes) is_replaced_[position_of(*node)] = true;
  return true;
}

void Rewriter::merge(const Node& duplicate, const Node& original) {
  // The original's sources grow with each merge, so listing them all each time would be quadratic.
  log_.push_back({.pass = pass_, .nodes = {label(graph_, original), label(graph_, duplicate)}});
  for (std::size_t i = 0; i < duplicate.outputs.size(); ++i)
    merged_[duplicate.outputs[i]] = original.outputs[i];
  std::vector<SourceNode>& sources = graph_.nodes[position_of(original)].sources;
  if (sources.empty()) sources = sources_of(std::array{&original});
  std::ranges::move(sources_of(std::array{&duplicate}), std::back_inserter(sources));
  is_replaced_[position_of(duplicate)] = true;
}

ValueId Rewriter::merged(ValueId value) const {
  const auto found = merged_.find(value);
  return found == merged_.end() ? value : found->second;
}

std::string Rewriter::find_outside_use(std::span<const Node* const> nodes, std::span<const ValueId> outputs,
                                       const Replacement& replacement) const {
  std::set<ValueId> still_read;
  for (const Node& node : tape_.nodes) still_read.insert(node.inputs.begin(), node.inputs.end());
  for (const ops::Term& result : replacement.results) still_read.insert(result.value());
  still_read.erase(kAbsent);
  const auto is_inside = [&](const Node* reader) { return std::ranges::binary_search(nodes, reader); };
  const std::set<ValueId> provided(outputs.begin(), outputs.end());
  for (const Node* node : nodes) {
    for (const ValueId value : node->outputs) {
      const bool is_private = !is_output(value) && std::ranges::all_of(readers(value), is_inside);
      if (!still_read.contains(value) && (provided.contains(value) || is_private)) continue;
      return fmt::format("the result of {:?} is needed elsewhere", label(graph_, *node));
    }
  }
  return {};
}

// The new nodes go where the first of the outputs was computed.
void Rewriter::insert(std::span<const Node* const> nodes, std::span<const ValueId> outputs,
                      const Replacement& replacement) {
  const auto computes_main = [&](const Node& node) { return node.output(0) == replacement.main; };
  const auto main_index = std::ranges::find_if(tape_.nodes, computes_main) - tape_.nodes.begin();
  ops::deliver(tape_, replacement.results, outputs);
  Node& main = replacement.main == kAbsent ? tape_.nodes.back() : tape_.nodes[main_index];
  main.sources = sources_of(nodes);
  // Errors name the model's own node, where one of the same operator remains.
  const auto kept = std::ranges::find_if(nodes, [&](const Node* node) { return node->is(main.op->name()); });
  const Node& namesake = kept != nodes.end() ? **kept : *nodes.back();
  main.name = label(graph_, namesake);
  main.part_of = namesake.part_of;
  if (kept != nodes.end()) main.opset = namesake.opset;
  std::size_t position = graph_.nodes.size();
  for (const ValueId output : outputs) position = std::min(position, position_of(*producer(output)));
  if (replacement.goes_last) position = position_of(*nodes.back());
  inserted_[position] = std::exchange(tape_.nodes, {});
}

std::vector<SourceNode> Rewriter::sources_of(std::span<const Node* const> nodes) const {
  std::vector<SourceNode> sources;
  for (const Node* node : nodes) {
    if (node->sources.empty()) sources.push_back({label(graph_, *node), node->op->name()});
    sources.insert(sources.end(), node->sources.begin(), node->sources.end());
  }
  return sources;
}

void Rewriter::log(std::span<const Node* const> nodes, std::string refusal) {
  PassRecord& record = log_.emplace_back(PassRecord{.pass = pass_, .refusal = std::move(refusal)});
  for (SourceNode& source : sources_of(nodes)) record.nodes.push_back(std::move(source.label));
}

void Rewriter::apply_edits() {
  std::vector<Node> nodes;
  for (std::size_t position = 0; position < graph_.nodes.size(); ++position) {
    if (!is_replaced_[position]) nodes.push_back(std::move(graph_.nodes[position]));
    if (const auto found = inserted_.find(position); found != inserted_.end())
      std::ranges::move(found->second, std::back_inserter(nodes));
  }
  for (Node& node : nodes) {
    for (ValueId& input : node.inputs) input = merged(input);
  }
  graph_.nodes = std::move(nodes);
  remove_unneeded_nodes(graph_);
  inserted_.clear();
  merged_.clear();
  is_indexed_ = false;
}

void Rewriter::index_graph() {
  if (std::exchange(is_indexed_, true)) return;
  is_replaced_.assign(graph_.nodes.size(), false);
  producers_.assign(graph_.values.size(), nullptr);
  readers_.assign(graph_.values.size(), {});
  outputs_ = {graph_.outputs.begin(), graph_.outputs.end()};
  operators_.clear();
  for (const Node& node : graph_.nodes) {
    operators_.insert(node.op->name());
    for (const ValueId input : node.inputs) {
      if (input != kAbsent) readers_[input].push_back(&node);
    }
    for (const ValueId output : node.outputs) {
      if (output != kAbsent) producers_[output] = &node;
    }
  }
}

bool Rewriter::has_operators_for(const Pattern& pattern) const {
  const Pattern::Part& part = pattern.part();
  const auto has_all = [&](const Pattern& operand) { return has_operators_for(operand); };
  if (part.kind == Pattern::Kind::Either) return std::ranges::any_of(part.operands, has_all);
  return (part.op.empty() || operators_.contains(part.op)) && std::ranges::all_of(part.operands, has_all);
}

std::vector<ValueId> Rewriter::inputs() const {
  std::vector<ValueId> all = graph_.inputs;
  all.insert(all.end(), graph_.captures.begin(), graph_.captures.end());
  std::erase_if(all, [&](ValueId value) { return graph_.values[value].constant != nullptr; });
  return all;
}

const Node* Rewriter::producer(ValueId value) const {
  const Node* node = value != kAbsent && value < std::ssize(producers_) ? producers_[value] : nullptr;
  return node != nullptr && !is_replaced_[position_of(*node)] ? node : nullptr;
}

std::span<const Node* const> Rewriter::readers(ValueId value) const {
  return value != kAbsent && value < std::ssize(readers_) ? readers_[value] : std::span<const Node* const>();
}

const Node* Rewriter::only_reader(ValueId value) const {
  if (readers(value).size() != 1 || is_output(value)) return nullptr;
  const Node* reader = readers(value).front();
  return is_replaced_[position_of(*reader)] ? nullptr : reader;
}

ConstantPtr Rewriter::constant(ValueId value) const {
  return value == kAbsent ? nullptr : graph_.values[value].constant;
}

ConstantPtr Rewriter::constant(ValueId value, ElementType type) const {
  const ConstantPtr found = constant(value);
  return found && found->type() == type ? found : nullptr;
}

std::optional<double> Rewriter::scalar(ValueId value) const {
  const ConstantPtr found = constant(value, ElementType::Float32);
  return found && found->size() == 1 ? std::optional(scalar_of<double>(found->tensor())) : std::nullopt;
}

std::optional<Ints> Rewriter::integers(ValueId value) const {
  const ConstantPtr found = constant(value, ElementType::Int64);
  return found && found->shape().size() == 1 ? std::optional(widen<int64_t>(found->tensor())) : std::nullopt;
}

ElementType Rewriter::type(ValueId value) {
  const ValueType type = value == kAbsent ? ValueType() : facts_.of(value).type;
  return type.kind == ValueKind::Tensor && !type.optional ? type.element : ElementType::Undefined;
}

std::optional<Shape> Rewriter::shape(ValueId value) {
  return value == kAbsent ? std::nullopt : facts_.of(value).shape;
}

std::optional<int> Rewriter::rank(ValueId value) {
  const std::optional<Shape> sizes = shape(value);
  return sizes ? std::optional(static_cast<int>(sizes->size())) : std::nullopt;
}

}  // namespace sardonyx::passes
