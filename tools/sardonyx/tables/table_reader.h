#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "tools/sardonyx/tables/row_parser.h"

namespace sardonyx::tools {

/// Reads a table into the inputs that it feeds, a batch of rows at a time.
class TableReader {
 public:
  TableReader(TableText text, std::vector<TableInput> inputs, const std::vector<std::string>& kept);

  const std::vector<TableInput>& inputs() const { return inputs_; }
  /// As the header spells them.
  std::vector<std::string> kept_names() const;
  /// Few enough to stay in the cache, and enough to spread the cost of a run.
  std::int64_t rows_in_batch() const;
  bool is_at_end() const { return text_.is_at_end(); }
  std::optional<double> share_read() const { return text_.share_read(); }

  /// The empty rows count.
  TableRows read(std::int64_t most_rows);
  /// On the threads of the caller's `ThreadScope`.
  TableRows read_all();

  /// The shape that so many rows have as that input. Throws if it cannot take them.
  Shape shape_for(std::size_t input, std::int64_t rows) const;
  /// The same for one row, if rows go along the input's first axis and it can take `rows` of them.
  std::optional<Shape> row_shape_for(std::size_t input, std::int64_t rows) const;

 private:
  void read_rest_in_parallel(std::deque<TableRows>& batches);

  TableText text_;
  std::vector<TableInput> inputs_;
  ColumnChoice choice_;
  NumberReader numbers_;
};

}  // namespace sardonyx::tools
