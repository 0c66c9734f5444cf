#include "tools/sardonyx/formats/text_reader.h"

#include <unicode/ucnv.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "core/error.h"

namespace sardonyx::tools {
namespace {

using Converter = icu::LocalUConverterPointer;

// Stops at invalid bytes, where the default is to replace them.
Converter open_converter(const std::string& encoding) {
  UErrorCode status = U_ZERO_ERROR;
  Converter converter(ucnv_open(encoding.c_str(), &status));
  ucnv_setToUCallBack(converter.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);
  if (U_FAILURE(status) || encoding.empty())
    invalid_input("--encoding takes a name such as cp1252, utf-16le or shift_jis, but got {:?}", encoding);
  return converter;
}

struct ByteOrderMark {
  /// Null if there is no mark.
  const char* encoding;
  std::int32_t length;
};

ByteOrderMark mark_of(std::string_view head) {
  ByteOrderMark mark{};
  UErrorCode status = U_ZERO_ERROR;
  const std::span bytes(head);
  // UTF-7's mark is plain ASCII, such as a table can start with.
  if (!head.starts_with('+'))
    mark.encoding = ucnv_detectUnicodeSignature(bytes.data(), std::ssize(bytes), &mark.length, &status);
  return mark;
}

}  // namespace

class TextReader::Decoder {
 public:
  Decoder(ByteOrderMark mark, const std::string& encoding)
      : mark_(mark),
        name_(mark.encoding != nullptr ? mark.encoding : encoding),
        from_(open_converter(name_)) {}

  /// No bytes mean the end of the file. Returns false at invalid ones, with the text up to them appended.
  bool append(std::string_view bytes, std::string& text) {
    const bool is_end = bytes.empty();
    bytes.remove_prefix(std::exchange(mark_.length, 0));
    const char* source = bytes.data();
    UErrorCode status = U_BUFFER_OVERFLOW_ERROR;
    while (status == U_BUFFER_OVERFLOW_ERROR) {
      status = U_ZERO_ERROR;
      const std::size_t start = text.size();
      text.resize(start + bytes.size() + pivot_.size());
      char* target = text.data() + start;
      ucnv_convertEx(to_.getAlias(), from_.getAlias(), &target, text.data() + text.size(), &source,
                     bytes.data() + bytes.size(), pivot_.data(), &pivot_source_, &pivot_target_,
                     pivot_.data() + pivot_.size(), /*reset=*/false, /*flush=*/is_end, &status);
      text.resize(target - text.data());
    }
    return U_SUCCESS(status);
  }

  [[noreturn]] void refuse(std::int64_t line) const {
    if (mark_.encoding != nullptr) {
      invalid_input("line {} is not valid {}, which the byte-order mark names and --encoding cannot change",
                    line, name_);
    }
    invalid_input("line {} is not text in {}; say what it is with --encoding, as in cp1252 or utf-16le", line,
                  name_);
  }

 private:
  ByteOrderMark mark_;
  std::string name_;
  Converter from_;
  Converter to_ = open_converter("UTF-8");
  std::array<UChar, 1024> pivot_{};
  UChar* pivot_source_ = pivot_.data();
  UChar* pivot_target_ = pivot_.data();
};

bool is_text(std::string_view head, const std::string& encoding) {
  if (mark_of(head).encoding != nullptr || ucnv_getMinCharSize(open_converter(encoding).getAlias()) > 1)
    return true;
  // A .pb has a control character before any line break, except in the tag and the length that it starts
  // with.
  const std::string_view first_line = head.substr(0, head.find_first_of("\r\n", 2));
  return std::ranges::none_of(
      first_line, [](unsigned char byte) { return byte < '\t' || (byte > '\r' && byte < '\x1a'); });
}

std::string parse_encoding(const std::string& argument) {
  open_converter(argument);
  return argument;
}

TextReader::TextReader(InputFile file, const std::string& encoding)
    : file_(std::move(file)), decoder_(std::make_unique<Decoder>(mark_of(file_.head()), encoding)) {
  read_block();
}

TextReader::TextReader(TextReader&&) noexcept = default;
TextReader& TextReader::operator=(TextReader&&) noexcept = default;
TextReader::~TextReader() = default;

void TextReader::read_more() {
  lines_end_ -= consumed_;
  text_.erase(0, std::exchange(consumed_, 0));
  const std::size_t enough = 2 * text_.size();
  require_memory_for_content(enough, /*copies=*/2);
  while (!is_complete_ && text_.size() <= enough) read_block();
}

std::string_view TextReader::read_all() {
  while (!is_complete_) read_more();
  return text();
}

void TextReader::read_block() {
  const std::size_t start = text_.size();
  const std::string_view bytes = file_.read_block();
  const bool is_valid = decoder_->append(bytes, text_);
  const std::size_t null = text_.find('\0', start);
  if (null != std::string::npos) text_.resize(null);
  unify_line_breaks(start);
  for (auto at = text_.find('\n', start); at != std::string::npos; at = text_.find('\n', at + 1)) {
    ++line_;
    lines_end_ = at + 1;
  }
  if (null != std::string::npos)
    invalid_input("line {} has a null character, which is no part of text", line_);
  if (!is_valid) decoder_->refuse(line_);
  is_complete_ = bytes.empty();
  if (is_complete_ && lines_end_ < text_.size()) lines_end_ = text_.append("\n").size();
}

void TextReader::unify_line_breaks(std::size_t start) {
  if (previous_ != '\r' && text_.find('\r', start) == std::string::npos) {
    if (start < text_.size()) previous_ = text_.back();
    return;
  }
  std::size_t end = start;
  for (const char letter : std::string_view(text_).substr(start)) {
    if (letter != '\n' || previous_ != '\r') text_[end++] = letter == '\r' ? '\n' : letter;
    previous_ = letter;
  }
  text_.resize(end);
}

}  // namespace sardonyx::tools
