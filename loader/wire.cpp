#include "loader/wire.h"

#include <google/protobuf/io/coded_stream.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <limits>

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

// Every way from a root to a tensor that the loader reads, by the field numbers of onnx.proto.
// clang-format off
constexpr Nesting kNestings[] = {
    {Model, 7, Graph},         {Model, 25, Function},
    {Function, 7, Node},       {Function, 11, Attribute},
    {Graph, 1, Node},          {Graph, 5, Tensor},        {Graph, 15, SparseTensor},
    {Node, 5, Attribute},
    {Attribute, 5, Tensor},    {Attribute, 6, Graph},     {Attribute, 22, SparseTensor},
    {SparseTensor, 1, Tensor}, {SparseTensor, 2, Tensor},
    {Sequence, 3, Tensor},     {Sequence, 6, Map},
    {Map, 5, Sequence},
    {Optional, 3, Tensor},     {Optional, 5, Sequence},   {Optional, 6, Map},
};
// clang-format on
constexpr std::uint32_t kRawDataField = 9;
// Protobuf stops at a depth of 100, and each level takes three: graph, node and attribute.
constexpr int kMaxSubgraphLevels = 30;
constexpr int kMaxDepth = 3 * (kMaxSubgraphLevels + 1) + 1;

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

  bool copy_message(MessageKind kind, int end, int depth, std::string& out) {
    if (depth > kMaxDepth) {
      fail(ErrorKind::LimitExceeded, "its content is nested too deeply: the limit is {} levels of subgraphs",
           kMaxSubgraphLevels);
    }
    while (input_.CurrentPosition() < end) {
      if (!copy_field(kind, end, depth, out)) return false;
    }
    return input_.CurrentPosition() == end;
  }

 private:
  bool copy_field(MessageKind kind, int end, int depth, std::string& out) {
    const int first = input_.CurrentPosition();
    const std::uint32_t tag = input_.ReadTag();
    const std::uint32_t field = tag >> 3U;
    const std::optional<int> size = read_up_to_payload(tag & 7U);
    if (field == 0 || !size || *size > end - input_.CurrentPosition()) return false;
    const Extent payload{input_.CurrentPosition(), *size};
    const bool is_delimited = (tag & 7U) == kLengthDelimited;

    if (const auto child = child_kind(kind, field); child && is_delimited) {
      std::string nested;
      if (!copy_message(*child, payload.offset + payload.size, depth + 1, nested)) return false;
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

}  // namespace

std::optional<std::string> outline(Bytes message, MessageKind kind) {
  if (message.size() >= std::numeric_limits<int>::max()) return std::nullopt;
  std::string result;
  if (!Outliner(message).copy_message(kind, static_cast<int>(message.size()), 0, result)) return std::nullopt;
  return result;
}

Bytes locate_raw_data(Bytes message, std::string_view field) {
  Extent extent{};
  if (field.size() == sizeof extent) std::memcpy(&extent, field.data(), sizeof extent);
  return message.subspan(extent.offset, extent.size);
}

}  // namespace sardonyx::loader
