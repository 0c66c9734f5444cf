#include "graph/shapes/sizing.h"

#include <fmt/ranges.h>

#include "core/error.h"
#include "graph/shapes/solver.h"

namespace sardonyx {
namespace {

[[noreturn]] void rethrow_with_inputs(const Error& error, const Node& node,
                                      std::span<const SizedValue* const> inputs) {
  const auto* clash = dynamic_cast<const Clash*>(&error);
  std::vector<std::string> shown;
  for (const SizedValue* input : inputs.first(node.own_input_count())) {
    if (input) shown.push_back(to_string(input->type) + (input->shape ? " " + to_string(*input->shape) : ""));
  }
  if (shown.empty() || (clash && clash->axis)) throw Error(error);
  fail(error.kind(), "{} (given {})", error.what(), fmt::join(shown, ", "));
}

}  // namespace

struct Sizer::State {
  DimPool pool;
  FactStore facts{pool, Purpose::Sizing};
  /// The node's inputs and then its outputs, as the store numbers them.
  std::vector<ValueId> ports;
  Dims scratch;

  void load(const Node& node, std::span<const SizedValue* const> inputs);
  SizedValue read(ValueId output);
};

void Sizer::State::load(const Node& node, std::span<const SizedValue* const> inputs) {
  pool.clear();
  facts.reset(inputs.size() + node.outputs.size());
  facts.subgraph_budget = kSubgraphBudget;
  ports.clear();
  for (const SizedValue* input : inputs) {
    const ValueId value = ports.emplace_back(input ? std::ssize(ports) : kAbsent);
    if (!input) continue;
    facts.unify_type(value, input->type);
    if (input->constant) {
      facts.set_constant(value, input->constant);
    } else if (input->shape) {
      scratch.assign(input->shape->begin(), input->shape->end());
      facts.unify_shape(value, scratch);
    }
  }
  for (const ValueId output : node.outputs) ports.push_back(output == kAbsent ? kAbsent : std::ssize(ports));
}

SizedValue Sizer::State::read(ValueId output) {
  if (output == kAbsent) return {};
  const Fact& fact = facts.stated(output);
  SizedValue sized{.type = fact.type, .constant = facts.constant(output)};
  if (!fact.shape) return sized;
  scratch = *fact.shape;
  scratch = resolved(std::move(scratch));
  sized.shape = known_shape(scratch);
  // Refuses sizes that are negative or overflow.
  if (sized.shape) byte_size(fact.type.element, *sized.shape);
  return sized;
}

Sizer::Sizer() : state_(std::make_unique<State>()) {}

Sizer::~Sizer() = default;

std::vector<SizedValue> Sizer::size_outputs(const Node& node, std::span<const SizedValue* const> inputs) {
  std::vector<SizedValue> sized;
  sized.reserve(node.outputs.size());
  try {
    state_->load(node, inputs);
    const std::span<const ValueId> ports = state_->ports;
    state_->facts.apply_rule(node, ports.first(inputs.size()), ports.subspan(inputs.size()));
    for (const ValueId output : ports.subspan(inputs.size())) sized.push_back(state_->read(output));
  } catch (const Error& error) {
    rethrow_with_inputs(error, node, inputs);
  }
  return sized;
}

}  // namespace sardonyx
