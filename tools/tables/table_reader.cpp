#include "tools/tables/table_reader.h"

#include <algorithm>

#include "core/elements.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/type_set.h"
#include "tools/support/console.h"
#include "tools/support/text.h"
#include "tools/tables/fitting.h"

namespace sardonyx::tools {
namespace {

constexpr int64_t kCellsInBatch = 1 << 17;
constexpr int64_t kMostRowsInBatch = 4096;

std::size_t bytes_held_by(const TableRows& rows) {
  std::size_t bytes = rows.heads.empty_rows.size() * sizeof(int64_t);
  const auto add_strings = [&](std::span<const std::string> strings) {
    for (const std::string& string : strings) bytes += sizeof(string) + string.size();
  };
  add_strings(rows.heads.kept_cells);
  for (const Tensor& cells : rows.cells) {
    if (cells.type() == ElementType::String) add_strings(cells.data<std::string>());
    bytes += cells.bytes().size();
  }
  return bytes;
}

// Frees each batch as it is copied, so that the table is never held twice.
TableRows join(std::vector<TableRows> batches) {
  if (batches.size() == 1) return std::move(batches.front());
  int64_t count = 0;
  for (const TableRows& batch : batches) count += batch.heads.count;
  TableRows all;
  for (const Tensor& cells : batches.front().cells)
    all.cells.push_back(uninitialized_tensor(cells.type(), {count, cells.shape().back()}));
  for (TableRows& next : batches) {
    TableRows batch = std::move(next);
    for (std::size_t i = 0; i < all.cells.size(); ++i) {
      const Tensor& cells = batch.cells[i];
      copy_elements(cells, 0, all.cells[i], all.heads.count * cells.shape().back(), cells.size());
    }
    std::ranges::move(batch.heads.kept_cells, std::back_inserter(all.heads.kept_cells));
    for (const int64_t row : batch.heads.empty_rows) all.heads.empty_rows.push_back(all.heads.count + row);
    all.heads.count += batch.heads.count;
  }
  return all;
}

}  // namespace

TableReader::TableReader(TableText text, std::vector<TableInput> inputs, const std::vector<std::string>& kept)
    : text_(std::move(text)),
      inputs_(std::move(inputs)),
      choice_(choose_columns(text_, inputs_, kept)),
      numbers_(text_.options().decimal_mark, choice_.layout.dialect.separator) {
  for (const CsvRow& row : text_.sample(choice_.layout.dialect)) {
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (inputs_[i].info.type.element == ElementType::String) continue;
      for (const std::size_t column : choice_.of_inputs[i]) {
        if (column < row.cells.size()) numbers_.learn_from(row.cells[column]);
      }
    }
  }
}

std::vector<std::string> TableReader::kept_names() const {
  std::vector<std::string> names;
  for (const std::size_t column : choice_.kept) names.push_back(choice_.layout.header[column]);
  return names;
}

int64_t TableReader::rows_in_batch() const {
  int64_t width = 1;
  for (const Columns& columns : choice_.of_inputs) width += std::ssize(columns);
  return std::clamp<int64_t>(kCellsInBatch / width, 1, kMostRowsInBatch);
}

TableRows TableReader::read(int64_t most_rows) {
  TableRows rows;
  std::vector<Cells> cells(inputs_.size());
  std::vector<int64_t> lines;
  while (std::ssize(lines) < most_rows && std::ssize(rows.heads.empty_rows) < kCellsInBatch) {
    is_at_end_ = !text_.read(choice_.layout.dialect, row_);
    if (is_at_end_) break;
    if (row_.is_empty()) {
      if (!row_.is_blank_line()) rows.heads.empty_rows.push_back(std::ssize(lines));
      continue;
    }
    require_width();
    for (std::size_t i = 0; i < inputs_.size(); ++i) append_row(i, cells[i]);
    for (const std::size_t column : choice_.kept) rows.heads.kept_cells.emplace_back(row_.cells[column]);
    lines.push_back(row_.line);
    ++rows_read_;
  }
  rows.heads.count = std::ssize(lines);
  for (std::size_t i = 0; i < inputs_.size(); ++i)
    rows.cells.push_back(to_tensor(i, std::move(cells[i]), lines));
  return rows;
}

TableRows TableReader::read_all() {
  std::vector<TableRows> batches;
  for (std::size_t bytes = 0; !is_at_end_;) {
    bytes += bytes_held_by(batches.emplace_back(read(rows_in_batch())));
    require_room_for_content(bytes, /*copies=*/2);
  }
  return join(std::move(batches));
}

Shape TableReader::shape_for(std::size_t input, int64_t rows) const {
  const ValueInfo& info = inputs_[input].info;
  const int64_t columns = std::ssize(choice_.of_inputs[input]);
  const Shape shape = fit_shape({rows, columns}, info);
  const bool has_names = !choice_.layout.header.empty();
  // A bare list of numbers may fill any shape, but a column with a name or a place is one feature.
  const bool takes_rows = shape.size() == 2 && !info.shape.value_or(std::vector<Dimension>(1)).front().size;
  if (!takes_rows || shape.front() == rows || !(has_names || choice_.has_empty_margin)) return shape;
  invalid_input("it holds {} of {}{}, and input {:?} takes {}", counted(rows, "row"),
                counted(columns, "value"),
                choice_.has_empty_margin ? " beside an empty column that no header names" : "", info.name,
                to_string(*info.shape));
}

