// A run's outputs as the columns of a table.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/sardonyx/outputs/ranking.h"

namespace sardonyx::tools {

/// Adds a comma and the cell. What a spreadsheet would run as a formula gets an apostrophe before it.
void append_text(std::string_view text, std::string& row);

class ResultColumns {
 public:
  /// With `places`, scores become a label and a score for each of the best. If no output has `rows` rows,
  /// they all make one row. Throws if only some have, and for an output that has no place in a table.
  ResultColumns(const Outputs& outputs, std::int64_t rows, const Ranking& ranking, bool places);

  std::int64_t rows() const { return rows_; }
  const std::vector<std::string>& names() const { return names_; }
  /// Adds a comma before each cell.
  void append_cells(std::int64_t row, std::string& line) const;

 private:
  void add_elements(const std::string& output, const NamedScores& named);
  void add_places(const std::string& output, const NamedScores& ranked, const Ranking& ranking);

  std::int64_t rows_;
  std::vector<std::string> names_;
  std::vector<std::function<void(std::int64_t row, std::string& line)>> writers_;
};

}  // namespace sardonyx::tools
