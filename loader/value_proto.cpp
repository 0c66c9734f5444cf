#include "loader/value_proto.h"

#include <onnx/onnx_pb.h>
// This one needs the definitions of the one above.
#include <onnx/onnx-data.pb.h>

#include <limits>

#include "core/convert.h"
#include "core/elements.h"
#include "core/error.h"
#include "core/type_set.h"
#include "loader/files/wire.h"
#include "loader/packing.h"
#include "loader/tensor_reader.h"

namespace sardonyx {
namespace loader {
namespace {

class ValueReader {
 public:
  ValueReader(const std::filesystem::path& path, const ValueType& expected)
      : source_(path), tensors_(source_, ExternalData(path), /*copy_weights=*/true), expected_(expected) {}

  NamedValue read_file() {
    if (expected_.optional) return read_as<onnx::OptionalProto>(MessageKind::Optional, "OptionalProto");
    switch (expected_.kind) {
      case ValueKind::Sequence: return read_as<onnx::SequenceProto>(MessageKind::Sequence, "SequenceProto");
      case ValueKind::Map: return read_as<onnx::MapProto>(MessageKind::Map, "MapProto");
      default: return read_as<onnx::TensorProto>(MessageKind::Tensor, "TensorProto");
    }
  }

 private:
  template <class Message>
  NamedValue read_as(MessageKind kind, std::string_view message_name) {
    Message proto;
    // One of these messages often parses as another, but leaves fields over.
    if (!parse_outline(source_, kind, proto) || !proto.unknown_fields().empty()) {
      invalid_input("the file is truncated, damaged or not an ONNX {}", message_name);
    }
    return {proto.name(), read(proto)};
  }

  Tensor read(const onnx::TensorProto& proto) { return tensors_.read(proto)->tensor(); }

  Sequence read(const onnx::SequenceProto& proto) {
    if (proto.sparse_tensor_values_size() + proto.sequence_values_size() + proto.optional_values_size() > 0) {
      unsupported("a sequence can hold only dense tensors or maps");
    }
    Sequence sequence{.element = expected_.element};
    for (const auto& tensor : proto.tensor_values()) sequence.items.emplace_back(read(tensor));
    for (const auto& map : proto.map_values()) sequence.items.emplace_back(read(map));
    if (sequence.items.empty()) return sequence;
    const ValueType first = sequence.items.front().type();
    for (const Value& item : sequence.items) {
      if (item.type() == first) continue;
      invalid_input("the sequence mixes {} and {}", to_string(first), to_string(item.type()));
    }
    sequence.element = first.element;
    return sequence;
  }

  Map read(const onnx::MapProto& proto) {
    const Tensor keys = read_keys(proto);
    const Sequence listed = read(proto.values());
    if (std::ssize(listed.items) != keys.size()) {
      invalid_input("the map has {} keys and {} values", keys.size(), listed.items.size());
    }
    Tensor values(listed.element, keys.shape());
    for (int64_t i = 0; i < keys.size(); ++i) {
      const Tensor& value = listed.items[i].tensor();
      if (value.size() != 1) unsupported("a map's values must be scalars, not {}", to_string(value.shape()));
      copy_elements(value, 0, values, i, 1);
    }
    return {keys, values};
  }

  static Tensor read_keys(const onnx::MapProto& proto) {
    const ElementType type = element_type_from_code(proto.key_type());
    if (type == ElementType::String) {
      return {{proto.string_keys_size()},
              std::vector<std::string>(proto.string_keys().begin(), proto.string_keys().end())};
    }
    if (!kIntegers.contains(type)) invalid_input("a map cannot have keys of type {}", to_string(type));
    const std::vector<int64_t> keys(proto.keys().begin(), proto.keys().end());
    return make_tensor<int64_t>(type, {std::ssize(keys)}, keys);
  }

