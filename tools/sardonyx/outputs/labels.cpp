#include "tools/sardonyx/outputs/labels.h"

#include <nlohmann/json.hpp>

#include <map>

#include "core/error.h"
#include "tools/sardonyx/formats/csv.h"
#include "tools/sardonyx/formats/foreign_formats.h"
#include "tools/sardonyx/formats/json_document.h"
#include "tools/sardonyx/support/error_context.h"
#include "tools/sardonyx/support/text.h"

namespace sardonyx::tools {
namespace {

using nlohmann::json;

std::string label_in(const json& item, std::size_t index) {
  if (item.is_string()) return item.get<std::string>();
  // Keras has an identifier before each name.
  if (item.is_array() && item.size() == 2 && item.back().is_string()) return item.back().get<std::string>();
  if (item.is_number() || item.is_boolean()) return item.dump();
  invalid_input("label {} is {:.{}}, not a string", index, item.is_object() ? "an object" : item.dump(),
                kLineWidth / 2);
}

std::vector<std::string> labels_by_number(const json& object) {
  std::map<std::int64_t, const json*> items;
  for (const auto& member : object.items()) {
    const std::optional<std::int64_t> number = parse_size(member.key());
    if (!number) {
      invalid_input(
          R"(an object of labels needs "id2label", or the classes' numbers as its names, but has {:?})",
          member.key());
    }
    if (!items.emplace(*number, &member.value()).second) invalid_input("class {} has two labels", *number);
  }
  std::vector<std::string> labels;
  for (const auto& [number, item] : items) {
    if (number != std::ssize(labels))
      invalid_input("class {} has no label, but class {} has", labels.size(), number);
    labels.push_back(label_in(*item, number));
  }
  return labels;
}

std::vector<std::string> labels_in(const json& document) {
  const json& items = document.contains("id2label") ? document["id2label"] : document;
  if (items.is_object()) return labels_by_number(items);
  if (!items.is_array()) invalid_input(R"("id2label" is not an object)");
  std::vector<std::string> labels;
  for (const json& item : items) labels.push_back(label_in(item, labels.size()));
  return labels;
}

// An empty line counts, unless it is at the end: dropping it would shift every label after it.
std::vector<std::string> labels_on_lines(std::string_view text) {
  std::vector<std::string> labels;
  for (; text.find_first_not_of(" \t\n") != std::string_view::npos; text.remove_prefix(text.find('\n') + 1)) {
    const std::string_view line = trim(text.substr(0, text.find('\n')), " \t");
    // A spreadsheet puts a label with a comma in quotes.
    const std::vector<std::string> cells = split_cells(line);
    labels.emplace_back(cells.size() == 1 && !cells.front().empty() ? cells.front() : line);
  }
  return labels;
}

// A vocabulary's lines can be in brackets too, as "[PAD]" is.
bool is_json(std::string_view content) {
  if (content.find_first_of("[{") != 0) return false;
  // Python's own spelling, as in {0: 'cat'}, is refused as bad JSON.
  const std::string_view rest = trim(content.substr(1), " \t\n");
  return rest.find_first_of(content.starts_with('{') ? "\"'0" : "\"'") == 0 || json::accept(content);
}

}  // namespace

std::vector<std::string> parse_labels(TextReader text) {
  const std::string_view lines = text.read_all();
  std::vector<std::string> labels =
      is_json(trim(lines, " \t\n")) ? labels_in(parse_json(lines)) : labels_on_lines(lines);
  if (labels.empty()) invalid_input("it has no labels");
  return labels;
}

std::vector<std::string> read_labels(const std::string& path, const std::string& encoding) {
  return with_errors_in(path, [&] {
    InputFile file(path);
    if (const auto foreign = describe_foreign_format(file.head())) unsupported("{}", *foreign);
    if (!is_text(file.head(), encoding))
      invalid_input("labels must be text; UTF-16 without a byte-order mark needs --encoding utf-16le");
    return parse_labels({std::move(file), encoding});
  });
}

}  // namespace sardonyx::tools
