#include "ops/math/logic.h"

#include <algorithm>
#include <functional>

#include "backends/reference/families.h"
#include "backends/reference/math/elementwise.h"
#include "backends/reference/memory_budget.h"
#include "core/indexing/cells.h"
#include "core/threads/parallel.h"
#include "core/type_set.h"
#include "ops/math/arithmetic.h"

namespace sardonyx::reference {
namespace {

template <class Compare>
void compare(const ops::Binary& op, const KernelCall& call) {
  combine_numbers(call, op.legacy_axis, Compare{});
}

void equal_strings(const ops::Binary& op, const KernelCall& call) {
  const Tensor &a = call.input(0), &b = call.input(1);
  Tensor& result = call.output(0);
  const Shape b_shape =
      op.legacy_axis ? align_at_axis(b.shape(), result.rank(), static_cast<int>(*op.legacy_axis)) : b.shape();
  const BroadcastPlan plan(result.shape(), {a.shape(), b_shape});
  const auto left = a.data<std::string>(), right = b.data<std::string>();
  const auto same = result.mutable_data<bool>();
  plan.for_each_run(0, plan.size(), [&](const StridedWalk::Run& run) {
    for (int64_t i = 0; i < run.length; ++i) {
      same[run.position + i] =
          left[run.offsets[0] + i * plan.step(0)] == right[run.offsets[1] + i * plan.step(1)];
    }
  });
}

void equal(const ops::Binary& op, const KernelCall& call) {
  if (call.input(0).type() == ElementType::String) return equal_strings(op, call);
  compare<std::equal_to<>>(op, call);
}

// Signed integers and bools have the same bits as uint64 does, once narrowed.
template <class Combine>
void bitwise(const ops::Binary& op, const KernelCall& call) {
  combine_inputs<uint64_t>(call, op.legacy_axis, Combine{});
}

template <class Invert>
void invert(const KernelCall& call) {
  map_elements<uint64_t>(call.input(0), call.output(0), Invert{});
}

// A negative distance is read as a huge one, which leaves only what the sign bit fills in.
void bit_shift(const ops::BitShift& op, const KernelCall& call) {
  const bool is_signed = kSignedIntegers.contains(call.input(0).type());
  combine_inputs<uint64_t>(call, std::nullopt, [=](uint64_t bits, uint64_t distance) -> uint64_t {
    if (is_signed && !op.left) return static_cast<int64_t>(bits) >> std::min<uint64_t>(distance, 63);
    if (distance >= 64) return 0;
    return op.left ? bits << distance : bits >> distance;
  });
}

/// Where moves elements without looking at them, so it needs only their width.
template <class Element>
void select_elements(const KernelCall& call) {
  const Tensor &condition = call.input(0), &x = call.input(1), &y = call.input(2);
  Tensor& result = call.output(0);
  const BroadcastPlan plan(result.shape(), {condition.shape(), x.shape(), y.shape()});
  const auto select_run = [&](const StridedWalk::Run& run) {
    const std::byte* chosen = condition.bytes().data() + run.offsets[0];
    const Element* if_true = reinterpret_cast<const Element*>(x.bytes().data()) + run.offsets[1];
    const Element* if_false = reinterpret_cast<const Element*>(y.bytes().data()) + run.offsets[2];
    Element* target = reinterpret_cast<Element*>(result.mutable_bytes().data()) + run.position;
    const std::array steps{plan.step(0), plan.step(1), plan.step(2)};
    for (int64_t i = 0; i < run.length; ++i) {
      target[i] = chosen[i * steps[0]] != std::byte{0} ? if_true[i * steps[1]] : if_false[i * steps[2]];
    }
  };
  parallel_for(plan.size(), kElementsPerTask,
               [&](int64_t begin, int64_t end) { plan.for_each_run(begin, end, select_run); });
}

void where(const KernelCall& call) {
  with_cell_of(call.output(0).type(), [&]<class Cell>() { select_elements<Cell>(call); });
}

}  // namespace

Family logic_kernels() {
  return {
      {"Equal", kernel<equal>},
      {"Less", kernel<compare<std::less<>>>},
      {"Greater", kernel<compare<std::greater<>>>},
      {"LessOrEqual", kernel<compare<std::less_equal<>>>},
      {"GreaterOrEqual", kernel<compare<std::greater_equal<>>>},
      {"And", kernel<bitwise<std::bit_and<>>>},
      {"Or", kernel<bitwise<std::bit_or<>>>},
      {"Xor", kernel<bitwise<std::bit_xor<>>>},
      {"Not", kernel<invert<std::logical_not<>>>},
      {"BitwiseAnd", kernel<bitwise<std::bit_and<>>>},
      {"BitwiseOr", kernel<bitwise<std::bit_or<>>>},
      {"BitwiseXor", kernel<bitwise<std::bit_xor<>>>},
      {"BitwiseNot", kernel<invert<std::bit_not<>>>},
      {"BitShift", kernel<bit_shift>},
      {"Where", repeating_kernel<where>},
  };
}

}  // namespace sardonyx::reference
