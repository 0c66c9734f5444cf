// Protobuf copies every `bytes` field that it parses, and in a model nearly all bytes are weights. So we
// parse an outline: the same message, with each tensor's raw_data replaced by where it lies in the original.
//
//   initializer { name: "w"  raw_data: <9 MB> }
//   initializer { name: "w"  raw_data: <offset, size> }
#pragma once

#include <string_view>

#include "loader/files/model_file.h"

namespace google::protobuf {
class MessageLite;
}  // namespace google::protobuf

namespace sardonyx::loader {

/// The messages that are or can hold tensors, graphs or types.
enum class MessageKind {
  Model,
  Training,
  Function,
  Graph,
  Node,
  Attribute,
  Tensor,
  SparseTensor,
  Sequence,
  Map,
  Optional,
  Declaration,
  Type,
  SequenceType,
  MapType,
  OptionalType
};

/// False when `message` is not well formed. Throws when it is nested too deeply. It never reads the raw data.
bool parse_outline(const Region& message, MessageKind kind, google::protobuf::MessageLite& parsed);
/// Parses the raw data too, and allows as much nesting as an outline may have.
bool parse_whole(Bytes message, google::protobuf::MessageLite& parsed);

/// The part of `message` that a raw_data field of its outline stands for.
Region locate_raw_data(const Region& message, std::string_view field);

}  // namespace sardonyx::loader
