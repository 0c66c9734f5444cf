#include "runtime/execute/destinations.h"

#include <algorithm>
#include <cstdint>

#include "core/elements.h"
#include "core/error.h"
#include "core/type_set.h"
#include "runtime/state/pairing.h"

namespace sardonyx {
namespace {

using Bytes = std::span<const std::byte>;

bool overlap(Bytes a, Bytes b) {
  const std::less<> before;
  return !a.empty() && !b.empty() && before(a.data(), b.data() + b.size()) &&
         before(b.data(), a.data() + a.size());
}

bool is_aligned(const OutputBuffer& buffer) {
  const std::size_t part = buffer.type == ElementType::Complex64 ? sizeof(float) : element_size(buffer.type);
  const std::size_t alignment = std::clamp<std::size_t>(part, 1, sizeof(double));
  return reinterpret_cast<std::uintptr_t>(buffer.bytes.data()) % alignment == 0;
}

}  // namespace

bool overlap(Bytes bytes, const Value& value) {
  if (value.is_tensor()) return overlap(bytes, value.tensor().bytes());
  if (value.is_map()) return overlap(bytes, value.map().keys) || overlap(bytes, value.map().values);
  return value.is_sequence() &&
         std::ranges::any_of(value.sequence().items, [&](const Value& item) { return overlap(bytes, item); });
}

Destinations::Destinations(const PreparedGraph& prepared, std::span<const OutputBuffer> buffers,
                           std::span<const NamedValue> inputs) {
  const Graph& graph = prepared.graph;
  for (const OutputBuffer& buffer : buffers) {
    const auto output =
        std::ranges::find(graph.outputs, buffer.name, [&](ValueId value) { return graph.name_of(value); });
    if (output == graph.outputs.end()) invalid_input("there is no output {:?}", buffer.name);
    if (find(*output) != nullptr) invalid_input("output {:?} is given two buffers", buffer.name);
    if (!is_aligned(buffer)) {
      invalid_input("the buffer for {:?} is not aligned for {}", buffer.name, to_string(buffer.type));
    }
    Destination destination{*output, &buffer};
    for (const auto& [name, value] : inputs) {
      if (!overlap(buffer.bytes, value)) continue;
      destination.overwrites_input = true;
      destination.is_in_place = std::ranges::any_of(prepared.caches_in_place, [&](const auto& pair) {
        return graph.outputs[pair.second] == *output && graph.name_of(pair.first) == name;
      });
      const bool is_paired = destination.is_in_place || is_usual_pair(buffer.name, name);
      if (!is_paired || !value.is_tensor() || value.tensor().bytes().data() != buffer.bytes.data())
        invalid_input("the buffer for {:?} overlaps input {:?}", buffer.name, name);
    }
    for (const Destination& other : destinations_) {
      if (overlap(buffer.bytes, other.buffer->bytes))
        invalid_input("the buffers for {:?} and {:?} overlap", other.buffer->name, buffer.name);
    }
    destinations_.push_back(destination);
  }
}

Value Destinations::offer(ValueId value) const {
  const Destination* found = find(value);
  if (found == nullptr || found->overwrites_input != found->is_in_place ||
      !kFloats.contains(found->buffer->type))
    return {};
  const auto& [name, type, bytes] = *found->buffer;
  return Tensor(type, {static_cast<int64_t>(bytes.size() / element_size(type))}, bytes.data(), nullptr);
}

std::optional<Tensor> Destinations::place(ValueId value, ElementType type, const Shape& shape) const {
  const Destination* found = find(value);
  if (found == nullptr || found->overwrites_input) return std::nullopt;
  return tensor_in(*found->buffer, type, shape);
}

Tensor Destinations::tensor_in(const OutputBuffer& buffer, ElementType type, const Shape& shape) {
  if (type != buffer.type) {
    invalid_input("output {:?} is {}, but its buffer is for {}", buffer.name, to_string(type),
                  to_string(buffer.type));
  }
  Tensor tensor(type, shape, buffer.bytes.data(), nullptr);
  if (const auto capacity = std::ssize(buffer.bytes) / static_cast<int64_t>(element_size(type));
      tensor.size() > capacity) {
    invalid_input("output {:?} has {} elements, but its buffer holds {}", buffer.name, tensor.size(),
                  capacity);
  }
  return tensor;
}

void Destinations::keep_clear(ValueId value, Value& result) const {
  for (const Destination& other : destinations_) {
    if (other.overwrites_input && other.value != value && overlap(other.buffer->bytes, result))
      result = owned(result);
  }
}

Value Destinations::deliver(ValueId value, const Value& result) const {
  const Destination* found = find(value);
  if (found == nullptr) return owned(result);
  if (!result.is_tensor())
    invalid_input("output {:?} is given a buffer, but is not a tensor", found->buffer->name);
  Tensor placed = tensor_in(*found->buffer, result.tensor().type(), result.shape());
  if (placed.bytes().data() != result.tensor().bytes().data()) copy_elements(result.tensor(), placed);
  return placed;
}

const Destinations::Destination* Destinations::find(ValueId value) const {
  const auto found = std::ranges::find(destinations_, value, &Destination::value);
  return found == destinations_.end() ? nullptr : &*found;
}

}  // namespace sardonyx
