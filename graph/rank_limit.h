#pragma once

#include "core/error.h"
#include "core/shape.h"

namespace sardonyx {

inline void require_rank_within_limit(int64_t rank) {
  if (rank > kMaxRank) fail(ErrorKind::LimitExceeded, "rank {} is above the limit of {}", rank, kMaxRank);
}

}  // namespace sardonyx
