#include "tools/formats/csv.h"

#include <algorithm>
#include <utility>

#include "tools/support/text.h"

namespace sardonyx::tools {
namespace {

constexpr std::size_t kNotFound = std::string_view::npos;

// Of the quote that closes the one at the start.
std::size_t find_closing_quote(std::string_view text) {
  std::size_t quote = text.find('"', 1);
  while (quote != kNotFound && text.substr(quote).starts_with("\"\"")) quote = text.find('"', quote + 2);
  return quote;
}

std::string undouble_quotes(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); i += text[i] == '"' ? 2 : 1) plain += text[i];
  return plain;
}

// Works on whole lines, so that no search runs off the end.
class RowSplitter {
 public:
  RowSplitter(std::string_view text, bool is_complete, CsvDialect dialect)
      : rest_(text), is_complete_(is_complete), dialect_(dialect) {}

  /// How many characters the row took. 0 if it may go on beyond the text.
  std::size_t split(CsvRow& row) {
    const std::size_t available = rest_.size();
    if (available == 0) return 0;
    row.cells.clear();
    row.unescaped.clear();
    row.has_quotes = false;
    inner_line_breaks_ = 0;
    for (bool has_ended = false; !has_ended; rest_.remove_prefix(1)) {
      if (!take_cell(row)) return 0;
      has_ended = rest_.front() == '\n';
    }
    if (dialect_.separator == ' ' && row.cells.size() > 1 && row.cells.back().empty()) row.cells.pop_back();
    row.line = row.last_line + 1;
    row.last_line = row.line + inner_line_breaks_;
    return available - rest_.size();
  }

 private:
  bool ends_cell(char letter) const { return letter == dialect_.separator || letter == '\n'; }

  std::size_t skip_spaces(std::size_t position) const {
    while (rest_[position] == ' ') ++position;
    return position;
  }

  // Leaves `rest_` at the separator or line break after the cell.
  bool take_cell(CsvRow& row) {
    const std::size_t start = skip_spaces(0);
    if (rest_[start] == '"' && dialect_.has_quoting) {
      const std::size_t length = find_closing_quote(rest_.substr(start));
      if (length == kNotFound && !is_complete_) return false;
      if (length != kNotFound && take_quoted(start, start + length, row)) return true;
    }
    std::size_t end = start;
    while (!ends_cell(rest_[end])) ++end;
    const std::string_view cell = rest_.substr(0, end);
    const bool has_space = end > 0 && (cell.front() == ' ' || cell.back() == ' ' || cell.back() == '\t');
    row.cells.push_back(has_space && dialect_.is_padded ? trim(cell, " \t") : cell);
    rest_.remove_prefix(end);
    return true;
  }

  bool take_quoted(std::size_t opening, std::size_t closing, CsvRow& row) {
    const std::size_t end = ends_cell(rest_[closing + 1]) ? closing + 1 : skip_spaces(closing + 1);
    if (!ends_cell(rest_[end])) return false;
    const std::string_view cell = rest_.substr(opening + 1, closing - opening - 1);
    row.cells.push_back(cell.find('"') == kNotFound ? cell
                                                    : row.unescaped.emplace_front(undouble_quotes(cell)));
    row.has_quotes = true;
    inner_line_breaks_ += std::ranges::count(cell, '\n');
    rest_.remove_prefix(end);
    return true;
  }

  std::string_view rest_;
  bool is_complete_;
  CsvDialect dialect_;
  std::int64_t inner_line_breaks_ = 0;
};

}  // namespace

bool CsvRow::is_empty() const {
  return !(has_quotes && cells.size() == 1) &&
         std::ranges::all_of(cells, [](std::string_view cell) { return trim(cell, " \t").empty(); });
}

bool read_row(TextReader& reader, CsvDialect dialect, CsvRow& row) {
  while (true) {
    const std::size_t length = RowSplitter(reader.text(), reader.is_complete(), dialect).split(row);
    reader.consume(length);
    if (length > 0 || reader.is_complete()) return length > 0;
    reader.read_more();
  }
}

std::vector<CsvRow> split_rows(const Excerpt& excerpt, CsvDialect dialect, std::size_t most) {
  RowSplitter splitter(excerpt.text, excerpt.is_complete, dialect);
  std::vector<CsvRow> rows;
  CsvRow row;
  row.last_line = excerpt.lines_before;
  while (rows.size() < most && splitter.split(row) > 0) {
    if (!row.is_empty()) row.last_line = rows.emplace_back(std::exchange(row, {})).last_line;
  }
  return rows;
}

std::vector<std::string> split_cells(std::string_view line) {
  const std::string text = std::string(line) + '\n';
  CsvRow row;
  RowSplitter(text, /*is_complete=*/true, {','}).split(row);
  return {row.cells.begin(), row.cells.end()};
}

void append_cell(std::string_view cell, std::string& row) {
  if (cell.find_first_of(",\"\r\n") == kNotFound) {
    row += cell;
    return;
  }
  row += '"';
  for (const char letter : cell) row.append(letter == '"' ? 2 : 1, letter);
  row += '"';
}

}  // namespace sardonyx::tools
