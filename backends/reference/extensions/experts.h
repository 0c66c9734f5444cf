// What a mixture of experts does around its products.
#pragma once

#include <span>
#include <vector>

#include "backends/kernel_call.h"
#include "ops/extensions/experts.h"

namespace sardonyx::reference {

struct Route {
  int64_t token;
  double weight;
};

/// For each expert.
std::vector<std::vector<Route>> route_tokens(const ops::MoE& op, const KernelCall& call);

/// `given` is null for the middle of the range. The layer has `outputs` rows for each expert.
int zero_point_of(const ops::ExpertLayer& layer, const Tensor* given, int64_t expert, int64_t outputs,
                  int64_t row, int64_t block);

/// One token's input of the second layer, from its result of the first. `y` starts as that of the third, or
/// as ones.
void activate_row(const ops::MoE& op, std::span<const double> first, std::span<double> y);

}  // namespace sardonyx::reference
