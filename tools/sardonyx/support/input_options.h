// How to read the files that do not say all that is needed: tables and images.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace sardonyx::tools {

/// What is not set is worked out from the file.
struct TableOptions {
  /// A space stands for any run of spaces, and a line break for none.
  std::optional<char> separator;
  std::optional<char> decimal_mark;
  std::optional<int> skipped_rows;
  /// For the input that is not named after a column.
  std::vector<std::string> columns;
  /// To copy into the table of results.
  std::vector<std::string> kept;
};

/// A sample from 0 to 255 becomes (sample * scale - mean) / deviation.
struct ImageOptions {
  /// 1/255 for a float input unless it is set, and 1 for an integer one.
  std::optional<double> scale;
  /// One for all channels, or one for each.
  std::vector<double> mean{0};
  std::vector<double> deviation{1};
  /// Keeps the proportions, and this share of the picture's centre. Without it the picture is stretched.
  std::optional<double> crop;
  bool bicubic = false;
  bool bgr = false;
};

char parse_separator(const std::string& argument);
char parse_decimal_mark(const std::string& argument);
/// "0.5" or "1/255".
double parse_factor(const std::string& argument);
/// "0.485,0.456,0.406".
std::vector<double> parse_factors(const std::string& argument);

}  // namespace sardonyx::tools
