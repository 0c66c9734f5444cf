#include "backends/onednn/kernels/caches.h"

#include <unistd.h>

#include <algorithm>

namespace sardonyx::onednn {

const Caches& caches() {
  // A virtual machine may report none, and a cache that several cores share is not all ours.
  static const Caches sizes{std::clamp<std::int64_t>(sysconf(_SC_LEVEL1_DCACHE_SIZE), 32 << 10, 64 << 10),
                            std::clamp<std::int64_t>(sysconf(_SC_LEVEL2_CACHE_SIZE), 256 << 10, 2 << 20)};
  return sizes;
}

}  // namespace sardonyx::onednn
