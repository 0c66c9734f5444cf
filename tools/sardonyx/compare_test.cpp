// Puts a fault into one step of the fast backend. tools/sardonyx/compare_test.py has the rest of the command.
#include "tools/sardonyx/compare.h"

#include <unistd.h>

#include "conformance/suite/runner.h"
#include "conformance/test_support.h"
#include "core/convert.h"
#include "loader/model_writer.h"
#include "runtime/model_access.h"
#include "tools/sardonyx/support/files.h"

namespace sardonyx::tools {
namespace {

namespace fs = std::filesystem;

// Four convolutions, "conv1" to "conv4", each fused with what follows it. The third adds a residual.
Graph residual_network() {
  GraphBuilder builder(17);
  const auto convolve = [&](ValueId image, unsigned seed) {
    const ValueId weights = builder.constant(test::random({8, 8, 3, 3}, seed), "w" + std::to_string(seed));
    const ValueId bias = builder.constant(test::random({8}, 10 + seed), "b" + std::to_string(seed));
    return builder.node("Conv", {image, weights, bias}, {{"pads", Ints{1, 1, 1, 1}}});
  };
  const auto relu = [&](ValueId value) { return builder.node("Relu", {value}); };
  const ValueId first = relu(convolve(builder.input("x", ElementType::Float32, {1, 8, 6, 6}), 1));
  const ValueId second = relu(convolve(first, 2));
  const ValueId third = relu(builder.node("Add", {convolve(second, 3), first}));
  builder.output(relu(convolve(third, 4)), "y");
  Graph graph = builder.build();
  int layer = 0;
  for (Node& node : graph.nodes) {
    if (node.op_type == "Conv") ++layer;
    node.name = (node.op_type == "Conv"  ? "conv"
                 : node.op_type == "Add" ? "add"
                                         : "relu") +
                std::to_string(layer);
  }
  return graph;
}

ModelRunner runner_on(Backend backend) {
  return [backend](const Model& model, const std::vector<NamedValue>& inputs, const StepObserver& observer) {
    return model.compile({backend, 1}).session({.observer = observer}).run(inputs);
  };
}

// A backend whose kernel for that Conv forgets the bias. Everything after it inherits the error.
ModelRunner forgetting_bias_of(const std::string& name) {
  return [name](const Model& model, const std::vector<NamedValue>& inputs, const StepObserver& observer) {
    LoadedModel copy = ModelAccess::unwrap(model);
    for (const Node& node : copy.graph.nodes) {
      if (node.name != name) continue;
      copy.graph.values[node.inputs[2]].constant = make_constant(test::f32({8}, std::vector<double>(8)));
    }
    return runner_on(Backend::OneDnn)(ModelAccess::wrap(std::move(copy)), inputs, observer);
  };
}

// Three products, "layer1" to "layer3", in QDQ form or in float16.
Graph rounding_network(bool is_int8) {
  GraphBuilder builder(17);
  const auto number = [&](double value) { return builder.constant(test::f32({}, {value})); };
  const auto round = [&](ValueId x) {
    const ValueId scale = number(0.037),
                  zero = builder.constant(make_tensor<int64_t>(ElementType::Int8, {}, Ints{3}));
    return builder.node("DequantizeLinear", {builder.node("QuantizeLinear", {x, scale, zero}), scale, zero});
  };
  ValueId x = builder.input("x", is_int8 ? ElementType::Float32 : ElementType::Float16, {900, 64});
  for (unsigned layer = 1; layer <= 3; ++layer) {
    const Tensor numbers = test::random({64, 64}, layer, is_int8 ? -127 : -0.3F, is_int8 ? 127 : 0.3F);
    const ValueId stored = builder.constant(make_tensor<double>(
        is_int8 ? ElementType::Int8 : ElementType::Float16, numbers.shape(), widen<double>(numbers)));
    x = is_int8
            ? builder.node("MatMul", {round(x), builder.node("DequantizeLinear", {stored, number(0.0023)})})
            : builder.node("Tanh", {builder.node("MatMul", {x, stored})});
  }
  builder.output(is_int8 ? round(x) : x, "y");
  Graph graph = builder.build();
  int layer = 0;
  for (Node& node : graph.nodes) {
    if (node.op_type == "MatMul") node.name = "layer" + std::to_string(++layer);
  }
  return graph;
}

Graph in_a_branch(Graph branch) {
  GraphBuilder builder(17);
  ValueInfo& x = branch.values[branch.inputs[0]].declared;
  const ValueId input = builder.input(x);
  branch.captures = std::exchange(branch.inputs, {});
  const GraphPtr shared = std::make_shared<Graph>(std::move(branch));
  const ValueId condition = builder.input("condition", ElementType::Bool, {});
  builder.output(builder.node_with_outputs(1, "If", {condition},
                                           {{"then_branch", shared}, {"else_branch", shared}}, {input})[0],
                 "z");
  return builder.build();
}

// A backend whose kernel for "layer2" multiplies by `factor` too much. That is less than one level of int8,
// and a few units in float16's last place.
ModelRunner scaling_second_layer(double factor) {
  return [factor](const Model& model, const std::vector<NamedValue>& inputs, const StepObserver& observer) {
    LoadedModel copy = ModelAccess::unwrap(model);
    for (const Node& node : copy.graph.nodes) {
      if (!node.name.starts_with("layer2")) continue;
      ValueId operand = node.inputs[1];
      for (const Node& before : copy.graph.nodes)
        operand = before.output(0) == operand ? before.input(1) : operand;
      ConstantPtr& constant = copy.graph.values[operand].constant;
      std::vector<double> numbers = widen<double>(constant->tensor());
      for (double& x : numbers) x *= factor;
      constant = make_constant(make_tensor<double>(constant->type(), constant->shape(), numbers));
    }
    return runner_on(Backend::OneDnn)(ModelAccess::wrap(std::move(copy)), inputs, observer);
  };
}

class FaultyBackend : public testing::Test {
 protected:
  void SetUp() override {
    if (!is_available(Backend::OneDnn)) GTEST_SKIP() << "this build has only the reference backend";
    create_directories(folder_);
    use(residual_network());
  }
  void TearDown() override { remove_all(folder_); }

