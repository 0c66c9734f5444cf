#include "backends/onednn/bind/recurrent_cell.h"

#include <cmath>

#include "core/threads/parallel.h"

namespace sardonyx::onednn {
namespace {

using enum ElementOp;
using Rows = simd::Rows<float>;
using ConstRows = simd::Rows<const float>;

// Fewer multiplications than this are over before a second thread has started.
constexpr int64_t kMultiplicationsPerThread = 30'000;

// On fewer, the element-wise passes would cost more in calls than in arithmetic.
constexpr int64_t kUnitsAtOnce = 64;

int64_t panels_at_once(const Panels& panels) { return ceil_div(kUnitsAtOnce, panels.width); }

// A step for the hidden units of a group of panels. All its rows are as wide as that group.
class Units {
 public:
  Units(const RecurrentCell& cell, const RecurrentCell::Step& step, int64_t group)
      : cell_(cell),
        step_(step),
        first_(group * panels_at_once(cell.panels()) * cell.panels().width),
        count_(std::min(panels_at_once(cell.panels()) * cell.panels().width, cell.panels().n - first_)),
        next_(step.next.from(0, first_)),
        memory_(step.memory.from(0, first_)) {}

  void rnn() const { combine(Load, next_, activate(0, sum(0, step_.previous))); }

  void lstm() const {
    constexpr int kInput = 0, kOutput = 1, kForget = 2, kCell = 3;
    const Rows input = activate(0, sum(kInput, step_.previous));
    const Rows output = activate(0, sum(kOutput, step_.previous));
    combine(Mul, memory_, activate(0, sum(kForget, step_.previous)));
    combine(Add, memory_, combine(Mul, input, activate(1, sum(kCell, step_.previous))));
    combine(Mul, activate(2, combine(Load, next_, memory_)), output);
  }

  void gru_linear_before_reset() const {
    const Rows candidate =
        combine(Mul, recur(kHidden, step_.previous, {}), activate(0, sum(kReset, step_.previous)));
    update(combine(Add, candidate, step_.inputs.from(0, column_of(kHidden))));
  }

  // The other GRU multiplies by the whole of the reset state, so it takes two passes over the units.
  void gru_reset() const {
    combine(Mul, combine(Load, memory_, previous()), activate(0, sum(kReset, step_.previous)));
  }
  void gru_update() const { update(sum(kHidden, step_.memory)); }

 private:
  static constexpr int kUpdate = 0, kReset = 1, kHidden = 2;

  ConstRows previous() const { return step_.previous.from(0, first_); }
  int64_t column_of(int gate) const { return gate * cell_.panels().n + first_; }

  // (1 - z) * candidate + z * previous.
  void update(Rows candidate) const {
    static constexpr float kOne = 1;
    const Rows z = activate(0, sum(kUpdate, step_.previous));
    combine(Mul, combine(Load, next_, previous()), z);
    simd::apply({SubFrom}, z, step_.sequences, count_, {{&kOne, 0}, true});
    combine(Add, next_, combine(Mul, z, activate(1, candidate)));
  }

  // state Rᵀ + Rb + residual.
  Rows recur(int gate, ConstRows state, ConstRows residual) const {
    const Panels& panels = cell_.panels();
    const Rows result = step_.gates.from(0, column_of(gate));
    const simd::TileEpilogue epilogue{step_.bias != nullptr ? step_.bias + column_of(gate) : nullptr,
                                      residual};
    for (int64_t unit = 0; unit < count_; unit += panels.width) {
      cell_.weights[gate].multiply_panel(
          {state, step_.sequences, result.from(0, unit), epilogue.from(0, unit)},
          (first_ + unit) / panels.width);
    }
    return result;
  }

  Rows sum(int gate, ConstRows state) const {
    return recur(gate, state, step_.inputs.from(0, column_of(gate)));
  }

  Rows activate(int function, Rows x) const {
    if (std::isfinite(cell_.clip))
      simd::apply({Clip, -cell_.clip, cell_.clip}, x, step_.sequences, count_, {});
    simd::apply(cell_.activations[function], x, step_.sequences, count_, {});
    return x;
  }

  // In place in `x`.
  Rows combine(ElementOp op, Rows x, ConstRows y) const {
    simd::apply({op}, x, step_.sequences, count_, {y});
    return x;
  }

  const RecurrentCell& cell_;
  const RecurrentCell::Step& step_;
  int64_t first_;
  int64_t count_;
  Rows next_;
  Rows memory_;
};

}  // namespace

void RecurrentCell::advance(const Step& step, bool mirrored) const {
  const Panels& panels = this->panels();
  const auto for_all_units = [&](int gates, void (Units::*pass)() const) {
    const int64_t work = step.sequences * gates * panels.k * panels.width * panels_at_once(panels);
    parallel_for(ceil_div(panels.count(), panels_at_once(panels)), ceil_div(kMultiplicationsPerThread, work),
                 [&](int64_t begin, int64_t end) {
                   for (int64_t i = begin; i < end; ++i)
                     (Units(*this, step, mirrored ? begin + end - 1 - i : i).*pass)();
                 });
  };
  switch (kind) {
    case Kind::Rnn: return for_all_units(1, &Units::rnn);
    case Kind::Lstm: return for_all_units(4, &Units::lstm);
    case Kind::GruLinearBeforeReset: return for_all_units(3, &Units::gru_linear_before_reset);
    case Kind::Gru: for_all_units(1, &Units::gru_reset); return for_all_units(2, &Units::gru_update);
  }
}

}  // namespace sardonyx::onednn
