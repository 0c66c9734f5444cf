#pragma once

#include "backends/onednn/kernels/trees/compact_forest.h"
#include "ops/ml/trees.h"

namespace sardonyx::onednn {

/// Each row reaches the same leaves in it. It has at least one slot, which may be of a feature that no tree
/// tests.
CompactForest compact(const ops::TreeEnsemble& ensemble);

}  // namespace sardonyx::onednn
