#include "backends/kernel_call.h"

#include <algorithm>

#include "core/elements.h"
#include "core/error.h"
#include "core/kv_cache.h"

namespace sardonyx {
namespace {

/// Like `owned`, but the tensors that it copies into a sequence count against the memory limit.
Value owned_within(const Value& value, RunContext& context) {
  const auto needs_copy = [](const Value& item) { return item.is_tensor() && !item.tensor().owns_data(); };
  if (!value.is_sequence() || std::ranges::none_of(value.sequence().items, needs_copy)) return owned(value);
  Sequence sequence = value.sequence();
  for (Value& item : sequence.items) {
    if (!needs_copy(item)) continue;
    Tensor copy = context.allocate(item.tensor().type(), item.shape());
    copy_elements(item.tensor(), copy);
    item = std::move(copy);
  }
  return sequence;
}

}  // namespace

const Value& KernelCall::input_value(int index) const {
  if (!has_input(index)) invalid_model("input {} is missing", index);
  return *inputs_[index];
}

Value& KernelCall::output_value(int index) const {
  if (!has_output(index)) invalid_model("output {} is missing", index);
  return *outputs_[index];
}

Tensor& KernelCall::output(int index) const {
  Value& value = output_value(index);
  if (!value.is_tensor()) invalid_model("the inputs do not determine the type and shape of output {}", index);
  return value.tensor();
}

Tensor& KernelCall::allocate_output(int index, ElementType type, Shape shape) const {
  Value& value = output_value(index);
  if (!value.has_value()) {
    value = context_.allocate(type, std::move(shape));
  } else if (value.tensor().type() != type || value.shape() != shape) {
    invalid_model("output {} is {} {}, but was inferred to be {} {}", index, to_string(type),
                  to_string(shape), to_string(value.tensor().type()), to_string(value.shape()));
  }
  return value.tensor();
}

PresentCache KernelCall::place_present(int index, const Tensor* past, ElementType type, const Shape& shape,
                                       std::span<const int64_t> first_rows, int64_t count) const {
  Value& value = output_value(index);
  for (KvCache* cache : context_.caches()) {
    if (past == nullptr || !cache->has_handle(*past)) continue;
    value = cache->extend(shape[2], first_rows, count, context_);
    return {value.tensor().mutable_bytes().data(), cache->capacity(), true};
  }
  // The executor offers the whole of the caller's buffer, if there is one.
  const bool is_offered =
      value.is_tensor() && value.tensor().type() == type && value.tensor().size() >= element_count(shape);
  const bool is_past = is_offered && past != nullptr && past->bytes().data() == value.tensor().bytes().data();
  if (is_offered && (!is_past || past->shape() == shape)) {
    value = Tensor(type, shape, value.tensor().mutable_bytes().data(), nullptr);
    return {value.tensor().mutable_bytes().data(), shape[2], is_past};
  }
  value = context_.allocate(type, shape);
  return {value.tensor().mutable_bytes().data(), shape[2], false};
}

void KernelCall::set_output(int index, const Value& value) const {
  if (!has_output(index)) return;
  if (outputs_[index]->has_value() || (value.is_tensor() && !value.tensor().owns_data())) {
    copy_elements(value.tensor(), allocate_output(index, value.tensor().type(), value.shape()));
  } else {
    *outputs_[index] = owned_within(value, context_);
  }
}

std::vector<Value> KernelCall::run_subgraph(const Graph& subgraph, std::span<const Value> inputs) const {
  if (inputs.size() != subgraph.inputs.size()) {
    invalid_model("its subgraph has {} inputs, but is given {}", subgraph.inputs.size(), inputs.size());
  }
  std::vector<const Value*> all;
  all.reserve(inputs.size() + captures_.size());
  for (const Value& input : inputs) all.push_back(&input);
  all.insert(all.end(), captures_.begin(), captures_.end());
  return subgraphs_->run_subgraph(subgraph, all);
}

}  // namespace sardonyx
