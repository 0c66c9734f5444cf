#include "backends/onednn/libraries.h"

#include <fmt/format.h>
#include <hwy/base.h>

#include "backends/onednn/kernels/target.h"
#include "backends/onednn/primitives/dnnl.h"

namespace sardonyx::onednn {

std::string library_versions() {
  const dnnl_version_t& version = *dnnl_version();
  return fmt::format("oneDNN {}.{}.{}, Highway {}.{}.{}", version.major, version.minor, version.patch,
                     HWY_MAJOR, HWY_MINOR, HWY_PATCH);
}

std::string instruction_set() { return simd::kernel_name("").substr(1); }

}  // namespace sardonyx::onednn
