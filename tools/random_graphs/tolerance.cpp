#include "tools/random_graphs/tolerance.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/convert.h"
#include "core/type_set.h"
#include "tools/random_graphs/dice.h"

namespace sardonyx::random_graphs {
namespace {

enum class RunKind {
  OnAllNodes,
  /// Noise in an earlier node can move a value off the tie that it is on.
  OnSomeNodes,
  Cancelling,
  Unrounded,
};
constexpr std::pair<RunKind, int> kRunCounts[] = {
    {RunKind::OnAllNodes, 24}, {RunKind::OnSomeNodes, 24}, {RunKind::Cancelling, 1}, {RunKind::Unrounded, 4}};

constexpr double kTimesTheNoise = 4;

// These only pick elements, or give whole numbers.
bool is_exact(const Node& node) {
  static const std::set<std::string_view> names{"Abs",
                                                "Ceil",
                                                "Clip",
                                                "Compress",
                                                "Concat",
                                                "ConcatFromSequence",
                                                "ConstantOfShape",
                                                "DepthToSpace",
                                                "Expand",
                                                "Floor",
                                                "Gather",
                                                "GlobalMaxPool",
                                                "If",
                                                "Loop",
                                                "Max",
                                                "MaxPool",
                                                "Min",
                                                "Neg",
                                                "Pad",
                                                "ReduceMax",
                                                "ReduceMin",
                                                "Relu",
                                                "Scan",
                                                "SequenceAt",
                                                "Slice",
                                                "SpaceToDepth",
                                                "Split",
                                                "TopK",
                                                "Transpose",
                                                "Where",
                                                "Cast",
                                                "Dropout",
                                                "com.microsoft.nchwc.ReorderInput",
                                                "com.microsoft.nchwc.ReorderOutput"};
  return node.op->traits().view || names.contains(node.op->name());
}

enum class Noise {
  Random,
  /// All elements go up, or all go down. Chance seldom does that to the ties of a QuantizeLinear, and half of
  /// the means of two bytes are ties.
  OneWay,
  /// What is left of a cancellation becomes exactly 0, which chance never makes it.
  Cancelling,
};

// The error of a sum follows its terms, so the input's size counts as well as the result's.
void add_noise(Dice& dice, const Node& node, std::span<const Value* const> inputs, Noise noise,
               Tensor& result) {
  if (!kFloats.contains(result.type()) || is_exact(node)) return;
  const bool is_half = result.type() == ElementType::Float16;
  const double share = is_half ? 1e-3 : node.is("Conv") ? 5e-6 : 5e-7;
  // It also grows with their number, which tells in a long reduction.
  const auto terms = static_cast<double>(inputs[0]->tensor().size()) / static_cast<double>(result.size() + 1);
  // Below the smallest normal float16, rounding errors get no smaller.
  const double size = std::max({largest_element(result), largest_element(*inputs[0]), is_half ? 0x1p-14 : 0});
  const double reach = share * std::max(std::sqrt(terms) / 8, 1.0) * size;
  std::vector<double> numbers = widen<double>(result);
  const double shift = noise == Noise::OneWay && dice.coin() ? -reach : reach;
  for (double& x : numbers) {
    if (noise == Noise::Random) x += dice.uniform(-reach, reach);
    if (noise == Noise::OneWay) x += shift;
    if (noise == Noise::Cancelling && std::abs(x) <= reach) x = 0;
  }
  result = make_tensor<double>(result.type(), result.shape(), numbers);
}

// The fast backend computes float16 in float32, and a Cast to that passes the result on unrounded.
void undo_rounding(Dice& dice, const Graph& graph, const Node& node, std::span<const Value* const> inputs,
                   Tensor& result) {
  const auto computes_it = [&](const Node& producer) {
    return producer.output(0) == node.input(0) && !is_exact(producer);
  };
  if (!node.is("Cast") || inputs[0]->tensor().type() != ElementType::Float16 ||
      result.type() != ElementType::Float32 || std::ranges::none_of(graph.nodes, computes_it))
    return;
  std::vector<double> numbers = widen<double>(result);
  for (double& x : numbers) x *= 1 + dice.uniform(-0x1p-12, 0x1p-12);
  result = make_tensor<double>(result.type(), result.shape(), numbers);
}

// Where noise turns the sign of an infinity, a factor is so near 0 that it could be 0.
void spoil_turned_infinities(const Value& expected, Tensor& result) {
  if (!kFloats.contains(result.type()) || expected.shape() != result.shape()) return;
  const std::vector<double> wanted = widen<double>(expected.tensor());
  std::vector<double> numbers = widen<double>(result);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (std::isinf(numbers[i]) && numbers[i] == -wanted[i]) numbers[i] = NAN;
  }
  result = make_tensor<double>(result.type(), result.shape(), numbers);
}

std::vector<Tensor> tensors_of(const Value& value) {
  if (value.is_tensor()) return {value.tensor()};
  std::vector<Tensor> tensors;
  for (const Value& item : value.sequence().items) tensors.push_back(item.tensor());
  return tensors;
}

std::vector<double> elements_of(const Value& value) {
  std::vector<double> elements;
  for (const Tensor& tensor : tensors_of(value))
    std::ranges::copy(widen<double>(tensor), std::back_inserter(elements));
  return elements;
}

/// NaN is as near to NaN as an infinity is to itself, and infinitely far from all else.
double distance(double a, double b) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  return std::isnan(a - b) ? INFINITY : std::abs(a - b);
}

}  // namespace

