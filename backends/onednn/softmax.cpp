// Softmax and LogSoftmax.
#include "ops/softmax.h"

#include "backends/onednn/claimers.h"
#include "backends/onednn/primitive.h"
#include "backends/onednn/simd/rows.h"
#include "core/parallel.h"

namespace sardonyx::onednn {
namespace {

// oneDNN's logarithm is 2e-6 off near 1, which is most of a confident class's result.
void log_softmax(AxisSplit split, const float* x, float* y) {
  const int64_t length = split.length, inner = split.inner;
  parallel_for(split.outer * inner, grain_for(length), [&](int64_t lane, int64_t end) {
    if (inner == 1)
      return simd::log_softmax_rows({x + lane * length, length}, {y + lane * length, length}, end - lane,
                                    length);
    while (lane < end) {
      const int64_t offset = lane / inner * length * inner + lane % inner;
      const int64_t count = std::min(inner - lane % inner, end - lane);
      simd::log_softmax_columns({x + offset, inner}, {y + offset, inner}, length, count);
      lane += count;
    }
  });
}

}  // namespace

void claim_softmax(Planner& planner, const Node& node) {
  const Shape& shape = planner.shape(node.inputs[0]);
  AxisSplit split = node.op->as<ops::Softmax>().split(shape);
  const bool is_over_channels = planner.layout_of(node.inputs[0]) == kChannelsLast &&
                                split.outer == shape[0] && split.length == shape[1];
  if (is_over_channels) split = {split.outer * split.inner, split.length, 1};
  const Layout layout = is_over_channels ? kChannelsLast : Layout::RowMajor;
  if (node.is("LogSoftmax")) {
    const auto run = [split](const KernelCall& call) {
      log_softmax(split, input_floats(call, 0), output_floats(call));
    };
    return planner.add({.nodes = {&node},
                        .inputs = {{node.inputs[0], layout}},
                        .outputs = {{node.outputs[0], layout}},
                        .run = run,
                        .kernel = simd::kernel_name("log_softmax")});
  }

  const Shape folded{split.outer, split.length, split.inner};
  if (!fits_descriptor(folded)) return planner.refuse(node, "it is too large for oneDNN");
  const dnnl::memory::desc data = describe(folded, Layout::RowMajor);
  const auto descriptor = fast_descriptor([&](const dnnl::primitive_attr& attributes) {
    return dnnl::softmax_forward::primitive_desc(engine(), dnnl::prop_kind::forward_inference,
                                                 dnnl::algorithm::softmax_accurate, data, data, 1, attributes,
                                                 /*allow_empty=*/true);
  });
  if (!descriptor) return planner.refuse(node, "oneDNN has no fast kernel for this axis");

  Claim claim{.nodes = {&node}, .outputs = {{node.outputs[0], layout}}};
  Primitive primitive(*descriptor, claim);
  primitive.read_input(DNNL_ARG_SRC, data, add_input(claim, {node.inputs[0], layout}));
  claim.run = std::move(primitive);
  planner.add(std::move(claim));
}

}  // namespace sardonyx::onednn
