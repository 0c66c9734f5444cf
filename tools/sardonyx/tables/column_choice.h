// Which of a table's columns go where.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sardonyx/value_info.h"
#include "tools/sardonyx/tables/table_text.h"

namespace sardonyx::tools {

struct TableInput {
  ValueInfo info;
  /// Without any, it takes the column of its own name if it is one value wide, and otherwise the whole table.
  std::vector<std::string> columns;
};

/// A column is its index among a row's cells.
using Columns = std::vector<std::size_t>;

struct ColumnChoice {
  TableLayout layout;
  std::vector<Columns> of_inputs;
  Columns kept;
  /// Cells outside this range must be empty, and those before its end must be there.
  std::size_t first = 0;
  std::size_t end = 0;
  /// A line that has as many cells, to hold the others against.
  std::int64_t widest_line = 0;
  /// Of the data. With the row after it, it shows whether a header was taken for data.
  std::int64_t first_line = 0;
  std::vector<std::string> second_row;
  bool is_by_name = false;
  bool has_empty_margin = false;
};

/// For each of `names`, whether the table has a column for it.
std::vector<bool> has_columns(const TableText& text, const std::vector<std::string>& names);
/// The end of a message about a column that is absent. `others` are wanted too, and help to find the header.
std::string describe_absence(const TableText& text, const std::string& name, std::vector<std::string> others);

/// Leaves `text` at the start of its data.
ColumnChoice choose_columns(TableText& text, const std::vector<TableInput>& inputs,
                            const std::vector<std::string>& kept);

}  // namespace sardonyx::tools
