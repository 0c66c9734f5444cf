#include "ops/ml/forest.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

namespace sardonyx::ops {
namespace {

using Mode = Forest::Mode;

int64_t checked_index(std::string_view what, int64_t index, int64_t count) {
  if (index < 0 || index >= count) invalid_model("{} {} is outside [0, {})", what, index, count);
  return index;
}

/// One of several attributes that are the columns of a table with `rows` rows.
Ints parse_column(const NodeParser& node, std::string_view name, int64_t rows) {
  Ints column = node.get<Ints>(name, {});
  require_length(name, column.size(), rows);
  return column;
}

/// Nodes that lack only their children.
Forest parse_tests(const NodeParser& node, const std::vector<Mode>& modes, const Doubles& thresholds) {
  const int64_t count = std::ssize(modes);
  const Ints features = parse_column(node, "nodes_featureids", count);
  Ints nan_is_true = node.get<Ints>("nodes_missing_value_tracks_true", {});
  if (nan_is_true.empty()) nan_is_true.resize(count);
  require_length("nodes_missing_value_tracks_true", nan_is_true.size(), count);

  Forest forest;
  for (int64_t i = 0; i < count; ++i) {
    forest.nodes.push_back({modes[i], nan_is_true[i] != 0, features[i], thresholds[i]});
    if (modes[i] == Mode::Leaf) continue;
    if (features[i] < 0) invalid_model("a node tests the negative feature {}", features[i]);
    forest.feature_count = std::max(forest.feature_count, checked_add(features[i], 1));
  }
  return forest;
}

Ints count_parents(const Forest& forest) {
  Ints parents(forest.nodes.size());
  for (const Forest::Node& node : forest.nodes) {
    if (node.mode == Mode::Leaf) continue;
    ++parents[node.if_true];
    ++parents[node.if_false];
  }
  return parents;
}

/// Removes nodes that have no parent left until there are none. Any that remain lie on or below a cycle.
void require_acyclic(const Forest& forest) {
  Ints parents = count_parents(forest), removed;
  for (int64_t i = 0; i < std::ssize(parents); ++i) {
    if (parents[i] == 0) removed.push_back(i);
  }
  for (std::size_t next = 0; next < removed.size(); ++next) {
    const Forest::Node& node = forest.nodes[removed[next]];
    if (node.mode == Mode::Leaf) continue;
    for (const int64_t child : {node.if_true, node.if_false}) {
      if (--parents[child] == 0) removed.push_back(child);
    }
  }
  if (removed.size() != forest.nodes.size()) invalid_model("the branches of a tree form a cycle");
}

// TreeEnsemble.

std::vector<Mode> parse_numbered_modes(const NodeParser& node) {
  std::vector<Mode> modes;
  for (const Tensor codes = node.require<ConstantPtr>("nodes_modes")->tensor();
       const int code : codes.data<std::uint8_t>()) {
    modes.push_back(static_cast<Mode>(checked_index("node mode", code, static_cast<int>(Mode::Leaf))));
  }
  return modes;
}

/// The sets are in one list, with a NaN after each.
void parse_members(const NodeParser& node, Forest& forest) {
  const Doubles values = parse_numbers(node, {}, "membership_values");
  auto next = values.begin();
  for (Forest::Node& branch : forest.nodes) {
    if (branch.mode != Mode::Member) continue;
    if (next == values.end()) invalid_model("attribute \"membership_values\" has too few sets");
    const auto end = std::find_if(next, values.end(), [](double value) { return std::isnan(value); });
    branch.members.assign(next, end);
    std::ranges::sort(branch.members);
    next = end == values.end() ? end : end + 1;
  }
  if (next != values.end()) invalid_model("attribute \"membership_values\" has too many sets");
}

/// Where the `side` ("true" or "false") of each branch leads, once the leaves follow the branches.
Ints parse_child_positions(const NodeParser& node, std::string_view side, int64_t branches, int64_t leaves) {
  Ints children = parse_column(node, fmt::format("nodes_{}nodeids", side), branches);
  const Ints is_leaf = parse_column(node, fmt::format("nodes_{}leafs", side), branches);
  for (int64_t i = 0; i < branches; ++i) {
    children[i] = is_leaf[i] != 0 ? branches + checked_index("leaf", children[i], leaves)
                                  : checked_index("node", children[i], branches);
  }
  return children;
}

// TreeEnsembleClassifier and TreeEnsembleRegressor.

std::vector<Mode> parse_named_modes(const NodeParser& node) {
  constexpr std::array<std::pair<std::string_view, Mode>, 7> kModes{{{"LEAF", Mode::Leaf},
                                                                     {"BRANCH_LEQ", Mode::AtMost},
                                                                     {"BRANCH_LT", Mode::Below},
                                                                     {"BRANCH_GTE", Mode::AtLeast},
                                                                     {"BRANCH_GT", Mode::Above},
                                                                     {"BRANCH_EQ", Mode::Equal},
                                                                     {"BRANCH_NEQ", Mode::Unequal}}};
  std::vector<Mode> modes;
  for (const std::string& name : node.get<Strings>("nodes_modes", {})) {
    const auto* found = std::ranges::find(kModes, name, [](const auto& entry) { return entry.first; });
    if (found == kModes.end()) invalid_model("\"{}\" is not a node mode", name);
    modes.push_back(found->second);
  }
  return modes;
}

class NodePositions {
 public:
  NodePositions(const Ints& trees, const Ints& ids) {
    for (int64_t i = 0; i < std::ssize(ids); ++i) {
      if (!positions_.try_emplace({trees[i], ids[i]}, i).second) {
        invalid_model("tree {} has two nodes with the id {}", trees[i], ids[i]);
      }
    }
  }

