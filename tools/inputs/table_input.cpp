#include "tools/inputs/table_input.h"

#include <re2/re2.h>

#include <algorithm>

#include "core/error.h"
#include "core/type_set.h"
#include "tools/formats/csv.h"
#include "tools/inputs/fitting.h"
#include "tools/support/text.h"

namespace sardonyx::tools {
namespace {

using CsvRows = std::vector<CsvRow>;

std::optional<long double> parse_cell(std::string cell, char decimal_mark) {
  if (cell.find(decimal_mark == '.' ? ',' : '.') != std::string::npos) return std::nullopt;
  std::ranges::replace(cell, decimal_mark, '.');
  if (constexpr std::string_view kMinusSign = "\u2212"; cell.starts_with(kMinusSign))
    cell.replace(0, kMinusSign.size(), "-");
  return parse_number(trim(cell));
}

bool is_number_with_either_mark(const std::string& cell) {
  return parse_cell(cell, '.') || parse_cell(cell, ',');
}

// A row with a damaged or missing number is data too, so that it is refused and not skipped as a header.
bool is_data(const CsvRow& row) {
  static const RE2 kLikeNumber(
      R"((?i)[-+($'\x{2212}\x{20AC}\x{A3}\x{A0} ]*[.,]?\d[^a-z]*(\w{0,3})|[-?]|n/?a|null|none|#\S+[!?A])");
  return !row.cells.front().starts_with("# ") && std::ranges::any_of(row.cells, [](const std::string& cell) {
    return is_number_with_either_mark(cell) || RE2::FullMatch(cell, kLikeNumber);
  });
}

// A comma comes late because it can also be a decimal mark, and a space last because titles have them.
char guess_separator(std::string_view text, int skipped_lines, bool of_strings) {
  for (const char separator : std::string_view(of_strings ? "\t;," : "\t;|, ")) {
    if (text.find(separator) == std::string_view::npos) continue;
    const CsvRows rows = split_csv(text, separator, skipped_lines);
    const auto is_split = [&](const CsvRow& row) {
      if (row.cells.size() < 2) return false;
      if (of_strings) return &row == &rows.front();
      return separator == ' ' ? std::ranges::all_of(row.cells, is_number_with_either_mark) : is_data(row);
    };
    if (std::ranges::any_of(rows, is_split)) return separator;
  }
  return of_strings ? ',' : '\t';
}

// "1,5" on a line can be two numbers or one.
bool could_be_one_column(std::string_view text, const CsvRows& rows) {
  static const RE2 kDecimalComma(R"([-+]?\d+(,\d+)?([eE][-+]?\d+)?)");
  const auto first = std::ranges::find_if(rows, is_data);
  if (first == rows.end() || (first != rows.begin() && first[-1].cells.size() > 1)) return false;
  return std::ranges::all_of(split_csv(text, '\t', static_cast<int>(first->line - 1)), [](const CsvRow& row) {
    return RE2::FullMatch(row.cells.front(), kDecimalComma);
  });
}

char choose_separator(std::string_view text, const ValueInfo& input, const TableOptions& options) {
  const int skipped = options.skipped_rows.value_or(0);
  const char separator = guess_separator(text, skipped, input.type.element == ElementType::String);
  if (separator != ',' || options.decimal_mark == '.' || !kFloats.contains(input.type.element))
    return separator;
  const CsvRows rows = split_csv(text, ',', skipped);
  if (!could_be_one_column(text, rows)) return ',';
  if (options.decimal_mark == ',') return '\t';
  if (input.shape && !input.shape->empty() && input.shape->back().size == 2) return ',';
  const auto pair =
      std::ranges::find_if(rows, [](const CsvRow& row) { return row.cells.size() == 2 && is_data(row); });
  if (pair == rows.end()) return ',';
  invalid_input(
      R"(line {}: "{},{}" can be two numbers or one; give --separator , for two or --decimal , for one)",
      pair->line, pair->cells[0], pair->cells[1]);
}

// A table need not start in a sheet's first column, and some programs end each row with a separator.
void drop_empty_margins(CsvRows& rows) {
  std::ptrdiff_t left = std::ssize(rows.front().cells);
  for (auto& [line, cells] : rows) {
    left = std::min(left, std::ranges::find_if_not(cells, &std::string::empty) - cells.begin());
    while (cells.back().empty()) cells.pop_back();
  }
  for (auto& [line, cells] : rows) cells.erase(cells.begin(), cells.begin() + left);
}

// pandas numbers the columns that have no names, and writes its floats with a point.
void refuse_numbered_header(const CsvRows& rows) {
  const std::vector<std::string>& first = rows.front().cells;
  for (std::size_t i = 0; i < first.size(); ++i) {
    if (first[i] != std::to_string(i)) return;
  }
  const auto has_mark = [](const std::string& cell) { return cell.find_first_of(".,") != std::string::npos; };
  if (rows.size() < 2 || !std::ranges::all_of(rows[1].cells, has_mark)) return;
  invalid_input(
      "line {0} counts from 0, so it can be a header or data; give --skip-rows {0} or --skip-rows {1}",
      rows.front().line, rows.front().line - 1);
}

// pandas and R number the rows, in a first column that has no name.
void refuse_row_numbers(const CsvRows& rows) {
  if (rows.size() < 2 || !rows[0].cells.front().empty() || rows[0].cells.back().empty()) return;
  if (rows[1].cells.front() != "0" && rows[1].cells.front() != "1") return;
  if (is_data(rows[0]) && rows[0].cells[1] != "0") return;
  invalid_input(
      "line {}: the first column has no name and seems to number the rows; save the table without it",
      rows[0].line);
}

// Removes the titles and the header, and returns how many columns the header names. 0 if there is none.
std::ptrdiff_t drop_heading(CsvRows& rows) {
  const auto first = std::ranges::find_if(rows, is_data);
  if (first == rows.end()) invalid_input("this is text, but no line of it is a row of numbers");
  refuse_row_numbers(rows);
  std::ptrdiff_t names = 0;
  if (first != rows.begin()) {
    names = std::ssize(first[-1].cells) - std::ranges::count(first[-1].cells, "");
  } else {
    refuse_numbered_header(rows);
  }
  rows.erase(rows.begin(), first);
  // One cell is as likely to be a title.
  return names > 1 ? names : 0;
}

char guess_decimal_mark(const CsvRows& rows, char separator) {
  static const RE2 kGrouped(R"([-+]?[1-9]\d{0,2}[.,]\d{3})");
  // Semicolons go with decimal commas.
  const char usual = separator == ';' ? ',' : '.';
  std::string doubt;
  for (const auto& [line, cells] : rows) {
    for (const std::string& cell : cells) {
      const std::size_t mark = cell.find_first_of(".,");
      if (mark == std::string::npos) continue;
      if (cell[mark] == usual || !RE2::FullMatch(cell, kGrouped)) return cell[mark];
      if (!doubt.empty()) continue;
      doubt = fmt::format(
          R"(line {0}: the "{1}" in {2:?} can mark decimals or thousands; give --decimal {1} or save the file without thousands separators)",
          line, cell[mark], cell);
    }
  }
  if (!doubt.empty()) invalid_input("{}", doubt);
  return usual;
}

std::string why_not_a_number(const std::string& cell, char decimal_mark, bool in_first_row) {
  if (cell.empty()) return "the cell is empty; write nan for a missing value";
  static const RE2 kDigitsAndMarks(R"([-+]?\d[\d.,' \x{A0}\x{202F}]*)");
  const std::string problem = fmt::format("{:?} is not a number", cell.substr(0, kLineWidth / 2));
  if (RE2::FullMatch(cell, kDigitsAndMarks)) {
    return fmt::format(R"({} with "{}" as the decimal mark and no thousands separators)", problem,
                       decimal_mark);
  }
  return in_first_row ? problem + "; if the line is a title or header, give --skip-rows" : problem;
}

std::vector<long double> parse_cells(const CsvRows& rows, char decimal_mark) {
  std::vector<long double> numbers;
  for (const auto& [line, cells] : rows) {
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const std::optional<long double> number = parse_cell(cells[i], decimal_mark);
      if (!number) {
        invalid_input("line {}, column {}: {}", line, i + 1,
                      why_not_a_number(cells[i], decimal_mark, line == rows.front().line));
      }
      numbers.push_back(*number);
    }
  }
  return numbers;
}

Shape shape_of(const CsvRows& rows) {
  const CsvRow& first = rows.front();
  for (const auto& [line, cells] : rows) {
    if (cells.size() == first.cells.size()) continue;
    invalid_input("line {} has {}, but line {} has {}", line, counted(std::ssize(cells), "value"), first.line,
                  first.cells.size());
  }
  return {std::ssize(rows), std::ssize(first.cells)};
}

Tensor read_strings(const CsvRows& rows, const TableOptions& options) {
  if (!options.skipped_rows) {
    invalid_input(
        "in a table of strings, line {0} can be a header or data; give --skip-rows {0} or --skip-rows 0",
        rows.front().line);
  }
  std::vector<std::string> strings;
  for (const CsvRow& row : rows) strings.insert(strings.end(), row.cells.begin(), row.cells.end());
  return {shape_of(rows), strings};
}

Tensor read_numbers(CsvRows rows, char separator, const ValueInfo& input, const TableOptions& options) {
  const std::ptrdiff_t names = options.skipped_rows ? 0 : drop_heading(rows);
  drop_empty_margins(rows);
  const std::vector<long double> numbers =
      parse_cells(rows, options.decimal_mark ? *options.decimal_mark : guess_decimal_mark(rows, separator));
  const Shape shape = shape_of(rows);
  if (names > 0 && names != shape.back() && separator != ' ') {
    invalid_input(
        "the header names {} columns, but line {} has {}; remove any column of row numbers, or give "
        "--skip-rows {}",
        names, rows.front().line, counted(shape.back(), "value"), rows.front().line - 1);
  }
  return tensor_of_numbers(numbers, shape, input);
}

}  // namespace

Tensor read_table(std::string_view text, const ValueInfo& input, TableOptions options) {
  // Excel's way to name the separator, as in "sep=;".
  const bool names_separator = text.starts_with("sep=") && text.find('\n') == 5;
  if (names_separator && !options.separator) options.separator = text[4];
  const char separator = options.separator ? *options.separator : choose_separator(text, input, options);
  CsvRows rows =
      split_csv(text, separator, std::max(options.skipped_rows.value_or(0), names_separator ? 1 : 0));
  if (rows.empty()) invalid_input("the table has no rows");
  const Tensor table = input.type.element == ElementType::String
                           ? read_strings(rows, options)
                           : read_numbers(std::move(rows), separator, input, options);
  return table.reshaped(fit_shape(table.shape(), input));
}

}  // namespace sardonyx::tools
