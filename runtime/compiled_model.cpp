#include "runtime/compiled_model.h"

#include <algorithm>

#include "core/build_options.h"
#include "core/error.h"
#include "core/threads/control_groups.h"
#include "core/threads/guest_scope.h"
#include "core/threads/parallel.h"
#include "ops/registry.h"

#if SARDONYX_ONEDNN
#include "backends/onednn/backend.h"
#endif

namespace sardonyx {
namespace {

constexpr int kMaxThreads = kMaxTasks;
// Each holds what it has folded.
constexpr std::size_t kMaxVariants = 4;

Backend choose_backend(Backend wanted) {
  if (!is_available(wanted)) unsupported("this build has no {} backend", to_string(wanted));
  if (wanted != Backend::Auto) return wanted;
  return is_available(Backend::OneDnn) ? Backend::OneDnn : Backend::Reference;
}

int choose_threads(int wanted) {
  if (wanted < 0 || wanted > kMaxThreads) {
    invalid_input("the number of threads must be between 0 and {}, but is {}", kMaxThreads, wanted);
  }
  return wanted == 0 ? std::min(available_cores(), kMaxThreads) : wanted;
}

std::unique_ptr<FastBackend> make_fast_backend([[maybe_unused]] Backend backend,
                                               [[maybe_unused]] Precision precision) {
#if SARDONYX_ONEDNN
  if (backend == Backend::OneDnn) return onednn::make_backend(precision);
#endif
  return nullptr;
}

void detach_constants(const Graph& graph) {
  for (const GraphValue& value : graph.values) {
    if (value.constant) value.constant->detach();
  }
  for (const Node& node : graph.nodes) {
    for (const GraphPtr& subgraph : node.subgraphs()) detach_constants(*subgraph);
  }
}

void detach_constants(const PreparedGraph& prepared) {
  for (const GraphValue& value : prepared.graph.values) {
    if (value.constant) value.constant->detach();
  }
  for (const auto& [graph, subgraph] : prepared.subgraphs) detach_constants(*subgraph);
}

}  // namespace

bool is_available(Backend backend) { return backend != Backend::OneDnn || SARDONYX_ONEDNN != 0; }

std::string_view to_string(Backend backend) {
  switch (backend) {
    case Backend::Reference: return "reference";
    case Backend::OneDnn: return "onednn";
    case Backend::Auto: break;
  }
  return "auto";
}

CompiledModel::CompiledModel(std::shared_ptr<const LoadedModel> model, const CompileOptions& options)
    : model_(std::move(model)),
      backend_(choose_backend(options.backend)),
      threads_(choose_threads(options.threads)),
      fast_(make_fast_backend(backend_, options.precision)) {
  const Graph& graph = model_->graph;
  ops::require_supported(graph);
  std::vector<ValueId> required = graph.inputs;
  std::erase_if(required, [&](ValueId input) { return graph.values[input].constant != nullptr; });
  variant_for(required);
}

void CompiledModel::Variant::detach_from_files(const Graph& source) const {
  if (is_detached) return;
  const ForkBarrier barrier;
  detach_constants(prepared);
  // A run that feeds other optional inputs starts again from the source.
  const auto is_optional = [&](ValueId input) { return source.values[input].constant != nullptr; };
  if (std::ranges::any_of(source.inputs, is_optional)) detach_constants(source);
  is_detached = true;
}

std::shared_ptr<const CompiledModel::Variant> CompiledModel::variant_for(
    const std::vector<ValueId>& inputs) const {
  const ForkBarrier barrier;
  const std::scoped_lock lock(variants_mutex_);
  if (const auto found = variants_.find(inputs); found != variants_.end()) return found->second;

  Graph graph = model_->graph;
  graph.inputs = inputs;
  for (const ValueId input : inputs) graph.values[input].constant = nullptr;
  const ThreadScope threads(threads_);
  auto variant = std::make_shared<const Variant>(std::move(graph), fast_.get());
  if (variants_.size() == kMaxVariants) variants_.erase(variants_.begin());
  return variants_[inputs] = std::move(variant);
}

}  // namespace sardonyx
