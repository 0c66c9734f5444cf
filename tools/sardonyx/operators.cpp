#include <fmt/ranges.h>

#include "ops/registry.h"
#include "tools/sardonyx/commands.h"
#include "tools/sardonyx/support/console.h"
#include "tools/sardonyx/support/json.h"

namespace sardonyx::tools {

ExitStatus operators_command(const Options& options) {
  Json::Members versions;
  for (const ops::Definition& definition : ops::definitions()) {
    versions.emplace_back(definition.name(), Json::array_of(definition.versions()));
    if (!options.json)
      print_line(fmt::format("{:36} {}", definition.name(), fmt::join(definition.versions(), " ")));
  }
  if (options.json) print_line(Json::object({{"operators", Json::object(versions)}}).text());
  return ExitStatus::Success;
}

}  // namespace sardonyx::tools
