// Checks the runtime against itself on random graphs. See docs/reliability.md.
#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "sardonyx/sardonyx.h"
#include "tools/random_graphs/check.h"
#include "tools/random_graphs/shrink.h"
#include "tools/random_graphs/tolerance.h"
#include "tools/sardonyx/debugging/saved_case.h"

namespace sardonyx::random_graphs {
namespace {

namespace fs = std::filesystem;

struct Settings {
  std::uint64_t first_seed = 0;
  std::uint64_t count = 1000;
  int least_count = 0;
  int most_faults = 5;
  fs::path faults = "random-graph-faults";
  fs::path exported;
};

// With the results of a run in which every rewrite is off.
void save(const Sample& sample, std::size_t run, const fs::path& folder) {
  const Graph& graph = sample.graph;
  const Values values = Stepwise().run(graph, sample.runs[run]);
  tools::SavedCase saved{.graph = graph, .tolerance = {0, 0}};
  for (const ValueId input : graph.inputs) saved.inputs.push_back({graph.name_of(input), values[input]});
  for (const ValueId output : graph.outputs) {
    saved.outputs.push_back({graph.name_of(output), values[output]});
    saved.tolerance.absolute =
        std::max(saved.tolerance.absolute, kShareOfLargest * largest_element(values[output]));
  }
  fs::remove_all(folder);
  tools::save_case(saved, folder);
}

Sample with_every_output(const Sample& sample) {
  std::vector<ValueId> outputs;
  for (const Node& node : sample.graph.nodes)
    outputs.insert(outputs.end(), node.outputs.begin(), node.outputs.end());
  return with_outputs(sample, outputs, Stepwise().run(sample.graph, sample.runs[0]));
}

/// Returns whether it passed.
bool try_seed(std::uint64_t seed, const Settings& settings, std::map<std::string, int>& counts) {
  const std::string name = fmt::format("seed_{}", seed);
  try {
    const Sample sample = generate(seed, /*has_finite_weights=*/!settings.exported.empty());
    if (!settings.exported.empty()) {
      save(with_every_output(sample), 0, settings.exported / name);
      return true;
    }
    const Verdict verdict = check(sample);
    for (const std::string& feature : verdict.features) ++counts[feature];
    if (!verdict.fault) return true;
    fmt::println("seed {}: {}", seed, *verdict.fault);
    const Sample small = shrink(sample);
    const Verdict left = check(small);
    fmt::println("  {} of {} nodes: {}", small.graph.nodes.size(), sample.graph.nodes.size(),
                 left.fault.value_or("it passes now"));
    save(small, is_valid(small, left.run) ? left.run : 0, settings.faults / name);
    fmt::println("  saved as {}", (settings.faults / name).string());
  } catch (const Error& error) {
    fmt::println("seed {}: {}", seed, error.what());
  }
  return false;
}

int run(const Settings& settings) {
  std::map<std::string, int> counts;
  std::uint64_t done = 0;
  int faults = 0;
  for (; done < settings.count && faults < settings.most_faults; ++done) {
    if (!try_seed(settings.first_seed + done, settings, counts)) ++faults;
    std::fflush(stdout);
  }
  int too_rare = 0;
  for (const std::string& feature : is_available(Backend::OneDnn) ? all_features() : Features{}) {
    if (counts[feature] >= settings.least_count) continue;
    fmt::println("too rare: {}", feature);
    ++too_rare;
  }
  for (const auto& [feature, count] : counts) fmt::println("{:7} {}", count, feature);
  fmt::println("{} graphs, {} faults", done, faults);
  return faults + too_rare == 0 ? 0 : 1;
}

int parse_and_run(int argc, char** argv) {
  Settings settings;
  CLI::App app("Checks both backends, the rewrites and shape inference on random graphs.");
  app.option_defaults()->always_capture_default();
  app.add_option("--seed", settings.first_seed, "That of the first graph; the others count up from it");
  app.add_option("--count", settings.count, "How many graphs");
  app.add_option("--cover", settings.least_count, "Fail unless each kernel and rewrite is met in this many");
  app.add_option("--most-faults", settings.most_faults, "Stop after this many");
  app.add_option("--faults", settings.faults, "Where a fault goes, shrunk, as a conformance folder");
  app.add_option("--export", settings.exported, "Only write each graph there, with every value as an output");
  CLI11_PARSE(app, argc, argv);
  return run(settings);
}

}  // namespace
}  // namespace sardonyx::random_graphs

int main(int argc, char** argv) {
  try {
    return sardonyx::random_graphs::parse_and_run(argc, argv);
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 2;
  }
}
