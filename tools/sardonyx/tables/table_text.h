#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "tools/sardonyx/formats/csv.h"
#include "tools/sardonyx/support/input_options.h"

namespace sardonyx::tools {

/// Where a table's names and data are, and how its rows are split.
struct TableLayout {
  CsvDialect dialect;
  /// Empty for a table without one.
  std::vector<std::string> header;
  std::int64_t header_line = 0;
  /// The data is all that follows this line.
  std::int64_t last_heading_line = 0;

  /// `data` are the first rows below the header.
  static TableLayout under(const CsvRow& header, CsvDialect dialect, std::span<const CsvRow> data);
};

/// A table's text, with enough of its start at hand to work out the layout from.
class TableText {
 public:
  /// Passes over the lines of `--skip-rows`, and Excel's "sep=;".
  TableText(TextReader reader, TableOptions options);

  /// With the separator that the file names, if it does.
  const TableOptions& options() const { return options_; }
  /// The one that is given, or else those that it may have, with the least likely in a cell first.
  std::string separators() const;
  CsvDialect dialect(char separator) const;

  /// The first rows that are not empty, of those that have not been passed over.
  std::vector<CsvRow> sample(CsvDialect dialect) const;
  /// The same, but reads on until it has a row, however many lines that takes.
  std::vector<CsvRow> whole_sample(CsvDialect dialect);
  /// The last rows that `--skip-rows` passed over.
  std::vector<CsvRow> skipped(CsvDialect dialect) const;
  /// The last of those is the header, if it has a name for each column.
  TableLayout layout_after_skipped(char separator) const;

  void pass_over(std::int64_t last_line);
  /// Up to `most` rows, the empty ones counted, which replace what `storage` held.
  Excerpt take(CsvDialect dialect, std::int64_t most, std::string& storage);
  bool is_at_end() const { return reader_.is_at_end(); }
  std::optional<double> share_read() const { return reader_.share_read(); }

 private:
  /// Empty at the end of the file.
  std::string_view take_line();
  void fill_sample();

  TextReader reader_;
  TableOptions options_;
  std::int64_t lines_taken_ = 0;
  std::string skipped_text_;
  std::int64_t lines_before_skipped_text_ = 0;
};

/// The most rows of title and header that are looked at.
inline constexpr std::size_t kMostHeadingRows = 64;

std::size_t count_filled(const CsvRow& row);
/// The number of cells up to the last that is not empty.
std::size_t extent_of(const CsvRow& row);
/// Whether each cell but the first starts with a space, as the clauses of a sentence do. For a row that kept
/// them.
bool is_prose(const CsvRow& row);
/// Whether the first cells of the rows count up, from 0 or from 1.
bool are_numbered(std::span<const CsvRow> rows);
/// Whether the rows have one cell more than their header, as R's have for their numbers.
bool have_row_names(std::span<const CsvRow> rows, const CsvRow& header);
/// Whether a cell is a number, or stands for one.
bool holds_data(const CsvRow& row);

}  // namespace sardonyx::tools
