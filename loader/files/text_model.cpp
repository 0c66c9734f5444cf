#include "loader/files/text_model.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/json/json.h>
#include <google/protobuf/text_format.h>
#include <onnx/defs/parser.h>

#include <algorithm>

#include "core/error.h"
#include "loader/files/file_kind.h"

namespace sardonyx::loader {
namespace {

namespace protobuf = google::protobuf;

// The parsers recurse, so deeper text could overflow the stack. This is Protobuf's limit for binary messages.
constexpr int kMaxTextNesting = 100;
// The parsers quote the line at fault, which can hold a whole tensor.
constexpr int kMaxCauseLength = 400;

[[noreturn]] void refuse_text(std::string_view form, std::string_view cause) {
  invalid_model("this is not a valid ONNX model in {}: {:.{}}", form, cause, kMaxCauseLength);
}

std::string_view skip_comments(std::string_view text) {
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
    if (!text.starts_with('#')) return text;
    text.remove_prefix(std::min(text.find('\n'), text.size()));
  }
}

/// The characters that open and close a level of nesting, and those that enclose a string.
struct Punctuation {
  std::string_view openers;
  std::string_view closers;
  std::string_view quotes;
};

void require_shallow(std::string_view text, const Punctuation& marks) {
  int depth = 0;
  // What ends the string or comment that we are in.
  char closer = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    const auto is_among = [letter](std::string_view set) { return std::ranges::count(set, letter) != 0; };
    if (closer != 0) {
      if (letter == closer) closer = 0;
      if (closer != '\n' && letter == '\\') ++i;
    } else if (letter == '#' || is_among(marks.quotes)) {
      closer = letter == '#' ? '\n' : letter;
    } else if (is_among(marks.closers)) {
      depth = std::max(depth - 1, 0);
    } else if (is_among(marks.openers) && ++depth > kMaxTextNesting) {
      fail(ErrorKind::LimitExceeded, "the text is nested more than {} levels deep", kMaxTextNesting);
    }
  }
}

void parse_onnx_syntax(std::string_view text, onnx::ModelProto& model) {
  require_shallow(text, {"({", ")}", "\""});
  const std::string terminated(text);
  onnx::OnnxParser parser(terminated.c_str());
  std::string cause;
  try {
    if (const auto status = parser.Parse(model); !status.IsOK()) cause = status.ErrorMessage();
  } catch (const std::logic_error&) {
    cause = "the number before " + parser.GetCurrentPos() + " is malformed or out of range";
  } catch (const std::runtime_error& error) {
    cause = error.what();
  }
  if (cause.empty() && text.find('\0') != std::string_view::npos) cause = "it holds a zero byte";
  if (!cause.empty()) refuse_text("text syntax", cause);
}

// The parser's tables are destroyed at exit in the reverse order of their first use. Using them now makes
// them outlast the host's own exit handlers.
[[maybe_unused]] const bool kHasParserTables = [] {
  onnx::GraphProto graph;
  return onnx::OnnxParser("g (float x) => () { y = Op<a: int = 0>(x) }").Parse(graph).IsOK();
}();

struct FirstTextError : protobuf::io::ErrorCollector {
  void RecordError(int line, protobuf::io::ColumnNumber column, absl::string_view message) override {
    if (cause.empty())
      cause = fmt::format("line {}, column {}: {}", line + 1, column + 1, std::string(message));
  }

  std::string cause;
};

void parse_textproto(std::string_view text, onnx::ModelProto& model) {
  require_shallow(text, {"{<", "}>", "\"'"});
  FirstTextError error;
  protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  parser.SetRecursionLimit(kMaxTextNesting);
  if (!parser.ParseFromString(text, &model)) refuse_text("Protobuf's text format", error.cause);
}

void parse_json(std::string_view text, onnx::ModelProto& model) {
  require_shallow(text, {"{[", "}]", "\"'"});
  const absl::Status status = protobuf::json::JsonStringToMessage(text, &model);
  if (!status.ok()) refuse_text("JSON", status.message());
}

bool starts_with_field(std::string_view text) {
  const std::size_t end = text.find_first_of(" \t\r\n:{");
  if (end == std::string_view::npos) return false;
  return skip_comments(text.substr(end)).find_first_of(":{") == 0 &&
         onnx::ModelProto::descriptor()->FindFieldByName(text.substr(0, end)) != nullptr;
}

}  // namespace

std::optional<std::string> binary_from_text(const Region& file) {
  if (!is_plain_text(file)) return std::nullopt;
  const std::string content = file.text();
  std::string_view text = content;
  if (constexpr std::string_view kMark = "\xEF\xBB\xBF"; text.starts_with(kMark))
    text.remove_prefix(kMark.size());
  const std::string_view start = skip_comments(text);
  onnx::ModelProto model;
  if (start.starts_with('{')) {
    parse_json(text, model);
  } else if (starts_with_field(start)) {
    parse_textproto(text, model);
  } else if (start.find("=>") != std::string_view::npos) {
    parse_onnx_syntax(text, model);
  } else {
    return std::nullopt;
  }
  if (!model.has_graph()) invalid_model("the text describes no graph");
  std::string binary;
  if (!model.SerializeToString(&binary)) fail(ErrorKind::LimitExceeded, "the model is over 2 GiB");
  return binary;
}

}  // namespace sardonyx::loader
