#include "sardonyx/inspection.h"

#include "core/error.h"
#include "core/threads/guest_scope.h"
#include "graph/shapes/float_sizes.h"
#include "graph/shapes/shape_reporting.h"
#include "runtime/flops.h"
#include "runtime/model_access.h"
#include "runtime/passes/fold.h"

namespace sardonyx {
namespace {

constexpr int64_t kMaxFoldGrowth = 4096;

int64_t count_parameters(const Constant& constant) {
  return constant.shape().empty() || constant.type() == ElementType::Int64 ? 0 : constant.size();
}

void count_contents(const Graph& graph, Inspection& inspection) {
  for (const GraphValue& value : graph.values) {
    if (value.constant && !value.declared.name.empty())
      inspection.parameters += count_parameters(*value.constant);
  }
  for (const Node& node : graph.nodes) {
    const std::string name = node.domain.empty() ? node.op_type : node.domain + "." + node.op_type;
    ++inspection.operators[name];
    if (!node.op) inspection.unsupported_operators.insert(name);
    for (const GraphPtr& subgraph : node.subgraphs()) count_contents(*subgraph, inspection);
    if (!node.is("Constant")) continue;
    for (const auto& [attribute_name, attribute] : node.attributes) {
      if (const auto* value = std::get_if<ConstantPtr>(&attribute))
        inspection.parameters += count_parameters(**value);
    }
  }
}

void infer(const LoadedModel& model, const ShapeQuery& query, Inspection& inspection) {
  // Rules follow only integers, and a Resize's scales may be computed from float constants.
  Graph graph = model.graph;
  ConstantFolder(graph, {.node_growth = kMaxFoldGrowth, .total_growth = 16 << 20, .keeps_unused = true})
      .fold();
  follow_float_sizes(graph);
  try {
    const std::unique_ptr<DeclaredSolve> solve = solve_declared(graph, query);
    inspection.shapes = make_report(*solve);
    inspection.flops = count_flops(solve->solver);
    inspection.node_flops = count_node_flops(solve->solver);
  } catch (const Error& error) {
    const bool is_models_fault =
        error.kind() == ErrorKind::InvalidInput && query.shapes.empty() && query.dims.empty();
    throw Error(is_models_fault ? ErrorKind::InvalidModel : error.kind(), error.what());
  }
}

}  // namespace

Inspection inspect(const Model& model, const ShapeQuery& query) {
  const LoadedModel& loaded = ModelAccess::unwrap(model);
  const GuestScope guest;
  const ForkBarrier barrier;
  try {
    Inspection inspection;
    for (const auto& [domain, version] : loaded.opsets)
      inspection.opsets[domain.empty() ? "ai.onnx" : domain] = version;
    count_contents(loaded.graph, inspection);
    infer(loaded, query, inspection);
    return inspection;
  } catch (...) {
    rethrow_current_in(loaded.source);
  }
}

ShapeReport Model::infer_shapes(const ShapeQuery& query) const { return inspect(*this, query).shapes; }

}  // namespace sardonyx
