#include "tools/sardonyx/running/runner.h"

#include "tools/sardonyx/debugging/model_cut.h"

namespace sardonyx::tools {

Runner::Runner(const Options& options, Watchdog& watchdog)
    : options_(options),
      watchdog_(watchdog),
      model_(with_fetched(open_model(options), options.fetched)),
      session_(model_.compile(options.compile).session({.max_memory = options.max_memory})),
      categories_(model_) {}

OpenInputs Runner::open(const Options& options) {
  watchdog_.throw_if_stopped();
  watchdog_.allow_exit();
  return {model_, options, options.random ? MissingInputs::Randomize : MissingInputs::Refuse};
}

RunResult Runner::run(const std::vector<NamedValue>& inputs) {
  categories_.warn_of_near_misses(inputs);
  RunResult result;
  if (options_.check_finite) {
    result.not_finite =
        find_non_finite_nodes(model_, inputs, make_runner(options_.compile, options_.max_memory, watchdog_));
    if (!result.not_finite.empty()) return result;
  }
  result.outputs = watchdog_.run(session_, inputs);
  if (options_.check_finite) result.not_finite = find_non_finite_outputs(result.outputs);
  return result;
}

}  // namespace sardonyx::tools
