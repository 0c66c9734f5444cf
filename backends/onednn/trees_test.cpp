// Thresholds and features come from one short list, so that rows often lie exactly on a threshold.
#include <cmath>
#include <limits>

#include "backends/onednn/seeded_test_support.h"
#include "core/convert.h"

namespace sardonyx::test {
namespace {

constexpr int64_t kFeatures = 5, kTargets = 3;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

class OneDnnTrees : public SeededTest {
 protected:
  double number() {
    const double choices[] = {-kInfinity, -2, -0.,       0,  5e-324, 0.1, 0.1F, 1, std::nextafter(1., 2.),
                              2,          3,  kInfinity, NAN};
    return choices[between(0, std::ssize(choices) - 1)];
  }

  Tensor rows(ElementType type) {
    const int64_t count = coin() ? between(1, 9) : between(10, 200);
    std::vector<double> numbers(count * kFeatures);
    for (double& x : numbers) x = number();
    return make_tensor<double>(type, {count, kFeatures}, numbers);
  }

  /// Branches lead to any later one, so that trees share nodes.
  Attributes forest_by_position(ElementType type) {
    const int64_t branches = between(1, 60), leaves = between(1, 20);
    Attributes attributes{{"n_targets", kTargets},
                          {"aggregate_function", between(0, 3)},
                          {"tree_roots", several(between(1, 40), 0, branches - 1)},
                          {"nodes_featureids", several(branches, 0, kFeatures - 1)},
                          {"nodes_missing_value_tracks_true", several(branches, 0, 1)},
                          {"leaf_targetids", several(leaves, 0, kTargets - 1)},
                          {"leaf_weights", make_constant(make_tensor<double>(
                                               type, {leaves}, widen<double>(random({leaves}, 1))))}};
    for (const std::string side : {"true", "false"}) {
      Ints is_leaf(branches), next(branches);
      for (int64_t i = 0; i < branches; ++i) {
        is_leaf[i] = i + 1 == branches || between(0, 3) == 0 ? 1 : 0;
        next[i] = is_leaf[i] == 1 ? between(0, leaves - 1) : between(i + 1, std::min(i + 6, branches - 1));
      }
      attributes["nodes_" + side + "leafs"] = is_leaf;
      attributes["nodes_" + side + "nodeids"] = next;
    }
    constexpr int64_t kMember = 6;
    const Ints modes = several(branches, 0, kMember);
    std::vector<double> splits(branches), members;
    for (int64_t i = 0; i < branches; ++i) {
      splits[i] = number();
      // NaN ends a set.
      while (modes[i] == kMember && !std::isnan(members.emplace_back(number()))) {
      }
    }
    attributes["nodes_modes"] = make_constant(make_tensor<int64_t>(ElementType::UInt8, {branches}, modes));
    attributes["nodes_splits"] = make_constant(make_tensor<double>(type, {branches}, splits));
    if (!members.empty())
      attributes["membership_values"] =
          make_constant(make_tensor<double>(type, {std::ssize(members)}, members));
    return attributes;
  }

  /// Stumps, some of whose leaves have several votes and some none.
  Attributes classifier_by_id() {
    Ints trees, ids, voting_trees, voting_ids;
    Strings modes;
    for (int64_t tree = 0, count = between(1, 30); tree < count; ++tree) {
      trees.insert(trees.end(), 3, tree);
      ids.insert(ids.end(), {0, 1, 2});
      modes.insert(modes.end(),
                   {one_of({"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"}),
                    "LEAF", "LEAF"});
      for (int64_t votes = between(1, 4); votes > 0; --votes) {
        voting_trees.push_back(tree);
        voting_ids.push_back(between(1, 2));
      }
    }
    const auto count = std::ssize(ids), votes = std::ssize(voting_ids);
    std::vector<double> thresholds(count);
    for (double& threshold : thresholds) threshold = number();
    return {{"nodes_treeids", trees},
            {"nodes_nodeids", ids},
            {"nodes_modes", modes},
            {"nodes_featureids", several(count, 0, kFeatures - 1)},
            {"nodes_values_as_tensor", make_constant(Tensor({count}, thresholds))},
            {"nodes_truenodeids", Ints(count, 1)},
            {"nodes_falsenodeids", Ints(count, 2)},
            {"nodes_missing_value_tracks_true", several(count, 0, 1)},
            {"class_treeids", voting_trees},
            {"class_nodeids", voting_ids},
            {"class_ids", several(votes, 0, kTargets - 1)},
            {"class_weights_as_tensor", make_constant(Tensor({votes}, widen<double>(random({votes}, 2))))},
            {"classlabels_int64s", Ints{7, 8, 9}},
            {"post_transform", one_of({"NONE", "SOFTMAX"})}};
  }
};

TEST_F(OneDnnTrees, ReachTheLeavesThatTheReferenceReaches) {
  for (int round = 0; round < 200; ++round) {
    const ElementType type = coin() ? ElementType::Float32 : ElementType::Float64;
    DifferentialTest test(5);
    ASSERT_TRUE(test.agrees(
        test.node("ai.onnx.ml.TreeEnsemble", {test.feed(rows(type))}, forest_by_position(type)), 0))
        << round;
    EXPECT_EQ(test.kernel_of("ai.onnx.ml.TreeEnsemble"), "trees");
  }
}

TEST_F(OneDnnTrees, ClassifyWithThresholdsInDouble) {
  for (int round = 0; round < 100; ++round) {
    DifferentialTest test(3);
    const std::vector results = test.node_with_outputs(
        2, "ai.onnx.ml.TreeEnsembleClassifier",
        {test.feed(rows(coin() ? ElementType::Float32 : ElementType::Int64))}, classifier_by_id());
    test.output(results[0]);
    ASSERT_TRUE(test.agrees(results[1], 0)) << round;
  }
}

}  // namespace
}  // namespace sardonyx::test
