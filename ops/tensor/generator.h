#pragma once

#include <optional>

#include "core/constant.h"
#include "core/shape.h"

namespace sardonyx::ops {

/// The operator Constant, whichever attribute held its value.
struct Literal {
  ConstantPtr value;
};

struct ConstantOfShape {
  /// Has one element.
  ConstantPtr value;
};

struct EyeLike {
  std::optional<ElementType> type;
  /// How far above the main diagonal the ones are.
  int64_t diagonal;
};

struct OneHot {
  int64_t axis;
  /// Otherwise a negative index selects nothing.
  bool negative_counts_from_end;
};

}  // namespace sardonyx::ops
