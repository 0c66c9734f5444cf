// GatherElements and ScatterElements are one walk over the indices, which pairs each with an element of the
// data.
#include "backends/onednn/bind/typed/claimers.h"
#include "core/elements.h"
#include "core/indexing/strided_walk.h"
#include "core/threads/parallel.h"
#include "ops/tensor/indexing.h"

namespace sardonyx::onednn {
namespace {

using ops::ScatterReduction;

class IndexWalk {
 public:
  IndexWalk(const Shape& data, const Shape& indices, int axis)
      : size_(data[axis]), stride_(strides_of(data)[axis]), walk_(indices, {strides_without(data, axis)}) {}

  int64_t size() const { return walk_.size(); }

  /// Calls `visit(position among the indices, offset in the data)`.
  template <class Visit>
  void for_each(const int64_t* indices, int64_t begin, int64_t end, const Visit& visit) const {
    walk_.for_each_run(begin, end, [&](const StridedWalk::Run& run) {
      const int64_t size = size_, stride = stride_, step = walk_.step(0), last = run.position + run.length;
      for (int64_t i = run.position, offset = run.offsets[0]; i < last; ++i, offset += step) {
        const int64_t index =
            indices[i] >= 0 && indices[i] < size ? indices[i] : ops::normalize_index(indices[i], size);
        visit(i, offset + index * stride);
      }
    });
  }

 private:
  static Shape strides_without(const Shape& shape, int axis) {
    Shape strides = strides_of(shape);
    strides[axis] = 0;
    return strides;
  }

  int64_t size_, stride_;
  StridedWalk walk_;
};

template <class T>
void gather(const IndexWalk& walk, const KernelCall& call) {
  parallel_for(walk.size(), kElementsPerTask, [&](int64_t begin, int64_t end) {
    walk.for_each(input_as<int64_t>(call, 1), begin, end,
                  [from = input_as<T>(call, 0), to = output_as<T>(call)](int64_t i, int64_t offset) {
                    to[i] = from[offset];
                  });
  });
}

// On one thread, since indices may repeat.
template <class T, bool Adds>
void scatter(const IndexWalk& walk, const KernelCall& call) {
  using Sum = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
  copy_elements(call.input(0), call.output(0));
  walk.for_each(input_as<int64_t>(call, 1), 0, walk.size(),
                [from = input_as<T>(call, 2), to = output_as<T>(call)](int64_t i, int64_t offset) {
                  to[offset] = Adds ? static_cast<T>(static_cast<Sum>(to[offset]) + static_cast<Sum>(from[i]))
                                    : from[i];
                });
}

}  // namespace

bool try_indexed_elements(Planner& planner, const Node& node) {
  const bool gathers = node.is("GatherElements");
  if (!gathers && !node.is("ScatterElements") && !node.is("Scatter")) return false;
  const ScatterReduction reduction = gathers ? ScatterReduction::None : node.op->as<ops::Scatter>().reduction;
  if (!planner.has_usable_size(node.inputs[0]) || !is_worth_binding(planner, node.inputs[1]) ||
      planner.graph()[node.inputs[1]].type.element != ElementType::Int64 ||
      (reduction != ScatterReduction::None && reduction != ScatterReduction::Add))
    return false;
  const Shape& data = planner.shape(node.inputs[0]);
  const int axis = normalize_axis(
      gathers ? node.op->as<ops::Gather>().axis : node.op->as<ops::Scatter>().axis, std::ssize(data));
  return with_number_type(planner.graph()[node.inputs[0]].type.element, [&]<class T>(T /*example*/) {
    const auto kernel = gathers                              ? gather<T>
                        : reduction == ScatterReduction::Add ? scatter<T, true>
                                                             : scatter<T, false>;
    Claim claim = claim_as_it_is(node, "indexed_elements");
    claim.run = [kernel, walk = IndexWalk(data, planner.shape(node.inputs[1]), axis)](
                    const KernelCall& call) { kernel(walk, call); };
    planner.add(std::move(claim));
  });
}

}  // namespace sardonyx::onednn
