#include "backends/reference/memory_budget.h"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

namespace sardonyx::reference {
namespace {

/// Any value but a tensor of strings stays as it is.
Value strings_as_lengths(const Value& value, RunContext& context) {
  if (!value.is_tensor() || value.tensor().type() != ElementType::String) return value;
  Tensor lengths = context.allocate(ElementType::Int64, value.shape());
  std::ranges::transform(value.data<std::string>(), lengths.mutable_data<int64_t>().begin(),
                         [](const std::string& text) { return std::ssize(text); });
  return lengths;
}

}  // namespace

int64_t character_count(const Tensor& tensor, int64_t first, int64_t count) {
  if (tensor.type() != ElementType::String) return 0;
  int64_t characters = 0;
  for (const std::string& text : tensor.data<std::string>().subspan(first, count))
    characters += std::ssize(text);
  return characters;
}

int64_t uncounted_bytes(const Value& item) {
  return kBytesPerItem + (item.is_tensor() ? character_count(item.tensor()) : 0);
}

void Tally::add(int64_t bytes) {
  if (bytes == 0) return;
  total_ = checked_add(total_, bytes);
  context_->require_memory(total_);
}

void require_memory_to_gather(const Tensor& from, AxisSplit split, std::span<const int64_t> indices,
                              const RunContext& context) {
  if (from.type() != ElementType::String) return;
  Tally characters(context);
  for (int64_t outer = 0; outer < split.outer; ++outer) {
    int64_t count = 0;
    for (const int64_t index : indices)
      count = checked_add(count,
                          character_count(from, (outer * split.length + index) * split.inner, split.inner));
    characters.add(count);
  }
}

void require_memory_to_move(Kernel move, const Operation& op, const KernelCall& call) {
  if (call.output(0).type() != ElementType::String) return;
  std::vector<Value> values(call.input_count());
  std::vector<const Value*> inputs(values.size());
  for (int i = 0; i < call.input_count(); ++i) {
    if (!call.has_input(i)) continue;
    values[i] = strings_as_lengths(call.input_value(i), call.context());
    inputs[i] = &values[i];
  }
  Value lengths = call.context().allocate(ElementType::Int64, call.output(0).shape());
  move(op, KernelCall(inputs, 0, std::array{&lengths}, call.context()));
  Tally characters(call.context());
  for (const int64_t length : lengths.data<int64_t>()) characters.add(length);
}

}  // namespace sardonyx::reference
