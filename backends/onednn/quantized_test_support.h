#pragma once

#include "backends/onednn/seeded_test_support.h"
#include "core/convert.h"

namespace sardonyx::test {

/// For tests that draw quantised operands.
class QuantizedTest : public SeededTest {
 protected:
  QuantizedTest() : SeededTest(1) {}

  ElementType byte_type() { return coin() ? ElementType::Int8 : ElementType::UInt8; }

  /// Half are at the ends of the range, where other kernels saturate.
  Tensor levels(ElementType type, const Shape& shape) {
    Ints values(element_count(shape));
    for (int64_t& value : values)
      value = (coin() ? between(0, 255) : 255 * between(0, 1)) - (type == ElementType::Int8 ? 128 : 0);
    return make_tensor<int64_t>(type, shape, values);
  }
};

}  // namespace sardonyx::test
