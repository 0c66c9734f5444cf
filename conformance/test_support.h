// What tests of operators and backends share:
//
//   EXPECT_TRUE(close(Op("Softmax", {{"axis", 0}}).opset(11)(f32({2}, {0, 0})), f32({2}, {0.5, 0.5})));
//   EXPECT_TRUE(fails_with("axis 5", [] { Op("Softmax", {{"axis", 5}})(f32({2}, {0, 0})); }));
//   EXPECT_EQ(inferred(builder, y), "[batch, 10]");
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <vector>

#include "core/function_ref.h"
#include "core/shape.h"
#include "graph/builder.h"
#include "sardonyx/sardonyx.h"

namespace sardonyx::test {

/// Of any real type.
Tensor tensor(ElementType type, Shape shape, const std::vector<double>& values);
Tensor f32(Shape shape, const std::vector<double>& values);
Tensor i64(Shape shape, const Ints& values);
/// A vector, as for a shape or a list of axes.
Tensor ints(const Ints& values);
Tensor strings(Shape shape, const Strings& values);
/// float32 1, 2, 3 and so on.
Tensor ramp(Shape shape);
/// Seeded float32 values, uniform between `low` and `high`.
Tensor random(Shape shape, unsigned seed, float low = -1, float high = 1);

/// Kinds, types, shapes and integers must be equal, and floats within `absolute + relative * |expected|`.
testing::AssertionResult close(const Value& actual, const Value& expected, double relative = 1e-5,
                               double absolute = 1e-7);
/// `action` must throw an `Error` whose message contains `text`.
testing::AssertionResult fails_with(std::string_view text, FunctionRef<void()> action);

Model model_of(const GraphBuilder& builder);
/// Runs the graph once, with `inputs` in the order of its inputs.
std::vector<Value> run(const GraphBuilder& builder, const std::vector<Value>& inputs,
                       Backend backend = Backend::Reference);
/// The shape that `Model::infer_shapes` finds, as "[batch, 10]", or "unknown rank".
std::string inferred(const GraphBuilder& builder, ValueId value);

/// One node, run on the reference backend.
class Op {
 public:
  explicit Op(std::string name, Attributes attributes = {})
      : name_(std::move(name)), attributes_(std::move(attributes)) {}

  Op opset(int version) const;

  /// An empty `Value` leaves that input out.
  std::vector<Value> run(const std::vector<Value>& inputs, int output_count) const;

  template <class... Inputs>
  Value operator()(const Inputs&... inputs) const {
    return run({Value(inputs)...}, 1).front();
  }

 private:
  std::string name_;
  Attributes attributes_;
  int opset_ = kLatestOpset;
};

}  // namespace sardonyx::test
