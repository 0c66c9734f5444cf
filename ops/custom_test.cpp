#include <fmt/format.h>

#include "conformance/test_support.h"

namespace sardonyx::test {
namespace {

using Values = std::vector<Value>;
using Infos = std::vector<ValueInfo>;

Model load_with(std::string_view graph, const CustomOperator& custom) {
  const std::string text = fmt::format(R"(<ir_version: 10, opset_import: ["" : 21, "my" : 1]> {})", graph);
  return Model::load(std::as_bytes(std::span(text)), {.operators = {custom}});
}

Value result_of(const Model& model, const Tensor& x) { return model.compile().session().run({{"x", x}})[0]; }

std::string shape_of_y(const Model& model) {
  const Infos values = model.infer_shapes().values;
  const auto& shape = std::ranges::find(values, "y", &ValueInfo::name)->shape;
  return shape ? to_string(*shape) : "unknown";
}

Values sum_rows(std::span<const Value> inputs, const CustomAttributes& attributes) {
  const Shape& shape = inputs[0].shape();
  Tensor sums(ElementType::Float32, {shape[0], 1});
  for (int64_t i = 0; i < shape[0] * shape[1]; ++i) {
    sums.mutable_data<float>()[i / shape[1]] +=
        inputs[0].data<float>()[i] * std::get<float>(attributes.at("by"));
  }
  return {sums};
}

Infos one_column(std::span<const ValueInfo> inputs, const CustomAttributes&) {
  return {{.type = inputs[0].type, .shape = {{inputs[0].shape->front(), {1}}}}};
}

constexpr std::string_view kSums =
    "g (float[n, 2] x) => (y) { a = Neg(x) b = my.Sums<by = 2.0>(a) y = Abs(b) }";

TEST(CustomOperator, RunsWithOrWithoutAShapeRule) {
  const Model plain = load_with(kSums, {"my", "Sums", sum_rows});
  const Model ruled = load_with(kSums, {"my", "Sums", sum_rows, one_column});
  EXPECT_EQ(shape_of_y(plain), "unknown");
  EXPECT_EQ(shape_of_y(ruled), "[n, 1]");
  for (const Model& model : {plain, ruled})
    EXPECT_TRUE(close(result_of(model, ramp({2, 2})), f32({2, 1}, {6, 14})));
}

TEST(CustomOperator, MayLeaveASizeToItsKernel) {
  const auto open_rows = [](std::span<const ValueInfo> inputs, const CustomAttributes&) {
    return Infos{{.type = inputs[0].type, .shape = {{Dimension{}, {1}}}}};
  };
  const Model model = load_with(kSums, {"my", "Sums", sum_rows, open_rows});
  EXPECT_EQ(shape_of_y(model), "[?1, 1]");
  EXPECT_TRUE(close(result_of(model, ramp({1, 2})), f32({1, 1}, {6})));
}

TEST(CustomOperator, ReplacesAStandardOneInSubgraphsTooAndIsNeverFolded) {
  int calls = 0;
  const auto pass_on = [&](std::span<const Value> inputs, const CustomAttributes&) {
    ++calls;
    return Values{inputs[0]};
  };
  Session session = load_with(R"(g (float[1] x) => (y) <int64 two = {2}, float[1] c = {-1}> {
    y = Loop(two, "", x) <body = b (i, go, v) => (go, w) { r = Relu(c) w = Add(v, r) }> })",
                              {"", "Relu", pass_on})
                        .compile()
                        .session();
  EXPECT_TRUE(close(session.run({{"x", f32({1}, {5})}})["y"], f32({1}, {3})));
  EXPECT_EQ(calls, 2);
}

TEST(CustomOperator, IsHeldToItsWord) {
  const auto is_refused = [](std::string_view why, const Values& results) {
    const auto kernel = [&](std::span<const Value>, const CustomAttributes&) { return results; };
    return fails_with(why,
                      [&] { result_of(load_with(kSums, {"my", "Sums", kernel, one_column}), ramp({2, 2})); });
  };
  EXPECT_TRUE(is_refused("has 1 outputs, but its kernel gave 0", {}));
  EXPECT_TRUE(is_refused("was inferred to be float32 [2, 1]", {ramp({3, 1})}));
  EXPECT_TRUE(is_refused("was inferred to be float32 [2, 1]", {i64({2, 1}, {1, 2})}));
  EXPECT_TRUE(is_refused("a tensor without a type", {Tensor()}));
  EXPECT_TRUE(is_refused("expected a tensor", {Value()}));
  EXPECT_TRUE(fails_with("has no kernel", [] { load_with(kSums, {"my", "Sums"}); }));
}

}  // namespace
}  // namespace sardonyx::test
