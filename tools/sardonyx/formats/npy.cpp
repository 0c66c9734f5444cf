#include "tools/sardonyx/formats/npy.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "core/elements.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/run_context.h"
#include "core/type_set.h"
#include "tools/sardonyx/support/text.h"

namespace sardonyx::tools {
namespace {

static_assert(std::endian::native == std::endian::little);

struct TypeCode {
  std::string_view code;
  ElementType type;
};

constexpr std::array<TypeCode, 14> kTypeCodes{{
    {"b1", ElementType::Bool},
    {"i1", ElementType::Int8},
    {"i2", ElementType::Int16},
    {"i4", ElementType::Int32},
    {"i8", ElementType::Int64},
    {"u1", ElementType::UInt8},
    {"u2", ElementType::UInt16},
    {"u4", ElementType::UInt32},
    {"u8", ElementType::UInt64},
    {"f2", ElementType::Float16},
    {"f4", ElementType::Float32},
    {"f8", ElementType::Float64},
    {"c8", ElementType::Complex64},
    {"c16", ElementType::Complex128},
}};

// How one element is stored.
struct Encoding {
  ElementType type;
  int64_t size;
  // The bytes that byte order applies to: a number, half a complex number, or a character.
  int64_t word;
  bool big_endian;
};

std::string_view take(std::string_view& bytes, uint64_t count, std::string_view part) {
  if (bytes.size() < count) {
    invalid_input("the file is truncated: it has {} of the {} bytes of its {}", bytes.size(), count, part);
  }
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

std::string_view take_header(std::string_view& bytes) {
  if (!bytes.starts_with(kNpyMagic)) invalid_input("this is not a .npy file");
  bytes.remove_prefix(kNpyMagic.size());
  const int version = static_cast<unsigned char>(take(bytes, 2, "version").front());
  if (version < 1 || version > 3) unsupported("version {} of the .npy format is unknown", version);
  const std::string_view stored_length = take(bytes, version == 1 ? 2 : 4, "header's length");
  std::uint32_t length = 0;
  std::memcpy(&length, stored_length.data(), stored_length.size());
  return take(bytes, length, "header");
}

// The rest of the header, from the value of `key` on.
std::string_view value_of(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) invalid_input("the .npy header has no \"{}\"", key);
  return trim(header.substr(colon + 1));
}

std::string_view enclosed(std::string_view text, char open, char close) {
  const std::size_t end = text.find(close, 1);
  if (!text.starts_with(open) || end == std::string_view::npos) invalid_input("the .npy header is malformed");
  return text.substr(1, end - 1);
}

Encoding parse_encoding(std::string_view value) {
  if (value.starts_with('[')) unsupported("the array is structured; save each field by itself");
  const char quote = value.starts_with('"') ? '"' : '\'';
  const std::string_view descr = enclosed(value, quote, quote);
  const std::string_view code = trim(descr, "<>|=");
  const bool big_endian = descr.starts_with('>');
  if (code.starts_with('O')) {
    unsupported("the array holds pickled Python objects; save it with a numeric or string dtype");
  }
  if (code.starts_with('U') || code.starts_with('S')) {
    const int64_t word = code.starts_with('U') ? sizeof(char32_t) : 1;
    if (const int64_t length = parse_size(code.substr(1)).value_or(0); length > 0) {
      return {ElementType::String, checked_multiply(length, word), word, big_endian};
    }
  }
  const auto* found = std::ranges::find(kTypeCodes, code, &TypeCode::code);
  if (found == kTypeCodes.end()) unsupported("ONNX has no type for the dtype \"{}\"", descr);
  const auto size = static_cast<int64_t>(element_size(found->type));
  return {found->type, size, kComplex.contains(found->type) ? size / 2 : size, big_endian};
}

Shape parse_shape(std::string_view value) {
  Shape shape;
  for (const std::string_view item : split_list(enclosed(value, '(', ')'))) {
    // Python 2 wrote "3L".
    const std::optional<int64_t> size = parse_size(trim(item, "L"));
    if (!size) invalid_input("the .npy header has \"{}\" as a size", item);
    shape.push_back(*size);
  }
  if (shape.size() > kMaxRank)
    invalid_input("the array has {} axes, and the limit is {}", shape.size(), kMaxRank);
  return shape;
}

bool parse_truth(std::string_view value) {
  if (!value.starts_with("True") && !value.starts_with("False"))
    invalid_input("the .npy header is malformed");
  return value.starts_with("True");
}

// Strings are padded with zeros to one length.
std::string decode_string(std::string_view stored, int64_t word) {
  std::string text(stored);
  if (word == sizeof(char32_t)) {
    std::u32string characters(stored.size() / word, U'\0');
    std::memcpy(characters.data(), stored.data(), stored.size());
    text = encode_utf8(characters);
  } else if (!is_utf8(text)) {
    invalid_input("the array holds bytes that are not UTF-8; decode them, and save it with a dtype of str");
  }
  return text.erase(text.find_last_not_of('\0') + 1);
}

Tensor decode_elements(std::string_view stored, const Encoding& encoding, const Shape& shape) {
  std::string swapped;
  if (encoding.big_endian) {
    swapped = stored;
    for (auto at = swapped.begin(); at != swapped.end(); at += encoding.word)
      std::reverse(at, at + encoding.word);
    stored = swapped;
  }
  Tensor tensor = uninitialized_tensor(encoding.type, shape);
  if (encoding.type == ElementType::String) {
    for (std::string& text : tensor.mutable_data<std::string>()) {
      text = decode_string(take(stored, encoding.size, "data"), encoding.word);
    }
  } else if (encoding.type == ElementType::Bool) {
    std::ranges::transform(stored, tensor.mutable_data<bool>().begin(), [](char byte) { return byte != 0; });
  } else {
    std::ranges::copy(std::as_bytes(std::span(stored)), tensor.mutable_bytes().begin());
  }
  return tensor;
}

Tensor to_row_major(const Tensor& column_major) {
  const Shape& shape = column_major.shape();
  Shape strides = strides_of(Shape(shape.rbegin(), shape.rend()));
  std::ranges::reverse(strides);
  Tensor tensor = uninitialized_tensor(column_major.type(), shape);
  copy_strided(shape, column_major, {.strides = strides}, tensor, {.strides = strides_of(shape)});
  return tensor;
}

std::string assemble(std::string_view code, const Shape& shape, std::span<const std::byte> elements) {
  std::string header = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{}), }}", code,
                                   fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  // Padded so that the elements are aligned.
  constexpr int64_t kPrefixSize = kNpyMagic.size() + 4;
  header.resize(round_up(kPrefixSize + std::ssize(header) + 1, kAlignment) - kPrefixSize, ' ');
  header.back() = '\n';
  std::string bytes(kNpyMagic);
  bytes += {1, 0, static_cast<char>(header.size() & 0xFF), static_cast<char>(header.size() >> 8)};
  return bytes.append(header).append(reinterpret_cast<const char*>(elements.data()), elements.size());
}

