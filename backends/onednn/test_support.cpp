#include "backends/onednn/test_support.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <stdexcept>

#include "backends/onednn/kernels/target.h"
#include "core/convert.h"

namespace sardonyx::test {
namespace {

double largest_finite(const Value& value) {
  double largest = 0;
  for (const double x : widen<double>(value.tensor()))
    largest = std::isfinite(x) ? std::max(largest, std::abs(x)) : largest;
  return largest;
}

}  // namespace

bool has_fast_primitives() { return onednn::simd::target() != onednn::simd::Target::Baseline; }

ValueId DifferentialTest::feed(const Tensor& tensor) {
  inputs_.push_back({"input_" + std::to_string(inputs_.size()), tensor});
  return input_like(inputs_.back().name, tensor);
}

ValueId DifferentialTest::channels_last(const Shape& shape) {
  Shape stored = shape;
  std::rotate(stored.begin() + 1, stored.begin() + 2, stored.end());
  Ints order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  // The pooling keeps the Transpose from being merged into what follows.
  return node("MaxPool", {node("Transpose", {feed(stored)}, {{"perm", order}})},
              {{"kernel_shape", Ints(shape.size() - 2, 1)}});
}

testing::AssertionResult DifferentialTest::agrees(ValueId result, double tolerance) {
  output(result);
  const Model model = model_of(*this);
  const Outputs expected = model.compile({.backend = Backend::Reference}).session().run(inputs_);
  for (const int threads : {1, 3, 7, 32, 2}) {
    const auto record = [&](const Step& step, double /*milliseconds*/) { steps_.push_back(step); };
    Session session = model.compile({.backend = Backend::OneDnn, .threads = threads, .precision = precision_})
                          .session({.observer = record});
    if (threads == 2) session.run(inputs_);
    steps_.clear();
    const Outputs actual = session.run(inputs_);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      auto same = close(actual[i], expected[i], 0, tolerance * largest_finite(expected[i]));
      if (!same) return same << " in output " << i << " on " << threads << " threads";
    }
  }
  if (!has_fast_primitives()) allow_refusal("oneDNN has no fast kernel");
  for (const Step& step : steps_) {
    const auto allows = [&](std::string_view words) {
      return step.kernel == words || step.note.find(words) != std::string::npos;
    };
    if (step.kernel.starts_with("ref")) return testing::AssertionFailure() << "a step uses " << step.kernel;
    if (step.backend == "reference" && step.kernel != "view" && std::ranges::none_of(refusable_, allows))
      return testing::AssertionFailure() << "the fast backend refuses " << step.kernel << ": " << step.note;
  }
  return testing::AssertionSuccess();
}

const Step& DifferentialTest::step_of(std::string_view op) const {
  for (const Step& step : std::views::reverse(steps_)) {
    if (std::ranges::find(step.operators, op) != step.operators.end()) return step;
  }
  throw std::logic_error("no step computes " + std::string(op));
}

std::string DifferentialTest::kernel_of(std::string_view op) const {
  const std::string& kernel = step_of(op).kernel;
  return kernel.substr(0, kernel.find(':'));
}

int DifferentialTest::conversions() const {
  return static_cast<int>(std::ranges::count_if(steps_, [](const Step& step) { return step.nodes.empty(); }));
}

}  // namespace sardonyx::test
