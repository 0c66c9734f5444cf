#pragma once

#include <optional>
#include <string>
#include <vector>

namespace sardonyx::ops {

/// One for each axis: a letter, or for the axes of an ellipsis their distance from its end: ..., -2, -1.
using Labels = std::vector<int>;

/// "b...ij" has the letters "bij" and an ellipsis at 1.
struct EinsumTerm {
  std::string letters;
  std::optional<int> ellipsis;

  /// When the ellipsis, if there is one, stands for `ellipsis_rank` axes.
  Labels labels(int ellipsis_rank) const;
  /// Of an operand. Throws when its rank does not suit the term.
  Labels labels_for_rank(int rank) const;
};

/// As in NumPy, an operand's axis of size 1 repeats to match the other operands' axes of the same label.
struct Einsum {
  std::vector<EinsumTerm> inputs;
  /// Spelled out even where the equation leaves it implicit.
  EinsumTerm output;
};

}  // namespace sardonyx::ops
