// RoiAlign that averages. Channels last, a bin is a weighted sum of whole pixels.
#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/kernels/tensor/sampling.h"
#include "backends/reference/nn/regions.h"
#include "core/threads/parallel.h"

namespace sardonyx::onednn {
namespace {

using reference::Samples;

void mix_bin(const Samples& rows, const Samples& columns, int64_t width, int64_t channels,
             simd::Mixture& mixture) {
  const auto count = static_cast<double>(rows.count * columns.count);
  mixture.clear();
  for (const reference::Share& row : rows.shares) {
    for (const reference::Share& column : columns.shares)
      mixture.push_back({(row.index * width + column.index) * channels,
                         static_cast<float>(row.total * column.total / count)});
  }
}

void align(const ops::RoiAlign& op, const KernelCall& call) {
  const Shape& shape = call.input(0).shape();
  const int64_t channels = shape[1], height = shape[2], width = shape[3],
                bins = op.bins.height * op.bins.width;
  call.context().require_memory((op.bins.height + op.bins.width) * reference::kBytesPerBin);
  const std::vector<reference::Region> regions = reference::read_regions(op.bins, call);
  parallel_for(std::ssize(regions), grain_for(4 * bins * channels), [&](int64_t begin, int64_t end) {
    simd::Mixture mixture;
    float* to = output_floats(call) + begin * bins * channels;
    for (const auto& [image, left, top, right, bottom] : std::span(regions).subspan(begin, end - begin)) {
      const std::vector<Samples> across = reference::cut_into_samples(op, left, right, op.bins.width, width);
      for (const Samples& rows : reference::cut_into_samples(op, top, bottom, op.bins.height, height)) {
        check_cancelled();
        for (const Samples& columns : across) {
          mix_bin(rows, columns, width, channels, mixture);
          simd::mix_rows(input_floats(call, 0) + image * height * width * channels, {&mixture, 1}, channels,
                         to);
          to += channels;
        }
      }
    }
  });
}

}  // namespace

void claim_roi_align(Planner& planner, const Node& node) {
  const auto& op = node.op->as<ops::RoiAlign>();
  if (op.takes_maximum) return planner.refuse(node, "it takes the maximum");
  Claim claim = claim_as_it_is(node, simd::kernel_name("roi_align"));
  claim.inputs[0] = planner.place(node.inputs[0], kNhwc);
  claim.outputs[0] = planner.place(node.outputs[0], kNhwc);
  claim.run = [&op](const KernelCall& call) { align(op, call); };
  planner.add(std::move(claim));
}

}  // namespace sardonyx::onednn
