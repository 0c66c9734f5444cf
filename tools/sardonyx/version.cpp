#include "tools/sardonyx/version.h"

#include <fmt/format.h>

#include "core/build_options.h"
#include "graph/graph.h"
#include "loader/libraries.h"

#if SARDONYX_ONEDNN
#include "backends/onednn/libraries.h"
#endif

namespace sardonyx::tools {

std::string describe_build() {
  std::string libraries = loader::library_versions();
#if SARDONYX_ONEDNN
  libraries += ", " + onednn::library_versions();
  const std::string instruction_set = onednn::instruction_set();
#else
  const std::string instruction_set = "portable";
#endif
  return fmt::format(
      "sardonyx {}\nnewest opset: {}\nbackends: reference{}\nimage codecs: {}\nlibraries: {}\ninstruction "
      "set: {}",
      SARDONYX_VERSION, kLatestOpset, SARDONYX_ONEDNN ? " onednn" : "", SARDONYX_CODECS ? "yes" : "no",
      libraries, instruction_set);
}

}  // namespace sardonyx::tools
