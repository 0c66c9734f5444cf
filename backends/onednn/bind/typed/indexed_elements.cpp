// GatherElements and the scatters are one walk over the indices, which pairs each update or result with an
// element of the data.
#include "backends/onednn/bind/typed/claimers.h"
#include "backends/reference/math/scalar_arithmetic.h"
#include "core/elements.h"
#include "core/indexing/cells.h"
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

  /// For ScatterND, whose indices name slices by their first `depth` coordinates.
  IndexWalk(const Shape& data, int64_t depth, int64_t slices)
      : leading_(data.begin(), data.begin() + depth),
        stride_(element_count(ShapeView(data).subspan(depth))),
        walk_(Shape{slices}, {{0}}) {}

  int64_t size() const { return walk_.size(); }

  /// Calls `visit(position among the updates or results, offset in the data)`.
  template <class Visit>
  void for_each(const Tensor& indices, int64_t begin, int64_t end, const Visit& visit) const {
    walk_.for_each_run(begin, end, [&](const StridedWalk::Run& run) {
      indices.type() == ElementType::Int64 ? visit_run(indices.data<int64_t>().data(), run, visit)
                                           : visit_run(indices.data<std::int32_t>().data(), run, visit);
    });
  }

 private:
  // `visit` is a copy, which stores cannot be taken to change.
  template <class Index, class Visit>
  void visit_run(const Index* indices, const StridedWalk::Run& run, const Visit visit) const {
    if (!leading_.empty()) return visit_slices(indices, run, visit);
    const int64_t size = size_, stride = stride_, step = walk_.step(0), last = run.position + run.length;
    const auto checked = [=](int64_t index) {
      return static_cast<std::uint64_t>(index) < static_cast<std::uint64_t>(size)
                 ? index
                 : ops::normalize_index(index, size);
    };
    int64_t offset = run.offsets[0];
    if (stride == 1 && step == 0) {  // Along the last axis.
#pragma GCC unroll 4
      for (int64_t i = run.position; i < last; ++i) visit(i, offset + checked(indices[i]));
      return;
    }
    for (int64_t i = run.position; i < last; ++i, offset += step)
      visit(i, offset + checked(indices[i]) * stride);
  }

  template <class Index, class Visit>
  void visit_slices(const Index* indices, const StridedWalk::Run& run, const Visit visit) const {
    indices += run.position * std::ssize(leading_);
    for (int64_t slice = run.position, length = stride_; slice < run.position + run.length; ++slice) {
      int64_t target = 0;
      for (const int64_t size : leading_) target = target * size + ops::normalize_index(*indices++, size);
      for (int64_t i = 0; i < length; ++i) visit(slice * length + i, target * length + i);
    }
  }

  static Shape strides_without(const Shape& shape, int axis) {
    Shape strides = strides_of(shape);
    strides[axis] = 0;
    return strides;
  }

  /// Of ScatterND alone.
  Shape leading_;
  int64_t size_ = 0, stride_;
  StridedWalk walk_;
};

using Kernel = void (*)(const IndexWalk&, const KernelCall&);

template <class Cell>
void gather(const IndexWalk& walk, const KernelCall& call) {
  parallel_for(walk.size(), kElementsPerTask, [&](int64_t begin, int64_t end) {
    walk.for_each(call.input(1), begin, end,
                  [from = input_as<Cell>(call, 0), to = output_as<Cell>(call)](int64_t i, int64_t offset) {
                    to[i] = from[offset];
                  });
  });
}

// On one thread, since indices may repeat.
template <class T, auto Combine>
void scatter(const IndexWalk& walk, const KernelCall& call) {
  copy_elements(call.input(0), call.output(0));
  walk.for_each(call.input(1), 0, walk.size(),
                [from = input_as<T>(call, 2), to = output_as<T>(call)](int64_t i, int64_t offset) {
                  to[offset] = Combine(to[offset], from[i]);
                });
}

/// Null if there is none.
Kernel kernel_for(bool gathers, ScatterReduction reduction, ElementType type) {
  namespace scalar = reference::scalar;
  Kernel kernel = nullptr;
  if (reduction == ScatterReduction::None && type != ElementType::String) {
    with_cell_of(type, [&]<class Cell>() {
      kernel = gathers ? gather<Cell>
                       : scatter<Cell, [](const Cell& /*old*/, const Cell& update) { return update; }>;
    });
  }
  with_number_type(type, [&]<class T>(T /*example*/) {
    if (reduction == ScatterReduction::Add) kernel = scatter<T, scalar::add>;
    if (reduction == ScatterReduction::Multiply) kernel = scatter<T, scalar::multiply>;
    if (reduction == ScatterReduction::Max) kernel = scatter<T, scalar::maximum>;
    if (reduction == ScatterReduction::Min) kernel = scatter<T, scalar::minimum>;
  });
  return kernel;
}

}  // namespace

bool try_indexed_elements(Planner& planner, const Node& node) {
  const bool gathers = node.is("GatherElements"), has_slices = node.is("ScatterND");
  if (!gathers && !has_slices && !node.is("ScatterElements") && !node.is("Scatter")) return false;
  if (!planner.has_usable_size(node.inputs[0]) || !is_worth_binding(planner, node.inputs[1])) return false;
  const Kernel kernel =
      kernel_for(gathers, gathers ? ScatterReduction::None : node.op->as<ops::Scatter>().reduction,
                 planner.graph()[node.inputs[0]].type.element);
  if (kernel == nullptr) return false;
  const Shape &data = planner.shape(node.inputs[0]), &indices = planner.shape(node.inputs[1]);
  const int64_t axis = gathers ? node.op->as<ops::Gather>().axis : node.op->as<ops::Scatter>().axis;
  Claim claim = claim_as_it_is(node, "indexed_elements");
  claim.run = [kernel, walk = has_slices
                                  ? IndexWalk(data, indices.back(), element_count(indices) / indices.back())
                                  : IndexWalk(data, indices, normalize_axis(axis, std::ssize(data)))](
                  const KernelCall& call) { kernel(walk, call); };
  planner.add(std::move(claim));
  return true;
}

}  // namespace sardonyx::onednn
