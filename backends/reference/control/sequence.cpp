// No kernel changes a tensor that is in a sequence, so sequences share their items.
#include "ops/control/sequence.h"

#include <algorithm>

#include "backends/reference/families.h"
#include "backends/reference/memory_budget.h"
#include "backends/reference/tensor/axis_slices.h"
#include "core/convert.h"
#include "core/elements.h"
#include "core/error.h"

namespace sardonyx::reference {
namespace {

const Sequence& sequence_input(const KernelCall& call) { return call.input_value(0).sequence(); }

/// The position that input `index` gives, which may count from the back. Without that input it is `last`.
int64_t position_in(const Sequence& sequence, const KernelCall& call, int index, int64_t last) {
  const int64_t length = std::ssize(sequence.items);
  const int64_t position = call.has_input(index) ? scalar_of<int64_t>(call.input(index)) : last;
  if (position < -length || position > last) {
    invalid_input("position {} is out of range for a sequence of {}", position, length);
  }
  return position < 0 ? position + length : position;
}

Tensor counted_copy(const Tensor& tensor, RunContext& context) {
  Tensor copy = context.allocate(tensor.type(), tensor.shape(), character_count(tensor));
  copy_elements(tensor, copy);
  return copy;
}

/// A sequence may outlive its tensors' memory. Strings are always copied, so that their characters are
/// counted.
Tensor lasting(const Tensor& tensor, RunContext& context) {
  return tensor.owns_data() && tensor.type() != ElementType::String ? tensor : counted_copy(tensor, context);
}

void sequence_empty(const ops::SequenceEmpty& op, const KernelCall& call) {
  call.set_output(0, Sequence{op.element});
}

void sequence_construct(const KernelCall& call) {
  Sequence sequence{call.input(0).type()};
  for (int i = 0; i < call.input_count(); ++i)
    sequence.items.emplace_back(lasting(call.input(i), call.context()));
  call.set_output(0, std::move(sequence));
}

void sequence_insert(const KernelCall& call) {
  Sequence sequence = call.take_input(0).sequence();
  const int64_t position = position_in(sequence, call, 2, std::ssize(sequence.items));
  if (!sequence.items.empty() && sequence.items.front().is_map()) invalid_input("the sequence holds maps");
  sequence.element = call.input(1).type();
  sequence.items.emplace(sequence.items.begin() + position, lasting(call.input(1), call.context()));
  call.context().require_memory(sequence.items.size() * kBytesPerItem);
  call.set_output(0, std::move(sequence));
}

void sequence_erase(const KernelCall& call) {
  Sequence sequence = call.take_input(0).sequence();
  const int64_t position = position_in(sequence, call, 1, std::ssize(sequence.items) - 1);
  sequence.items.erase(sequence.items.begin() + position);
  call.set_output(0, std::move(sequence));
}

void sequence_at(const KernelCall& call) {
  const Sequence& sequence = sequence_input(call);
  const Value& item = sequence.items[position_in(sequence, call, 1, std::ssize(sequence.items) - 1)];
  // A part of a split tensor would keep all the others alive.
  call.set_output(0, item.is_tensor() ? counted_copy(item.tensor(), call.context()) : item);
}

void sequence_length(const KernelCall& call) {
  call.output(0).mutable_data<int64_t>()[0] = std::ssize(sequence_input(call).items);
}

std::vector<int64_t> part_sizes(int64_t total, const Tensor* split, const RunContext& context) {
  if (split != nullptr && split->rank() == 1) {
    context.require_memory(checked_multiply(split->size(), kBytesPerItem));
    std::vector<int64_t> sizes = widen<int64_t>(*split);
    int64_t sum = 0;
    for (const int64_t size : sizes) {
      if (size < 0) invalid_input("split has the negative size {}", size);
      sum = checked_add(sum, size);
    }
    if (sum != total) invalid_input("split adds up to {}, but the axis has size {}", sum, total);
    return sizes;
  }
  const int64_t size = split != nullptr ? scalar_of<int64_t>(*split) : 1;
  if (size <= 0) invalid_input("split is {}, but must be positive", size);
  // An empty tensor can have an axis of any length.
  context.require_memory(checked_multiply(ceil_div(total, size), kBytesPerItem));
  std::vector<int64_t> sizes(total / size, size);
  if (total % size != 0) sizes.push_back(total % size);
  return sizes;
}

void split_to_sequence(const ops::SplitToSequence& op, const KernelCall& call) {
  const Tensor& x = call.input(0);
  const int axis = normalize_axis(op.axis, x.rank());
  // Parts that lie in one piece share one copy.
  const bool shares = split_at_axis(x.shape(), axis).outer == 1;
  const Slicer slicer(shares ? lasting(x, call.context()) : x, axis, call.context());
  Sequence parts{x.type()};
  int64_t first = 0;
  for (const int64_t size : part_sizes(x.shape()[axis], call.optional_input(1), call.context())) {
    call.context().check_cancelled();
    parts.items.emplace_back(op.drop_axis ? slicer.slice(first) : slicer.range(first, size));
    first += size;
  }
  call.set_output(0, std::move(parts));
}

void concat_from_sequence(const ops::ConcatFromSequence& op, const KernelCall& call) {
  const std::vector<Value>& items = sequence_input(call).items;
  if (items.empty()) invalid_input("the sequence is empty");
  const Tensor& first = items.front().tensor();
  const int axis = normalize_axis(op.axis, first.rank() + (op.new_axis ? 1 : 0));
  const auto size_along_axis = [&](const Value& item) { return op.new_axis ? 1 : item.shape()[axis]; };

  int64_t total = 0;
  Tally characters(call.context());
  for (const Value& item : items) {
    Shape expected = first.shape();
    if (!op.new_axis && item.tensor().rank() == first.rank()) expected[axis] = item.shape()[axis];
    if (item.shape() != expected || item.tensor().type() != first.type()) {
      invalid_input("cannot join {} {} and {} {} along axis {}", to_string(first.type()),
                    to_string(first.shape()), to_string(item.tensor().type()), to_string(item.shape()),
                    op.axis);
    }
    total = checked_add(total, size_along_axis(item));
    characters.add(character_count(item.tensor()));
  }
  Shape shape = op.new_axis ? with_axis(first.shape(), axis, total) : first.shape();
  shape[axis] = total;

  Tensor& y = call.allocate_output(0, first.type(), shape);
  int64_t position = 0;
  for (const Value& item : items) {
    paste_range(item.tensor(), y, axis, position, size_along_axis(item));
    position += size_along_axis(item);
  }
}

}  // namespace

Family sequence_kernels() {
  return {
      {"ConcatFromSequence", kernel<concat_from_sequence>},
      {"SequenceAt", kernel<sequence_at>},
      {"SequenceConstruct", kernel<sequence_construct>},
      {"SequenceEmpty", kernel<sequence_empty>},
      {"SequenceErase", kernel<sequence_erase>},
      {"SequenceInsert", kernel<sequence_insert>},
      {"SequenceLength", kernel<sequence_length>},
      {"SplitToSequence", kernel<split_to_sequence>},
  };
}

}  // namespace sardonyx::reference
