#include <re2/re2.h>

#include <algorithm>
#include <ranges>
#include <span>
#include <utility>

#include "core/error.h"
#include "core/type_set.h"
#include "tools/sardonyx/support/text.h"
#include "tools/sardonyx/tables/cell_numbers.h"
#include "tools/sardonyx/tables/layouts.h"

namespace sardonyx::tools {
namespace {

using Rows = std::span<const CsvRow>;

char guess_separator(const TableText& text) {
  for (const char separator : text.separators()) {
    const auto is_split = [&](const CsvRow& row) {
      return row.cells.size() > 1 &&
             (separator == ' ' ? std::ranges::all_of(row.cells, is_number) : holds_data(row));
    };
    if (std::ranges::any_of(text.sample({separator}), is_split)) return separator;
  }
  return kNoSeparator;
}

// "1,5" on a line can be two numbers or one.
bool could_be_one_column(const TableText& text, Rows rows) {
  static const RE2 kDecimalComma(R"([-+]?\d+(,\d+)?([eE][-+]?\d+)?|NA|)");
  const auto first = std::ranges::find_if(rows, holds_data);
  const std::vector<CsvRow> skipped = text.skipped({','});
  const Rows heading = first == rows.begin() ? Rows(skipped) : Rows(rows.begin(), first);
  if (!heading.empty() && heading.back().cells.size() > 1) return false;
  return std::ranges::all_of(text.sample({kNoSeparator}), [&](const CsvRow& row) {
    return row.line < first->line || RE2::FullMatch(row.cells.front(), kDecimalComma);
  });
}

char choose_separator(const TableText& text, const ValueInfo& input) {
  const TableOptions& options = text.options();
  if (options.separator) return *options.separator;
  const char separator = guess_separator(text);
  if (separator != ',' || options.decimal_mark == '.' || !kFloats.contains(input.type.element))
    return separator;
  const std::vector<CsvRow> rows = text.sample({','});
  if (!could_be_one_column(text, rows)) return ',';
  if (options.decimal_mark == ',') return kNoSeparator;
  if (input.shape && !input.shape->empty() && input.shape->back().size == 2) return ',';
  const auto pair =
      std::ranges::find_if(rows, [](const CsvRow& row) { return row.cells.size() == 2 && holds_data(row); });
  if (pair == rows.end()) return ',';
  invalid_input(
      R"(line {}: "{},{}" can be two numbers or one; give --separator , for two or --decimal , for one)",
      pair->line, pair->cells[0], pair->cells[1]);
}

bool counts_from_zero(const CsvRow& row) {
  int next = 0;
  return std::ranges::all_of(row.cells,
                             [&](std::string_view cell) { return cell == std::to_string(next++); });
}

bool has_rising_integers(const CsvRow& row) {
  std::int64_t last = -1;
  return std::ranges::all_of(row.cells, [&](std::string_view cell) {
    const std::int64_t before = std::exchange(last, parse_size(cell).value_or(-1));
    return before < last;
  });
}

// pandas writes each float with a mark.
bool has_only_floats(const CsvRow& row) {
  return std::ranges::all_of(row.cells, [](std::string_view cell) {
    return is_missing(cell) || cell.find_first_of(".,e") != std::string_view::npos;
  });
}

// pandas numbers the columns that have no names, and people name them after years. Positions repeat on each
// row.
void refuse_numbered_header(Rows rows) {
  const CsvRow& first = rows.front();
  const Rows rest = rows.subspan(1);
  const bool is_above_floats = !rest.empty() && std::ranges::all_of(rest, has_only_floats);
  const bool is_above_others =
      std::ranges::any_of(rest, [&](const CsvRow& row) { return row.cells != first.cells; });
  const bool is_wide = first.cells.size() > 1;
  if (counts_from_zero(first) ? is_above_floats || (is_wide && is_above_others)
                              : is_wide && rest.size() > 1 && is_above_floats && has_rising_integers(first)) {
    invalid_input(
        "line {0} counts up, so it can be a header or data; give --skip-rows {0} or --skip-rows {1}",
        first.line, first.line - 1);
  }
}

// As pandas writes it, whatever the names look like.
bool is_header_above_index(Rows rows) {
  const CsvRow& first = rows.front();
  return first.cells.front().empty() && count_filled(first) + 1 == first.cells.size() &&
         count_filled(first) > 0 && are_numbered(rows.subspan(1)) &&
         (rows.size() > 2 || first.cells[1] == "0");
}

// A title with a date or a year has been taken for data if a header follows it.
void refuse_late_header(Rows rows) {
  for (std::size_t i = 1; i + 1 < std::min(rows.size(), kMostHeadingRows); ++i) {
    if (std::ranges::count_if(rows[i - 1].cells, is_number) > 1) return;
    if (holds_data(rows[i]) || count_filled(rows[i]) < 2 || !holds_data(rows[i + 1])) continue;
    invalid_input("line {} can be a title or data; only if line {} is the header, give --skip-rows {}",
                  rows.front().line, rows[i].line, rows[i].last_line);
  }
}

// Whether a row of words has one for each column, that of the row numbers aside.
bool could_be_header(const CsvRow& row, Rows data) {
  if (have_row_names(data, row)) return true;
  std::size_t extent = 0;
  for (const CsvRow& numbers : data) extent = std::max(extent, extent_of(numbers));
  const std::size_t names = count_filled(row) + (row.cells.front().empty() ? 1 : 0);
  return names >= std::min<std::size_t>(count_filled(data.front()), 2) && extent_of(row) >= extent &&
         extent_of(row) <= data.front().cells.size();
}

// Whether the row is surely no header, with another row of words below it.
bool is_title(const CsvRow& row, const CsvRow& next, char separator) {
  return row.last_line + 1 < next.line || row.cells.front().starts_with("# ") || separator == ' ' ||
         (is_prose(row) && !is_prose(next));
}

// Of the rows of words above the numbers. Null if all are titles.
const CsvRow* find_header(const TableText& text, char separator, Rows heading, Rows data) {
  const std::vector<CsvRow> as_typed = text.sample({.separator = separator, .is_padded = false});
  for (std::size_t i = 0; i < heading.size(); ++i) {
    if (!could_be_header(heading[i], data)) continue;
    if (i + 1 == heading.size()) return &heading[i];
    const CsvRow& next = heading[i + 1];
    if (is_title(as_typed[i], as_typed[i + 1], separator)) continue;
    invalid_input("line {}: {:?} is not a number; only if no data is above line {}, give --skip-rows {}",
                  next.line, fmt::format("{:.{}}", next.cells[extent_of(next) - 1], kLineWidth / 2),
                  data.front().line, data.front().line - 1);
  }
  if (!heading.empty() && count_filled(heading.back()) > 1 && separator != ' ') {
    invalid_input(
        "the header names {} columns, but line {} has {}; only if line {} is a title, give --skip-rows {}",
        count_filled(heading.back()), data.front().line, counted(std::ssize(data.front().cells), "value"),
        heading.back().line, data.front().line - 1);
  }
  return nullptr;
}

}  // namespace

TableLayout guess_number_layout(const TableText& text, const ValueInfo& input) {
  const char separator = choose_separator(text, input);
  const CsvDialect dialect = text.dialect(separator);
  const std::vector<CsvRow> rows = text.sample(dialect);
  if (text.options().skipped_rows || rows.empty()) return text.layout_after_skipped(separator);
  const auto first = std::ranges::find_if(rows, holds_data);
  if (first == rows.end()) invalid_input("this is text, but no line of it is a row of numbers");
  const Rows data(first, rows.end());
  if (is_header_above_index(data)) return TableLayout::under(*first, dialect, {});
  refuse_late_header(data);
  const CsvRow* header = find_header(text, separator, {rows.begin(), first}, data);
  if (header != nullptr) return TableLayout::under(*header, dialect, data);
  refuse_numbered_header(data);
  return {.dialect = dialect, .last_heading_line = first->line - 1};
}

}  // namespace sardonyx::tools
