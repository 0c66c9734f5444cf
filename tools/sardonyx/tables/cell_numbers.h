// Numbers as tables spell them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sardonyx::tools {

/// Empty, or R's "NA".
bool is_missing(std::string_view cell);
/// With either decimal mark.
bool is_number(std::string_view cell);
/// Also for what stands in the place of one, such as "5%", "<0.5" or "#N/A", and so is no part of a header.
bool looks_like_number(std::string_view cell);

/// Reads the numbers of one table, which all have the same decimal mark.
class NumberReader {
 public:
  /// Without a mark, it is learnt from the first cell that shows it.
  NumberReader(std::optional<char> decimal_mark, char separator);

  void learn_from(std::string_view cell);
  /// Whether `read` would stay as it is for any cell of this text.
  bool has_nothing_to_learn_from(std::string_view text) const;

  /// A quick way for most cells. False leaves the cell to `read`, as it does an integer that a double may
  /// round.
  bool read_plain(std::string_view cell, double& number) const;
  /// Empty for a cell that is no number. Throws if its mark can also separate thousands.
  std::optional<long double> read(std::string_view cell);
  /// What is wrong with a cell that `read` made nothing of.
  std::string explain(std::string_view cell) const;

 private:
  /// Semicolons go with decimal commas.
  char usual_mark() const { return separator_ == ';' ? ',' : '.'; }

  std::optional<char> decimal_mark_;
  char separator_;
};

}  // namespace sardonyx::tools
