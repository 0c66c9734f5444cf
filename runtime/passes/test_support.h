// For the tests of passes:
//
//   const Rewritten model("(float[2] x) => (y) { s = Sigmoid(x) y = Mul(x, s) }");
//   EXPECT_EQ(model.operators(), "Swish");
//   EXPECT_TRUE(model.agrees());
#pragma once

#include <gtest/gtest.h>

#include "runtime/passes/pass_log.h"
#include "sardonyx/model.h"

namespace sardonyx::test {

class Rewritten {
 public:
  /// A graph in ONNX's text syntax, without its name.
  explicit Rewritten(std::string_view graph, int opset = 21);

  /// What the passes leave, as in "Conv Relu".
  const std::string& operators() const { return operators_; }
  /// Why each near miss of that pass stays.
  std::vector<std::string> refusals(std::string_view pass) const;
  /// Whether both backends give the same for seeded inputs, with this size for each axis that has none.
  testing::AssertionResult agrees(int64_t open_size = 3) const;

 private:
  Model model_;
  passes::PassLog log_;
  std::string operators_;
};

}  // namespace sardonyx::test
