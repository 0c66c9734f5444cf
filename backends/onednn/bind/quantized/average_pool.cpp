// Averages of dequantised bytes, which are summed as integers.
#include <array>

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/kernels/quantized/bytes.h"
#include "backends/onednn/planning/convolution.h"
#include "backends/onednn/planning/pooling.h"
#include "backends/onednn/planning/quantization.h"
#include "core/threads/parallel.h"
#include "ops/nn/pooling.h"

namespace sardonyx::onednn {
namespace {

constexpr int64_t kMostCells = 1 << 23;
constexpr int64_t kChannelsAtOnce = 512;

ops::Window window_of(const Planner& planner, const Node& pool) {
  const Shape& input = planner.shape(pool.inputs[0]);
  if (pool.is("GlobalAveragePool")) {
    const Shape cells{element_count(ops::spatial(input))};
    return ops::resolve_window({}, cells, cells);
  }
  const ops::WindowAttributes& attributes = pool.op->as<ops::Pool>().window;
  return ops::resolve_window(attributes, ops::spatial(input), attributes.kernel);
}

/// A window whose taps are inside wherever they count.
PlaneWindow counted_cells(const Node& pool, ops::Window window) {
  if (!pool.is("AveragePool") || !pool.op->as<ops::Pool>().count_include_pad) return plane_of(window);
  for (int axis = 0; axis < window.rank(); ++axis)
    window.input[axis] += std::exchange(window.pads_begin[axis], 0) + window.pads_end[axis];
  return plane_of(window);
}

int64_t taps_at(const PlaneWindow::Axis& axis, int64_t position) {
  const auto [first, end] = axis.taps_inside(position);
  return end - first;
}

/// Of whole planes in row-major order.
void claim_planes(Planner& planner, const Node& pool, ValueId bytes, const simd::Quantization& by,
                  int64_t cells) {
  const auto run = [=](const KernelCall& call) {
    parallel_for(call.output(0).size(), grain_for(cells), [&](int64_t begin, int64_t end) {
      for (int64_t plane = begin; plane < end; ++plane) {
        const int64_t sum = simd::sum_of(input_as<std::uint8_t>(call, 0) + plane * cells, cells, by.flip);
        output_floats(call)[plane] =
            static_cast<float>(sum - by.zero_point * cells) * by.scale / static_cast<float>(cells);
      }
    });
  };
  planner.add({.nodes = {&pool},
               .inputs = {{bytes}},
               .outputs = {{pool.outputs[0]}},
               .run = run,
               .kernel = simd::kernel_name("byte_average")});
}

}  // namespace

bool try_byte_average(Planner& planner, const Node& pool) {
  const Node* dequantize = planner.graph()[pool.inputs[0]].producer;
  const std::optional by = match_quantization(planner, dequantize, "DequantizeLinear");
  if (!by) return false;
  const ops::Window window = window_of(planner, pool);
  if (window.rank() > 2 || element_count(window.input) > kMostCells) return false;
  if (pool.is("GlobalAveragePool") && planner.layout_of(dequantize->inputs[0]) == Layout::RowMajor &&
      window.input[0] > 1) {
    claim_planes(planner, pool, dequantize->inputs[0], *by, window.input[0]);
    return true;
  }

  const int64_t images = planner.shape(pool.inputs[0])[0], channels = planner.shape(pool.inputs[0])[1];
  Claim claim{.inputs = {planner.place(dequantize->inputs[0], kNhwc)},
              .kernel = simd::kernel_name("byte_average")};
  const Epilogue epilogue =
      fuse_epilogue(claim, planner, {{}, {&pool}, pool.outputs[0]}, {kNhwc, channels, true});
  claim.run = [=, by = *by, plane = plane_of(window),
               counted = counted_cells(pool, window)](const KernelCall& call) {
    const int64_t parts = ceil_div(channels, kChannelsAtOnce),
                  pixels = images * plane.y.output * plane.x.output;
    const int64_t cells = std::min(plane.y.kernel, plane.y.input) * std::min(plane.x.kernel, plane.x.input);
    parallel_for(pixels * parts, grain_for(cells * channels / parts), [&](int64_t begin, int64_t end) {
      std::array<float, kChannelsAtOnce> scratch;
      for (int64_t task = begin; task < end; ++task) {
        check_cancelled();
        const int64_t pixel = task / parts, row = pixel / plane.x.output, column = pixel % plane.x.output;
        const int64_t first = task % parts * kChannelsAtOnce,
                      count = std::min(kChannelsAtOnce, channels - first);
        const float divisor = static_cast<float>(taps_at(counted.y, row % plane.y.output)) *
                              static_cast<float>(taps_at(counted.x, column));
        const simd::Rows<const std::uint8_t> input{input_as<std::uint8_t>(call, 0) + first, channels};
        float* place =
            epilogue.stores_bytes() ? scratch.data() : output_floats(call) + pixel * channels + first;
        simd::find_means(pixels_under(plane, input, row, column), count, by, divisor, place);
        epilogue.apply(call, {place, count}, {pixel, 1, first, count});
      }
    });
  };
  planner.add(std::move(claim));
  return true;
}

}  // namespace sardonyx::onednn
