#include "tools/sardonyx/tables/table_text.h"

#include <algorithm>
#include <utility>

#include "tools/sardonyx/support/text.h"
#include "tools/sardonyx/tables/cell_numbers.h"

namespace sardonyx::tools {
namespace {

constexpr std::size_t kSampleBytes = 1 << 18;
constexpr std::size_t kLeastSampleRows = 8;
constexpr std::size_t kMostSampleRows = 4096;

bool is_filled(std::string_view cell) { return !trim(cell, " \t").empty(); }

}  // namespace

TableLayout TableLayout::under(const CsvRow& header, CsvDialect dialect, std::span<const CsvRow> data) {
  std::vector<std::string> names(header.cells.begin(), header.cells.end());
  // NumPy writes its header as a comment.
  if (names.front().starts_with("# ")) names.front().erase(0, 2);
  if (names.front() == "#" && dialect.separator == ' ' && names.size() > 1) names.erase(names.begin());
  if (have_row_names(data, header)) names.emplace(names.begin());
  return {dialect, std::move(names), header.line, header.last_line};
}

TableText::TableText(TextReader reader, TableOptions options)
    : reader_(std::move(reader)), options_(std::move(options)) {
  const std::string_view start = reader_.text();
  if (start.starts_with("sep=") && start.find('\n') == 5) {
    options_.separator = options_.separator.value_or(start[4]);
    take_line();
  }
  const std::int64_t skipped = options_.skipped_rows.value_or(0);
  pass_over(skipped - static_cast<std::int64_t>(kMostHeadingRows));
  lines_before_skipped_text_ = lines_taken_;
  for (std::int64_t line = lines_taken_; line < skipped && line == lines_taken_; ++line)
    skipped_text_ += take_line();
  fill_sample();
}

// A comma comes late because it can also be a decimal mark, and a space last because titles have them.
std::string TableText::separators() const {
  return options_.separator ? std::string(1, *options_.separator) : "\t;|, ";
}

CsvDialect TableText::dialect(char separator) const {
  return {.separator = separator, .has_quoting = options_.separator != kNoSeparator};
}

std::vector<CsvRow> TableText::sample(CsvDialect dialect) const {
  return split_rows({reader_.text(), lines_taken_, reader_.is_complete()}, dialect, kMostSampleRows);
}

std::vector<CsvRow> TableText::whole_sample(CsvDialect dialect) {
  while (!reader_.is_complete() && sample(dialect).empty()) reader_.read_more();
  return sample(dialect);
}

std::vector<CsvRow> TableText::skipped(CsvDialect dialect) const {
  return split_rows({skipped_text_, lines_before_skipped_text_}, dialect, kMostHeadingRows);
}

TableLayout TableText::layout_after_skipped(char separator) const {
  const std::vector<CsvRow> heading = skipped(dialect(separator));
  const std::vector<CsvRow> rows = sample(dialect(separator));
  TableLayout layout{dialect(separator)};
  if (!heading.empty() && !rows.empty()) {
    const std::size_t names = extent_of(heading.back());
    if (have_row_names(rows, heading.back()) ||
        (names >= extent_of(rows.front()) && names <= rows.front().cells.size()))
      layout = TableLayout::under(heading.back(), dialect(separator), rows);
  }
  layout.last_heading_line = lines_taken_;
  return layout;
}

void TableText::pass_over(std::int64_t last_line) {
  while (lines_taken_ < last_line && !take_line().empty()) {
  }
  fill_sample();
}

Excerpt TableText::take(CsvDialect dialect, std::int64_t most, std::string& storage) {
  storage.clear();
  const std::int64_t lines = take_rows(reader_, dialect, most, storage);
  return {storage, std::exchange(lines_taken_, lines_taken_ + lines)};
}

std::string_view TableText::take_line() {
  while (reader_.text().empty() && !reader_.is_complete()) reader_.read_more();
  const std::string_view line = reader_.text().substr(0, reader_.text().find('\n') + 1);
  reader_.consume(line.size());
  if (!line.empty()) ++lines_taken_;
  return line;
}

void TableText::fill_sample() {
  const auto is_enough = [&] {
    return reader_.text().size() >= kSampleBytes &&
           split_rows({reader_.text()}, {kNoSeparator}, kLeastSampleRows).size() == kLeastSampleRows;
  };
  while (!reader_.is_complete() && !is_enough()) reader_.read_more();
}

std::size_t count_filled(const CsvRow& row) { return std::ranges::count_if(row.cells, is_filled); }

std::size_t extent_of(const CsvRow& row) {
  return row.cells.rend() - std::find_if(row.cells.rbegin(), row.cells.rend(), is_filled);
}

bool is_prose(const CsvRow& row) {
  const auto starts_with_space = [](std::string_view cell) { return cell.starts_with(' '); };
  return row.cells.size() > 1 && std::all_of(row.cells.begin() + 1, row.cells.end(), starts_with_space);
}

bool are_numbered(std::span<const CsvRow> rows) {
  int next = !rows.empty() && rows.front().cells.front() == "0" ? 0 : 1;
  return !rows.empty() && std::ranges::all_of(rows, [&](const CsvRow& row) {
    return row.cells.front() == std::to_string(next++);
  });
}

bool have_row_names(std::span<const CsvRow> rows, const CsvRow& header) {
  // Without its quotes, it might be a separator at the end of each row, or a decimal comma.
  const auto is_longer = [&](const CsvRow& row) {
    return row.cells.size() == header.cells.size() + 1 &&
           ((row.has_quotes && header.has_quotes) ||
            (rows.size() > 1 && header.cells.size() > 1 && !row.cells.back().empty()));
  };
  return are_numbered(rows) && std::ranges::all_of(rows, is_longer);
}

bool holds_data(const CsvRow& row) {
  // NumPy writes its header as a comment.
  if (row.cells.front().starts_with("# ")) return false;
  return count_filled(row) == 0 || std::ranges::any_of(row.cells, looks_like_number);
}

}  // namespace sardonyx::tools
