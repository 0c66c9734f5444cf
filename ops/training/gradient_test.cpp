#include <functional>
#include <numeric>

#include "conformance/test_support.h"

namespace sardonyx::test {
namespace {

using Formula = std::function<ValueId(GraphBuilder&, const std::vector<ValueId>&)>;

const std::string kGradient = "ai.onnx.preview.training.Gradient";

Tensor f64(const Shape& shape, const std::vector<double>& values) {
  return tensor(ElementType::Float64, shape, values);
}

Tensor sample(const Shape& shape, unsigned seed, float low = -2, float high = 2) {
  const Tensor values = random(shape, seed, low, high);
  return f64(shape, {values.data<float>().begin(), values.data<float>().end()});
}

std::vector<ValueId> gradients(GraphBuilder& builder, ValueId y, const std::vector<ValueId>& xs) {
  const Graph graph = builder.build();
  Strings names;
  for (const ValueId x : xs) names.push_back(graph.name_of(x));
  return builder.node_with_outputs(static_cast<int>(xs.size()), kGradient, xs,
                                   {{"xs", names}, {"y", graph.name_of(y)}});
}

/// Holds the gradients of sum(sin(formula)) against central differences. The sine makes the gradient that
/// reaches the formula differ from element to element. The model declares no shapes.
void check(const Formula& formula, std::vector<Tensor> point, int opset = kLatestOpset) {
  GraphBuilder builder(opset);
  std::vector<ValueId> xs(point.size());
  for (std::size_t i = 0; i < xs.size(); ++i) {
    xs[i] = builder.input({"x" + std::to_string(i), {ValueKind::Tensor, ElementType::Float64}});
  }
  const ValueId y = builder.node("Sin", {formula(builder, xs)});
  GraphBuilder forward = builder;
  forward.output(y);
  Session session = model_of(forward).compile({.backend = Backend::Reference}).session();
  const auto total = [&] {
    std::vector<NamedValue> inputs;
    inputs.reserve(point.size());
    for (const Tensor& x : point) inputs.push_back({"x" + std::to_string(inputs.size()), x});
    const auto outputs = session.run(inputs);
    const auto values = outputs.begin()->value.data<double>();
    return std::accumulate(values.begin(), values.end(), 0.0);
  };

  for (const ValueId gradient : gradients(builder, y, xs)) builder.output(gradient);
  const std::vector<Value> actual = run(builder, {point.begin(), point.end()});
  constexpr double kStep = 1e-6;
  for (std::size_t i = 0; i < point.size(); ++i) {
    std::vector<double> slopes;
    for (double& x : point[i].mutable_data<double>()) {
      const double center = std::exchange(x, x + kStep), above = total();
      x = center - kStep;
      slopes.push_back((above - total()) / (2 * kStep));
      x = center;
    }
    EXPECT_TRUE(close(actual[i], f64(point[i].shape(), slopes), 1e-6, 1e-7)) << "input " << i;
  }
}

/// One node, whose inputs are variables of the given shapes and then constants.
struct Single {
  std::string op;
  std::vector<Shape> shapes{{2, 3}};
  Attributes attributes;
  std::vector<Tensor> constants;
  float low = -4;
  float high = 4;
  int opset = kLatestOpset;
};

void check(const Single& single) {
  SCOPED_TRACE(single.op + " of " + to_string(single.shapes.front()) + " and " +
               to_string(single.shapes.back()));
  std::vector<Tensor> point;
  point.reserve(single.shapes.size());
  for (const Shape& shape : single.shapes)
    point.push_back(sample(shape, point.size() + 1, single.low, single.high));
  const auto formula = [&](GraphBuilder& builder, std::vector<ValueId> inputs) {
    for (const Tensor& constant : single.constants) inputs.push_back(builder.constant(constant));
    return builder.node(single.op, inputs, single.attributes);
  };
  check(formula, point, single.opset);
}

TEST(Gradient, OfFunctionsAndActivations) {
  for (const char* op :
       {"Identity", "Neg",  "Abs",  "Exp",   "Erf",     "Sin",         "Cos",       "Atan",
        "Sinh",     "Cosh", "Tanh", "Asinh", "Floor",   "Relu",        "LeakyRelu", "ThresholdedRelu",
        "Shrink",   "Elu",  "Celu", "Selu",  "Sigmoid", "HardSigmoid", "HardSwish", "Softplus",
        "Softsign", "Gelu", "Mish", "Swish"}) {
    check({op, {{12}}});
  }
  for (const char* op : {"Reciprocal", "Sqrt", "Log", "Tan", "Asin", "Acos", "Atanh"})
    check({.op = op, .low = 0.2, .high = 0.9});
  for (const char* op : {"Elu", "Celu", "Swish"}) check({op, {{12}}, {{"alpha", 0.3F}}});
  check({.op = "Acosh", .low = 1.1});
  check({.op = "Gelu", .attributes = {{"approximate", "tanh"}}});
  check({.op = "Cast", .attributes = {{"to", static_cast<int64_t>(ElementType::Float64)}}});
  check({"Clip", {{12}, {}, {}}});
  check({.op = "Clip", .shapes = {{12}}, .attributes = {{"min", -1.0F}, {"max", 1.0F}}, .opset = 7});
}

TEST(Gradient, UndoesBroadcasting) {
  const std::vector<std::vector<Shape>> pairs{{{2, 1, 3}, {4, 1}}, {{}, {3}}, {{}, {}}, {{0, 2}, {2}}};
  for (const char* op : {"Add", "Sub", "Mul", "Div", "Pow", "Sum", "Mean", "Min", "Max"}) {
    for (const std::vector<Shape>& shapes : pairs) check({.op = op, .shapes = shapes, .low = 0.5, .high = 2});
  }
  check({"PRelu", {{4, 3}, {3}}});
  check({"Expand", {{3, 1}}, {}, {ints({2, 1, 2})}});
  check({"Pow", {{5}}, {}, {ints({2})}});
}

TEST(Gradient, OfProducts) {
  const std::vector<std::vector<Shape>> pairs{{{2, 3}, {3, 4}},          {{3}, {3}},
                                              {{3}, {2, 3, 4}},          {{2, 4, 3}, {3}},
                                              {{2, 1, 2, 3}, {3, 3, 2}}, {{2, 0}, {0, 3}}};
  for (const std::vector<Shape>& shapes : pairs) check({"MatMul", shapes});
  for (const int64_t a : {0, 1}) {
    for (const int64_t b : {0, 1}) {
      check({"Gemm",
             {a == 0 ? Shape{2, 3} : Shape{3, 2}, b == 0 ? Shape{3, 4} : Shape{4, 3}, {4}},
             {{"transA", a}, {"transB", b}, {"alpha", 0.5F}, {"beta", 2.0F}}});
    }
  }
}

TEST(Gradient, OfReductions) {
  for (const char* op : {"ReduceSum", "ReduceSumSquare", "ReduceL1", "ReduceL2", "ReduceLogSum",
                         "ReduceLogSumExp", "ReduceMean", "ReduceMin", "ReduceMax", "ReduceProd"}) {
    check({op, {{2, 3, 2}}, {{"keepdims", 0}}, {ints({0, -1})}, 0.5, 2});
    check({op, {{2, 3}}, {}, {}, 0.5, 2});
    check({op, {{2, 3}}, {{"noop_with_empty_axes", 1}}, {}, 0.5, 2});
    check({op, {{2, 3}}, {{"axes", Ints{1}}, {"keepdims", 0}}, {}, 0.5, 2, 11});
  }
  check([](GraphBuilder& b, const auto& x) { return b.node("ReduceProd", {x[0], b.constant(ints({1}))}); },
        {f64({2, 3}, {2, 0, 3, 0, 5, 0})});
  for (const char* op : {"Softmax", "LogSoftmax"}) {
    for (const int opset : {11, 13})
      check({.op = op, .shapes = {{2, 3, 2}}, .attributes = {{"axis", 1}}, .opset = opset});
  }
}

TEST(Gradient, OfMovedElements) {
  check({"Reshape", {{2, 3}}, {}, {ints({-1, 2})}});
  check({"Flatten", {{2, 3, 2}}});
  check({"Squeeze", {{2, 1}}});
  check({"Unsqueeze", {{2}}, {}, {ints({0})}});
  check({"Transpose"});
  check({"Transpose", {{2, 3, 4}}, {{"perm", Ints{1, 2, 0}}}});
  check({"Concat", {{2, 1}, {2, 3}, {2, 2}}, {{"axis", -1}}});
  check({"Slice", {{5}}, {}, {ints({4}), ints({0}), ints({0}), ints({-2})}});
  check({"Tile", {{2, 3}}, {}, {ints({2, 1})}});
  check({"Gather", {{3, 2}}, {}, {ints({2, 0, 2})}});
  check({"GatherElements", {{3}}, {}, {ints({1, 1})}});
  check({"GatherND", {{3, 2}}, {}, {i64({1, 2}, {2, 1})}});
}

TEST(Gradient, AddsUpEveryPathAndStopsAtIntegers) {
  const auto formula = [](GraphBuilder& b, const std::vector<ValueId>& x) {
    const ValueId whole = b.node("CastLike", {b.node("CastLike", {x[0], b.constant(ints({0}))}), x[0]});
    const ValueId chosen = b.node("Where", {b.node("Less", {x[0], x[1]}), b.node("Mul", {x[0], x[0]}), x[1]});
    return b.node("Reshape", {b.node("Add", {chosen, whole}), b.node("Shape", {x[0]})});
  };
  check(formula, {sample({6}, 1), sample({6}, 2), sample({2}, 3)});
}

TEST(Gradient, OfAGradient) {
  const auto formula = [](GraphBuilder& b, const std::vector<ValueId>& x) {
    const ValueId y = b.node("ReduceMean", {b.node("Tanh", {b.node("MatMul", {x[0], x[1]})})});
    return gradients(b, y, x)[1];
  };
  check(formula, {sample({2, 3}, 1), sample({3}, 2)});
}

TEST(Gradient, IsTakenAtTheNodesOwnInputs) {
  GraphBuilder builder;
  const ValueId w = builder.input("w", ElementType::Float32, {"n"});
  const ValueId other = builder.constant(f32({1}, {3}), "other");
  // The node comes before its target, and one value stands in for both variables.
  builder.output(
      builder.node(kGradient, {other, other}, {{"xs", Strings{"h"}}, {"zs", Strings{"w"}}, {"y", "y"}}));
  const ValueId h = builder.node("Exp", {w});
  builder.output(h, "h");
  builder.output(builder.node("Mul", {h, w}), "y");
  EXPECT_TRUE(close(run(builder, {ramp({2})})[0], f32({1}, {3})));
}

TEST(Gradient, RunsOnTheDefaultBackendWithSymbolicShapes) {
  GraphBuilder builder;
  const ValueId x = builder.input("x", ElementType::Float32, {"batch", 3});
  const ValueId w = builder.constant(random({3, 4}, 1)), bias = builder.constant(random({4}, 2));
  const ValueId y = builder.node("Tanh", {builder.node("Add", {builder.node("MatMul", {x, w}), bias})});
  const std::vector<ValueId> slopes = gradients(builder, y, {x, w, bias});
  for (const ValueId slope : slopes) builder.output(slope);
  EXPECT_EQ(inferred(builder, slopes[0]), "[batch, 3]");
  const std::vector<Value> expected = run(builder, {random({5, 3}, 3)});
  const std::vector<Value> actual = run(builder, {random({5, 3}, 3)}, Backend::Auto);
  for (std::size_t i = 0; i < slopes.size(); ++i) EXPECT_TRUE(close(actual[i], expected[i], 1e-5, 1e-6));
}

TEST(Gradient, RefusesWhatItCannotDifferentiate) {
  const auto refuses = [](std::string_view message, const std::string& target) {
    GraphBuilder builder;
    const ValueId x = builder.input("x", ElementType::Float32, {2, 2});
    builder.output(builder.node("Det", {x}), "y");
    builder.output(builder.node(kGradient, {x}, {{"xs", Strings{"x"}}, {"y", target}}), "dx");
    return fails_with(message, [&] { model_of(builder); });
  };
  EXPECT_TRUE(refuses("cannot differentiate node \"Det_0\" (Det", "y"));
  EXPECT_TRUE(refuses("no value \"z\"", "z"));
  EXPECT_TRUE(refuses("a gradient of itself", "dx"));
}

TEST(Optimizers, BroadcastAndCheckTheirGroups) {
  const Op momentum("ai.onnx.preview.training.Momentum",
                    {{"alpha", 0.5F}, {"beta", 0.25F}, {"norm_coefficient", 0.0F}, {"mode", "standard"}});
  const std::vector<Value> inputs{f32({}, {2}), i64({}, {1}), f64({2}, {1, 2}), f64({}, {4}),
                                  f64({2}, {2, 4})};
  const std::vector<Value> outputs = momentum.run(inputs, 2);
  EXPECT_TRUE(close(outputs[0], f64({2}, {-3, -4})));
  EXPECT_TRUE(close(outputs[1], f64({2}, {2, 3})));
  EXPECT_TRUE(fails_with("2 + 3n inputs", [&] { momentum.run(inputs, 4); }));
}

}  // namespace
}  // namespace sardonyx::test
