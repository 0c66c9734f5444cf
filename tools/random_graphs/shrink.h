#pragma once

#include "tools/random_graphs/sample.h"

namespace sardonyx::random_graphs {

/// A part of a failing sample that still fails, with one run if that is enough. No node can be cut from
/// either end of it.
Sample shrink(Sample sample);

}  // namespace sardonyx::random_graphs
