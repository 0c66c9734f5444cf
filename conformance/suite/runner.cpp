#include "conformance/suite/runner.h"

#include <fmt/format.h>

#include <chrono>
#include <new>
#include <set>
#include <unordered_map>

#include "runtime/model_access.h"

namespace sardonyx::conformance {
namespace {

// Moves the tensors among `inputs`, except the first input, into a copy of the model.
Model freeze_inputs(const Model& model, std::vector<NamedValue>& inputs) {
  LoadedModel loaded = ModelAccess::unwrap(model);
  Graph& graph = loaded.graph;
  std::unordered_map<std::string, ValueId> ports;
  for (const ValueId id : graph.inputs) ports.emplace(graph.name_of(id), id);
  std::set<ValueId> frozen;
  std::vector<NamedValue> fed;
  for (const NamedValue& input : inputs) {
    const ValueId port = ports.at(input.name);
    GraphValue& value = graph.values[port];
    if (fed.empty() || !input.value.is_tensor() || value.declared.type.optional) {
      fed.push_back(input);
    } else {
      value.constant = make_constant(input.value.tensor());
      frozen.insert(port);
    }
  }
  std::erase_if(graph.inputs, [&](ValueId id) { return frozen.contains(id); });
  inputs = std::move(fed);
  return ModelAccess::wrap(std::move(loaded));
}

class CaseRun {
 public:
  CaseRun(const Case& test, const RunOptions& options, const Rule& rule)
      : test_(test), options_(options), rule_(rule) {}

  Difference run() {
    const Model model = Model::load(find_model(test_));
    const std::vector<std::filesystem::path> folders = find_data_sets(test_);
    std::optional<Session> session;
    for (const std::filesystem::path& folder : folders) {
      DataSet data = read_data_set(folder, model);
      if (options_.freeze) {
        session = open_session(freeze_inputs(model, data.inputs));
      } else if (!session) {
        session = open_session(model);
      }
      if (const Difference found = judge(session->run(data.inputs), data.outputs)) {
        return folders.size() == 1 ? *found : fmt::format("{}: {}", folder.filename().string(), *found);
      }
    }
    return std::nullopt;
  }

  int node_count() const { return static_cast<int>(nodes_.size()); }
  int onednn_node_count() const { return static_cast<int>(onednn_nodes_.size()); }

 private:
  Session open_session(const Model& model) {
    const auto count_nodes = [this](const Step& step, double /*milliseconds*/) {
      nodes_.insert(step.nodes.begin(), step.nodes.end());
      if (step.backend == to_string(Backend::OneDnn))
        onednn_nodes_.insert(step.nodes.begin(), step.nodes.end());
    };
    return model.compile(options_.compile).session({options_.max_memory, count_nodes});
  }

  Difference judge(const Outputs& actual, const std::vector<NamedValue>& expected) const {
    const Tolerance usual = read_tolerance(test_.folder);
    const Tolerance tolerance{rule_.relative.value_or(usual.relative),
                              rule_.absolute.value_or(usual.absolute)};
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const auto& [name, value] = expected[i];
      const Difference found = rule_.one_of.empty()
                                   ? first_difference(actual[i], value, tolerance)
                                   : first_stranger(actual[i].tensor(), value.tensor(), rule_.one_of);
      if (found) return fmt::format("output \"{}\": {}", name, *found);
    }
    return std::nullopt;
  }

  const Case& test_;
  const RunOptions& options_;
  const Rule& rule_;
  // Sets, since a node runs once for each data set and each turn of a loop.
  std::set<std::string> nodes_;
  std::set<std::string> onednn_nodes_;
};

}  // namespace

Result run_case(const Case& test, const RunOptions& options) {
  const auto start = std::chrono::steady_clock::now();
  Result result{test};
  Rule rule;
  if (const auto found = options.rules.find(test.name); found != options.rules.end()) {
    rule = found->second;
    result.exception = rule.reason;
  }
  CaseRun run(test, options, rule);
  try {
    result.failure = run.run();
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    result.failure = error.what();
  }
  result.nodes = run.node_count();
  result.onednn_nodes = run.onednn_node_count();
  result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return result;
}

}  // namespace sardonyx::conformance
