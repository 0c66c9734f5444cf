// Hides the sizes of each case of ONNX's suite, infers them again, and holds the result against the real run
// and against ONNX's own inference. The suite's folder is given in $ONNX_TEST_DATA.
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <onnx/shape_inference/implementation.h>

#include <cstdlib>

#include "conformance/suite/shape_witness.h"
#include "conformance/suite/test_data.h"
#include "core/type_set.h"
#include "graph/shapes/declared_solve.h"
#include "graph/symbolic/polynomial.h"
#include "runtime/model_access.h"
#include "tools/sardonyx/support/files.h"

namespace sardonyx::conformance {
namespace {

enum class Hidden {
  /// The inputs' sizes become symbols, and the outputs' shapes are erased.
  BehindSymbols,
  /// The outputs' shapes are kept in these two.
  Sizes,
  Ranks,
};

LoadedModel load(const onnx::ModelProto& proto) {
  const std::string bytes = proto.SerializeAsString();
  return load_model(std::as_bytes(std::span(bytes)));
}

RealValues run_keeping_every_value(LoadedModel loaded, const DataSet& data) {
  RealValues real;
  for (const auto* list : {&data.inputs, &data.outputs}) {
    for (const auto& [name, value] : *list) real[name] = value;
  }
  Graph& graph = loaded.graph;
  graph.outputs.clear();
  for (const Node& node : graph.nodes) {
    for (const ValueId output : node.outputs) {
      if (output == kAbsent || graph.name_of(output).empty()) continue;
      if (!real.contains(graph.name_of(output))) graph.outputs.push_back(output);
    }
  }
  if (graph.outputs.empty()) return real;
  const Program program = ModelAccess::wrap(std::move(loaded)).compile({.backend = Backend::Reference});
  for (const auto& [name, value] : program.session().run(data.inputs)) real[name] = value;
  return real;
}

/// The suite feeds axes, scales and the like as inputs, where real models have constants.
bool make_parameters_constant(onnx::GraphProto& graph, const RealValues& real) {
  const int before = graph.initializer_size();
  for (int i = 1; i < graph.input_size() && before == 0; ++i) {
    const Value& value = real.at(graph.input(i).name());
    if (!value.is_tensor() || graph.input(i).type().has_optional_type()) continue;
    const Tensor& tensor = value.tensor();
    if (tensor.rank() > 1 || !(kIndices | kBool | kFloats).contains(tensor.type())) continue;
    onnx::TensorProto& constant = *graph.add_initializer();
    constant.set_name(graph.input(i).name());
    constant.set_data_type(static_cast<int>(tensor.type()));
    constant.mutable_dims()->Add(tensor.shape().begin(), tensor.shape().end());
    constant.set_raw_data(reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size());
  }
  return graph.initializer_size() > before;
}

onnx::ModelProto hide_sizes(onnx::ModelProto model, Hidden hidden, const RealValues& real) {
  onnx::GraphProto& graph = *model.mutable_graph();
  graph.clear_value_info();
  int symbol_count = 0;
  for (onnx::ValueInfoProto& input : *graph.mutable_input()) {
    const bool is_constant =
        std::ranges::count(graph.initializer(), input.name(), &onnx::TensorProto::name) != 0;
    if (is_constant || !input.type().tensor_type().has_shape()) continue;
    onnx::TypeProto::Tensor& type = *input.mutable_type()->mutable_tensor_type();
    type.mutable_shape()->clear_dim();
    for (const int64_t real_size : real.at(input.name()).shape()) {
      auto& size = *type.mutable_shape()->add_dim();
      // A symbol is at least 1.
      if (real_size == 0) size.set_dim_value(0);
      if (real_size > 0 && hidden == Hidden::BehindSymbols)
        size.set_dim_param(fmt::format("s{}", symbol_count++));
    }
    if (hidden == Hidden::Ranks) type.clear_shape();
  }
  for (onnx::ValueInfoProto& output : *graph.mutable_output()) {
    if (hidden != Hidden::BehindSymbols || !output.type().has_tensor_type()) continue;
    output.mutable_type()->mutable_tensor_type()->clear_shape();
  }
  return model;
}

void expect_as_resolved(const onnx::TypeProto::Tensor& theirs, const Fact& ours, const Tensor& real) {
  if (theirs.elem_type() != 0) {
    EXPECT_NE(ours.type.element, ElementType::Undefined);
  }
  // Where ONNX is wrong there is nothing to match.
  if (!theirs.has_shape() || theirs.shape().dim_size() != real.rank()) return;
  ASSERT_TRUE(ours.shape) << "ONNX finds the rank";
  for (int axis = 0; axis < real.rank(); ++axis) {
    const auto& size = theirs.shape().dim(axis);
    const bool is_resolved =
        size.has_dim_value() ? size.dim_value() == real.shape()[axis] : size.dim_param().starts_with('s');
    const Dim our_size = ours.shape->at(axis);
    EXPECT_FALSE(is_resolved && (has_unknown(our_size) || has_symbol(our_size, SymbolKind::DataDependent)))
        << "ONNX resolves axis " << axis << " of " << to_string(*ours.shape);
  }
}

void expect_all_that_onnx_finds(onnx::ModelProto model, const Solver& solver, const RealValues& real) {
  onnx::shape_inference::InferShapes(
      model, onnx::OpSchemaRegistry::Instance(),
      onnx::ShapeInferenceOptions(/*check_type_val=*/false, /*strict_mode_val=*/0, /*data_prop_val=*/true));
  std::map<std::string, ValueId> ids;
  for (ValueId value = 0; value < std::ssize(solver.graph().values); ++value)
    ids[solver.graph().name_of(value)] = value;
  for (const auto* list : {&model.graph().value_info(), &model.graph().output()}) {
    for (const onnx::ValueInfoProto& info : *list) {
      if (!real.contains(info.name()) || !real.at(info.name()).is_tensor()) continue;
      SCOPED_TRACE(info.name());
      expect_as_resolved(info.type().tensor_type(), solver.facts().fact(ids.at(info.name())),
                         real.at(info.name()).tensor());
    }
  }
}

void check_each_way_of_hiding(const onnx::ModelProto& original, const RealValues& real) {
  for (const auto& [hidden, label] : {std::pair(Hidden::BehindSymbols, "symbols"),
                                      {Hidden::Sizes, "sizes erased"},
                                      {Hidden::Ranks, "ranks erased"}}) {
    SCOPED_TRACE(label);
    const onnx::ModelProto model = hide_sizes(original, hidden, real);
    const LoadedModel loaded = load(model);
    const ShapeQuery no_pins;
    const std::unique_ptr<DeclaredSolve> solve = solve_declared(loaded.graph, no_pins);
    EXPECT_EQ(solve->warnings, std::vector<std::string>{});
    EXPECT_EQ(first_contradiction(solve->solver, real), std::nullopt);
    // ONNX guesses when it broadcasts an operand of unknown rank.
    if (hidden != Hidden::Ranks) expect_all_that_onnx_finds(model, solve->solver, real);
  }
}

void check_case(const Case& test) {
  onnx::ModelProto model;
  ASSERT_TRUE(model.ParseFromString(tools::read_file(find_model(test))));
  const LoadedModel loaded = load(model);
  const DataSet data = read_data_set(find_data_sets(test).front(), ModelAccess::wrap(loaded));
  const RealValues real = run_keeping_every_value(loaded, data);
  check_each_way_of_hiding(model, real);
  SCOPED_TRACE("with constant parameters");
  if (make_parameters_constant(*model.mutable_graph(), real)) check_each_way_of_hiding(model, real);
}

class ShapeSoundness : public testing::TestWithParam<const char*> {};

TEST_P(ShapeSoundness, NothingInferredIsWrongAndNothingThatOnnxFindsIsMissed) {
  const char* root = std::getenv("ONNX_TEST_DATA");
  ASSERT_NE(root, nullptr) << "ONNX_TEST_DATA must name the folder that `./dev suite` writes";
  const std::vector<Case> cases = find_cases(std::filesystem::path(root) / GetParam());
  ASSERT_FALSE(cases.empty());
  for (const Case& test : cases) {
    SCOPED_TRACE(test.name);
    try {
      check_case(test);
    } catch (const std::exception& error) {
      ADD_FAILURE() << error.what();
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Suite, ShapeSoundness,
                         testing::Values("node", "simple", "pytorch-converted", "pytorch-operator"));

}  // namespace
}  // namespace sardonyx::conformance
