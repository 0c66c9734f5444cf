#include "loader/files/wire.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/message_lite.h>

#include <algorithm>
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

/// Reads ahead, so that the many small fields of a graph take few calls to the system.
class Window {
 public:
  explicit Window(const Region& message) : message_(message) {}

  /// Valid until the next call. Shorter where the message ends.
  std::string_view at(std::size_t offset, std::size_t size) {
    constexpr std::size_t kReadAhead = 8192;
    size = std::min(size, message_.size() - offset);
    if (offset < first_ || offset + size > first_ + bytes_.size()) {
      first_ = offset;
      bytes_ = message_.part(offset, message_.size() - offset).text(std::max(size, kReadAhead));
    }
    return std::string_view(bytes_).substr(offset - first_, size);
  }

 private:
  const Region& message_;
  std::size_t first_ = 0;
  std::string bytes_;
};

/// Reads the varint after a tag, if there is one, and returns how many bytes of the field remain.
std::optional<int> read_up_to_payload(std::uint32_t wire_type, CodedInputStream& input) {
  std::uint64_t number = 0;
  int size = 0;
  switch (wire_type) {
    case kVarint: return input.ReadVarint64(&number) ? std::optional(0) : std::nullopt;
    case kLengthDelimited: return input.ReadVarintSizeAsInt(&size) ? std::optional(size) : std::nullopt;
    case kFixed64: return 8;
    case kFixed32: return 4;
    default: return std::nullopt;
  }
}

/// Each function returns false at the first thing that is not well formed.
class Outliner {
 public:
  explicit Outliner(const Region& message) : window_(message) {}

  bool copy_message(MessageKind kind, int end, Levels outer, std::string& out) {
    const Levels levels = enter(kind, outer);
    while (position_ < end) {
      if (!copy_field(kind, end, levels, out)) return false;
    }
    return position_ == end;
  }

 private:
  bool copy_field(MessageKind kind, int end, Levels levels, std::string& out) {
    constexpr std::size_t kLongestHeader = 20;
    const int first = position_;
    const std::string_view bytes = window_.at(first, kLongestHeader);
    CodedInputStream header(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                            static_cast<int>(bytes.size()));
    const std::uint32_t tag = header.ReadTag();
    const std::uint32_t field = tag >> 3U;
    const std::optional<int> size = read_up_to_payload(tag & 7U, header);
    position_ += header.CurrentPosition();
    if (field == 0 || !size || *size > end - position_) return false;
    const Extent payload{position_, *size};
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
      out.append(window_.at(first, payload.offset + payload.size - first));
    }
    position_ += payload.size;
    return true;
  }

  Window window_;
  int position_ = 0;
};

bool fits_protobuf(std::size_t size) { return size < std::numeric_limits<int>::max(); }

}  // namespace

bool parse_outline(const Region& message, MessageKind kind, google::protobuf::MessageLite& parsed) {
  std::string outline;
  return fits_protobuf(message.size()) &&
         Outliner(message).copy_message(kind, static_cast<int>(message.size()), {}, outline) &&
         parse_whole(std::as_bytes(std::span(outline)), parsed);
}

bool parse_whole(Bytes message, google::protobuf::MessageLite& parsed) {
  if (!fits_protobuf(message.size())) return false;
  CodedInputStream input(reinterpret_cast<const std::uint8_t*>(message.data()),
                         static_cast<int>(message.size()));
  input.SetRecursionLimit(kMaxMessageDepth);
  return parsed.ParseFromCodedStream(&input) && input.ConsumedEntireMessage();
}

Region locate_raw_data(const Region& message, std::string_view field) {
  Extent extent{};
  if (field.size() == sizeof extent) std::memcpy(&extent, field.data(), sizeof extent);
  return message.part(extent.offset, extent.size);
}

}  // namespace sardonyx::loader
