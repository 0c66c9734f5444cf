#include <fmt/format.h>

#include "conformance/test_support.h"
#include "loader/loader.h"
#include "loader/test_support.h"

namespace sardonyx::test {
namespace {

LoadedModel load(std::string_view text) {
  const std::string bytes = encode_text(text);
  return load_model(std::as_bytes(std::span(bytes)));
}

testing::AssertionResult refused(std::string_view message, std::string_view text) {
  return fails_with(message, [&] { load(text); });
}

Strings names(const Graph& graph, std::span<const ValueId> values) {
  Strings result;
  for (const ValueId value : values) result.push_back(graph.name_of(value));
  return result;
}

Strings labels(const Graph& graph) {
  Strings result;
  for (const Node& node : graph.nodes) result.push_back(label(graph, node));
  return result;
}

std::string function(std::string_view definition) {
  return fmt::format(R"( <domain: "local", opset_import: ["": 21, "local": 1]> {} )", definition);
}

/// `count` functions, each of which calls the next `calls` times.
std::string chain_of_functions(int count, int calls) {
  std::string text = "g (float x) => (y) { y = local.F0(x) }";
  for (int i = 0; i < count; ++i) {
    const std::string next = fmt::format("local.F{}", i + 1);
    text += function(
        fmt::format("F{} (x) => (y) {{ t = {}(x)  y = {}(t) }}", i, next, calls == 2 ? next : "Neg"));
  }
  return text + function(fmt::format("F{} (x) => (y) {{ y = Neg(x) }}", count));
}

TEST(GraphReader, MovesOnlyNodesThatAreListedTooLate) {
  const auto model =
      load("g (float x) => (d) { a = Neg(x)  d = Add(c, a)  c = Abs(x)  e = Abs(a)  f = Abs(x) }");
  EXPECT_EQ(labels(model.graph), (Strings{"a", "c", "d", "e", "f"}));
}

TEST(GraphReader, SortsALongChainListedBackwards) {
  constexpr int kLength = 50'000;
  std::string text = fmt::format("g (float v0) => (v{}) {{", kLength);
  for (int i = kLength; i > 0; --i) text += fmt::format(" v{} = Neg(v{})", i, i - 1);
  const Strings order = labels(load(text + "}").graph);
  for (int i = 0; i < kLength; ++i) ASSERT_EQ(order[i], fmt::format("v{}", i + 1));
}

TEST(GraphReader, RefusesMalformedGraphs) {
  EXPECT_TRUE(refused(R"(value "ghost" is not)", "g (float x) => (y) { y = Add(x, ghost) }"));
  EXPECT_TRUE(refused(R"(value "z" is not)", "g (float x) => (z) { y = Neg(x) }"));
  EXPECT_TRUE(refused(R"("y" is defined twice)", "g (float x) => (y) { y = Neg(x)  y = Abs(x) }"));
  EXPECT_TRUE(refused(R"("x" is defined twice)", "g (float x) => (x) { x = Neg(x) }"));
  EXPECT_TRUE(refused(R"(cycle: node "a")", "g (float x) => (y) { y = Neg(a)  a = Add(x, b)  b = Neg(a) }"));
  EXPECT_TRUE(refused("given twice", "g (float x) => (y) { y = Softmax<axis = 0, axis = 1>(x) }"));
  EXPECT_TRUE(refused("com.acme", "g (float x) => (y) { y = com.acme.Glow(x) }"));
  EXPECT_TRUE(refused("no opset", "<ir_version: 8> g (float x) => (y) { y = Neg(x) }"));
  EXPECT_TRUE(refused("cycle", R"(g (bool c) => (y) {
    y = If(c) <then_branch = t () => (a) { a = Neg(y) }, else_branch = e () => (b) { b = Not(c) }> })"));
}

TEST(GraphReader, ReadsOpsets) {
  const auto named =
      load(R"(<ir_version: 8, opset_import: ["ai.onnx": 21]> g (float x) => (y) { y = ai.onnx.Neg(x) })");
  EXPECT_EQ(named.opsets.at(""), 21);
  EXPECT_TRUE(named.graph.nodes[0].is("Neg"));
  const auto forgetful =
      load(R"(<ir_version: 8, opset_import: ["": 21]> g (float x) => (y) { y = com.microsoft.Gelu(x) })");
  EXPECT_TRUE(forgetful.graph.nodes[0].is("Gelu"));
  EXPECT_EQ(load("<ir_version: 2> g (float x) => (y) { y = Neg(x) }").graph.nodes[0].opset, 1);
}

TEST(GraphReader, ReadsDeclarations) {
  const Graph graph = load(R"(
    g (float[batch, -1, None, ?, 0] x, optional(seq(int64[3])) s, seq(map(string, float)) m, float[] any)
      => (float[7] any, float[2] y, float[2] y) <float[9] t> { t = Neg(x)  y = Neg(t) })")
                          .graph;
  const auto declared = [&](ValueId value) {
    const ValueInfo& info = graph.values[value].declared;
    return to_string(info.type) + (info.shape ? to_string(*info.shape) : "");
  };
  EXPECT_EQ(declared(graph.inputs[0]), "float32[batch, ?, ?, ?, 0]");
  EXPECT_EQ(declared(graph.inputs[1]), "optional<sequence<int64>>[3]");
  EXPECT_EQ(declared(graph.inputs[2]), "sequence<map<string, float32>>");
  EXPECT_EQ(declared(graph.inputs[3]), "float32");
  EXPECT_EQ(declared(graph.nodes[0].outputs[0]), "float32[9]");
  EXPECT_EQ(declared(graph.outputs[1]), "float32[2]");
  EXPECT_EQ(names(graph, graph.outputs), (Strings{"any", "y", "y"}));
}

TEST(GraphReader, PassesCapturesThroughEachLevel) {
  const Graph graph = load(R"(g (bool c, float a) => (y) {
    y = If(c) <then_branch = t () => (a) {},
               else_branch = e () => (r) {
                 r = If(c) <then_branch = t () => (late) {}, else_branch = e () => (a) { a = Neg(late) }> }>
    late = Neg(a) })")
                          .graph;
  ASSERT_EQ(labels(graph), (Strings{"late", "y"}));
  const Node& outer = graph.nodes[1];
  const Strings captured{"a", "c", "late"};
  EXPECT_EQ(names(graph, outer.captures()), captured);
  for (const GraphPtr& branch : outer.subgraphs()) EXPECT_EQ(names(*branch, branch->captures), captured);
  const Graph& middle = *std::get<GraphPtr>(outer.attributes.at("else_branch"));
  EXPECT_EQ(names(middle, middle.nodes[0].captures()), Strings{"late"});
}

TEST(LocalFunctions, BindAttributesAndDefaults) {
  const auto outputs = run_text(
      "g (float x) => (a, b, c) { a = local.Outer<gain = 0.5>(x)  b = local.Outer(x)  c = local.Bare(x) }" +
          function("Outer <gain> (x) => (y) { y = local.Inner<slope: float = @gain>(x) }") +
          function("Inner <slope: float = 0.25> (x) => (y) { y = LeakyRelu<alpha: float = @slope>(x) }") +
          function("Bare <slope> (x) => (y) { y = LeakyRelu<alpha: float = @slope>(x) }"),
      {f32({}, {-8})});
  EXPECT_TRUE(close(outputs[0], f32({}, {-4})));
  EXPECT_TRUE(close(outputs[1], f32({}, {-2})));
  EXPECT_TRUE(close(outputs[2], f32({}, {-0.08})));
}

TEST(LocalFunctions, HaveOverloadsAndImportsOfTheirOwn) {
  const Graph graph = load(R"(g (float x) => (a, b, c) { a = local.F(x)  b = local.F:old(x)  c = Relu(x) }
    <domain: "local", opset_import: ["": 21]> F (x) => (y) { y = Abs(x) }
    <domain: "local", overload: "old", opset_import: ["": 11]> F (x) => (y) { y = Softmax(x) }
    <domain: "", opset_import: ["": 21]> Relu (x) => (y) { y = Neg(x) })")
                          .graph;
  ASSERT_EQ(graph.nodes.size(), 3);
  EXPECT_TRUE(graph.nodes[0].is("Abs"));
  EXPECT_TRUE(graph.nodes[1].is("Softmax"));
  EXPECT_EQ(graph.nodes[1].opset, 11);
  EXPECT_TRUE(graph.nodes[2].is("Neg"));
}

TEST(LocalFunctions, ReturnInputsAndAllowGaps) {
  const auto outputs = run_text("g (float x) => (a, b, c) { a, b, , c = local.F(x) }" +
                                    function("F (x, low) => (y, x, t, y) { t = Clip(x, low)  y = Neg(t) }"),
                                {f32({}, {3})});
  EXPECT_TRUE(close(outputs[0], f32({}, {-3})));
  EXPECT_TRUE(close(outputs[1], f32({}, {3})));
  EXPECT_TRUE(close(outputs[2], f32({}, {-3})));
}

TEST(LocalFunctions, TakeGraphsThatSeeTheCallersNames) {
  const std::string text =
      "g (bool c, float x, float w) => (y) { y = local.Choose<branch = b () => (r) { r = Neg(x) }>(c, w) }" +
      function(R"(Choose <branch> (c, x) => (y) {
        y = If(c) <then_branch: graph = @branch, else_branch = e () => (r) { r = Neg(x) }> })");
  for (const bool taken : {true, false}) {
    const auto outputs = run_text(text, {Tensor({}, std::vector{taken}), f32({}, {1}), f32({}, {2})});
    EXPECT_TRUE(close(outputs[0], f32({}, {taken ? -1.0 : -2.0})));
  }
}

