#include "runtime/compiled_model.h"

#include "core/build_options.h"
#include "core/error.h"
#include "core/parallel.h"
#include "ops/registry.h"

#if SARDONYX_ONEDNN
#include "backends/onednn/backend.h"
#endif

namespace sardonyx {
namespace {

constexpr int kMaxThreads = 1024;
// Each holds its own packed weights.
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
  return wanted == 0 ? available_cpus() : wanted;
}

std::unique_ptr<FastBackend> make_fast_backend([[maybe_unused]] Backend backend) {
#if SARDONYX_ONEDNN
  if (backend == Backend::OneDnn) return onednn::make_backend();
#endif
  return nullptr;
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
      threads_(choose_threads(options.threads)) {
  const Graph& graph = model_->graph;
  ops::require_supported(graph);
  std::vector<ValueId> required = graph.inputs;
  std::erase_if(required, [&](ValueId input) { return graph.values[input].constant != nullptr; });
  variant_for(required);
}

std::shared_ptr<const CompiledModel::Variant> CompiledModel::variant_for(
    const std::vector<ValueId>& inputs) const {
  const std::scoped_lock lock(variants_mutex_);
  if (const auto found = variants_.find(inputs); found != variants_.end()) return found->second;

  Graph graph = model_->graph;
  graph.inputs = inputs;
  for (const ValueId input : inputs) graph.values[input].constant = nullptr;
  const ThreadScope threads(threads_);
  std::unique_ptr<FastBackend> fast = make_fast_backend(backend_);
  PreparedGraph prepared(std::move(graph), fast.get());
  auto variant = std::make_shared<const Variant>(Variant{std::move(prepared), std::move(fast)});
  if (variants_.size() == kMaxVariants) variants_.erase(variants_.begin());
  return variants_[inputs] = std::move(variant);
}

}  // namespace sardonyx
