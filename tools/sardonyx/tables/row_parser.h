#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sardonyx/tensor.h"
#include "tools/sardonyx/tables/cell_numbers.h"
#include "tools/sardonyx/tables/column_choice.h"

namespace sardonyx::tools {

/// What a table of results takes over from the rows that went in.
struct RowHeads {
  std::int64_t count = 0;
  /// Row by row.
  std::vector<std::string> kept_cells;
  /// For each line of only separators, the number of rows before it.
  std::vector<std::int64_t> empty_rows;
  /// The same for each blank line in a table of one column, where it may have meant a missing value.
  std::vector<std::int64_t> blank_lines;
};

struct TableRows {
  RowHeads heads;
  /// For each input, [rows, columns] in its element type.
  std::vector<Tensor> cells;
};

/// Turns the cells of whole rows into the inputs' element types. Errors give the line and the column.
TableRows parse_rows(const Excerpt& excerpt, const ColumnChoice& choice,
                     const std::vector<TableInput>& inputs, NumberReader& numbers);

}  // namespace sardonyx::tools
