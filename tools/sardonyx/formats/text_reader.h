#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "tools/sardonyx/support/files.h"

namespace sardonyx::tools {

/// Whether a file that starts so can be text. `encoding` is as for `TextReader`.
bool is_text(std::string_view head, const std::string& encoding);
/// Throws for a name that ICU does not know.
std::string parse_encoding(const std::string& argument);

/// A window on a file's text, which is UTF-8 with "\n" after each line, whatever the file has.
class TextReader {
 public:
  /// A byte-order mark overrules `encoding`. Reading throws, with the line, at bytes that are not valid.
  TextReader(InputFile file, const std::string& encoding);
  TextReader(TextReader&&) noexcept;
  TextReader& operator=(TextReader&&) noexcept;
  ~TextReader();

  /// The whole lines that have been read and not yet consumed. Valid until more is read.
  std::string_view text() const { return std::string_view(text_).substr(consumed_, lines_end_ - consumed_); }
  void consume(std::size_t count) { consumed_ += count; }
  /// Whether `text` reaches to the end of the file.
  bool is_complete() const { return is_complete_; }
  bool is_at_end() const { return is_complete_ && text().empty(); }
  /// At least doubles what is held, so that searching it again each time stays linear.
  void read_more();
  std::string_view read_all();
  std::optional<double> share_read() const { return file_.share_read(); }

 private:
  class Decoder;

  void read_block();
  void unify_line_breaks(std::size_t start);

  InputFile file_;
  std::unique_ptr<Decoder> decoder_;
  std::string text_;
  std::size_t consumed_ = 0;
  std::size_t lines_end_ = 0;
  std::int64_t line_ = 1;
  /// The last character that was decoded.
  char previous_ = '\n';
  bool is_complete_ = false;
};

}  // namespace sardonyx::tools
