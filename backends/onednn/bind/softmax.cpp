// Softmax, LogSoftmax and SoftmaxCrossEntropyLoss. oneDNN's lose NaN, and its logarithm is 2e-6 off near 1,
// which is most of a confident class's result.
#include "ops/nn/softmax.h"

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/kernels/tensor/rows.h"
#include "backends/reference/nn/loss.h"
#include "core/threads/parallel.h"

namespace sardonyx::onednn {
namespace {

using RowKernel = void (*)(simd::Rows<const float>, simd::Rows<float>, int64_t, int64_t);

void for_each_lane(AxisSplit split, RowKernel along_rows, RowKernel down_columns, const float* x, float* y) {
  const int64_t length = split.length, inner = split.inner;
  parallel_for(split.outer * inner, grain_for(2 * length), [&](int64_t lane, int64_t end) {
    if (inner == 1)
      return along_rows({x + lane * length, length}, {y + lane * length, length}, end - lane, length);
    while (lane < end) {
      const int64_t offset = lane / inner * length * inner + lane % inner;
      const int64_t count = std::min(inner - lane % inner, end - lane);
      down_columns({x + offset, inner}, {y + offset, inner}, length, count);
      lane += count;
    }
  });
}

}  // namespace

void claim_softmax(Planner& planner, const Node& node) {
  const Shape& shape = planner.shape(node.inputs[0]);
  AxisSplit split = node.op->as<ops::Softmax>().split(shape);
  const bool is_over_channels =
      planner.layout_of(node.inputs[0]) == kNhwc && split.outer == shape[0] && split.length == shape[1];
  if (is_over_channels) split = {split.outer * split.inner, split.length, 1};
  const Layout layout = is_over_channels ? kNhwc : Layout::RowMajor;
  const bool is_log = node.is("LogSoftmax");
  const auto run = [=](const KernelCall& call) {
    for_each_lane(split, is_log ? simd::log_softmax_rows : simd::softmax_rows,
                  is_log ? simd::log_softmax_columns : simd::softmax_columns, input_floats(call, 0),
                  output_floats(call));
  };
  planner.add({.nodes = {&node},
               .inputs = {{node.inputs[0], layout}},
               .outputs = {{node.outputs[0], layout}},
               .run = run,
               .kernel = simd::kernel_name(is_log ? "log_softmax" : "softmax")});
}

void claim_cross_entropy(Planner& planner, const Node& node) {
  const Shape& shape = planner.shape(node.inputs[0]);
  Claim claim = claim_as_it_is(node, simd::kernel_name("log_softmax"));
  if (node.output(1) == kAbsent) claim.scratch_bytes = byte_size(ElementType::Float32, shape);
  claim.run = [&op = node.op->as<ops::Loss>(), shape](const KernelCall& call) {
    float* logarithms = call.has_output(1) ? output_floats(call, 1) : scratch_floats(call);
    for_each_lane(split_at_axis(shape, 1), simd::log_softmax_rows, simd::log_softmax_columns,
                  input_floats(call, 0), logarithms);
    reference::compute_loss(op, Tensor(ElementType::Float32, shape, logarithms, nullptr), call);
  };
  planner.add(std::move(claim));
}

}  // namespace sardonyx::onednn