  fs::path case_folder() const { return folder_ / "bug"; }

  void use(const Graph& graph) const { write_files({{folder_ / "network.onnx", serialize_model(graph)}}); }

  std::string report_on(const ModelRunner& backend, ExitStatus expected) const {
    Options options;
    options.model = folder_ / "network.onnx";
    options.case_folder = case_folder();
    testing::internal::CaptureStdout();
    const ExitStatus status = compare_runners(options, backend, runner_on(Backend::Reference));
    std::string report = testing::internal::GetCapturedStdout();
    EXPECT_EQ(status, expected) << report;
    return report;
  }

 private:
  fs::path folder_ = fs::path(testing::TempDir()) / ("sardonyx_compare_" + std::to_string(getpid()));
};

TEST_F(FaultyBackend, WithoutTheFaultNothingIsFound) {
  const std::string report = report_on(runner_on(Backend::OneDnn), ExitStatus::Success);
  EXPECT_TRUE(report.starts_with("No step differs from the reference: 4 compared")) << report;
  EXPECT_FALSE(exists(case_folder()));
}

TEST_F(FaultyBackend, TheStepWithTheFaultIsNamed) {
  for (const auto& [conv, nodes] : {std::pair{"conv1", "conv1, relu1"},
                                    {"conv2", "conv2, relu2"},
                                    {"conv3", "conv3, add3, relu3"},
                                    {"conv4", "conv4, relu4"}}) {
    const std::string report = report_on(forgetting_bias_of(conv), ExitStatus::FoundDifference);
    EXPECT_TRUE(report.find(std::string("nodes: ") + nodes + '\n') != std::string::npos) << report;
    remove_all(case_folder());
  }
}

TEST_F(FaultyBackend, RoundingIsNoDifferenceButASmallFaultIs) {
  for (const bool is_int8 : {true, false}) {
    use(rounding_network(is_int8));
    report_on(runner_on(Backend::OneDnn), ExitStatus::Success);
    const std::string report = report_on(scaling_second_layer(1.004), ExitStatus::FoundDifference);
    EXPECT_TRUE(report.find("layer2") != std::string::npos) << report;
    remove_all(case_folder());
  }
}

TEST_F(FaultyBackend, AFaultIsFoundInASubgraphThatRounds) {
  for (const bool is_int8 : {true, false}) {
    use(in_a_branch(rounding_network(is_int8)));
    report_on(runner_on(Backend::OneDnn), ExitStatus::Success);
    const std::string report = report_on(scaling_second_layer(1.004), ExitStatus::FoundDifference);
    EXPECT_TRUE(report.find("layer2") != std::string::npos) << report;
    remove_all(case_folder());
  }
}

TEST_F(FaultyBackend, TheSavedCaseIsThatStepAndShowsTheFault) {
  report_on(forgetting_bias_of("conv3"), ExitStatus::FoundDifference);
  const conformance::Case saved = conformance::find_cases(case_folder()).at(0);
  const Model model = Model::load(conformance::find_model(saved));
  std::vector<std::string> names;
  for (const Node& node : graph_of(model).nodes) names.push_back(node.name);
  EXPECT_EQ(names, (std::vector<std::string>{"conv3", "add3", "relu3"}));

  for (const Backend healthy : {Backend::Reference, Backend::OneDnn}) {
    EXPECT_EQ(conformance::run_case(saved, {.compile = {healthy}}).failure, std::nullopt);
  }
  const auto [inputs, expected] = conformance::read_data_set(conformance::find_data_sets(saved).at(0), model);
  const Outputs wrong = forgetting_bias_of("conv3")(model, inputs, {});
  const conformance::Tolerance tolerance = conformance::read_tolerance(case_folder());
  EXPECT_TRUE(conformance::first_difference(wrong[0], expected.at(0).value, tolerance).has_value());
}

TEST_F(FaultyBackend, AFaultBetweenStepsIsBlamedOnNone) {
  const ModelRunner backend = [](const Model& model, const std::vector<NamedValue>& inputs,
                                 const StepObserver& observer) {
    const bool is_whole = graph_of(model).nodes.size() == residual_network().nodes.size();
    return (is_whole ? forgetting_bias_of("conv2") : runner_on(Backend::OneDnn))(model, inputs, observer);
  };
  const std::string report = report_on(backend, ExitStatus::FoundDifference);
  EXPECT_TRUE(report.find("Only the whole model differs") != std::string::npos) << report;
  EXPECT_FALSE(exists(case_folder()));
}

}  // namespace
}  // namespace sardonyx::tools
