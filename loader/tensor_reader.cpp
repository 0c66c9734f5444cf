#include "loader/tensor_reader.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "core/convert.h"
#include "core/elements.h"
#include "core/error.h"
#include "core/shape.h"
#include "core/type_set.h"
#include "loader/files/wire.h"
#include "loader/packing.h"

namespace sardonyx::loader {
namespace {

// Leaving anything smaller in the file would save nothing.
constexpr std::size_t kSmallestDeferred = 4096;

void require_count(std::string_view unit, int64_t found, int64_t needed, ElementType type, ShapeView shape) {
  if (found == needed) return;
  invalid_model("{} {} needs {} {}, but has {}", to_string(type), to_string(shape), needed, unit, found);
}

/// Each number of a typed field holds `width` bytes of what raw_data would.
template <class Number>
Tensor from_numbers(const google::protobuf::RepeatedField<Number>& numbers, std::size_t width,
                    ElementType type, const Shape& shape) {
  require_count("values", numbers.size(), packed_size(type, shape) / static_cast<int64_t>(width), type,
                shape);
  std::vector<std::byte> stored(numbers.size() * width);
  for (int i = 0; i < numbers.size(); ++i) {
    const Number number = type == ElementType::Bool ? static_cast<Number>(numbers[i] != 0) : numbers[i];
    std::memcpy(&stored[i * width], &number, width);
  }
  return unpack(stored, type, shape);
}

/// The other types that are narrower than a byte are packed here too, but these take a number each.
Tensor from_six_bit_codes(const google::protobuf::RepeatedField<std::int32_t>& codes, ElementType type,
                          const Shape& shape) {
  require_count("values", codes.size(), element_count(shape), type, shape);
  Tensor tensor(type, shape);
  std::ranges::transform(codes, tensor.mutable_bytes().begin(), [&](std::int32_t code) {
    if (code < 0 || code >= 64) invalid_model("{} is not the code of a {}", code, to_string(type));
    return static_cast<std::byte>(code);
  });
  return tensor;
}

Tensor from_typed_field(const onnx::TensorProto& proto, ElementType type, const Shape& shape) {
  using enum ElementType;
  switch (type) {
    case Float32:
    case Complex64: return from_numbers(proto.float_data(), sizeof(float), type, shape);
    case Float64:
    case Complex128: return from_numbers(proto.double_data(), sizeof(double), type, shape);
    case Int64: return from_numbers(proto.int64_data(), sizeof(int64_t), type, shape);
    case UInt32:
    case UInt64: return from_numbers(proto.uint64_data(), element_size(type), type, shape);
    case Float6E2M3:
    case Float6E3M2: return from_six_bit_codes(proto.int32_data(), type, shape);
    case String:
      require_count("strings", proto.string_data_size(), element_count(shape), type, shape);
      return {shape, std::vector<std::string>(proto.string_data().begin(), proto.string_data().end())};
    default: return from_numbers(proto.int32_data(), element_size(type), type, shape);
  }
}

std::size_t parse_size(const onnx::StringStringEntryProto& entry) {
  const std::string& text = entry.value();
  std::size_t size = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), size);
  if (error != std::errc{} || end != text.data() + text.size()) {
    invalid_model("the {} of its external data is \"{}\", which is not a number of bytes", entry.key(), text);
  }
  return size;
}

struct ExternalPlace {
  std::string location;
  std::size_t offset;
  std::size_t length;
};

ExternalPlace external_place(const onnx::TensorProto& proto, std::size_t needed) {
  ExternalPlace place{.offset = 0, .length = needed};
  for (const auto& entry : proto.external_data()) {
    if (entry.key() == "location") place.location = entry.value();
    if (entry.key() == "offset") place.offset = parse_size(entry);
    if (entry.key() == "length") place.length = parse_size(entry);
  }
  return place;
}

ConstantPtr from_bytes(const Region& stored, ElementType type, const Shape& shape, bool reads_now) {
  require_count("bytes", std::ssize(stored), packed_size(type, shape), type, shape);
  if (!is_stored_as_held(type)) {
    const std::string packed = stored.text();
    return make_constant(unpack(std::as_bytes(std::span(packed)), type, shape));
  }
  ConstantPtr constant =
      std::make_shared<const Constant>(type, shape, [stored](std::span<std::byte> to) { stored.read(to); });
  if (reads_now || !stored.can_wait() || stored.size() < kSmallestDeferred) constant->detach();
  return constant;
}

/// Where each of `count` values goes. `indices` has either their offsets or their coordinates.
std::vector<int64_t> sparse_offsets(const Tensor& indices, int64_t count, const Shape& shape) {
  const bool is_flat = indices.shape() == Shape{count};
  if (!kSignedIntegers.contains(indices.type()) ||
      (!is_flat && indices.shape() != Shape{count, std::ssize(shape)})) {
    invalid_model("its indices are {} {}, which does not suit {} values in shape {}",
                  to_string(indices.type()), to_string(indices.shape()), count, to_string(shape));
  }
  const Shape limits = is_flat ? Shape{element_count(shape)} : shape;
  const std::vector<int64_t> coordinates = widen<int64_t>(indices);
  auto next = coordinates.begin();
  std::vector<int64_t> offsets(count);
  for (int64_t& offset : offsets) {
    for (const int64_t limit : limits) {
      const int64_t index = *next++;
      if (index < 0 || index >= limit) invalid_model("index {} is outside shape {}", index, to_string(shape));
      offset = offset * limit + index;
    }
  }
  return offsets;
}

}  // namespace

ConstantPtr TensorReader::read(const onnx::TensorProto& proto) {
  ConstantPtr& constant = known_[&proto];
  if (!constant) constant = decode(proto);
  return constant;
}

ConstantPtr TensorReader::read(const onnx::SparseTensorProto& proto) {
  if (const auto found = known_.find(&proto); found != known_.end()) return found->second;
  const Tensor values = decode(proto.values())->tensor();
  const Shape shape(proto.dims().begin(), proto.dims().end());
  Tensor dense(values.type(), shape);
  if (values.size() > 0) {
    const std::vector<int64_t> offsets =
        sparse_offsets(decode(proto.indices())->tensor(), values.size(), shape);
    for (int64_t i = 0; i < values.size(); ++i) copy_elements(values, i, dense, offsets[i], 1);
  }
  return known_[&proto] = make_constant(dense);
}

ConstantPtr TensorReader::decode(const onnx::TensorProto& proto) {
  if (proto.data_type() == onnx::TensorProto::UNDEFINED) invalid_model("the tensor has no element type");
  if (proto.has_segment()) unsupported("the tensor is stored in segments");
  require_rank_within_limit(proto.dims_size());
  const ElementType type = element_type_from_code(proto.data_type());
  const Shape shape(proto.dims().begin(), proto.dims().end());
  const bool is_external = proto.data_location() == onnx::TensorProto::EXTERNAL;
  const Region raw = locate_raw_data(source_, proto.raw_data());
  if (!is_external && raw.size() == 0) return make_constant(from_typed_field(proto, type, shape));

  if (type == ElementType::String) invalid_model("strings must be stored in string_data");
  if (!is_external) return from_bytes(raw, type, shape, copy_weights_);
  const auto [location, offset, length] = external_place(proto, packed_size(type, shape));
  const Region stored = external_.read(location, offset, length);
  return from_bytes(stored, type, shape, copy_weights_ || external_.is_passing(location));
}

}  // namespace sardonyx::loader
