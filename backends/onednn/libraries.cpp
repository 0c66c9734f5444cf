#include "backends/onednn/libraries.h"

#include <fmt/format.h>
#include <hwy/base.h>

#include "backends/onednn/kernels/target.h"
#include "backends/onednn/primitives/primitives.h"

namespace sardonyx::onednn {

std::string library_versions() {
  return fmt::format("oneDNN {}, Highway {}.{}.{}", onednn_version(), HWY_MAJOR, HWY_MINOR, HWY_PATCH);
}

std::string instruction_set() { return simd::kernel_name("").substr(1); }

}  // namespace sardonyx::onednn
