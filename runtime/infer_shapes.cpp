#include "core/error.h"
#include "graph/shape_reporting.h"
#include "runtime/fold.h"
#include "runtime/model_access.h"

namespace sardonyx {
namespace {

constexpr int64_t kMaxFoldGrowth = 4096;

}  // namespace

ShapeReport Model::infer_shapes(const ShapeQuery& query) const {
  // Rules follow only integers, and a Resize's scales may be computed from float constants.
  Graph graph = loaded_->graph;
  fold_constants(graph, kMaxFoldGrowth);
  try {
    return make_report(*solve_declared(graph, query));
  } catch (const Error& error) {
    const bool is_models_fault =
        error.kind() == ErrorKind::InvalidInput && query.shapes.empty() && query.dims.empty();
    fail(is_models_fault ? ErrorKind::InvalidModel : error.kind(), "{}: {}", loaded_->source, error.what());
  }
}

}  // namespace sardonyx