std::string serialize_strings(const Tensor& tensor) {
  std::vector<std::u32string> texts;
  std::size_t length = 1;
  for (const std::string& text : tensor.data<std::string>()) {
    texts.push_back(decode_utf8(text));
    if (encode_utf8(texts.back()) != text || text.ends_with('\0')) {
      unsupported(".npy cannot hold the string {:?}", text);
    }
    length = std::max(length, texts.back().size());
  }
  // One long string among many makes the file far larger than the tensor. It is in memory twice.
  const int64_t characters = checked_multiply(tensor.size(), static_cast<int64_t>(length));
  RunContext().require_memory(checked_multiply(characters, 2 * sizeof(char32_t)));
  std::u32string padded;
  padded.reserve(characters);
  for (const std::u32string& text : texts) padded.append(text).append(length - text.size(), U'\0');
  return assemble(fmt::format("U{}", length), tensor.shape(), std::as_bytes(std::span(padded)));
}

}  // namespace

Tensor parse_npy(std::string_view bytes) {
  const std::string_view header = take_header(bytes);
  const Encoding encoding = parse_encoding(value_of(header, "descr"));
  const Shape shape = parse_shape(value_of(header, "shape"));
  const std::string_view stored = take(bytes, checked_multiply(element_count(shape), encoding.size), "data");
  if (!bytes.empty())
    invalid_input("the file goes on for {} after the array", counted(std::ssize(bytes), "byte"));
  const Tensor tensor = decode_elements(stored, encoding, shape);
  return parse_truth(value_of(header, "fortran_order")) ? to_row_major(tensor) : tensor;
}

std::string serialize_npy(const Tensor& tensor) {
  if (tensor.type() == ElementType::String) return serialize_strings(tensor);
  const auto* found = std::ranges::find(kTypeCodes, tensor.type(), &TypeCode::type);
  if (found == kTypeCodes.end()) unsupported(".npy cannot hold {}", to_string(tensor.type()));
  return assemble(found->code, tensor.shape(), tensor.bytes());
}

}  // namespace sardonyx::tools
