// Holds the oneDNN backend against the reference backend on graphs made in a test.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "conformance/test_support.h"

namespace sardonyx::test {

/// Before AVX2, oneDNN's threadpool build has only scalar loops for products and for most convolutions.
bool has_fast_primitives();

/// A graph with seeded inputs.
class DifferentialTest : public GraphBuilder {
 public:
  using GraphBuilder::GraphBuilder;

  ValueId feed(const Tensor& tensor);
  ValueId feed(Shape shape, float low = -1, float high = 1) {
    return feed(random(std::move(shape), ++seed_, low, high));
  }
  ValueId weights(Shape shape, float low = -1, float high = 1) {
    return constant(random(std::move(shape), ++seed_, low, high));
  }
  ValueId number(double value) { return constant(f32({}, {value})); }
  /// An image that reaches the next node channels last, as it does behind a Conv.
  ValueId channels_last(const Shape& shape);

  /// Makes `result` an output and runs both backends, the fast one on 1, 2, 3, 7 and 32 threads. The results
  /// must agree within `tolerance` of the largest finite one. No `ref` primitive may be used, and no node be
  /// refused.
  testing::AssertionResult agrees(ValueId result, double tolerance = 1e-5);
  /// Lets `agrees` pass although the fast backend refuses this operator, or gives a reason with these words.
  void allow_refusal(std::string_view operator_or_reason) { refusable_.push_back(operator_or_reason); }

  void set_precision(Precision precision) { precision_ = precision; }

  const std::vector<NamedValue>& inputs() const { return inputs_; }

  // About the steps that the fast backend took.

  const std::vector<Step>& steps() const { return steps_; }
  /// Of the last step that computes a node of that operator.
  const Step& step_of(std::string_view op) const;
  /// Without the instruction set: "winograd".
  std::string kernel_of(std::string_view op) const;
  /// Steps that only change a layout.
  int conversions() const;

 private:
  std::vector<NamedValue> inputs_;
  std::vector<Step> steps_;
  std::vector<std::string_view> refusable_;
  unsigned seed_ = 0;
  Precision precision_ = Precision::Full;
};

}  // namespace sardonyx::test
