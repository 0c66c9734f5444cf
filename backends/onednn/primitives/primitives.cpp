#include "backends/onednn/primitives/primitives.h"

#include <fmt/format.h>

#include "backends/onednn/primitives/dnnl.h"

namespace sardonyx::onednn {

void refusing_on_error(Planner& planner, const Node& node, FunctionRef<void()> claim) {
  try {
    claim();
  } catch (const dnnl::error& error) {
    if (error.status == dnnl_out_of_memory) throw std::bad_alloc();
    planner.refuse(node, fmt::format("oneDNN {}", error.what()));
  }
}

std::string onednn_version() {
  const dnnl_version_t& version = *dnnl_version();
  return fmt::format("{}.{}.{}", version.major, version.minor, version.patch);
}

}  // namespace sardonyx::onednn
