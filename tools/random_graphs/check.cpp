#include "tools/random_graphs/check.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <ranges>

#include "conformance/suite/shape_witness.h"
#include "core/convert.h"
#include "graph/pruning.h"
#include "graph/shapes/declared_solve.h"
#include "loader/model_writer.h"
#include "runtime/model_access.h"
#include "runtime/program_passes.h"
#include "tools/random_graphs/tolerance.h"

namespace sardonyx::random_graphs {
namespace {

using conformance::Difference;

// One run's inputs, and what they give with every rewrite off.
struct Truth {
  Truth(const Graph& graph, const Inputs& inputs) : tolerance(graph, inputs, values) {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      feed.push_back({graph.name_of(graph.inputs[i]), inputs[i]});
      is_poisoned |=
          !std::ranges::all_of(widen<double>(inputs[i].tensor()), [](double x) { return std::isfinite(x); });
    }
    const auto watch = [&](const Node&, std::span<const Value* const> read, Tensor& result) {
      is_wild |= !is_tame(read, result);
      has_empty_value |= result.size() == 0;
    };
    try {
      values = Stepwise(watch).run(graph, inputs);
    } catch (const Error& error) {
      refusal = error.what();
    }
  }

  std::vector<NamedValue> feed;
  Values values;
  std::optional<std::string> refusal;
  bool is_poisoned = false;
  bool is_wild = false;
  /// Among those that were computed before any refusal.
  bool has_empty_value = false;
  Tolerance tolerance;
};

class Checker {
 public:
  explicit Checker(const Sample& sample)
      : model_(Model::load(as_bytes(serialize_model(sample.graph)))),
        graph_(ModelAccess::unwrap(model_).graph),
        threads_(sample.threads) {
    remove_unneeded_nodes(graph_);
    for (ValueId value = 0; value < std::ssize(graph_.values); ++value) ids_[graph_.name_of(value)] = value;
    ids_.erase("");
    for (const Inputs& inputs : sample.runs) truths_.emplace_back(graph_, inputs);
  }

  Verdict run() {
    if (truths_.front().refusal) return {truths_.front().refusal};
    check_backend("reference backend", model_, Backend::Reference);
    if (is_available(Backend::OneDnn)) {
      const std::vector<Step> steps = check_backend("oneDNN backend", model_, Backend::OneDnn);
      verdict_.features =
          features_of(ModelAccess::unwrap(model_).graph, steps,
                      log_of_passes(model_, {Backend::OneDnn, threads_}, truths_.front().feed));
      check_backend("oneDNN backend, unfused", model_.with_outputs(computed_names()), Backend::OneDnn);
    }
    check_shapes();
    for (const Truth& truth : truths_ | std::views::drop(1)) {
      const std::string_view kind = truth.is_poisoned ? "NaN or infinity" : "other sizes";
      verdict_.features.insert(fmt::format("({}{})", kind,
                                           truth.refusal   ? ", refused"
                                           : truth.is_wild ? ", too wild for oneDNN"
                                                           : ""));
    }
    if (std::ranges::any_of(truths_, [](const Truth& truth) { return truth.tolerance.was_needed(); }))
      verdict_.features.insert("(sensitive to rounding)");
    return verdict_;
  }

 private:
  static std::span<const std::byte> as_bytes(const std::string& text) {
    return std::as_bytes(std::span(text));
  }

  std::vector<std::string> computed_names() const {
    std::vector<std::string> names;
    for (const Node& node : graph_.nodes) {
      for (const ValueId output : node.outputs) names.push_back(graph_.name_of(output));
    }
    return names;
  }

  void report(std::string_view where, std::size_t run, const Difference& difference) {
    if (!difference || verdict_.fault) return;
    verdict_.fault = fmt::format("{}: {}", where, *difference);
    verdict_.run = run;
  }

  /// Returns the steps of the last run.
  std::vector<Step> check_backend(std::string_view name, const Model& model, Backend backend) {
    std::vector<Step> steps;
    const auto record = [&](const Step& step, double /*milliseconds*/) { steps.push_back(step); };
    Session session = model.compile({.backend = backend, .threads = threads_}).session({.observer = record});
    for (std::size_t i = 0; i <= truths_.size(); ++i) {
      steps.clear();
      const std::size_t run = i % truths_.size();
      report(name, run, compare(session, truths_[run], backend == Backend::Reference));
    }
    return steps;
  }

  Difference compare(Session& session, Truth& truth, bool is_exact) const {
    std::optional<Outputs> outputs;
    try {
      outputs = session.run(truth.feed);
    } catch (const Error& error) {
      return truth.refusal ? std::nullopt : Difference(error.what());
    }
    // A node whose results are all empty is not run, so it refuses nothing.
    if (truth.refusal)
      return has_empty_symbol(truth) || truth.has_empty_value || truths_.front().has_empty_value
                 ? std::nullopt
                 : Difference("it runs, but should not: " + *truth.refusal);
    if (truth.is_wild && !is_exact) return std::nullopt;
    for (const auto& [name, actual] : *outputs) {
      const ValueId value = ids_.at(name);
      const Difference difference = is_exact
                                        ? conformance::first_difference(actual, truth.values[value], {0, 0})
                                        : truth.tolerance.excess(value, actual);
      if (difference) return fmt::format("{}: {}", name, *difference);
    }
    return std::nullopt;
  }

  void check_shapes() {
    const ShapeQuery no_pins;
    const std::unique_ptr<DeclaredSolve> solve = solve_declared(graph_, no_pins);
    for (std::size_t run = 0; run < truths_.size(); ++run) {
      const Truth& truth = truths_[run];
      if (truth.refusal || has_empty_symbol(truth)) continue;  // Inference takes a symbol to be at least 1.
      conformance::RealValues real;
      for (const auto& [name, value] : ids_) real[name] = truth.values[value];
      report("inferred shapes", run, conformance::first_contradiction(solve->solver, real));
    }
  }

  bool has_empty_symbol(const Truth& truth) const {
    return !std::ranges::equal(truth.feed, graph_.inputs, [&](const NamedValue& given, ValueId input) {
      return std::ranges::equal(
          given.value.shape(), *graph_.values[input].declared.shape,
          [](int64_t real, const Dimension& declared) { return real > 0 || declared.size; });
    });
  }

  Model model_;
  Graph graph_;
  int threads_;
  std::map<std::string, ValueId> ids_;
  std::deque<Truth> truths_;
  Verdict verdict_;
};

}  // namespace

Verdict check(const Sample& sample) {
  try {
    return Checker(sample).run();
  } catch (const std::exception& error) {
    return {error.what()};
  }
}

}  // namespace sardonyx::random_graphs
