// The comparisons and the other operators of two operands use `Binary`, from ops/math/arithmetic.h.
#pragma once

namespace sardonyx::ops {

struct BitShift {
  bool left = false;
};

}  // namespace sardonyx::ops
