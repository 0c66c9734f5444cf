#include "runtime/frame.h"

#include <algorithm>

#include "runtime/run_node.h"

namespace sardonyx {

Value& Frame::at(ValueId value) {
  Value& stored = slots_[value].value;
  // On demand, because asking for a weight's tensor keeps it in memory.
  const ConstantPtr& constant = graph_.values[value].constant;
  if (constant && !stored.has_value()) stored = borrowed(constant->tensor());
  return stored;
}

void Frame::set_folded(ValueId value, const ConstantPtr& constant) {
  slots_[value] = {borrowed(constant->tensor()), constant};
}

SizedValue Frame::sized(ValueId value) const {
  if (const ConstantPtr& constant = graph_.values[value].constant) return sized_constant(constant);
  const auto& [stored, folded] = slots_[value];
  if (!stored.is_tensor()) return {stored.type()};
  return {stored.type(), stored.shape(), folded};
}

bool Frame::matches(ValueId value, const SizedValue& expected) const {
  const auto& [stored, folded] = slots_[value];
  if (stored.type() != expected.type || (stored.is_tensor() && stored.shape() != expected.shape))
    return false;
  if (folded == expected.constant) return true;
  if (!folded || !expected.constant) return false;
  if (folded->type() == ElementType::String) {
    return std::ranges::equal(folded->tensor().data<std::string>(),
                              expected.constant->tensor().data<std::string>());
  }
  return std::ranges::equal(folded->bytes(), expected.constant->bytes());
}

void Frame::release(ValueId value) {
  if (!graph_.values[value].constant) slots_[value] = {};
}

void Frame::release_all() {
  for (ValueId value = 0; value < std::ssize(slots_); ++value) {
    if (slots_[value].value.has_value() || slots_[value].folded) release(value);
  }
}

}  // namespace sardonyx
