#include "tools/formats/csv.h"

#include <algorithm>

#include "tools/support/text.h"

namespace sardonyx::tools {
namespace {

// Of the quote that closes the one at the start, if any.
std::size_t find_closing_quote(std::string_view text) {
  std::size_t quote = text.find('"', 1);
  while (quote != std::string_view::npos && text.substr(quote).starts_with("\"\"")) {
    quote = text.find('"', quote + 2);
  }
  return quote;
}

std::string undouble_quotes(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); i += text[i] == '"' ? 2 : 1) plain += text[i];
  return plain;
}

// Leaves `text` at the separator or line break after the cell.
std::string take_cell(std::string_view& text, char separator) {
  text.remove_prefix(text.find_first_not_of(' '));
  std::string cell;
  const std::size_t closing = text.starts_with('"') ? find_closing_quote(text) : std::string_view::npos;
  if (closing != std::string_view::npos) {
    cell = undouble_quotes(text.substr(1, closing - 1));
    text.remove_prefix(closing + 1);
  }
  const std::size_t end = text.find_first_of(std::string{separator, '\n'});
  cell += trim(text.substr(0, end), " \t");
  text.remove_prefix(end);
  return cell;
}

std::vector<std::string> take_row(std::string_view& text, char separator) {
  std::vector<std::string> cells;
  for (bool ended = false; !ended; text.remove_prefix(1)) {
    cells.push_back(take_cell(text, separator));
    ended = text.starts_with('\n');
  }
  if (separator == ' ') std::erase(cells, "");
  return cells;
}

}  // namespace

std::vector<CsvRow> split_csv(std::string_view text, char separator, int skipped_lines) {
  std::int64_t line = 1;
  for (; line <= skipped_lines && !text.empty(); ++line) text.remove_prefix(text.find('\n') + 1);
  std::vector<CsvRow> rows;
  while (!text.empty()) {
    const std::string_view before = text;
    CsvRow row{line, take_row(text, separator)};
    line += std::ranges::count(before.substr(0, before.size() - text.size()), '\n');
    if (!std::ranges::all_of(row.cells, &std::string::empty)) rows.push_back(std::move(row));
  }
  return rows;
}

}  // namespace sardonyx::tools