  int64_t of(int64_t tree, int64_t id) const {
    const auto found = positions_.find({tree, id});
    if (found == positions_.end()) invalid_model("tree {} has no node {}", tree, id);
    return found->second;
  }

 private:
  std::map<std::pair<int64_t, int64_t>, int64_t> positions_;
};

void parse_votes(const NodeParser& node, const std::string& prefix, int64_t target_count,
                 const NodePositions& positions, Forest& forest) {
  const Doubles weights = parse_numbers(node, prefix + "_weights", prefix + "_weights_as_tensor");
  const int64_t count = std::ssize(weights);
  const Ints trees = parse_column(node, prefix + "_treeids", count);
  const Ints ids = parse_column(node, prefix + "_nodeids", count);
  const Ints targets = parse_column(node, prefix + "_ids", count);
  for (int64_t i = 0; i < count; ++i) {
    const Forest::Vote vote{checked_index(prefix, targets[i], target_count), weights[i]};
    forest.nodes[positions.of(trees[i], ids[i])].votes.push_back(vote);
  }
}

/// The root of a tree is its first node without a parent.
Ints find_roots(const Forest& forest, const Ints& trees) {
  const Ints parents = count_parents(forest);
  Ints roots;
  std::set<int64_t> rooted;
  for (int64_t i = 0; i < std::ssize(trees); ++i) {
    if (parents[i] == 0 && rooted.insert(trees[i]).second) roots.push_back(i);
  }
  return roots;
}

}  // namespace

Forest parse_forest_by_position(const NodeParser& node, int64_t target_count) {
  const std::vector<Mode> modes = parse_numbered_modes(node);
  const Doubles splits = parse_numbers(node, {}, "nodes_splits");
  const Doubles weights = parse_numbers(node, {}, "leaf_weights");
  const int64_t branches = std::ssize(modes), leaves = std::ssize(weights);
  require_length("nodes_splits", splits.size(), branches);

  Forest forest = parse_tests(node, modes, splits);
  parse_members(node, forest);
  const Ints if_true = parse_child_positions(node, "true", branches, leaves);
  const Ints if_false = parse_child_positions(node, "false", branches, leaves);
  for (int64_t i = 0; i < branches; ++i) {
    forest.nodes[i].if_true = if_true[i];
    forest.nodes[i].if_false = if_false[i];
  }
  const Ints targets = parse_column(node, "leaf_targetids", leaves);
  for (int64_t i = 0; i < leaves; ++i) {
    forest.nodes.push_back({.votes = {{checked_index("target", targets[i], target_count), weights[i]}}});
  }
  forest.roots = node.require<Ints>("tree_roots");
  for (const int64_t root : forest.roots) checked_index("root", root, branches);
  require_acyclic(forest);
  return forest;
}

Forest parse_forest_by_id(const NodeParser& node, const std::string& vote_prefix, int64_t target_count) {
  const std::vector<Mode> modes = parse_named_modes(node);
  const Doubles thresholds = parse_numbers(node, "nodes_values", "nodes_values_as_tensor");
  const int64_t count = std::ssize(modes);
  require_length("nodes_values", thresholds.size(), count);

  Forest forest = parse_tests(node, modes, thresholds);
  const Ints trees = parse_column(node, "nodes_treeids", count);
  const NodePositions positions(trees, parse_column(node, "nodes_nodeids", count));
  const Ints true_ids = parse_column(node, "nodes_truenodeids", count);
  const Ints false_ids = parse_column(node, "nodes_falsenodeids", count);
  for (int64_t i = 0; i < count; ++i) {
    if (modes[i] == Mode::Leaf) continue;
    forest.nodes[i].if_true = positions.of(trees[i], true_ids[i]);
    forest.nodes[i].if_false = positions.of(trees[i], false_ids[i]);
  }
  parse_votes(node, vote_prefix, target_count, positions, forest);
  require_acyclic(forest);
  forest.roots = find_roots(forest, trees);
  return forest;
}

}  // namespace sardonyx::ops
