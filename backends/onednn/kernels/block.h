#pragma once

#include <cstdint>

namespace sardonyx::onednn {

/// A rectangle of a result that is seen as a matrix.
struct Block {
  std::int64_t row;
  std::int64_t rows;
  std::int64_t column;
  std::int64_t columns;
};

}  // namespace sardonyx::onednn
