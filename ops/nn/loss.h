#pragma once

#include <cstdint>
#include <optional>

namespace sardonyx::ops {

/// Of NegativeLogLikelihoodLoss and SoftmaxCrossEntropyLoss.
struct Loss {
  enum class Reduction { Mean, Sum, None };

  Reduction reduction;
  /// A target that adds nothing to the loss. It need not be a class.
  std::optional<std::int64_t> ignore_index;
};

}  // namespace sardonyx::ops
