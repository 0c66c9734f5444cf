// The best few along the last axis.
#include "ops/tensor/selection.h"

#include <algorithm>

#include "backends/onednn/bind/typed/claimers.h"
#include "backends/reference/math/scalar_arithmetic.h"
#include "backends/reference/tensor/find_best.h"
#include "core/threads/parallel.h"
#include "ops/math/reduction.h"
#include "ops/nn/softmax.h"

namespace sardonyx::onednn {
namespace {

/// For a short line, where a branch would be mispredicted at every other element. NaN wins.
template <bool Largest, class T>
int64_t best_position(std::span<const T> line) {
  using reference::scalar::is_nan;
  int64_t best = 0;
  T bar = line[0];
  bool has_nan = false;
  for (int64_t i = 0; i < std::ssize(line); ++i) {
    best += (i - best) * static_cast<int64_t>(Largest ? line[i] > bar : line[i] < bar);
    bar = Largest ? std::max(bar, line[i]) : std::min(bar, line[i]);
    has_nan |= is_nan(line[i]);
  }
  return has_nan ? std::ranges::find_if(line, is_nan) - line.begin() : best;
}

struct Selection {
  /// TopK's two, ArgMax's and ArgMin's, and Hardmax's.
  enum class Result : std::uint8_t { ValuesAndPositions, Position, OneHot };

  int64_t length, k;
  bool largest;
  Result result;

  template <class T>
  void choose(std::span<const T> line, Ints& best) const {
    constexpr int64_t kShortLine = 64;
    // TopK sorts NaN above every number, and ArgMin chooses it too.
    const bool nan_wins = largest || result == Result::Position;
    if (k == 1 && nan_wins && length <= kShortLine) {
      best[0] = largest ? best_position<true>(line) : best_position<false>(line);
    } else {
      (largest ? reference::find_best<true, T> : reference::find_best<false, T>)(line, k, nan_wins, best);
    }
  }

  template <class T>
  void write_values(std::span<const T> line, const Ints& best, int64_t row, T* values) const {
    if (result == Result::OneHot) {
      std::fill_n(values + row * length, length, T{0});
      values[row * length + best.front()] = 1;
    } else {
      std::ranges::transform(best, values + row * k, [&](int64_t i) { return line[i]; });
    }
  }

  template <class T>
  void run(const KernelCall& call) const {
    const std::span<const T> x = call.input(0).data<T>();
    T* const values = result != Result::Position ? output_as<T>(call) : nullptr;
    const int positions_output = values != nullptr ? 1 : 0;
    int64_t* const positions =
        call.has_output(positions_output) ? output_as<int64_t>(call, positions_output) : nullptr;
    parallel_for(std::ssize(x) / length, grain_for(length), [&](int64_t begin, int64_t end) {
      Ints best(1);
      for (int64_t row = begin; row < end; ++row) {
        const std::span<const T> line = x.subspan(row * length, length);
        choose(line, best);
        for (int64_t i = 0; i < k && positions != nullptr; ++i) positions[row * k + i] = best[i];
        if (values != nullptr) write_values(line, best, row, values);
      }
    });
  }
};

/// Empty unless the node selects along its last axis.
std::optional<Selection> selection_of(const Planner& planner, const Node& node) {
  using enum Selection::Result;
  const Shape& shape = planner.shape(node.inputs[0]);
  const auto split_at = [&](int64_t axis) {
    return split_at_axis(shape, normalize_axis(axis, std::ssize(shape)));
  };
  const auto along = [&](AxisSplit split, bool largest,
                         Selection::Result result) -> std::optional<Selection> {
    if (split.inner != 1) return std::nullopt;
    return Selection{
        split.length,
        result == ValuesAndPositions ? element_count(planner.shape(node.outputs[0])) / split.outer : 1,
        largest, result};
  };
  if (node.is("Hardmax")) return along(node.op->as<ops::Softmax>().split(shape), true, OneHot);
  if (node.is("TopK"))
    return along(split_at(node.op->as<ops::TopK>().axis), node.op->as<ops::TopK>().largest,
                 ValuesAndPositions);
  const auto& op = node.op->as<ops::ArgExtreme>();
  return op.select_last_index ? std::nullopt : along(split_at(op.axis), node.is("ArgMax"), Position);
}

}  // namespace

bool try_selection(Planner& planner, const Node& node) {
  if (!node.is("TopK") && !node.is("ArgMax") && !node.is("ArgMin") && !node.is("Hardmax")) return false;
  if (!is_worth_binding(planner, node.inputs[0]) || !planner.has_usable_size(node.outputs[0])) return false;
  const std::optional<Selection> selection = selection_of(planner, node);
  return selection &&
         with_number_type(planner.graph()[node.inputs[0]].type.element, [&]<class T>(T /*example*/) {
           Claim claim = claim_as_it_is(node, "selection");
           claim.run = [chosen = *selection](const KernelCall& call) { chosen.run<T>(call); };
           planner.add(std::move(claim));
         });
}

}  // namespace sardonyx::onednn