TEST(LocalFunctions, RefuseWhatCannotBeInlined) {
  const std::string caller = "g (float x) => (y) { y = local.F(x) }";
  EXPECT_TRUE(refused(R"(function "F" calls itself)", caller + function("F (x) => (y) { y = local.G(x) }") +
                                                          function("G (x) => (y) { y = local.F(x) }")));
  EXPECT_TRUE(refused(R"(value "x" is not)", caller + function("F (a) => (y) { y = Neg(x) }")));
  EXPECT_TRUE(refused(R"(value "y" is not)", caller + function("F (a) => (y) { b = Neg(a) }")));
  EXPECT_TRUE(refused("cycle", "g () => (y) { y = local.F(y) }" + function("F (a) => (a) {}")));
  EXPECT_TRUE(
      refused("has 1 inputs", "g (float x) => (y) { y = local.F(x, x) }" + function("F (a) => (a) {}")));
  EXPECT_TRUE(refused("not in a function", "g (float x) => (y) { y = Elu<alpha: float = @a>(x) }"));
  EXPECT_TRUE(refused("nested more than", chain_of_functions(200, 1)));
  EXPECT_TRUE(refused("expand to over", chain_of_functions(60, 2)));
  EXPECT_EQ(load(chain_of_functions(10, 2)).graph.nodes.size(), 1024);
}

TEST(LocalFunctions, AreCountedBeforeAnyIsExpanded) {
  // Expanding would come upon the unknown value first.
  std::string text = chain_of_functions(60, 2);
  text.replace(text.find("F0(x)"), 5, "F0(ghost)");
  EXPECT_TRUE(refused("expand to over", text));
}

TEST(LocalFunctions, FallBackOnTheModelsImports) {
  const auto model = load(R"(g (float x) => (y) { y = local.F(x) }
    <domain: "local", opset_import: ["local": 1]> F (x) => (y) { y = Abs(x) })");
  EXPECT_EQ(model.graph.nodes.at(0).opset, 21);
}

}  // namespace
}  // namespace sardonyx::test
