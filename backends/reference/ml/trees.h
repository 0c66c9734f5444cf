#pragma once

#include <span>

#include "ops/ml/trees.h"

namespace sardonyx::reference {

/// From one example's combined votes, in which a target without any has 0, to its raw scores.
void finish_scores(const ops::TreeEnsemble& op, std::span<double> scores);

}  // namespace sardonyx::reference
