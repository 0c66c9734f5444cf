// What kind a value is, and sequences and maps.
#include "bindings/c/value.h"

#include <algorithm>
#include <numeric>

#include "bindings/c/entry.h"
#include "bindings/c/table.h"
#include "bindings/c/type_info.h"

OrtValue OrtValue::of(const sardonyx::Value& value, const OrtMemoryInfo& memory) {
  if (value.is_tensor()) return {sardonyx::c_api::StoredTensor(value.tensor()), memory};
  return {.memory = memory, .other = value};
}

const sardonyx::c_api::StoredTensor& OrtValue::tensor() const {
  if (!stored) sardonyx::c_api::fail(ORT_FAIL, "the value is not a tensor");
  return *stored;
}

namespace sardonyx::c_api {
namespace {

OrtTypeInfo type_of(const OrtValue& value) {
  if (value.stored) return {ONNX_TYPE_TENSOR, tensor_info(value.stored->type(), value.stored->shape())};
  return type_info({.type = value.other.has_value() ? value.other.type() : value.absent});
}

/// The positions of a map's entries in the order of their keys, as callers expect them. Of equal keys the
/// first counts.
template <class Key>
std::vector<std::size_t> order_of(std::span<const Key> keys) {
  std::vector<std::size_t> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](std::size_t a, std::size_t b) { return keys[a] < keys[b]; });
  const auto repeats =
      std::ranges::unique(order, [&](std::size_t a, std::size_t b) { return keys[a] == keys[b]; });
  order.erase(repeats.begin(), repeats.end());
  return order;
}

Tensor gather(const Tensor& from, const std::vector<std::size_t>& positions) {
  Tensor to(from.type(), {std::ssize(positions)});
  const std::size_t size = element_size(from.type());
  for (std::size_t i = 0; i < positions.size(); ++i) {
    if (from.type() == ElementType::String) {
      to.mutable_data<std::string>()[i] = from.data<std::string>()[positions[i]];
    } else {
      std::ranges::copy(from.bytes().subspan(positions[i] * size, size), &to.mutable_bytes()[i * size]);
    }
  }
  return to;
}

Map sorted_map(const Tensor& keys, const Tensor& values) {
  if (keys.type() != ElementType::String && keys.type() != ElementType::Int64) {
    fail(ORT_FAIL, "a map's keys must be strings or int64, but are {}", to_string(keys.type()));
  }
  if (keys.rank() > 1 || values.rank() > 1 || keys.size() != values.size()) {
    fail(ORT_FAIL, "a map's keys and values must be two vectors of one length");
  }
  const auto order = keys.type() == ElementType::String ? order_of(keys.data<std::string>())
                                                        : order_of(keys.data<int64_t>());
  return {gather(keys, order), gather(values, order)};
}

Map map_of(std::span<const OrtValue* const> parts) {
  if (parts.size() != 2) fail(ORT_FAIL, "a map is made of 2 tensors, but {} were given", parts.size());
  return sorted_map(required(parts[0]).tensor().tensor(), required(parts[1]).tensor().tensor());
}

Sequence sequence_of(std::span<const OrtValue* const> parts) {
  Sequence sequence;
  for (const OrtValue* part : parts) {
    const Value& item = sequence.items.emplace_back(required(part).content());
    if ((!item.is_tensor() && !item.is_map()) || item.type() != sequence.items.front().type()) {
      fail(ORT_FAIL, "a sequence's items must be tensors of one type, or maps of one type");
    }
    sequence.element = item.type().element;
  }
  return sequence;
}

std::size_t count_parts(const OrtValue& value) {
  if (value.other.is_map()) return 2;
  if (!value.other.is_sequence()) fail(ORT_FAIL, "the value is neither a sequence nor a map");
  return value.other.sequence().items.size();
}

Value part_of(const OrtValue& value, int index) {
  if (const std::size_t count = count_parts(value); index < 0 || std::cmp_greater_equal(index, count)) {
    fail(ORT_FAIL, "there is no part {}: the value has {}", index, count);
  }
  if (value.other.is_sequence()) return value.other.sequence().items[static_cast<std::size_t>(index)];
  const Map map = sorted_map(value.other.map().keys, value.other.map().values);
  return index == 0 ? map.keys : map.values;
}

}  // namespace

void define_values(OrtApi& api) {
  api.ReleaseValue = release;
  api.HasValue =
      entry([](const OrtValue& value, int& out) { out = value.stored || value.other.has_value(); });
  api.IsTensor = entry(
      [](const OrtValue& value, int& out) { out = value.stored || value.absent.kind == ValueKind::Tensor; });
  api.IsSparseTensor = entry([](const OrtValue&, int& out) { out = 0; });
  api.GetValueType = entry([](const OrtValue& value, ONNXType& out) {
    out = value.stored ? ONNX_TYPE_TENSOR : type_of(value).kind;
  });
  api.GetTypeInfo =
      entry([](const OrtValue& value, OrtTypeInfo*& out) { out = new OrtTypeInfo(type_of(value)); });

  api.CreateValue = entry([](const OrtValue* const* first, size_t count, ONNXType kind, OrtValue*& out) {
    if (count == 0) fail(ORT_FAIL, "a value needs at least one part, which gives it its type");
    if (kind != ONNX_TYPE_MAP && kind != ONNX_TYPE_SEQUENCE)
      fail(ORT_FAIL, "it makes only sequences and maps");
    const auto parts = array_at(first, count);
    out = new OrtValue{.other = kind == ONNX_TYPE_MAP ? Value(map_of(parts)) : Value(sequence_of(parts))};
  });
  api.GetValueCount = entry([](const OrtValue& value, size_t& out) { out = count_parts(value); });
  api.GetValue = entry([](const OrtValue& value, int index, OrtAllocator& allocator, OrtValue*& out) {
    OrtValue part = OrtValue::of(part_of(value, index), memory_of(allocator));
    if (part.stored) {
      const StoredTensor copy = StoredTensor::allocate(allocator, part.stored->type(), part.stored->shape());
      copy.copy_from(*part.stored);
      part.stored = copy;
    }
    out = new OrtValue(std::move(part));
  });
}

}  // namespace sardonyx::c_api
