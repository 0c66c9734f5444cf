// ConvTranspose. Where the kernel equals the stride, as in a U-Net, windows do not overlap: channels last,
// each line of the output is then one line of the input times one row of the kernel. Where they do
// overlap and oneDNN has no kernel, a line is the sum of several such products.
#include <algorithm>
#include <cstring>
#include <functional>

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/bind/conv/routes.h"
#include "backends/onednn/kernels/gemm/gemm.h"
#include "backends/onednn/kernels/tasks.h"
#include "backends/onednn/planning/convolution.h"
#include "backends/onednn/primitives/primitives.h"
#include "core/threads/parallel.h"

namespace sardonyx::onednn {
namespace {

bool tiles_its_output(const Convolution& conv) {
  const ops::Window& window = conv.window;
  const auto all_are = [](const Shape& values, int64_t value) {
    return std::ranges::count(values, value) == std::ssize(values);
  };
  return window.kernel == window.strides && all_are(window.dilations, 1) && all_are(window.pads_begin, 0) &&
         all_are(window.pads_end, 0);
}

// For each row of the kernel, an [input channels, kernel width * output channels] matrix.
const float* packed_kernel_rows(Planner& planner, const Convolution& conv, const Panels& panels) {
  const int64_t width = conv.window.kernel.back();
  const int64_t height = conv.taps() / width;
  const int64_t channels = conv.output_channels;
  const auto pack = [=](const float* from, float* to) {
    for (int64_t y = 0; y < height; ++y) {
      pack_panels(panels, to + y * panels.size(),
                  [&](int64_t first, int64_t columns, simd::Rows<float> panel) {
                    for (int64_t i = 0; i < columns; ++i) {
                      const float* tap =
                          from + ((first + i) % channels * height + y) * width + (first + i) / channels;
                      for (int64_t k = 0; k < panels.k; ++k)
                        std::memcpy(panel.row(k) + i, tap + k * channels * height * width, sizeof(float));
                    }
                  });
    }
  };
  return planner.weights().rearranged(planner.graph()[conv.weights].constant,
                                      "transposed kernel rows in panels", height * panels.size(), pack);
}

void claim_tiling(Planner& planner, const Convolution& conv) {
  const int64_t channels = conv.output_channels;
  const int64_t height = conv.taps() / conv.window.kernel.back();
  const int64_t input_width = conv.window.input.back();
  const int64_t width = conv.window.output.back();
  const int64_t lines = conv.output_pixels() / width;
  const Panels panels(conv.input_channels, conv.window.kernel.back() * channels);
  const float* weights = packed_kernel_rows(planner, conv, panels);

  const PostOpChain chain = follow_convolution(planner, conv);
  Claim claim{.inputs = {planner.place(conv.input, kNhwc)}, .kernel = simd::kernel_name("tiling_product")};
  adopt_chain(claim, planner, chain, kNhwc);
  claim.run = [=, epilogue = Epilogue(chain.post_ops(), conv.chain_rules(), claim)](const KernelCall& call) {
    const simd::Rows<const float> input{input_floats(call, 0), panels.k};
    const simd::Rows<float> output{output_floats(call), channels};
    parallel_for(lines, grain_for(width * channels), [&](int64_t begin, int64_t end) {
      for (int64_t line = begin; line < end; ++line) {
        gemm({input.from(line / height * input_width),
              input_width,
              weights + line % height * panels.size(),
              panels,
              {output.row(line * width), panels.n}});
        epilogue.apply(call, output.from(line * width), {line * width, width, 0, channels});
      }
    });
  };
  planner.add(std::move(claim));
}

/// Adds each input pixel's product with a row of the kernel to the output pixels under that row.
void scatter_line(const PlaneWindow::Axis& x, simd::Rows<const float> products, simd::Rows<float> line) {
  const int64_t channels = line.stride;
  for (int64_t pixel = 0; pixel < x.input; ++pixel) {
    for (int64_t tap = 0; tap < x.kernel; ++tap) {
      const int64_t target = x.start(pixel) + tap * x.dilation;
      if (target < 0 || target >= x.output) continue;
      const float* terms = products.row(pixel) + tap * channels;
      std::transform(terms, terms + channels, line.row(target), line.row(target), std::plus());
    }
  }
}

void claim_overlapping(Planner& planner, const Convolution& conv) {
  const PlaneWindow window = plane_of(conv.window);
  const int64_t channels = conv.output_channels, lines = conv.images * window.y.output;
  const Panels panels(conv.input_channels, window.x.kernel * channels);
  const float* weights = packed_kernel_rows(planner, conv, panels);
  const int workers = static_cast<int>(std::min<int64_t>(worker_count(), lines));
  const int64_t floats_per_worker = checked_multiply(window.x.input, panels.n);

  const PostOpChain chain = follow_convolution(planner, conv);
  Claim claim{.inputs = {planner.place(conv.input, kNhwc)},
              .kernel = simd::kernel_name("overlapping_product"),
              .scratch_bytes = static_cast<std::size_t>(
                  byte_size(ElementType::Float32, Shape{workers, floats_per_worker}))};
  adopt_chain(claim, planner, chain, kNhwc);
  claim.run = [=, epilogue = Epilogue(chain.post_ops(), conv.chain_rules(), claim)](const KernelCall& call) {
    const PlaneWindow::Axis &y = window.y, &x = window.x;
    const simd::Rows<const float> input{input_floats(call, 0), panels.k};
    run_tasks(workers, lines, [&](int worker, int64_t line) {
      const simd::Rows<float> products{scratch_floats(call) + worker * floats_per_worker, panels.n};
      const auto output = simd::Rows<float>{output_floats(call), channels}.from(line * x.output);
      std::fill_n(output.data, x.output * channels, 0.F);
      for (int64_t tap = 0; tap < y.kernel; ++tap) {
        const int64_t reach = line % y.output + y.pad - tap * y.dilation;
        if (reach < 0 || reach % y.stride != 0 || reach / y.stride >= y.input) continue;
        const int64_t source = line / y.output * y.input + reach / y.stride;
        gemm({input.from(source * x.input), x.input, weights + tap * panels.size(), panels, products});
        scatter_line(x, products, output);
      }
      epilogue.apply(call, output, {line * x.output, x.output, 0, channels});
    });
  };
  planner.add(std::move(claim));
}

}  // namespace

void claim_transposed_convolution(Planner& planner, const Node& node) {
  const Convolution conv = describe_convolution(planner, node);
  const bool is_packable =
      planner.graph().is_weight(conv.weights) && conv.groups == 1 && conv.window.rank() <= 2;
  if (is_packable && tiles_its_output(conv)) return claim_tiling(planner, conv);
  if (try_primitive(planner, conv)) return;
  if (is_packable && fits_primitive(conv.window)) return claim_overlapping(planner, conv);
  if (!try_direct(planner, conv))
    planner.refuse(node, "oneDNN has no fast kernel for this window and these weights");
}

}  // namespace sardonyx::onednn
