#include "tools/sardonyx/debugging/pass_report.h"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/passes/passes.h"
#include "tools/sardonyx/debugging/step_log.h"
#include "tools/sardonyx/support/console.h"
#include "tools/sardonyx/support/text.h"

namespace sardonyx::tools {

void print_passes(const passes::PassLog& log) {
  for (const std::string_view pass : passes::pass_names()) {
    const auto has_fired = [&](const passes::PassRecord& record) {
      return record.pass == pass && record.refusal.empty();
    };
    if (const auto places = std::ranges::count_if(log, has_fired); places > 0)
      print_line(fmt::format("{}: {}", pass, counted(places, "place")));
    for (const passes::PassRecord& record : log) {
      if (has_fired(record)) print_line(wrap("  ", node_words({.nodes = record.nodes})));
    }
  }
  for (const auto& [pass, nodes, refusal] : log) {
    if (refusal.empty()) continue;
    print_line(fmt::format("{} nearly fits", pass));
    print_line(wrap("  nodes  ", node_words({.nodes = nodes})));
    print_line(wrap("    but  ", words_of(printable(refusal))));
  }
  if (!log.empty()) print_line();
}

Json passes_json(const passes::PassLog& log) {
  std::vector<Json> records;
  for (const auto& [pass, nodes, refusal] : log) {
    records.push_back(Json::object({{"pass", pass},
                                    {"nodes", Json::array_of(nodes)},
                                    {"refusal", refusal.empty() ? Json(nullptr) : Json(refusal)}}));
  }
  return Json::array(records);
}

}  // namespace sardonyx::tools
