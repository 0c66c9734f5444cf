// Comparisons, logic, arithmetic and Cast on integers, booleans and float64. Floats of 16 bits pass through
// float32, a block at a time.
#include "backends/onednn/kernels/typed/elementwise.h"

#include <array>

#include "backends/onednn/bind/typed/claimers.h"
#include "backends/onednn/kernels/attention/rows.h"
#include "core/indexing/broadcast.h"
#include "core/memory.h"
#include "core/threads/parallel.h"
#include "core/type_set.h"
#include "ops/math/logic.h"
#include "ops/math/math.h"

namespace sardonyx::onednn {
namespace {

using simd::ElementLoop;
using simd::ElementRun;

constexpr int64_t kBlock = 1024;
using Block = std::array<float, kBlock>;

ElementType computed_as(ElementType type) { return kHalfFloats.contains(type) ? ElementType::Float32 : type; }

class TypedElementwise {
 public:
  TypedElementwise(ElementLoop loop, BroadcastPlan plan, int operands)
      : loop_(loop), plan_(std::move(plan)), operands_(operands) {}

  void operator()(const KernelCall& call) const {
    const bool has_halves =
        kHalfFloats.contains(call.input(0).type()) || kHalfFloats.contains(call.output(0).type());
    parallel_for(plan_.size(), 2 * kElementsPerTask, [&](int64_t begin, int64_t end) {
      plan_.for_each_run(begin, end, [&](const StridedWalk::Run& run) {
        for (int64_t done = 0, step = has_halves ? kBlock : run.length; done < run.length; done += step)
          compute(call, run, done, std::min(step, run.length - done));
      });
    });
  }

 private:
  ElementRun operand(const KernelCall& call, int index, int64_t offset, int64_t count, float* spare) const {
    const Tensor& tensor = call.input(index);
    const ElementRun stored{tensor.bytes().data() + offset * element_size(tensor.type()),
                            plan_.step(index) == 0};
    if (!kHalfFloats.contains(tensor.type())) return stored;
    simd::read_floats(tensor.type(), stored.data, stored.repeats ? 1 : count, spare);
    return {reinterpret_cast<const std::byte*>(spare), stored.repeats};
  }

  void compute(const KernelCall& call, const StridedWalk::Run& run, int64_t done, int64_t count) const {
    const ElementType type = call.output(0).type();
    std::byte* const to = call.output(0).mutable_bytes().data() + (run.position + done) * element_size(type);
    alignas(kAlignment) Block first, second, results;
    const bool only_widens = loop_ == nullptr && type == ElementType::Float32;
    const ElementRun a = operand(call, 0, run.offsets[0] + done * plan_.step(0), count,
                                 only_widens ? reinterpret_cast<float*>(to) : first.data());
    if (only_widens) return;
    const ElementRun b =
        operands_ == 1 ? a : operand(call, 1, run.offsets[1] + done * plan_.step(1), count, second.data());
    if (!kHalfFloats.contains(type)) return loop_(a, b, to, count);
    if (loop_ != nullptr) loop_(a, b, reinterpret_cast<std::byte*>(results.data()), count);
    simd::write_floats(loop_ != nullptr ? results.data() : reinterpret_cast<const float*>(a.data), count,
                       type, to);
  }

  /// Null for a Cast between floats of 32 and 16 bits.
  ElementLoop loop_;
  BroadcastPlan plan_;
  int operands_;
};

ElementLoop loop_of(const Node& node, ElementType type) {
  if (node.is("BitShift")) return simd::find_shift(type, node.op->as<ops::BitShift>().left);
  if (node.is("IsInf")) {
    const auto [negative, positive] = node.op->as<ops::IsInf>();
    if (!negative || !positive) return nullptr;
  }
  return simd::find_loop(node.op->name(), type, node.own_input_count());
}

}  // namespace

bool try_typed_elementwise(Planner& planner, const Node& node) {
  const bool is_cast = node.is("Cast") || node.is("CastLike");
  const int operands = is_cast ? 1 : node.own_input_count();
  // Before opset 7, operands broadcast in another way.
  if (node.opset < 7 || operands == 0 || !is_worth_binding(planner, node.output(0)) ||
      !planner.has_usable_size(node.inputs[0]))
    return false;
  const ElementType from = planner.graph()[node.inputs[0]].type.element,
                    to = planner.graph()[node.outputs[0]].type.element;
  // Through float32, a wider number would be rounded twice.
  if (is_cast && (from == to || (kHalfFloats.contains(to) && element_size(computed_as(from)) > 1 &&
                                 computed_as(from) != ElementType::Float32)))
    return false;
  const ElementLoop loop =
      is_cast ? simd::find_conversion(computed_as(from), computed_as(to)) : loop_of(node, computed_as(from));
  if (loop == nullptr) return false;

  Claim claim{.nodes = {&node}, .outputs = {{node.outputs[0]}}, .kernel = "typed_elementwise"};
  std::vector<Shape> shapes;
  shapes.reserve(static_cast<std::size_t>(operands));
  for (int i = 0; i < operands; ++i)
    shapes.push_back(planner.shape(claim.inputs.emplace_back(node.inputs[i]).value));
  const bool keeps_floats = is_cast && computed_as(from) == computed_as(to);
  claim.run =
      TypedElementwise(keeps_floats ? nullptr : loop, {planner.shape(node.outputs[0]), shapes}, operands);
  planner.add(std::move(claim));
  return true;
}

}  // namespace sardonyx::onednn
