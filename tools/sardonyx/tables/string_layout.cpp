#include <algorithm>

#include "core/error.h"
#include "tools/sardonyx/tables/fitting.h"
#include "tools/sardonyx/tables/layouts.h"

namespace sardonyx::tools {
namespace {

std::string as_option(char separator) { return separator == '\t' ? "tab" : fmt::format("'{}'", separator); }

// The rows as typed, after the last that was skipped.
std::vector<CsvRow> header_and_rows(const TableText& text, char separator) {
  const CsvDialect dialect{.separator = separator, .is_padded = false};
  std::vector<CsvRow> rows = text.sample(dialect);
  if (std::vector<CsvRow> skipped = text.skipped(dialect); !skipped.empty())
    rows.insert(rows.begin(), std::move(skipped.back()));
  return rows;
}

bool splits_alike(const std::vector<CsvRow>& rows) {
  const std::size_t width = rows.front().cells.size();
  return width > 1 && std::ranges::all_of(rows, [&](const CsvRow& row) { return row.cells.size() == width; });
}

std::string separators_of_text(const TableText& text) {
  std::string separators = text.separators();
  std::erase(separators, ' ');
  return separators;
}

void require_one_string_on_each_line(const TableText& text) {
  const bool has_header = !text.skipped({kNoSeparator}).empty();
  for (const char separator : separators_of_text(text)) {
    const std::vector<CsvRow> rows = header_and_rows(text, separator);
    if (rows.empty() || rows.front().cells.size() == 1) continue;
    const bool is_table = has_header ? splits_alike(rows) || !is_prose(rows.front())
                                     : splits_alike(rows) && !std::ranges::all_of(rows, is_prose);
    if (!is_table) continue;
    invalid_input(
        "line {} can be one string or {} cells; give --separator none for one, --columns NAME for a column, "
        "or --separator {} for all",
        rows.front().line, rows.front().cells.size(), as_option(separator));
  }
  for (const CsvRow& row : text.sample({kNoSeparator})) {
    if (has_header || row.line == row.last_line) continue;
    invalid_input(
        "lines {} to {} can be one string in quotes; give --separator , for that, or --separator none",
        row.line, row.last_line);
  }
}

char choose_separator(const TableText& text, const ValueInfo& input) {
  std::string alike;
  for (const bool with_header : {true, false}) {
    for (const char separator : separators_of_text(text)) {
      const std::vector<CsvRow> rows =
          with_header ? header_and_rows(text, separator) : text.sample({separator});
      if (rows.empty() || !splits_alike(rows)) continue;
      if (row_width(input).value_or(std::ssize(rows.front().cells)) == std::ssize(rows.front().cells))
        alike += separator;
    }
    if (alike.size() == 1) return alike.front();
    if (alike.empty()) continue;
    invalid_input("line {} splits at {} as well as at {}; say which with --separator",
                  text.sample({kNoSeparator}).front().line, as_option(alike[0]), as_option(alike[1]));
  }
  // The rows will be refused for their lengths, unless there is one column.
  for (const char separator : separators_of_text(text)) {
    const std::vector<CsvRow> rows = header_and_rows(text, separator);
    if (!rows.empty() && rows.front().cells.size() > 1) return separator;
  }
  return ',';
}

}  // namespace

TableLayout guess_string_layout(const TableText& text, const ValueInfo& input) {
  const std::vector<CsvRow> lines = text.sample({kNoSeparator});
  if (lines.empty()) return text.layout_after_skipped(kNoSeparator);
  if (!text.options().skipped_rows) {
    invalid_input(
        "in a table of strings, line {0} can be a header or data; give --skip-rows {0} or --skip-rows 0",
        lines.front().line);
  }
  if (text.options().separator) return text.layout_after_skipped(*text.options().separator);
  if (row_width(input) != 1) return text.layout_after_skipped(choose_separator(text, input));
  require_one_string_on_each_line(text);
  return text.layout_after_skipped(kNoSeparator);
}

}  // namespace sardonyx::tools