double largest_element(const Value& value) {
  double largest = 0;
  if (!kFloats.contains(value.type().element)) return largest;
  for (const double x : elements_of(value)) {
    if (std::isfinite(x)) largest = std::max(largest, std::abs(x));
  }
  return largest;
}

conformance::Difference Tolerance::excess(ValueId value, const Value& actual) {
  const Value& expected = expected_[value];
  const double allowed = kShareOfLargest * largest_element(expected);
  conformance::Difference difference = conformance::first_difference(actual, expected, {0, allowed});
  if (!difference || actual.type() != expected.type()) return difference;
  const std::vector<Tensor> ours = tensors_of(actual), theirs = tensors_of(expected);
  if (!std::ranges::equal(ours, theirs,
                          [](const Tensor& a, const Tensor& b) { return a.shape() == b.shape(); }))
    return difference;

  const std::vector<double> found = elements_of(actual), wanted = elements_of(expected);
  std::vector<double> moved(wanted.size());
  for (const Values& run : noisy_runs()) {
    const std::vector<double> noisy = elements_of(run[value]);
    for (std::size_t i = 0; i < moved.size(); ++i)
      moved[i] = std::max(moved[i], distance(noisy[i], wanted[i]));
  }
  for (std::size_t i = 0; i < moved.size(); ++i) {
    if (distance(found[i], wanted[i]) > allowed + kTimesTheNoise * moved[i])
      return fmt::format("element {} is {}, expected {}, which noise moves by {}", i, found[i], wanted[i],
                         moved[i]);
  }
  return std::nullopt;
}

const std::vector<Values>& Tolerance::noisy_runs() {
  if (!noisy_runs_.empty()) return noisy_runs_;
  Dice dice(1);
  RunKind kind{};
  Stepwise noisy([&](const Node& node, std::span<const Value* const> inputs, Tensor& result) {
    const auto quantizes_it = [&](const Node& reader) {
      return reader.is("QuantizeLinear") && reader.input(0) == node.output(0);
    };
    switch (kind) {
      case RunKind::OnAllNodes: add_noise(dice, node, inputs, Noise::Random, result); break;
      case RunKind::OnSomeNodes:
        if (dice.coin())
          add_noise(dice, node, inputs,
                    std::ranges::any_of(graph_.nodes, quantizes_it) ? Noise::OneWay : Noise::Random, result);
        break;
      case RunKind::Cancelling:
        if (node.is("Sub") || node.is("Add")) add_noise(dice, node, inputs, Noise::Cancelling, result);
        break;
      case RunKind::Unrounded: undo_rounding(dice, graph_, node, inputs, result); break;
    }
    const auto is_this = [&](const Node& outer) { return &outer == &node; };
    if (node.outputs.size() == 1 && std::ranges::any_of(graph_.nodes, is_this))
      spoil_turned_infinities(expected_[node.outputs[0]], result);
  });
  for (const auto& [next_kind, count] : kRunCounts) {
    kind = next_kind;
    for (int run = 0; run < count; ++run) noisy_runs_.push_back(noisy.run(graph_, inputs_));
  }
  return noisy_runs_;
}

}  // namespace sardonyx::random_graphs
