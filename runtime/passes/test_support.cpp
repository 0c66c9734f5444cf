#include "runtime/passes/test_support.h"

#include <fmt/format.h>

#include "conformance/test_support.h"
#include "core/convert.h"
#include "core/type_set.h"
#include "runtime/model_access.h"
#include "runtime/passes/passes.h"

namespace sardonyx::test {
namespace {

Model parse(std::string_view graph, int opset) {
  const std::string text = fmt::format(R"(<ir_version: 10, opset_import: ["" : {}]> g {})", opset, graph);
  return Model::load(std::as_bytes(std::span(text)));
}

}  // namespace

Rewritten::Rewritten(std::string_view graph, int opset) : model_(parse(graph, opset)) {
  Graph rewritten = ModelAccess::unwrap(model_).graph;
  passes::Facts facts(rewritten);
  passes::optimize(rewritten, false, facts, log_);
  for (const Node& node : rewritten.nodes)
    operators_.append(operators_.empty() ? "" : " ").append(node.op->name());
}

std::vector<std::string> Rewritten::refusals(std::string_view pass) const {
  std::vector<std::string> reasons;
  for (const passes::PassRecord& record : log_) {
    if (record.pass == pass && !record.refusal.empty()) reasons.push_back(record.refusal);
  }
  return reasons;
}

testing::AssertionResult Rewritten::agrees(int64_t open_size) const {
  std::vector<NamedValue> inputs;
  for (const auto& [name, type, declared] : model_.inputs()) {
    Shape shape;
    for (const Dimension& axis : declared.value()) shape.push_back(axis.size.value_or(open_size));
    const bool is_float = kFloats.contains(type.element);
    const Tensor numbers = random(shape, inputs.size() + 1, is_float ? -2 : 0, is_float ? 2 : 100);
    inputs.push_back({name, make_tensor<double>(type.element, shape, widen<double>(numbers))});
  }
  const Outputs expected = model_.compile({.backend = Backend::Reference}).session().run(inputs);
  const Outputs actual = model_.compile().session().run(inputs);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (auto same = close(actual[i], expected[i], 1e-5, 1e-5); !same) return same << " in output " << i;
  }
  return testing::AssertionSuccess();
}

}  // namespace sardonyx::test