  Value read(const onnx::OptionalProto& proto) {
    if (proto.has_tensor_value()) return read(proto.tensor_value());
    if (proto.has_sequence_value()) return read(proto.sequence_value());
    if (proto.has_map_value()) return read(proto.map_value());
    if (proto.has_sparse_tensor_value() || proto.has_optional_value()) {
      unsupported("an optional can hold only a dense tensor, a sequence or a map");
    }
    return {};
  }

  Region source_;
  TensorReader tensors_;
  ValueType expected_;
};

void write(const Tensor& tensor, onnx::TensorProto& proto) {
  proto.set_data_type(static_cast<int>(tensor.type()));
  proto.mutable_dims()->Assign(tensor.shape().begin(), tensor.shape().end());
  if (tensor.type() == ElementType::String) {
    for (const std::string& text : tensor.data<std::string>()) proto.add_string_data(text);
  } else {
    proto.set_raw_data(pack(tensor));
  }
}

void write(const Map& map, onnx::MapProto& proto) {
  proto.set_key_type(static_cast<int>(map.keys.type()));
  if (map.keys.type() == ElementType::String) {
    for (const std::string& key : map.keys.data<std::string>()) proto.add_string_keys(key);
  } else {
    for (const int64_t key : widen<int64_t>(map.keys)) proto.add_keys(key);
  }
  onnx::SequenceProto& values = *proto.mutable_values();
  values.set_elem_type(onnx::SequenceProto::TENSOR);
  Tensor scalar(map.values.type(), {});
  for (int64_t i = 0; i < map.values.size(); ++i) {
    copy_elements(map.values, i, scalar, 0, 1);
    write(scalar, *values.add_tensor_values());
  }
}

void write(const Sequence& sequence, onnx::SequenceProto& proto) {
  proto.set_elem_type(onnx::SequenceProto::TENSOR);
  for (const Value& item : sequence.items) {
    if (item.is_map()) {
      proto.set_elem_type(onnx::SequenceProto::MAP);
      write(item.map(), *proto.add_map_values());
    } else {
      write(item.tensor(), *proto.add_tensor_values());
    }
  }
}

void write(const Value& optional, onnx::OptionalProto& proto) {
  if (optional.is_tensor()) {
    proto.set_elem_type(onnx::OptionalProto::TENSOR);
    write(optional.tensor(), *proto.mutable_tensor_value());
  } else if (optional.is_sequence()) {
    proto.set_elem_type(onnx::OptionalProto::SEQUENCE);
    write(optional.sequence(), *proto.mutable_sequence_value());
  } else if (optional.is_map()) {
    proto.set_elem_type(onnx::OptionalProto::MAP);
    write(optional.map(), *proto.mutable_map_value());
  } else {
    proto.set_elem_type(onnx::OptionalProto::UNDEFINED);
  }
}

template <class Message, class Content>
std::string serialize(const std::string& name, const Content& content) {
  Message proto;
  proto.set_name(name);
  write(content, proto);
  if (proto.ByteSizeLong() >= std::numeric_limits<int>::max()) {
    fail(ErrorKind::LimitExceeded, "\"{}\" is over 2 GiB, the most that Protocol Buffers can hold", name);
  }
  return proto.SerializeAsString();
}

}  // namespace
}  // namespace loader

NamedValue read_value_proto(const std::filesystem::path& path, const ValueType& expected) {
  try {
    return loader::ValueReader(path, expected).read_file();
  } catch (const Error& error) {
    const ErrorKind kind = error.kind() == ErrorKind::InvalidModel ? ErrorKind::InvalidInput : error.kind();
    rethrow_in(path.string(), error, kind);
  }
}

std::string serialize_value_proto(const NamedValue& value, const ValueType& declared) {
  const auto& [name, content] = value;
  if (declared.optional || !content.has_value()) return loader::serialize<onnx::OptionalProto>(name, content);
  if (content.is_sequence()) return loader::serialize<onnx::SequenceProto>(name, content.sequence());
  if (content.is_map()) return loader::serialize<onnx::MapProto>(name, content.map());
  return loader::serialize<onnx::TensorProto>(name, content.tensor());
}

}  // namespace sardonyx
