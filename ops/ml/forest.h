// Decision trees, whichever of ONNX's two encodings they came in.
#pragma once

#include "ops/ml/rules.h"

namespace sardonyx::ops {

/// Every index in it is in range and no path returns to a node, so a walk from a root ends at a leaf.
struct Forest {
  /// The tests are in the order of their numbers in TreeEnsemble.
  enum class Mode : std::uint8_t { AtMost, Below, AtLeast, Above, Equal, Unequal, Member, Leaf };

  struct Vote {
    int64_t target;
    double weight;
  };

  struct Node {
    Mode mode = Mode::Leaf;
    bool nan_is_true = false;
    int64_t feature = 0;
    double threshold = 0;
    int64_t if_true = 0;
    int64_t if_false = 0;
    /// The sorted set of a membership test.
    Doubles members;
    /// Of a leaf.
    std::vector<Vote> votes;
  };

  std::vector<Node> nodes;
  Ints roots;
  /// The fewest features that an example must have.
  int64_t feature_count = 0;
};

/// From TreeEnsemble, in which branches and leaves refer to each other by their positions.
Forest parse_forest_by_position(const NodeParser& node, int64_t target_count);

/// From the older operators, in which nodes have ids. The attributes of the votes start with `vote_prefix`.
Forest parse_forest_by_id(const NodeParser& node, const std::string& vote_prefix, int64_t target_count);

}  // namespace sardonyx::ops
