#include "tools/version.h"

#include <fmt/format.h>

#include "core/build_options.h"
#include "graph/graph.h"

namespace sardonyx::tools {

std::string describe_build() {
  return fmt::format("sardonyx {}\nnewest opset: {}\nbackends: reference{}\nimage codecs: {}",
                     SARDONYX_VERSION, kLatestOpset, SARDONYX_ONEDNN ? " onednn" : "",
                     SARDONYX_CODECS ? "yes" : "no");
}

}  // namespace sardonyx::tools
