// The three tree ensembles. What follows the votes is the reference backend's, and so are the bits of the
// scores.
#include "backends/reference/ml/trees.h"

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/bind/ml/compaction.h"
#include "backends/onednn/kernels/tasks.h"
#include "backends/reference/ml/prediction.h"
#include "core/convert.h"
#include "core/threads/parallel.h"

namespace sardonyx::onednn {
namespace {

constexpr int64_t kMostRowsAtOnce = 64, kWalksForAThread = 2048;
constexpr int64_t kMostColumns = 1 << 20;

class TreeKernel {
 public:
  TreeKernel(const ops::TreeEnsemble& op, const CompactForest& forest, int64_t rows, int64_t features)
      : op_(op),
        forest_(forest),
        rows_(rows),
        features_(features),
        workers_(static_cast<int>(
            std::clamp<int64_t>(std::min(rows * forest.trees / kWalksForAThread, rows), 1, worker_count()))),
        at_once_(std::min(kMostRowsAtOnce, rows < 8 * workers_ ? ceil_div(rows, workers_)
                                                               : round_up(ceil_div(rows, workers_), 8))) {}

  std::size_t scratch_bytes() const { return workers_ * words_per_worker() * sizeof(double); }

  void operator()(const KernelCall& call) const {
    run_tasks(workers_, ceil_div(rows_, at_once_), [&](int worker, int64_t task) {
      const int64_t first = task * at_once_, rows = std::min(at_once_, rows_ - first),
                    slots = std::ssize(forest_.slots);
      const std::span features(reinterpret_cast<double*>(call.scratch()) + worker * words_per_worker(),
                               features_);
      double* const scores = features.data() + features_;
      auto* const keys = reinterpret_cast<Key*>(scores + at_once_ * width());
      auto* const has_vote = reinterpret_cast<std::uint8_t*>(keys + round_up(at_once_, kRowsInGroup) * slots);
      for (int64_t row = 0; row < rows; ++row) {
        widen<double>(call.input(0), (first + row) * features_, features);
        make_keys(forest_, features, row, keys);
      }
      std::fill_n(scores, rows * width(), 0);
      std::fill_n(has_vote, rows * width(), 0);
      gather_votes(forest_, keys, rows, scores, has_vote);
      for (int64_t row = 0; row < rows; ++row) {
        const std::span of_row(scores + row * width(), forest_.targets);
        reference::finish_scores(op_, of_row);
        reference::store_prediction(op_.prediction, call, first + row, of_row);
      }
    });
  }

 private:
  int64_t width() const { return forest_.targets + 1; }
  int64_t words_per_worker() const {
    return round_up(features_ + round_up(at_once_, kRowsInGroup) * (2 * width() + std::ssize(forest_.slots)),
                    8);
  }

  const ops::TreeEnsemble& op_;
  const CompactForest& forest_;
  int64_t rows_, features_;
  int workers_;
  int64_t at_once_;
};

}  // namespace

void claim_trees(Planner& planner, const Node& node) {
  const auto& op = node.op->as<ops::TreeEnsemble>();
  if (!planner.has_usable_size(node.inputs[0]) || std::ranges::count(node.outputs, kAbsent) != 0)
    return planner.refuse(node, "its input is empty or too large, or it leaves out an output");
  const int64_t features = planner.shape(node.inputs[0]).back(),
                rows = element_count(planner.shape(node.inputs[0])) / features;
  if (std::max(features, op.prediction.score_count) > kMostColumns)
    return planner.refuse(node, "it has too many features or targets");
  const TreeKernel kernel(op,
                          planner.weights().of_operation<CompactForest>(node.op, [&] { return compact(op); }),
                          rows, features);
  Claim claim = claim_as_it_is(node, "trees");
  claim.scratch_bytes = kernel.scratch_bytes();
  claim.run = [kernel, label_bytes = checked_multiply(rows, reference::longest_label(op.prediction))](
                  const KernelCall& call) {
    call.context().require_memory(label_bytes);
    kernel(call);
  };
  planner.add(std::move(claim));
}

}  // namespace sardonyx::onednn
