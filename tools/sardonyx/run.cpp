#include "core/error.h"
#include "tools/sardonyx/commands.h"
#include "tools/sardonyx/running/many_runs.h"
#include "tools/sardonyx/running/single_run.h"
#include "tools/sardonyx/support/text.h"

namespace sardonyx::tools {

ExitStatus run_command(const Options& options) {
  Watchdog watchdog(options.timeout_seconds);
  Reporter reporter(options);
  Runner runner(options, watchdog);
  const std::optional<ManyFiles> many = find_many_files(runner.model(), options);
  if (!many) {
    run_once(options, runner, reporter);
    return reporter.finish();
  }
  const std::int64_t failures = run_each(*many, options, runner, reporter);
  const ExitStatus status = reporter.finish();
  if (failures > 0)
    invalid_input("{} of {} could not be run", failures, counted(std::ssize(many->files), "file"));
  return status;
}

}  // namespace sardonyx::tools
