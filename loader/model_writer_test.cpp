#include "loader/model_writer.h"

#include <cstdlib>

#include "conformance/suite/test_data.h"
#include "conformance/test_support.h"
#include "loader/test_support.h"
#include "runtime/model_access.h"

namespace sardonyx::test {
namespace {

Model written_and_read(const Model& model) {
  const std::string bytes = serialize_model(ModelAccess::unwrap(model).graph);
  return Model::load(std::as_bytes(std::span(bytes)));
}

void expect_same_result(int opset, const std::string& graph, const Tensor& x) {
  SCOPED_TRACE(graph);
  const std::string text = R"(<ir_version: 8, opset_import: ["": )" + std::to_string(opset) + "]> g " + graph;
  const Outputs outputs =
      written_and_read(load_text(text)).compile({Backend::Reference}).session().run({{"x", x}});
  EXPECT_TRUE(close(outputs[0], run_text(text, {x})[0], 0, 0));
}

TEST(ModelWriter, AttributesThatBecameInputsAreAttributesAgain) {
  const Tensor x = ramp({1, 1, 2, 2});
  for (const char* node : {"Clip<max = 2.5>(x)", "Pad<pads = [0, 0, 1, 0, 0, 0, 0, 2], value = 7.0>(x)",
                           "Slice<starts = [1], ends = [2], axes = [3]>(x)", "ReduceSum<axes = [2]>(x)",
                           "Upsample<scales = [1.0, 1.0, 2.0, 3.0]>(x)"}) {
    expect_same_result(7, std::string("(float[1,1,2,2] x) => (y) { y = ") + node + " }", x);
  }
  expect_same_result(10, "(float[2] x) => (y) <float[1] s = {2.0}> { y = Resize(x, s) }", ramp({2}));
}

TEST(ModelWriter, SubgraphsStillReadOuterValues) {
  expect_same_result(17, R"((float[2] x) => (y) <int64 n = {3}, float[2] w = {10, 20}> {
    y = Loop(n, "", x) <body = b (int64 i, bool go, float[2] v) => (bool go, float[2] u) {
      t = Add(v, w)  u = Mul(t, x) }> })",
                     ramp({2}));
}

TEST(ModelWriter, EveryModelOfTheSuiteKeepsItsOperators) {
  const char* root = std::getenv("ONNX_TEST_DATA");
  ASSERT_NE(root, nullptr) << "ONNX_TEST_DATA must name the folder that `./dev suite` writes";
  for (const char* group : {"node", "pytorch-converted", "pytorch-operator"}) {
    for (const conformance::Case& test : conformance::find_cases(std::filesystem::path(root) / group)) {
      const Model model = Model::load(conformance::find_model(test));
      try {
        const Model copy = written_and_read(model);
        EXPECT_TRUE(std::ranges::equal(ModelAccess::unwrap(model).graph.nodes,
                                       ModelAccess::unwrap(copy).graph.nodes, {}, &Node::op_type,
                                       &Node::op_type))
            << test.name;
      } catch (const Error& error) {
        ADD_FAILURE() << test.name << ": " << error.what();
      }
    }
  }
}

}  // namespace
}  // namespace sardonyx::test
