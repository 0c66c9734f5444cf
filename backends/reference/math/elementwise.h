// The driver of element-wise kernels. It cuts the output into blocks that fit the first-level cache, and
// shares them out among the threads. For each block the operands are widened to a compute type, combined, and
// narrowed into the output, so nothing is allocated and each formula is compiled once for each compute type:
//
//   combine_inputs<double>(call, std::nullopt, [](double a, double b) { return a + b; });
#pragma once

#include <array>
#include <optional>
#include <span>

#include "backends/kernel_call.h"
#include "core/convert.h"
#include "core/function_ref.h"
#include "core/indexing/broadcast.h"
#include "core/small_float.h"

namespace sardonyx::reference {

inline constexpr int64_t kBlockElements = 512;

/// Room for one block, on the stack and not initialised.
template <class T>
class BlockBuffer {
 public:
  std::span<T> first(std::size_t count) { return {values_.data(), count}; }

 private:
  std::array<T, kBlockElements> values_;
};

/// Reads a tensor as if it had been broadcast to a result's shape.
class BroadcastOperand {
 public:
  /// Lines the operand's axes up with those of `result` from `first_axis` on, or else with the last ones.
  BroadcastOperand(const Tensor& tensor, ShapeView result, std::optional<int64_t> first_axis = std::nullopt);

  /// Fills `block` with what belongs to the result's elements from `position` on.
  template <ComputeType T>
  void read(int64_t position, std::span<T> block) const;

 private:
  const Tensor& tensor_;
  BroadcastPlan plan_;
};

/// `compute(position, block)` gives the elements of `result` from `position` on. It is called from all
/// threads.
template <ComputeType T>
void compute_blocks(Tensor& result, FunctionRef<void(int64_t, std::span<T>)> compute,
                    FloatRounding rounding = {});

template <ComputeType T, class Function>
void map_elements(const Tensor& x, Tensor& result, const Function& function, FloatRounding rounding = {}) {
  const auto compute = [&](int64_t position, std::span<T> block) {
    widen(x, position, block);
    for (T& value : block) value = function(value);
  };
  compute_blocks<T>(result, compute, rounding);
}

/// Sets each element of `block` to `function` of itself and the operand's element, read as an `Other`.
template <ComputeType Other, class T, class Function>
void combine_block(std::span<T> block, const BroadcastOperand& operand, int64_t position,
                   const Function& function) {
  BlockBuffer<Other> buffer;
  const std::span<Other> others = buffer.first(block.size());
  operand.read(position, others);
  const Other* other = others.data();
  for (T& value : block) value = function(value, *other++);
}

/// Combines inputs 0 and 1, read as `T` and `Other`, into the output. `first_axis` places input 1.
template <ComputeType T, ComputeType Other = T, class Function>
void combine_inputs(const KernelCall& call, std::optional<int64_t> first_axis, const Function& function) {
  Tensor& result = call.output(0);
  const BroadcastOperand a(call.input(0), result.shape()), b(call.input(1), result.shape(), first_axis);
  compute_blocks<T>(result, [&](int64_t position, std::span<T> block) {
    a.read(position, block);
    combine_block<Other>(block, b, position, function);
  });
}

/// The same in the inputs' own compute type, for a `function` that takes any.
template <class Function>
void combine_numbers(const KernelCall& call, std::optional<int64_t> first_axis, const Function& function) {
  with_compute_type(call.input(0).type(), [&]<class T>() { combine_inputs<T>(call, first_axis, function); });
}

/// Applies `function` to input 0 in double.
template <class Function>
void map_floats(const KernelCall& call, const Function& function) {
  map_elements<double>(call.input(0), call.output(0), function);
}

/// Applies `function` to input 0 in its own compute type.
template <class Function>
void map_numbers(const KernelCall& call, const Function& function) {
  with_compute_type(call.input(0).type(),
                    [&]<class T>() { map_elements<T>(call.input(0), call.output(0), function); });
}

/// The kernel of an operator that has no attributes and is one formula.
template <auto Formula>
void float_formula(const KernelCall& call) {
  map_floats(call, [](double x) { return Formula(x); });
}

template <auto Formula>
void number_formula(const KernelCall& call) {
  map_numbers(call, Formula);
}

}  // namespace sardonyx::reference
