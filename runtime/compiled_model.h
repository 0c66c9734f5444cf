#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "backends/backend.h"
#include "loader/loader.h"
#include "runtime/prepared_graph.h"
#include "sardonyx/program.h"

namespace sardonyx {

/// What a `Program` shares between its sessions.
class CompiledModel {
 public:
  struct Variant {
    Variant(Graph graph, const FastBackend* fast) : prepared(std::move(graph), fast, log) {}

    /// For the end of a run: reads the weights that are still only in their files, so that no later run needs
    /// those. By then the weights that get packed are.
    void detach_from_files(const Graph& source) const;

    passes::PassLog log;
    PreparedGraph prepared;
    mutable std::atomic<bool> is_detached = false;
  };

  CompiledModel(std::shared_ptr<const LoadedModel> model, const CompileOptions& options);

  const LoadedModel& model() const { return *model_; }
  Backend backend() const { return backend_; }
  /// Null for the reference backend. It holds the packed weights of all variants.
  const FastBackend* fast() const { return fast_.get(); }
  int threads() const { return threads_; }

  /// The model for runs that feed exactly `inputs`, in the graph's order. An input with an initializer is
  /// a constant until it is fed, since older exports list every weight that way.
  std::shared_ptr<const Variant> variant_for(const std::vector<ValueId>& inputs) const;

 private:
  std::shared_ptr<const LoadedModel> model_;
  Backend backend_;
  int threads_;
  std::unique_ptr<FastBackend> fast_;
  mutable std::mutex variants_mutex_;
  mutable std::map<std::vector<ValueId>, std::shared_ptr<const Variant>> variants_;
};

}  // namespace sardonyx
