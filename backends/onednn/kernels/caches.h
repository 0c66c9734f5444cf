#pragma once

#include <cstdint>

namespace sardonyx::onednn {

/// The data caches of one core, in bytes.
struct Caches {
  std::int64_t l1;
  std::int64_t l2;
};

const Caches& caches();

}  // namespace sardonyx::onednn
