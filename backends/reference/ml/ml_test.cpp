#include <cmath>

#include "conformance/test_support.h"

namespace sardonyx::test {
namespace {

Op ml(const std::string& name, const Attributes& attributes = {}) {
  return Op("ai.onnx.ml." + name, attributes);
}

Attributes with(Attributes attributes, const Attributes& changes) {
  for (const auto& [name, value] : changes) attributes[name] = value;
  return attributes;
}

TEST(MlFeatures, ExtractsAlongTheLastAxis) {
  const Op extract = ml("ArrayFeatureExtractor");
  EXPECT_TRUE(
      close(extract(strings({3}, {"a", "b", "c"}), i64({2, 1}, {2, 0})), strings({1, 2}, {"c", "a"})));
  EXPECT_TRUE(fails_with("index 3 is outside", [&] { extract(ramp({2, 3}), ints({3})); }));
}

TEST(MlFeatures, KeepsLargeIntegersExact) {
  constexpr int64_t kLarge = int64_t{1} << 60;
  const Tensor x = ints({kLarge, kLarge + 1});
  EXPECT_TRUE(close(ml("Binarizer", {{"threshold", 0x1p60F}})(x), ints({0, 1})));
  const Op impute = ml("Imputer", {{"replaced_value_int64", kLarge}, {"imputed_value_int64s", Ints{7}}});
  EXPECT_TRUE(close(impute(x), ints({7, kLarge + 1})));
}

TEST(MlFeatures, ImputesAndScalesEachFeature) {
  const Op impute = ml("Imputer", {{"replaced_value_float", NAN}, {"imputed_value_floats", Floats{5, 6}}});
  EXPECT_TRUE(close(impute(f32({2, 2}, {NAN, 1, 2, NAN})), f32({2, 2}, {5, 1, 2, 6})));
  const Op scale = ml("Scaler", {{"offset", Floats{1, 2}}, {"scale", Floats{10}}});
  EXPECT_TRUE(close(scale(i64({1, 2}, {3, 3})), f32({1, 2}, {20, 10})));
  EXPECT_TRUE(fails_with("one number for each feature", [&] { scale(ramp({2, 3})); }));
}

TEST(MlFeatures, NormalizesRowsAndLeavesZeros) {
  const Tensor x = f32({2, 2}, {3, -4, 0, 0});
  EXPECT_TRUE(close(ml("Normalizer", {{"norm", "L2"}})(x), f32({2, 2}, {0.6, -0.8, 0, 0})));
  EXPECT_TRUE(close(ml("Normalizer", {{"norm", "L1"}})(x), f32({2, 2}, {3 / 7.0, -4 / 7.0, 0, 0})));
  EXPECT_TRUE(close(ml("Normalizer")(x), f32({2, 2}, {1, -4 / 3.0, 0, 0})));
}

TEST(MlFeatures, MapsLabelsInEitherDirection) {
  const Op first = ml("LabelEncoder", {{"classes_strings", Strings{"a", "b"}}}).opset(1);
  EXPECT_TRUE(close(first(strings({2}, {"b", "z"})), ints({1, -1})));
  EXPECT_TRUE(close(first(ints({0, 2})), strings({2}, {"a", "_Unused"})));
  const Op mapper = ml("CategoryMapper", {{"cats_strings", Strings{"a"}}, {"cats_int64s", Ints{9}}});
  EXPECT_TRUE(close(mapper(ints({9})), strings({1}, {"a"})));
  EXPECT_TRUE(fails_with("no keys of type float32", [&] { mapper(ramp({1})); }));
}

TEST(MlFeatures, FloatKeysMatchNanAndTheLastRepeatWins) {
  const Attributes table{{"keys_floats", Floats{NAN, 1, 1}}, {"values_int64s", Ints{4, 5, 6}}};
  EXPECT_TRUE(close(ml("LabelEncoder", table)(f32({3}, {1, -NAN, 2})), ints({6, 4, -1})));
  EXPECT_TRUE(fails_with("3 keys and 1 values",
                         [&] { ml("LabelEncoder", with(table, {{"values_int64s", Ints{4}}}))(ramp({1})); }));
  EXPECT_TRUE(fails_with("exactly one of",
                         [&] { ml("LabelEncoder", with(table, {{"keys_int64s", Ints{4}}}))(ramp({1})); }));
}

TEST(MlFeatures, OneHotTruncatesAndMayRefuseUnknowns) {
  const Attributes categories{{"cats_int64s", Ints{4, 2}}};
  EXPECT_TRUE(close(ml("OneHotEncoder", categories)(f32({2}, {2.9, 7})), f32({2, 2}, {0, 1, 0, 0})));
  EXPECT_TRUE(fails_with("none of the categories",
                         [&] { ml("OneHotEncoder", with(categories, {{"zeros", 0}}))(ints({7})); }));
}

TEST(MlFeatures, JoinsFeatures) {
  const Op join = ml("FeatureVectorizer", {{"inputdimensions", Ints{1, 3}}});
  EXPECT_TRUE(close(join(ramp({2, 2}), ramp({2, 2})), f32({2, 4}, {1, 1, 2, 0, 3, 3, 4, 0})));
  EXPECT_TRUE(close(ml("FeatureVectorizer")(ints({5}), ints({6, 7})), f32({1, 3}, {5, 6, 7})));
}

TEST(MlFeatures, TurnsMapsIntoRowsAndBack) {
  const Map map{ints({3, 1}), f32({2}, {0.5, 2})};
  EXPECT_TRUE(close(ml("CastMap", {{"cast_to", "TO_STRING"}})(map), strings({1, 2}, {"2", "0.5"})));
  EXPECT_TRUE(
      close(ml("CastMap", {{"map_form", "SPARSE"}, {"max_map", 4}})(map), f32({1, 4}, {0, 2, 0, 0.5})));
  EXPECT_TRUE(
      fails_with("key 3 is outside", [&] { ml("CastMap", {{"map_form", "SPARSE"}, {"max_map", 3}})(map); }));
  EXPECT_TRUE(close(ml("DictVectorizer", {{"int64_vocabulary", Ints{8, 3}}})(map), f32({1, 2}, {0, 0.5})));
  const Op zip = ml("ZipMap", {{"classlabels_int64s", Ints{3, 1}}});
  EXPECT_TRUE(close(zip(map.values), Sequence{ElementType::Float32, {map}}));
  EXPECT_TRUE(zip(ramp({0, 2})).sequence().items.empty());
}

TEST(MlLinear, TwoClassesMayShareOneRow) {
  const Op classify = ml("LinearClassifier", {{"coefficients", Floats{1, -1}},
                                              {"intercepts", Floats{0}},
                                              {"classlabels_strings", Strings{"no", "yes"}},
                                              {"post_transform", "LOGISTIC"}});
  const std::vector<Value> y = classify.run({f32({2, 2}, {std::log(3), 0, 1, 1})}, 2);
  EXPECT_TRUE(close(y[0], strings({2}, {"yes", "no"})));
  EXPECT_TRUE(close(y[1], f32({2, 2}, {0.25, 0.75, 0.5, 0.5})));
  EXPECT_TRUE(close(classify.run({ramp({0, 2})}, 2)[1], ramp({0, 2})));
}

TEST(MlLinear, PostTransforms) {
  const auto transform = [](const std::string& name, const std::vector<double>& scores) {
    const Floats identity{1, 0, 0, 0, 1, 0, 0, 0, 1};
    return ml("LinearRegressor",
              {{"targets", 3}, {"coefficients", identity}, {"post_transform", name}})(f32({3}, scores));
  };
  EXPECT_TRUE(close(transform("SOFTMAX", {1000, 1000, 0}), f32({1, 3}, {0.5, 0.5, 0})));
  EXPECT_TRUE(close(transform("SOFTMAX_ZERO", {-1, 0, -1}), f32({1, 3}, {0.5, 0, 0.5})));
  EXPECT_TRUE(close(transform("PROBIT", {0.5, 0.975, 0.025}), f32({1, 3}, {0, 1.959964, -1.959964})));
}

TEST(MlLinear, InfersFeaturesFromTheWeights) {
  GraphBuilder builder;
  const ValueId x = builder.input("x", ElementType::Float32, {"batch", "?"});
  const ValueId y =
      builder.node("ai.onnx.ml.LinearRegressor", {x}, {{"targets", 2}, {"coefficients", Floats(6)}});
  builder.output(y);
  EXPECT_EQ(inferred(builder, x), "[batch, 3]");
  EXPECT_EQ(inferred(builder, y), "[batch, 2]");
}

TEST(MlLinear, SvmVotesAndCouplesProbabilities) {
  // The decision is x - (-x), and with these sigmoids the first class has the odds exp(decision).
  const Attributes svm{{"classlabels_ints", Ints{7, 8}},
                       {"vectors_per_class", Ints{1, 1}},
                       {"support_vectors", Floats{1, -1}},
                       {"coefficients", Floats{1, -1}},
                       {"rho", Floats{0}}};
  const std::vector<Value> raw = ml("SVMClassifier", svm).run({f32({2, 1}, {1, -2})}, 2);
  EXPECT_TRUE(close(raw[0], ints({7, 8})));
  EXPECT_TRUE(close(raw[1], f32({2, 2}, {-2, 2, 4, -4})));
  const Op calibrated = ml("SVMClassifier", with(svm, {{"prob_a", Floats{-1}}, {"prob_b", Floats{0}}}));
  EXPECT_TRUE(close(calibrated.run({f32({1}, {std::log(2)})}, 2)[1], f32({1, 2}, {0.8, 0.2}), 0, 0.005));
  EXPECT_TRUE(fails_with("\"rho\" must have 1",
                         [&] { ml("SVMClassifier", with(svm, {{"rho", Floats{}}})).run({ramp({1})}, 2); }));
}

TEST(MlLinear, SvmWithoutVectorsIsLinear) {
  const Attributes model{{"coefficients", Floats{1, -1}}, {"rho", Floats{0.5}}};
  EXPECT_TRUE(close(ml("SVMRegressor", model)(ramp({2})), f32({1, 1}, {-0.5})));
  EXPECT_TRUE(close(ml("SVMRegressor", with(model, {{"one_class", 1}}))(ramp({2})), f32({1, 1}, {-1})));
  const Op classify = ml("SVMClassifier", with(model, {{"classlabels_ints", Ints{7, 8}}}));
  EXPECT_TRUE(close(classify.run({f32({1}, {-2})}, 2)[1], f32({1, 2}, {-1.5, 2.5})));
}

/// Two trees. The first gives `weights[0]` if feature 1 is at most 5 and else `weights[1]`. The second is a
/// leaf.
Attributes two_trees(const std::string& prefix, const Floats& weights) {
  return {{"nodes_treeids", Ints{0, 0, 0, 1}},
          {"nodes_nodeids", Ints{4, 9, 2, 0}},
          {"nodes_modes", Strings{"LEAF", "BRANCH_LEQ", "LEAF", "LEAF"}},
          {"nodes_featureids", Ints{0, 1, 0, 0}},
          {"nodes_values", Floats{0, 5, 0, 0}},
          {"nodes_truenodeids", Ints{0, 4, 0, 0}},
          {"nodes_falsenodeids", Ints{0, 2, 0, 0}},
          {prefix + "_treeids", Ints{0, 0, 1}},
          {prefix + "_nodeids", Ints{4, 2, 0}},
          {prefix + "_ids", Ints{0, 0, 0}},
          {prefix + "_weights", weights}};
}

Value regress(const Attributes& changes) {
  return ml("TreeEnsembleRegressor",
            with(two_trees("target", {1, 8, 2}), changes))(f32({3, 2}, {0, 5, 0, 6, 0, NAN}));
}

TEST(MlTrees, Aggregates) {
  EXPECT_TRUE(close(regress({}), f32({3, 1}, {3, 10, 10})));
  EXPECT_TRUE(close(regress({{"aggregate_function", "MIN"}}), f32({3, 1}, {1, 2, 2})));
  EXPECT_TRUE(close(regress({{"aggregate_function", "MAX"}}), f32({3, 1}, {2, 8, 8})));
  EXPECT_TRUE(close(regress({{"aggregate_function", "AVERAGE"}, {"base_values", Floats{10}}}),
                    f32({3, 1}, {11.5, 15, 15})));
  EXPECT_TRUE(
      close(regress({{"nodes_missing_value_tracks_true", Ints{0, 1, 0, 0}}}), f32({3, 1}, {3, 10, 3})));
}

TEST(MlTrees, RefusesMalformedTrees) {
  EXPECT_TRUE(fails_with("cycle", [] { regress({{"nodes_truenodeids", Ints{0, 9, 0, 0}}}); }));
  EXPECT_TRUE(fails_with("tree 0 has no node 3", [] { regress({{"nodes_truenodeids", Ints{0, 3, 0, 0}}}); }));
  EXPECT_TRUE(fails_with("every feature", [] { regress({{"nodes_featureids", Ints{0, 2, 0, 0}}}); }));
  EXPECT_TRUE(fails_with("negative feature", [] { regress({{"nodes_featureids", Ints{0, -1, 0, 0}}}); }));
  EXPECT_TRUE(fails_with("target -1 is outside", [] { regress({{"target_ids", Ints{0, -1, 0}}}); }));
  EXPECT_TRUE(fails_with("must have 4 entries", [] { regress({{"nodes_values", Floats{0}}}); }));
}

TEST(MlTrees, OneScoreServesTwoClasses) {
  const auto classify = [](const Floats& weights) {
    const Attributes trees = with(two_trees("class", weights), {{"classlabels_int64s", Ints{7, 8}}});
    return ml("TreeEnsembleClassifier", trees).run({f32({2, 2}, {0, 5, 0, 6})}, 2);
  };
  const std::vector<Value> shares = classify({0.1, 0.5, 0.4}), margins = classify({-1, 0.1, 0.1});
  EXPECT_TRUE(close(shares[0], ints({7, 8})));
  EXPECT_TRUE(close(shares[1], f32({2, 2}, {0.5, 0.5, 0.1, 0.9})));
  EXPECT_TRUE(close(margins[0], ints({7, 8})));
  EXPECT_TRUE(close(margins[1], f32({2, 2}, {0.9, -0.9, -0.2, 0.2})));
}

TEST(MlTrees, EveryTestByPosition) {
  const auto run_stump = [](int mode, const Attributes& changes = {}) {
    const Attributes stump{{"tree_roots", Ints{0}},
                           {"nodes_modes", make_constant(tensor(ElementType::UInt8, {1}, {1.0 * mode}))},
                           {"nodes_featureids", Ints{0}},
                           {"nodes_splits", make_constant(f32({1}, {2}))},
                           {"nodes_truenodeids", Ints{1}},
                           {"nodes_trueleafs", Ints{1}},
                           {"nodes_falsenodeids", Ints{0}},
                           {"nodes_falseleafs", Ints{1}},
                           {"leaf_targetids", Ints{0, 0}},
                           {"leaf_weights", make_constant(f32({2}, {0, 1}))}};
    return ml("TreeEnsemble", with(stump, changes))(tensor(ElementType::Float16, {3, 1}, {1, 2, 3}));
  };
  const std::vector<std::vector<double>> passes{{1, 1, 0}, {1, 0, 0}, {0, 1, 1},
                                                {0, 0, 1}, {0, 1, 0}, {1, 0, 1}};
  for (int mode = 0; mode < 6; ++mode) {
    EXPECT_TRUE(close(run_stump(mode), tensor(ElementType::Float16, {3, 1}, passes[mode])));
  }
  EXPECT_TRUE(fails_with("too few sets", [&] { run_stump(6); }));
  EXPECT_TRUE(fails_with("node mode 7", [&] { run_stump(7); }));
  EXPECT_TRUE(fails_with("cycle", [&] { run_stump(0, {{"nodes_falseleafs", Ints{0}}}); }));
  EXPECT_TRUE(fails_with("leaf 2 is outside", [&] { run_stump(0, {{"nodes_truenodeids", Ints{2}}}); }));
  EXPECT_TRUE(fails_with("root 1 is outside", [&] { run_stump(0, {{"tree_roots", Ints{1}}}); }));
}

}  // namespace
}  // namespace sardonyx::test
