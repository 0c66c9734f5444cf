// Reading a tensor as a classifier's output, which is [classes], [batch, classes] or [batch, classes, 1, 1].
#pragma once

#include <cstdint>
#include <vector>

#include "sardonyx/tensor.h"

namespace sardonyx::tools {

struct ClassScore {
  std::int64_t index;
  double score;
};

/// 0 for a tensor of any other type or shape.
std::int64_t count_classes(const Tensor& tensor);

/// For a tensor that has classes.
std::int64_t count_rows(const Tensor& scores);

/// The row's `count` highest scores in falling order. Ties keep their order, and NaN comes last.
std::vector<ClassScore> best_classes(const Tensor& scores, std::int64_t row, std::int64_t count);

}  // namespace sardonyx::tools
