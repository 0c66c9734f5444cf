// Splitting delimited text into cells. What the cells mean is for table_input.h.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sardonyx::tools {

struct CsvRow {
  /// Where the row starts, from 1.
  std::int64_t line;
  /// Without their quotes, or the spaces around them.
  std::vector<std::string> cells;
};

/// The rows after the first `skipped_lines` lines that have something in them. A cell in double quotes may
/// hold separators, line breaks and doubled quotes. A space as `separator` stands for any run of spaces.
/// `text` is as `decode_text` leaves it.
std::vector<CsvRow> split_csv(std::string_view text, char separator, int skipped_lines);

}  // namespace sardonyx::tools