std::optional<Shape> TableReader::row_shape_for(std::size_t input, int64_t rows) const {
  const std::set<Shape> ways =
      fitting_shapes({rows, std::ssize(choice_.of_inputs[input])}, inputs_[input].info);
  if (ways.size() != 1 || ways.begin()->empty() || ways.begin()->front() != rows) return std::nullopt;
  Shape shape = *ways.begin();
  shape.front() = 1;
  return shape;
}

void TableReader::require_width() const {
  const std::size_t size = row_.cells.size();
  if (size == choice_.end && choice_.first == 0) return;
  // Beyond the rows that were sampled, a column without a name may yet turn out to hold something.
  const std::size_t room =
      choice_.is_by_name ? std::max(choice_.end, choice_.layout.header.size()) : choice_.end;
  if (size < choice_.end || extent_of(row_) > room) {
    invalid_input("line {} has {}, but line {} has {}", row_.line,
                  counted(static_cast<int64_t>(size < choice_.end ? size : extent_of(row_)), "value"),
                  choice_.widest_line, choice_.end);
  }
  for (std::size_t column = 0; column < choice_.first; ++column) {
    if (trim(row_.cells[column]).empty()) continue;
    invalid_input("{} is filled, but that column is empty in the first rows, and no header names it",
                  place(row_.line, column));
  }
}

void TableReader::append_row(std::size_t input, Cells& cells) {
  const ElementType type = inputs_[input].info.type.element;
  for (const std::size_t column : choice_.of_inputs[input]) {
    if (type != ElementType::String) {
      cells.numbers.push_back(read_number(column, type));
      continue;
    }
    const std::string& cell = cells.strings.emplace_back(row_.cells[column]);
    if (has_warned_of_spaces_ || row_.cells.size() == 1 || cell == trim(cell)) continue;
    has_warned_of_spaces_ = true;
    print_diagnostic("warning",
                     fmt::format("{}: the spaces around a string are a part of it, as in {:?}",
                                 place(row_.line, column), fmt::format("{:.{}}", cell, kLineWidth / 2)));
  }
}

long double TableReader::read_number(std::size_t column, ElementType type) {
  const std::string_view cell = row_.cells[column];
  try {
    if (const std::optional<long double> number = numbers_.read(cell)) return *number;
    if (!is_missing(cell)) invalid_input("{}{}", numbers_.explain(cell), advice_for_text_in(column));
    if (kFloats.contains(type) || type == ElementType::Undefined) return NAN;
    invalid_input("the cell is {}, and {} has no value for a missing one", cell.empty() ? "empty" : cell,
                  to_string(type));
  } catch (const Error& error) {
    rethrow_in(place(row_.line, column), error);
  }
}

// Only a first row can be a header, and only one above numbers.
std::string TableReader::advice_for_text_in(std::size_t column) const {
  if (rows_read_ > 0 || choice_.is_by_name || looks_like_number(row_.cells[column])) return {};
  const std::vector<CsvRow> rest = text_.sample(choice_.layout.dialect);
  const bool is_above_number = std::ranges::any_of(
      rest, [&](const CsvRow& row) { return column < row.cells.size() && is_number(row.cells[column]); });
  if (!choice_.layout.header.empty())
    return is_above_number || row_.cells.size() == 1 ? "" : "; choose the columns with --columns";
  if (!is_above_number) return "; to leave a column out, give the table a header and use --columns";
  return fmt::format("; if the line is a title or header, give --skip-rows {}", row_.last_line);
}

Tensor TableReader::to_tensor(std::size_t input, Cells cells, const std::vector<int64_t>& lines) const {
  const Columns& columns = choice_.of_inputs[input];
  Tensor tensor =
      uninitialized_tensor(type_of_cells(inputs_[input].info), {std::ssize(lines), std::ssize(columns)});
  if (tensor.type() == ElementType::String) {
    std::ranges::move(cells.strings, tensor.mutable_data<std::string>().begin());
  } else if (const std::optional<int64_t> misfit = store_numbers(cells.numbers, tensor)) {
    invalid_input("{}: {} does not fit {}",
                  place(lines[*misfit / std::ssize(columns)], columns[*misfit % std::ssize(columns)]),
                  static_cast<double>(cells.numbers[*misfit]), to_string(tensor.type()));
  }
  return tensor;
}

std::string TableReader::place(int64_t line, std::size_t column) const {
  const std::vector<std::string>& header = choice_.layout.header;
  const std::string name = column < header.size() && !header[column].empty()
                               ? fmt::format(" ({:.{}})", header[column], kLineWidth / 2)
                               : "";
  return fmt::format("line {}, column {}{}", line, column + 1, name);
}

}  // namespace sardonyx::tools
