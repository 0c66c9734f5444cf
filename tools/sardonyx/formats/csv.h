// Splitting delimited text into cells, and joining them. What the cells mean is for tools/tables/.
#pragma once

#include <cstdint>
#include <forward_list>
#include <string>
#include <string_view>
#include <vector>

#include "core/function_ref.h"
#include "tools/sardonyx/formats/text_reader.h"

namespace sardonyx::tools {

/// As a separator, makes each line one cell.
inline constexpr char kNoSeparator = '\n';

struct CsvDialect {
  /// A space stands for any run of spaces.
  char separator;
  /// Whether the spaces around a cell without quotes are only there for the eye.
  bool is_padded = true;
  bool has_quoting = true;
};

/// A cell in double quotes may hold separators, line breaks and doubled quotes. Quotes that do not enclose a
/// whole cell are ordinary characters.
struct CsvRow {
  /// Where the row starts and ends, from 1.
  std::int64_t line = 0;
  std::int64_t last_line = 0;
  /// Without their quotes. They point into the text that was split, or into `unescaped`.
  std::vector<std::string_view> cells;
  std::forward_list<std::string> unescaped;
  bool has_quotes = false;

  CsvRow() = default;
  CsvRow(CsvRow&&) = default;
  CsvRow& operator=(CsvRow&&) = default;

  /// Whether it has nothing but separators, if even those. `""` alone is a cell, and so not nothing.
  bool is_empty() const;
  bool is_blank_line() const { return cells.size() == 1 && is_empty(); }
};

/// Whole lines from somewhere in a file.
struct Excerpt {
  std::string_view text;
  std::int64_t lines_before = 0;
  /// Whether a quote that is still open at its end stays so.
  bool is_complete = true;
};

/// Moves up to `most` rows, or a few MiB of them, to the end of `text`. Returns the number of their lines.
std::int64_t take_rows(TextReader& reader, CsvDialect dialect, std::int64_t most, std::string& text);
/// The empty ones too.
void for_each_row(const Excerpt& excerpt, CsvDialect dialect, FunctionRef<void(const CsvRow&)> visit);
/// The first rows that are not empty, up to `most`.
std::vector<CsvRow> split_rows(const Excerpt& excerpt, CsvDialect dialect, std::size_t most);

/// The cells of one row with commas, such as a list of names in an option.
std::vector<std::string> split_cells(std::string_view line);

/// In quotes if it has a comma, a quote or a line break.
void append_cell(std::string_view cell, std::string& row);

}  // namespace sardonyx::tools
