#include <algorithm>
#include <tuple>

#include "core/error.h"
#include "tools/sardonyx/support/name_matcher.h"
#include "tools/sardonyx/support/text.h"
#include "tools/sardonyx/tables/layouts.h"

namespace sardonyx::tools {
namespace {

struct Candidate {
  TableLayout layout;
  /// How many of the names it has, whether the next row is split like it, and how many cells it fills.
  std::tuple<std::ptrdiff_t, bool, std::size_t> merit;
};

std::vector<CsvRow> possible_headers(const TableText& text, CsvDialect dialect, bool is_required) {
  std::vector<CsvRow> rows = text.skipped(dialect);
  const std::size_t from_sample = !text.options().skipped_rows ? kMostHeadingRows : is_required ? 1 : 0;
  std::vector<CsvRow> sample = text.sample(dialect);
  sample.resize(std::min(sample.size(), from_sample));
  std::ranges::move(sample, std::back_inserter(rows));
  return rows;
}

// A title can have a name among its words, so spaces separate only what lines up with the row below.
std::optional<Candidate> best_header(const TableText& text, char separator,
                                     const std::vector<std::string>& names, bool is_required) {
  const CsvDialect dialect = text.dialect(separator);
  const std::vector<CsvRow> sample = text.sample(dialect);
  std::optional<Candidate> best;
  for (const CsvRow& row : possible_headers(text, dialect, is_required)) {
    const auto next = std::ranges::upper_bound(sample, row.line, {}, &CsvRow::line);
    TableLayout layout = TableLayout::under(row, dialect, {next, sample.end()});
    const NameMatcher matcher(layout.header);
    const auto found =
        std::ranges::count_if(names, [&](const std::string& name) { return !matcher.find(name).empty(); });
    const bool lines_up = next != sample.end() && next->cells.size() == layout.header.size();
    const bool is_doubtful =
        separator == ' ' && !text.options().separator && (!lines_up || holds_data(row) || !holds_data(*next));
    if (found == 0 || is_doubtful) continue;
    Candidate candidate{std::move(layout), {found, lines_up && row.cells.size() > 1, count_filled(row)}};
    if (!best || candidate.merit > best->merit) best = std::move(candidate);
  }
  return best;
}

}  // namespace

std::optional<TableLayout> find_named_layout(const TableText& text, const std::vector<std::string>& names,
                                             bool is_required) {
  std::optional<Candidate> best;
  // With no separator first, a header of one name leaves the commas in its column's cells.
  for (const char separator :
       text.options().separator ? text.separators() : kNoSeparator + text.separators()) {
    std::optional<Candidate> candidate = best_header(text, separator, names, is_required);
    if (candidate && (!best || candidate->merit > best->merit)) best = std::move(candidate);
  }
  if (!best) return std::nullopt;
  best->layout.last_heading_line =
      std::max<std::int64_t>(best->layout.last_heading_line, text.options().skipped_rows.value_or(0));
  return std::move(best->layout);
}

TableLayout guess_header(const TableText& text) {
  TableLayout best;
  std::size_t most_filled = 0;
  for (const char separator : text.separators()) {
    if (separator == ' ' && most_filled > 0) break;
    for (const CsvRow& row : possible_headers(text, text.dialect(separator), /*is_required=*/true)) {
      if (count_filled(row) > most_filled) best = TableLayout::under(row, text.dialect(separator), {});
      most_filled = std::max(most_filled, count_filled(row));
      if (holds_data(row)) break;
    }
  }
  return best;
}

bool is_surely_table(const TableText& text, const TableLayout& layout) {
  const std::vector<CsvRow> rows = text.sample({.separator = layout.dialect.separator, .is_padded = false});
  const auto header = std::ranges::lower_bound(rows, layout.header_line, {}, &CsvRow::line);
  const auto lines_up = [&](const CsvRow& row) { return row.cells.size() == layout.header.size(); };
  if (header == rows.end() || header->line != layout.header_line) return true;
  if (is_prose(*header)) return false;
  return header == rows.begin() ||
         (layout.header.size() > 1 && std::all_of(header + 1, rows.end(), lines_up));
}

void require_only_titles_above(const TableText& text, const TableLayout& layout, bool of_strings) {
  const std::vector<CsvRow> rows = text.sample(layout.dialect);
  const auto header = std::ranges::lower_bound(rows, layout.header_line, {}, &CsvRow::line);
  for (auto row = rows.begin(); row != header && header != rows.end(); ++row) {
    const bool is_set_apart = header[-1].last_line + 1 < header->line && header - rows.begin() == 1;
    const bool fills_table = row->cells.size() == header->cells.size() &&
                             count_filled(*row) >= std::min<std::size_t>(count_filled(*header), 2);
    if (is_set_apart || !fills_table || !(of_strings || holds_data(*row))) continue;
    invalid_input(
        "line {0} can be a title or data, and line {1} has the names of a header; if the data starts below "
        "that, give --skip-rows {2}",
        row->line, header->line, header->last_line);
  }
}

}  // namespace sardonyx::tools
