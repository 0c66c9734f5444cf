#include "tools/sardonyx/tables/row_parser.h"

#include <algorithm>

#include "core/error.h"
#include "core/memory.h"
#include "core/shape.h"
#include "core/type_set.h"
#include "tools/sardonyx/support/text.h"
#include "tools/sardonyx/tables/exact_conversion.h"

namespace sardonyx::tools {
namespace {

/// Those of one input, before they have its type.
struct Cells {
  const Columns& columns;
  ElementType type;
  std::vector<std::string> strings;
  std::vector<double> numbers;
  /// Those that a double cannot hold, each after its index in `numbers`.
  std::vector<std::pair<int64_t, long double>> exact_numbers;
};

// A whole table is joined from its batches, whose memory must then go back to the system.
Tensor returnable_tensor(ElementType type, const Shape& shape) {
  if (type == ElementType::String) return {type, shape};
  const std::shared_ptr<std::byte> block = allocate_returnable(byte_size(type, shape));
  return {type, shape, block.get(), block};
}

class RowParser {
 public:
  RowParser(const ColumnChoice& choice, const std::vector<TableInput>& inputs, NumberReader& numbers)
      : choice_(choice), numbers_(numbers) {
    for (std::size_t i = 0; i < inputs.size(); ++i)
      inputs_.push_back({choice.of_inputs[i], type_of_cells(inputs[i].info)});
  }

  void add(const CsvRow& row) {
    if (row.is_empty()) {
      if (!row.is_blank_line()) rows_.heads.empty_rows.push_back(std::ssize(lines_));
      if (row.is_blank_line() && choice_.end == 1) rows_.heads.blank_lines.push_back(std::ssize(lines_));
      return;
    }
    require_width(row);
    for (Cells& cells : inputs_) {
      if (cells.type == ElementType::String) {
        for (const std::size_t column : cells.columns) cells.strings.emplace_back(row.cells[column]);
      } else {
        add_numbers(row, cells);
      }
    }
    for (const std::size_t column : choice_.kept) rows_.heads.kept_cells.emplace_back(row.cells[column]);
    lines_.push_back(row.line);
  }

  TableRows finish() {
    rows_.heads.count = std::ssize(lines_);
    for (Cells& cells : inputs_) rows_.cells.push_back(to_tensor(cells));
    return std::move(rows_);
  }

 private:
  void require_width(const CsvRow& row) const {
    const std::size_t size = row.cells.size();
    if (size == choice_.end && choice_.first == 0) return;
    // Beyond the rows that were sampled, a column without a name may yet turn out to hold something.
    const std::size_t capacity =
        choice_.is_by_name ? std::max(choice_.end, choice_.layout.header.size()) : choice_.end;
    if (size < choice_.end || extent_of(row) > capacity) {
      invalid_input("line {} has {}, but line {} has {}", row.line,
                    counted(static_cast<int64_t>(size < choice_.end ? size : extent_of(row)), "value"),
                    choice_.widest_line, choice_.end);
    }
    for (std::size_t column = 0; column < choice_.first; ++column) {
      if (trim(row.cells[column]).empty()) continue;
      invalid_input("{} is filled, but that column is empty in the first rows, and no header names it",
                    place(row.line, column));
    }
  }

  void add_numbers(const CsvRow& row, Cells& cells) {
    std::size_t index = cells.numbers.size();
    cells.numbers.resize(index + cells.columns.size());
    for (const std::size_t column : cells.columns) {
      double& number = cells.numbers[index++];
      if (numbers_.read_plain(row.cells[column], number)) continue;
      const long double exact = read_number(row, column, cells.type);
      const bool is_large = std::abs(exact) >= 0x1p53;
      number = is_large ? 0 : static_cast<double>(exact);
      if (is_large) cells.exact_numbers.emplace_back(index - 1, exact);
    }
  }

  long double read_number(const CsvRow& row, std::size_t column, ElementType type) {
    const std::string_view cell = row.cells[column];
    try {
      if (is_missing(cell)) {
        if (kFloats.contains(type)) return NAN;
        invalid_input("the cell is {}, and {} has no value for a missing one", cell.empty() ? "empty" : cell,
                      to_string(type));
      }
      if (const std::optional<long double> number = numbers_.read(cell)) return *number;
      invalid_input("{}{}", numbers_.explain(cell), advice_for_text_in(row, column));
    } catch (const Error& error) {
      rethrow_in(place(row.line, column), error);
    }
  }

  // Only a first row can be a header, and only one above numbers.
  std::string advice_for_text_in(const CsvRow& row, std::size_t column) const {
    if (row.line != choice_.first_line || choice_.is_by_name || looks_like_number(row.cells[column]))
      return {};
    const bool is_above_number = column < choice_.second_row.size() && is_number(choice_.second_row[column]);
    if (!choice_.layout.header.empty())
      return is_above_number || row.cells.size() == 1 ? "" : "; choose the columns with --columns";
    if (!is_above_number) return "; to leave a column out, give the table a header and use --columns";
    return fmt::format("; if the line is a title or header, give --skip-rows {}", row.last_line);
  }

  Tensor to_tensor(Cells& cells) const {
    Tensor tensor = returnable_tensor(cells.type, {std::ssize(lines_), std::ssize(cells.columns)});
    if (cells.type == ElementType::String) {
      std::ranges::move(cells.strings, tensor.mutable_data<std::string>().begin());
      return tensor;
    }
    const auto refuse = [&](int64_t index, long double number) {
      const auto [row, column] = std::div(index, std::ssize(cells.columns));
      invalid_input("{}: {} does not fit {}", place(lines_[row], cells.columns[column]),
                    static_cast<double>(number), to_string(cells.type));
    };
    if (const std::optional<int64_t> misfit = store_numbers<double>(cells.numbers, tensor))
      refuse(*misfit, cells.numbers[*misfit]);
    for (const auto& [index, number] : cells.exact_numbers) {
      if (store_numbers<long double>({&number, 1}, tensor, index)) refuse(index, number);
    }
    return tensor;
  }

  std::string place(int64_t line, std::size_t column) const {
    const std::vector<std::string>& header = choice_.layout.header;
    const std::string name = column < header.size() && !header[column].empty()
                                 ? fmt::format(" ({:.{}})", header[column], kLineWidth / 2)
                                 : "";
    return fmt::format("line {}, column {}{}", line, column + 1, name);
  }

  const ColumnChoice& choice_;
  NumberReader& numbers_;
  std::vector<Cells> inputs_;
  std::vector<int64_t> lines_;
  TableRows rows_;
};

}  // namespace

TableRows parse_rows(const Excerpt& excerpt, const ColumnChoice& choice,
                     const std::vector<TableInput>& inputs, NumberReader& numbers) {
  RowParser parser(choice, inputs, numbers);
  for_each_row(excerpt, choice.layout.dialect, [&](const CsvRow& row) { parser.add(row); });
  return parser.finish();
}

}  // namespace sardonyx::tools
