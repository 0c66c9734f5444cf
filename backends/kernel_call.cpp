#include "backends/kernel_call.h"

#include <algorithm>
#include <utility>

#include "core/elements.h"
#include "core/error.h"
#include "core/kv_cache.h"

namespace sardonyx {
namespace {

void require_input_count(const Graph& subgraph, std::size_t given) {
  if (given != subgraph.inputs.size())
    invalid_model("its subgraph has {} inputs, but is given {}", subgraph.inputs.size(), given);
}

}  // namespace

const Value& KernelCall::input_value(int index) const {
  if (!has_input(index)) invalid_model("input {} is missing", index);
  return *inputs_[index];
}

Value KernelCall::take(const Value& input) const {
  const auto spent = std::ranges::find(spent_, &input);
  return spent != spent_.end() ? std::exchange(**spent, {}) : input;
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
    // A planned output has this shape already, and may own its data.
    if (value.shape() != shape) value = Tensor(type, shape, value.tensor().mutable_bytes().data(), nullptr);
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
    *outputs_[index] = value.is_sequence() ? value : owned(value);
  }
}

void KernelCall::pass_on() const { output_value(0) = input_value(0); }

std::vector<Value> KernelCall::run_subgraph(const Graph& subgraph, std::vector<Value> inputs) const {
  require_input_count(subgraph, inputs.size());
  inputs.reserve(inputs.size() + captures_.size());
  for (const Value* capture : captures_) inputs.push_back(*capture);
  return subgraphs_->run_subgraph(subgraph, std::move(inputs));
}

std::vector<Value> KernelCall::run_branch(const Graph& branch) const {
  require_input_count(branch, 0);
  std::vector<Value> captures;
  captures.reserve(captures_.size());
  for (const Value* capture : captures_) captures.push_back(take(*capture));
  return subgraphs_->run_subgraph(branch, std::move(captures));
}

}  // namespace sardonyx
