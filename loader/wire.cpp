#include "loader/wire.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/message_lite.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <string>

#include "core/error.h"

namespace sardonyx::loader {
namespace {

using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;
using enum MessageKind;

enum WireType { kVarint = 0, kFixed64 = 1, kLengthDelimited = 2, kFixed32 = 5 };

struct Nesting {
  MessageKind parent;
  std::uint32_t field;
  MessageKind child;
};

// Every way from a root to a tensor that the loader reads, a graph or a type, by the field numbers of
// onnx.proto.
// clang-format off
constexpr Nesting kNestings[] = {
    {Model, 7, Graph},         {Model, 25, Function},     {Model, 20, Training},
    {Training, 1, Graph},      {Training, 2, Graph},
    {Function, 7, Node},       {Function, 11, Attribute}, {Function, 12, Declaration},
    {Graph, 1, Node},          {Graph, 5, Tensor},        {Graph, 15, SparseTensor},
    {Graph, 11, Declaration},  {Graph, 12, Declaration},  {Graph, 13, Declaration},
    {Node, 5, Attribute},
    {Attribute, 5, Tensor},    {Attribute, 6, Graph},     {Attribute, 22, SparseTensor},
    {Attribute, 11, Graph},    {Attribute, 14, Type},     {Attribute, 15, Type},
    {SparseTensor, 1, Tensor}, {SparseTensor, 2, Tensor},
    {Sequence, 3, Tensor},     {Sequence, 6, Map},
    {Map, 5, Sequence},
    {Optional, 3, Tensor},     {Optional, 5, Sequence},   {Optional, 6, Map},
    {Declaration, 2, Type},
    {Type, 4, SequenceType},   {Type, 5, MapType},        {Type, 9, OptionalType},
    {SequenceType, 1, Type},   {MapType, 2, Type},        {OptionalType, 1, Type},
};
// clang-format on
constexpr std::uint32_t kRawDataField = 9;
constexpr int kMaxSubgraphLevels = 30;
constexpr int kMaxTypeLevels = 16;
// A level of subgraphs takes three messages and a level of types two, with a few more at either end.
constexpr int kMaxMessageDepth = 3 * kMaxSubgraphLevels + 2 * kMaxTypeLevels + 16;

/// How many lie around a message. Every cycle in `kNestings` adds to one of the two.
struct Levels {
  int graphs = 0;
  int types = 0;
};

Levels enter(MessageKind kind, Levels levels) {
  const auto add = [](int& count, int limit, std::string_view what) {
    if (count++ <= limit) return;
    fail(ErrorKind::LimitExceeded, "its content is nested too deeply: the limit is {} levels of {}", limit,
         what);
  };
  if (kind == Graph) add(levels.graphs, kMaxSubgraphLevels, "subgraphs");
  if (kind == Type || kind == Sequence) add(levels.types, kMaxTypeLevels, "types");
  return levels;
}

struct Extent {
  int offset;
  int size;
};

std::optional<MessageKind> child_kind(MessageKind parent, std::uint32_t field) {
  for (const Nesting& nesting : kNestings) {
    if (nesting.parent == parent && nesting.field == field) return nesting.child;
  }
  return std::nullopt;
}

void append_field(std::uint32_t tag, std::string_view payload, std::string& out) {
  std::array<std::uint8_t, 16> header{};
  std::uint8_t* end = CodedOutputStream::WriteVarint32ToArray(tag, header.data());
  end = CodedOutputStream::WriteVarint64ToArray(payload.size(), end);
  out.append(reinterpret_cast<const char*>(header.data()), end - header.data()).append(payload);
}

/// Each function returns false at the first thing that is not well formed.
class Outliner {
 public:
  explicit Outliner(Bytes message)
      : start_(reinterpret_cast<const char*>(message.data())),
        input_(reinterpret_cast<const std::uint8_t*>(message.data()), static_cast<int>(message.size())) {}

  bool copy_message(MessageKind kind, int end, Levels outer, std::string& out) {
    const Levels levels = enter(kind, outer);
    while (input_.CurrentPosition() < end) {
      if (!copy_field(kind, end, levels, out)) return false;
    }
    return input_.CurrentPosition() == end;
  }

 private:
  bool copy_field(MessageKind kind, int end, Levels levels, std::string& out) {
    const int first = input_.CurrentPosition();
    const std::uint32_t tag = input_.ReadTag();
    const std::uint32_t field = tag >> 3U;
    const std::optional<int> size = read_up_to_payload(tag & 7U);
    if (field == 0 || !size || *size > end - input_.CurrentPosition()) return false;
    const Extent payload{input_.CurrentPosition(), *size};
    const bool is_delimited = (tag & 7U) == kLengthDelimited;

    if (const auto child = child_kind(kind, field); child && is_delimited) {
      std::string nested;
      if (!copy_message(*child, payload.offset + payload.size, levels, nested)) return false;
      append_field(tag, nested, out);
      return true;
    }
    if (kind == Tensor && field == kRawDataField && is_delimited) {
      append_field(tag, {reinterpret_cast<const char*>(&payload), sizeof payload}, out);
    } else {
      out.append(start_ + first, start_ + payload.offset + payload.size);
    }
    return input_.Skip(payload.size);
  }

  /// Reads the varint after a tag, if there is one, and returns how many bytes of the field remain.
  std::optional<int> read_up_to_payload(std::uint32_t wire_type) {
    std::uint64_t number = 0;
    int size = 0;
    switch (wire_type) {
      case kVarint: return input_.ReadVarint64(&number) ? std::optional(0) : std::nullopt;
      case kLengthDelimited: return input_.ReadVarintSizeAsInt(&size) ? std::optional(size) : std::nullopt;
      case kFixed64: return 8;
      case kFixed32: return 4;
      default: return std::nullopt;
    }
  }

  const char* start_;
  CodedInputStream input_;
};

bool fits_protobuf(Bytes message) { return message.size() < std::numeric_limits<int>::max(); }

}  // namespace

bool parse_outline(Bytes message, MessageKind kind, google::protobuf::MessageLite& parsed) {
  std::string outline;
  return fits_protobuf(message) &&
         Outliner(message).copy_message(kind, static_cast<int>(message.size()), {}, outline) &&
         parse_whole(std::as_bytes(std::span(outline)), parsed);
}

bool parse_whole(Bytes message, google::protobuf::MessageLite& parsed) {
  if (!fits_protobuf(message)) return false;
  CodedInputStream input(reinterpret_cast<const std::uint8_t*>(message.data()),
                         static_cast<int>(message.size()));
  input.SetRecursionLimit(kMaxMessageDepth);
  return parsed.ParseFromCodedStream(&input) && input.ConsumedEntireMessage();
}

Bytes locate_raw_data(Bytes message, std::string_view field) {
  Extent extent{};
  if (field.size() == sizeof extent) std::memcpy(&extent, field.data(), sizeof extent);
  return message.subspan(extent.offset, extent.size);
}

}  // namespace sardonyx::loader
