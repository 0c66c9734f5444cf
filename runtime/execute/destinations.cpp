#include "runtime/execute/destinations.h"

#include <algorithm>
#include <cstdint>

#include "core/elements.h"
#include "core/error.h"

namespace sardonyx {
namespace {

using Bytes = std::span<const std::byte>;

bool overlap(Bytes a, Bytes b) {
  const std::less<> before;
  return !a.empty() && !b.empty() && before(a.data(), b.data() + b.size()) &&
         before(b.data(), a.data() + a.size());
}

bool overlap(Bytes bytes, const Value& value) {
  if (value.is_tensor()) return overlap(bytes, value.tensor().bytes());
  if (value.is_map()) return overlap(bytes, value.map().keys) || overlap(bytes, value.map().values);
  return value.is_sequence() &&
         std::ranges::any_of(value.sequence().items, [&](const Value& item) { return overlap(bytes, item); });
}

bool is_aligned(const OutputBuffer& buffer) {
  const std::size_t part = buffer.type == ElementType::Complex64 ? sizeof(float) : element_size(buffer.type);
  const std::size_t alignment = std::clamp<std::size_t>(part, 1, sizeof(double));
  return reinterpret_cast<std::uintptr_t>(buffer.bytes.data()) % alignment == 0;
}

}  // namespace

Destinations::Destinations(const Graph& graph, std::span<const OutputBuffer> buffers,
                           std::span<const NamedValue> inputs) {
  for (const OutputBuffer& buffer : buffers) {
    const auto output =
        std::ranges::find(graph.outputs, buffer.name, [&](ValueId value) { return graph.name_of(value); });
    if (output == graph.outputs.end()) invalid_input("there is no output {:?}", buffer.name);
    if (find(*output) != nullptr) invalid_input("output {:?} is given two buffers", buffer.name);
    if (!is_aligned(buffer)) {
      invalid_input("the buffer for {:?} is not aligned for {}", buffer.name, to_string(buffer.type));
    }
    for (const auto& [name, value] : inputs) {
      if (overlap(buffer.bytes, value))
        invalid_input("the buffer for {:?} overlaps input {:?}", buffer.name, name);
    }
    for (const auto& [value, other] : buffers_) {
      if (overlap(buffer.bytes, other->bytes)) {
        invalid_input("the buffers for {:?} and {:?} overlap", other->name, buffer.name);
      }
    }
    buffers_.emplace_back(*output, &buffer);
  }
}

std::optional<Tensor> Destinations::place(ValueId value, ElementType type, const Shape& shape) const {
  const OutputBuffer* buffer = find(value);
  if (buffer == nullptr) return std::nullopt;
  if (type != buffer->type) {
    invalid_input("output {:?} is {}, but its buffer is for {}", buffer->name, to_string(type),
                  to_string(buffer->type));
  }
  Tensor tensor(type, shape, buffer->bytes.data(), nullptr);
  if (const auto capacity = std::ssize(buffer->bytes) / static_cast<int64_t>(element_size(type));
      tensor.size() > capacity) {
    invalid_input("output {:?} has {} elements, but its buffer holds {}", buffer->name, tensor.size(),
                  capacity);
  }
  return tensor;
}

Value Destinations::deliver(ValueId value, const Value& result) const {
  const OutputBuffer* buffer = find(value);
  if (buffer == nullptr) return owned(result);
  if (!result.is_tensor()) invalid_input("output {:?} is given a buffer, but is not a tensor", buffer->name);
  Tensor placed = *place(value, result.tensor().type(), result.shape());
  if (placed.bytes().data() != result.tensor().bytes().data()) copy_elements(result.tensor(), placed);
  return placed;
}

const OutputBuffer* Destinations::find(ValueId value) const {
  const auto found = std::ranges::find(buffers_, value, &decltype(buffers_)::value_type::first);
  return found == buffers_.end() ? nullptr : found->second;
}

}  // namespace sardonyx
