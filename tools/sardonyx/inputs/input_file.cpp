#include "tools/sardonyx/inputs/input_file.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/error.h"
#include "loader/files/file_kind.h"
#include "loader/value_proto.h"
#include "tools/sardonyx/formats/foreign_formats.h"
#include "tools/sardonyx/formats/npy.h"
#include "tools/sardonyx/formats/zip.h"
#include "tools/sardonyx/inputs/image_input.h"
#include "tools/sardonyx/inputs/json_input.h"
#include "tools/sardonyx/support/error_context.h"
#include "tools/sardonyx/support/files.h"
#include "tools/sardonyx/support/text.h"
#include "tools/sardonyx/tables/exact_conversion.h"
#include "tools/sardonyx/tables/table_reader.h"

namespace sardonyx::tools {
namespace {

bool has_extension(const std::filesystem::path& path, std::string_view extension) {
  return lower_case(path.extension().string()) == extension;
}

InputData data_of(const Tensor& tensor, std::optional<std::string> name = {}) {
  return {std::move(name), [tensor](const ValueInfo&) { return tensor; }};
}

std::vector<InputData> open_npz(std::string_view bytes) {
  std::vector<InputData> members;
  for (const auto& [name, content] : parse_zip(bytes)) {
    if (name == "[Content_Types].xml" || name == "mimetype" || name.starts_with("xl/"))
      unsupported("this is a spreadsheet or other document; save it as CSV");
    if (name.ends_with("/data.pkl")) unsupported("this is a PyTorch file; save the tensor with numpy.save");
    try {
      members.push_back(data_of(parse_npy(content), name.substr(0, name.rfind(".npy"))));
    } catch (const Error& error) {
      rethrow_in(fmt::format("member {:?} of the zip archive", name), error);
    }
  }
  return members;
}

// A table's title can be in brackets too, as in "[mm]", but then the brackets close on its first line and the
// file goes on. JSON that was cut short must not pass for a column of numbers under the title "[".
bool is_json(const std::string& path, TextReader& reader) {
  if (has_extension(path, ".json")) return true;
  while (!reader.is_complete() && trim(reader.text(), " \t\n").empty()) reader.read_more();
  if (trim(reader.text(), " \t\n").find_first_of("[{") != 0) return false;
  const std::string_view text = trim(reader.read_all(), " \t\n");
  const std::string_view first_line = text.substr(0, text.find('\n'));
  const auto count = [&](char bracket) { return std::ranges::count(first_line, bracket); };
  return count('[') + count('{') > count(']') + count('}') || text.ends_with(']') || text.ends_with('}');
}

InputData open_table(TextReader reader, const TableOptions& options) {
  const auto text = std::make_shared<TableText>(std::move(reader), options);
  // A table is used up as it is read.
  auto read = [text, whole = std::make_shared<std::optional<Tensor>>()](const ValueInfo& input) {
    if (!*whole) {
      TableReader table(std::move(*text), {{input}}, {});
      const TableRows rows = table.read_all();
      *whole = rows.cells.front().reshaped(table.shape_for(0, rows.heads.count));
    }
    return **whole;
  };
  return {.read = std::move(read), .table = text};
}

InputData open_image(std::string bytes, const ImageOptions& options) {
  auto read = [file = std::move(bytes), options](const ValueInfo& input) {
    return read_image(file, input, options);
  };
  return {.read = std::move(read), .is_image = true};
}

// Empty for a file that can only be a .pb, which has no signature.
std::optional<std::vector<InputData>> open_content(const std::string& path, const Options& options) {
  InputFile file(path);
  const std::string_view head = file.head();
  if (head.empty() && has_extension(path, ".pb")) return std::nullopt;
  if (head.empty()) invalid_input("the file is empty");
  if (head.starts_with(kNpyMagic)) return {{data_of(parse_npy(file.read_all()))}};
  if (is_zip(head)) return open_npz(file.read_all());
  if (is_image(head)) return {{open_image(file.read_all(), options.image)}};
  if (const auto placeholder = loader::describe_placeholder(std::as_bytes(std::span(head))))
    invalid_input("this is not data but {}", *placeholder);
  // The elements in a .pb can spell any signature.
  if (has_extension(path, ".pb") && !is_text(head, "UTF-8")) return std::nullopt;
  if (const std::optional<std::string> foreign = describe_foreign_format(head)) unsupported("{}", *foreign);
  if (!is_text(head, options.encoding)) return std::nullopt;
  TextReader reader(std::move(file), options.encoding);
  if (is_json(path, reader)) return open_json(reader.read_all());
  return {{open_table(std::move(reader), options.table)}};
}

Value read_proto(const std::string& path, const ValueType& expected) {
  try {
    return read_value_proto(path, expected).value;
  } catch (const Error& error) {
    const bool is_about_content = error.kind() != ErrorKind::Io && error.kind() != ErrorKind::LimitExceeded;
    if (has_extension(path, ".pb") || !is_about_content) throw;
    unsupported(
        "{}: this is not a .npy file, nor .npz, .pb, JSON, CSV or an image in a known format; text in UTF-16 "
        "without a byte-order mark needs --encoding utf-16le",
        path);
  }
}

Value with_element_type(Value value, const ValueInfo& input, const std::string& source) {
  if (!value.is_tensor() || input.type.kind != ValueKind::Tensor) return value;
  const ElementType given = value.tensor().type();
  const ElementType wanted = input.type.element;
  if (given == wanted || wanted == ElementType::Undefined) return value;
  try {
    return convert_exactly(value.tensor(), wanted);
  } catch (const Error& error) {
    rethrow_in(fmt::format("{} holds {}, and input \"{}\" takes {}", source, to_string(given), input.name,
                           to_string(wanted)),
               error);
  }
}

std::vector<InputData> from_source(const std::string& source, std::vector<InputData> entries) {
  if (entries.empty()) invalid_input("{}: it has no members", source);
  for (InputData& entry : entries) {
    entry.read = [label = entry.name ? fmt::format("{}, member {:?}", source, *entry.name) : source,
                  read = std::move(entry.read)](const ValueInfo& input) {
      with_errors_in(label, [&] { require_tensor(input); });
      return with_element_type(with_errors_in(label, [&] { return read(input); }), input, label);
    };
  }
  return entries;
}

}  // namespace

std::vector<InputData> open_input_file(const std::string& path, const Options& options) {
  auto content = with_errors_in(path, [&] { return open_content(path, options); });
  std::vector<InputData> entries(1);
  if (content) {
    entries = from_source(path, std::move(*content));
  } else {
    entries.front().read = [path](const ValueInfo& input) {
      return with_element_type(read_proto(path, input.type), input, path);
    };
  }
  for (InputData& entry : entries) entry.path = path;
  return entries;
}

InputData open_member(const std::string& path, const std::string& name, const Options& options) {
  std::vector<InputData> entries = open_input_file(path, options);
  std::vector<std::string> names;
  for (InputData& entry : entries) {
    if (entries.size() == 1 || entry.name == name) return std::move(entry);
    names.push_back(entry.name.value_or(""));
  }
  invalid_input("{}: no member is named {:?}; the members are {}", path, name, names);
}

Value read_input_file(const std::string& path, const ValueInfo& input, const Options& options) {
  return open_member(path, input.name, options).read(input);
}

void require_tensor(const ValueInfo& input) {
  if (input.type.kind == ValueKind::Sequence || input.type.kind == ValueKind::Map)
    invalid_input("input {:?} takes {}, which only a .pb file can hold", input.name, to_string(input.type));
}

bool is_literal(const std::string& text) {
  std::error_code too_long_for_a_name;
  return (text.find_first_of("[\"") == 0 || parse_number(text)) &&
         !std::filesystem::exists(text, too_long_for_a_name);
}

InputData open_literal(const std::string& text) {
  // In quotes, a number may also be ".5" or "inf", which JSON lacks.
  const std::string json = parse_number(text) ? '"' + text + '"' : text;
  const std::string source = fmt::format("the literal {:.{}}", text, kLineWidth / 2);
  return from_source(source, with_errors_in(source, [&] { return open_json(json); })).front();
}

}  // namespace sardonyx::tools
