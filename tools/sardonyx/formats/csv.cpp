#include "tools/sardonyx/formats/csv.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "tools/sardonyx/support/text.h"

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

// Bit i is set if `text[i]` is the letter, for the first 64. It compares eight at a time.
std::uint64_t places_of(char letter, std::string_view text) {
  static_assert(std::endian::native == std::endian::little);
  constexpr std::uint64_t kOnes = 0x0101010101010101, kLowBits = 0x7F * kOnes,
                          kGatherBits = 0x0102040810204080;
  std::array<std::uint64_t, 8> words{};
  text.copy(reinterpret_cast<char*>(words.data()), sizeof(words));
  std::uint64_t places = 0;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::uint64_t difference = words[i] ^ (static_cast<unsigned char>(letter) * kOnes);
    const std::uint64_t is_zero = ~(((difference & kLowBits) + kLowBits) | difference | kLowBits) >> 7;
    places |= (is_zero * kGatherBits >> 56) << (8 * i);
  }
  return places;
}

// For a line without quotes or padding. Its short cells would each wait for the search before.
void split_plain(std::string_view line, char separator, std::vector<std::string_view>& cells) {
  const char* cell = line.data();
  for (std::size_t start = 0; start < line.size(); start += 64) {
    for (std::uint64_t places = places_of(separator, line.substr(start)); places != 0; places &= places - 1) {
      const char* end = line.data() + start + std::countr_zero(places);
      cells.emplace_back(cell, end);
      cell = end + 1;
    }
  }
  cells.emplace_back(cell, line.data() + line.size());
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
    find_line_end();
    for (bool has_ended = take_plain_line(row); !has_ended; rest_.remove_prefix(1)) {
      if (!take_cell(row)) return 0;
      has_ended = rest_.front() == '\n';
    }
    if (dialect_.separator == ' ' && row.cells.size() > 1 && row.cells.back().empty()) row.cells.pop_back();
    row.line = row.last_line + 1;
    row.last_line = row.line + inner_line_breaks_;
    return available - rest_.size();
  }

 private:
  void find_line_end() { after_line_ = rest_.size() - rest_.find('\n'); }
  bool ends_cell(char letter) const { return letter == dialect_.separator || letter == '\n'; }

  std::size_t skip_spaces(std::size_t position) const {
    while (rest_[position] == ' ') ++position;
    return position;
  }

  bool take_plain_line(CsvRow& row) {
    const std::string_view line = rest_.substr(0, rest_.size() - after_line_);
    const auto has = [&](char letter) { return line.find(letter) != kNotFound; };
    if (has('"') || has(' ') || (dialect_.separator != '\t' && has('\t'))) return false;
    split_plain(line, dialect_.separator, row.cells);
    rest_.remove_prefix(line.size() + 1);
    return true;
  }

  // Leaves `rest_` at the separator or line break after the cell.
  bool take_cell(CsvRow& row) {
    const std::size_t start = skip_spaces(0);
    if (rest_[start] == '"' && dialect_.has_quoting) {
      const std::size_t length = find_closing_quote(rest_.substr(start));
      if (length == kNotFound && !is_complete_) return false;
      if (length != kNotFound && take_quoted(start, start + length, row)) return true;
    }
    const std::size_t line_length = rest_.size() - after_line_;
    const std::size_t end =
        std::min(rest_.substr(0, line_length).find(dialect_.separator, start), line_length);
    const std::string_view cell = rest_.substr(0, end);
    const bool has_space = end > 0 && (cell.front() == ' ' || cell.back() == ' ' || cell.back() == '\t');
    row.cells.emplace_back(rest_.data(), end);
    if (has_space && dialect_.is_padded) row.cells.back() = trim(cell, " \t");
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
    if (rest_.size() < after_line_) find_line_end();
    return true;
  }

  std::string_view rest_;
  /// The size of `rest_` from its first line break on.
  std::size_t after_line_ = 0;
  bool is_complete_;
  CsvDialect dialect_;
  std::int64_t inner_line_breaks_ = 0;
};

}  // namespace

bool CsvRow::is_empty() const {
  return (!has_quotes || cells.size() != 1) &&
         std::ranges::all_of(cells, [](std::string_view cell) { return trim(cell, " \t").empty(); });
}

std::int64_t take_rows(TextReader& reader, CsvDialect dialect, std::int64_t most, std::string& text) {
  constexpr std::size_t kMostBytes = 4 << 20;
  std::int64_t lines = 0;
  CsvRow row;
  for (std::int64_t rows = 0; rows < most && text.size() < kMostBytes && !reader.is_at_end();) {
    std::string_view next = reader.text().substr(0, reader.text().find('\n') + 1);
    row.last_line = 1;
    if (next.find('"') != kNotFound) {
      row.last_line = 0;
      next = reader.text().substr(0, RowSplitter(reader.text(), reader.is_complete(), dialect).split(row));
    }
    if (next.empty()) {
      reader.read_more();
      continue;
    }
    text += next;
    reader.consume(next.size());
    lines += row.last_line;
    ++rows;
  }
  return lines;
}

void for_each_row(const Excerpt& excerpt, CsvDialect dialect, FunctionRef<void(const CsvRow&)> visit) {
  RowSplitter splitter(excerpt.text, excerpt.is_complete, dialect);
  CsvRow row;
  row.last_line = excerpt.lines_before;
  while (splitter.split(row) > 0) visit(row);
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
