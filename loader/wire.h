// Protobuf copies every `bytes` field that it parses, and in a model nearly all bytes are weights. So we
// parse an outline: the same message, with each tensor's raw_data replaced by where it lies in the original.
//
//   initializer { name: "w"  raw_data: <9 MB> }   becomes   initializer { name: "w"  raw_data: <offset, size>
//   }
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "loader/mapped_file.h"

namespace sardonyx::loader {

/// The messages that are tensors or can hold them.
enum class MessageKind {
  Model,
  Function,
  Graph,
  Node,
  Attribute,
  Tensor,
  SparseTensor,
  Sequence,
  Map,
  Optional
};

/// Empty when `message` is not well formed. It never reads the raw data.
std::optional<std::string> outline(Bytes message, MessageKind kind);

/// The part of `message` that a raw_data field of its outline stands for.
Bytes locate_raw_data(Bytes message, std::string_view field);

}  // namespace sardonyx::loader
