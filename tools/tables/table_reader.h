#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sardonyx/tensor.h"
#include "tools/tables/cell_numbers.h"
#include "tools/tables/column_choice.h"

namespace sardonyx::tools {

/// What a table of results takes over from the rows that went in.
struct RowHeads {
  std::int64_t count = 0;
  /// Row by row.
  std::vector<std::string> kept_cells;
  /// For each line of only separators, the number of rows before it.
  std::vector<std::int64_t> empty_rows;
};

struct TableRows {
  RowHeads heads;
  /// For each input, [rows, columns] in its element type.
  std::vector<Tensor> cells;
};

/// Reads a table into the inputs that it feeds, a batch of rows at a time.
class TableReader {
 public:
  TableReader(TableText text, std::vector<TableInput> inputs, const std::vector<std::string>& kept);

  const std::vector<TableInput>& inputs() const { return inputs_; }
  /// As the header spells them.
  std::vector<std::string> kept_names() const;
  /// Few enough to stay in the cache, and enough to spread the cost of a run.
  std::int64_t rows_in_batch() const;
  bool is_at_end() const { return is_at_end_; }
  std::optional<double> share_read() const { return text_.share_read(); }

  TableRows read(std::int64_t most_rows);
  TableRows read_all();

  /// The shape that so many rows have as that input. Throws if it cannot take them.
  Shape shape_for(std::size_t input, std::int64_t rows) const;
  /// The same for one row, if rows go along the input's first axis and it can take `rows` of them.
  std::optional<Shape> row_shape_for(std::size_t input, std::int64_t rows) const;

 private:
  /// The cells of one input in a batch, before they have its type.
  struct Cells {
    std::vector<long double> numbers;
    std::vector<std::string> strings;
  };

  void require_width() const;
  void append_row(std::size_t input, Cells& cells);
  long double read_number(std::size_t column, ElementType type);
  Tensor to_tensor(std::size_t input, Cells cells, const std::vector<std::int64_t>& lines) const;
  std::string place(std::int64_t line, std::size_t column) const;
  std::string advice_for_text_in(std::size_t column) const;

  TableText text_;
  std::vector<TableInput> inputs_;
  ColumnChoice choice_;
  NumberReader numbers_;
  CsvRow row_;
  std::int64_t rows_read_ = 0;
  bool is_at_end_ = false;
  bool has_warned_of_spaces_ = false;
};

}  // namespace sardonyx::tools
