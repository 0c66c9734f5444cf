// What `explain` says of the passes:
//
//   fuse_gelu: 1 place
//     div, erf, add, mul, half
//   fuse_rms_norm nearly fits
//     nodes  square, mean, add, sqrt, div
//       but  the mean is not over the last axes
#pragma once

#include "runtime/passes/pass_log.h"
#include "tools/sardonyx/support/json.h"

namespace sardonyx::tools {

void print_passes(const passes::PassLog& log);
Json passes_json(const passes::PassLog& log);

}  // namespace sardonyx::tools
