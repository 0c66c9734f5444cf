// Transpose, which is often nothing but another name for a layout: [N, C, H, W] held channels last already is
// [N, H, W, C] in row-major order.
#include <algorithm>

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/kernels/tensor/movement.h"
#include "core/indexing/strided_walk.h"
#include "core/threads/parallel.h"
#include "ops/tensor/rearrange.h"

namespace sardonyx::onednn {
namespace {

// The walk over the output, in the order of `layout`, through the memory of the input.
StridedWalk walk_input(const Shape& output, const Shape& input_strides, const Ints& order, Layout layout) {
  Shape strides;
  for (const int axis : memory_order(static_cast<int>(order.size()), layout))
    strides.push_back(input_strides[order[axis]]);
  return {stored_shape(output, layout), {strides}};
}

// Moves whole matrices: the output's last axis against the axis along which the input is dense, or against
// the one before it if that is the same axis.
class Transposition {
 public:
  explicit Transposition(const StridedWalk& walk) : others_({}, {}) {
    Shape shape = walk.shape();
    Shape from = walk.strides(0);
    Shape to = strides_of(shape);
    swaps_ = from.back() != 1;
    const auto axis = swaps_ ? std::ranges::find(from, 1) - from.begin() : std::ssize(from) - 2;
    length_ = std::exchange(shape[axis], 1);
    last_length_ = std::exchange(shape.back(), 1);
    from_stride_ = swaps_ ? from.back() : from[axis];
    to_stride_ = to[axis];
    others_ = StridedWalk(shape, {from, to});
  }

  void operator()(const KernelCall& call) const {
    if (element_size(call.input(0).type()) == 2)
      return move(input_as<std::uint16_t>(call, 0), output_as<std::uint16_t>(call));
    with_element_of(call.input(0),
                    [&]<class T>(T /*type*/) { move(input_as<T>(call, 0), output_as<T>(call)); });
  }

 private:
  template <class T>
  void move(const T* input, T* output) const {
    if (swaps_ && others_.size() == 1) return transpose_matrices(input, output, 1, last_length_, length_);
    parallel_for(others_.size(), grain_for(length_ * last_length_), [&](int64_t begin, int64_t end) {
      others_.for_each_run(begin, end, [&](const StridedWalk::Run& run) {
        for (int64_t i = 0; i < run.length; ++i) {
          const simd::Rows<const T> from{input + run.offsets[0] + i * others_.step(0), from_stride_};
          const simd::Rows<T> to{output + run.offsets[1] + i * others_.step(1), to_stride_};
          swaps_ ? simd::transpose(from, to, last_length_, length_)
                 : simd::copy_rows(from, to, length_, last_length_);
        }
      });
    });
  }

  StridedWalk others_;
  bool swaps_;
  int64_t length_;
  int64_t last_length_;
  int64_t from_stride_;
  int64_t to_stride_;
};

}  // namespace

void claim_transpose(Planner& planner, const Node& node) {
  const Shape& output = planner.shape(node.outputs[0]);
  const Layout given = planner.layout_of(node.inputs[0]);
  const Shape strides = stored_strides(planner.shape(node.inputs[0]), given);
  const Ints order = node.op->as<ops::Transpose>().order(static_cast<int>(output.size()));
  Claim claim{.nodes = {&node}, .inputs = {{node.inputs[0], given}}, .outputs = {{node.outputs[0]}}};
  for (const Layout layout : {Layout::RowMajor, kNhwc}) {
    if (walk_input(output, strides, order, layout).shape().size() > 1) continue;
    if (layout == kNhwc && !planner.is_float(node.inputs[0]) && !planner.is_bytes(node.inputs[0])) continue;
    claim.outputs = {planner.place(node.outputs[0], layout)};
    claim.is_view = true;
    claim.kernel = "view";
    return planner.add(std::move(claim));
  }
  claim.run = Transposition(walk_input(output, strides, order, Layout::RowMajor));
  claim.kernel = simd::kernel_name("transpose");
  planner.add(std::move(claim));
}

}  // namespace sardonyx::onednn
