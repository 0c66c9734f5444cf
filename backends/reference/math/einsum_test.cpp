#include <cmath>
#include <limits>

#include "conformance/test_support.h"

namespace sardonyx::test {
namespace {

TEST(Einsum, RepeatsAnAxisOfOneBeforeItSums) {
  const Op dot("Einsum", {{"equation", "i,i"}});
  const Tensor infinity = f32({1}, {std::numeric_limits<double>::infinity()});
  EXPECT_TRUE(close(dot(f32({1}, {2}), f32({3}, {1, 2, 4})), f32({}, {14})));
  EXPECT_TRUE(close(dot(infinity, f32({2}, {2, -1})), f32({}, {std::nan("")})));
  EXPECT_TRUE(close(dot(infinity, f32({0}, {})), f32({}, {0})));
}

}  // namespace
}  // namespace sardonyx::test
