// Convolutions in which each channel has a kernel of its own, and the blocks that mobile networks build from
// them: a 1x1 convolution that expands the channels, the depthwise one, and a 1x1 that projects them back.
//
// Where the expanded image is too large for the cache, a block runs row by row and never stores it.
#include "backends/onednn/kernels/conv/depthwise.h"

#include <algorithm>
#include <array>

#include "backends/onednn/bind/conv/routes.h"
#include "backends/onednn/bind/gemm/packed_weights.h"
#include "backends/onednn/kernels/caches.h"
#include "backends/onednn/kernels/tensor/movement.h"
#include "core/threads/parallel.h"
#include "core/threads/workers.h"

namespace sardonyx::onednn {
namespace {

struct Layer {
  Convolution conv;
  PostOpChain chain;
};

// The convolution that alone reads the layer's result, if that result is worth never storing.
std::optional<Layer> layer_after(const Planner& planner, const Layer& layer,
                                 bool (*fits)(const Convolution&)) {
  const ValueId result = layer.chain.result();
  const Node* node = planner.free_only_reader(result, "Conv");
  // Neighbouring threads both compute the rows at their border, which tells on a low image.
  const bool is_large =
      byte_size(ElementType::Float32, planner.shape(result)) > worker_count() * caches().l2 * 3 / 4 &&
      layer.conv.images * plane_of(layer.conv.window).y.output >= 12 * worker_count();
  if (!is_large || node == nullptr || node->inputs[0] != result ||
      !planner.graph().is_weight(node->inputs[1]) || !planner.is_float(node->outputs[0])) {
    return std::nullopt;
  }
  const Convolution conv = describe_convolution(planner, *node);
  if (!fits(conv)) return std::nullopt;
  return Layer{conv, follow_convolution(planner, conv)};
}

Epilogue adopt(Claim& claim, const Planner& planner, const Layer& layer, bool takes_residual) {
  adopt_chain(claim, planner, layer.chain, kNhwc);
  Epilogue epilogue(layer.chain.post_ops(), layer.conv.chain_rules(), claim);
  epilogue.split_off_tile_epilogue(takes_residual);
  return epilogue;
}

// A 1x1 convolution, one row of pixels at a time.
struct Pointwise {
  Pointwise(Claim& claim, Planner& planner, const Layer& layer)
      : weights(packed_kernels(planner, layer.conv)),
        width(plane_of(layer.conv.window).x.output),
        epilogue(adopt(claim, planner, layer, true)) {}

  void compute(const KernelCall& call, int64_t row, const float* from, float* to) const {
    const simd::Rows<float> pixels{to, weights.panels.n};
    weights.multiply(
        {{from, weights.panels.k}, width, pixels, epilogue.tile_epilogue(call).from(row * width, 0)},
        [&](const Block& block) {
          epilogue.apply(call, pixels.from(block.row, block.column),
                         {row * width + block.row, block.rows, block.column, block.columns});
        });
  }

  Weights weights;
  int64_t width;
  Epilogue epilogue;
};

class DepthwiseBlock {
 public:
  DepthwiseBlock(Claim& claim, Planner& planner, const std::optional<Layer>& expand, const Layer& middle,
                 const std::optional<Layer>& project)
      : window_(plane_of(middle.conv.window)),
        channels_(middle.conv.groups),
        rows_(middle.conv.images * window_.y.output),
        weights_(pack_weights(planner, middle.conv)),
        expand_(expand ? std::optional(Pointwise(claim, planner, *expand)) : std::nullopt),
        epilogue_(adopt(claim, planner, middle, false)),
        project_(project ? std::optional(Pointwise(claim, planner, *project)) : std::nullopt) {
    const int64_t grain = grain_for(window_.x.output * channels_ * middle.conv.taps() / 4);
    workers_ = static_cast<int>(std::clamp<int64_t>(rows_ / grain, 1, worker_count()));
    claim.scratch_bytes = workers_ * floats_per_worker() * sizeof(float);
    if (const std::optional<Pointwise>& layer = expand_ ? expand_ : project_)
      describe_kernel(claim, "depthwise_block", layer->weights, layer->width);
  }

  void operator()(const KernelCall& call) const {
    parallel_for_workers(workers_, rows_, [&](int worker, int64_t begin, int64_t end) {
      compute_rows(call, begin, end, scratch_floats(call) + worker * floats_per_worker());
    });
  }

 private:
  static const float* pack_weights(Planner& planner, const Convolution& conv) {
    const auto pack = [taps = conv.taps(), channels = conv.groups](const float* from, float* to) {
      simd::transpose({from, taps}, {to, channels}, channels, taps);
    };
    return planner.weights().rearranged(planner.graph()[conv.weights].constant, "depthwise",
                                        conv.taps() * conv.groups, pack);
  }

  int64_t expanded_row_floats() const { return expand_ ? round_up(window_.x.input * channels_, 16) : 0; }
  int64_t floats_per_worker() const {
    return window_.y.kernel * expanded_row_floats() +
           (project_ ? round_up(window_.x.output * channels_, 16) : 0);
  }

  // The scratch is a ring of the last expanded rows, and then one row of the depthwise result.
  void compute_rows(const KernelCall& call, int64_t begin, int64_t end, float* scratch) const {
    const auto& [y, x] = window_;
    const simd::Rows<float> ring{scratch, expanded_row_floats()};
    const simd::Rows<const float> input{input_floats(call, 0),
                                        x.input * (expand_ ? expand_->weights.panels.k : channels_)};
    const simd::Rows<float> output{output_floats(call),
                                   x.output * (project_ ? project_->weights.panels.n : channels_)};
    const simd::TileEpilogue epilogue = epilogue_.tile_epilogue(call);
    int64_t next_to_expand = 0;
    for (int64_t row = begin; row < end; ++row) {
      check_cancelled();
      const auto [top, bottom] = y.taps_inside(row % y.output);
      std::array<const float*, simd::kMaxDepthwiseHeight> inputs{};
      for (int64_t tap = top; tap < bottom; ++tap) {
        const int64_t source = row / y.output * y.input + y.start(row % y.output) + tap;
        inputs[tap - top] = expand_ ? ring.row(source % y.kernel) : input.row(source);
        if (!expand_ || source < next_to_expand) continue;
        expand_->compute(call, source, input.row(source), ring.row(source % y.kernel));
        next_to_expand = source + 1;
      }
      float* result = project_ ? ring.row(y.kernel) : output.row(row);
      simd::convolve_depthwise({inputs.data(), weights_ + top * x.kernel * channels_, bottom - top, x.input,
                                channels_, x.kernel, x.stride, x.pad, result, x.output, epilogue});
      epilogue_.apply(call, {result, channels_}, {row * x.output, x.output, 0, channels_});
      if (project_) project_->compute(call, row, result, output.row(row));
    }
  }

  PlaneWindow window_;
  int64_t channels_;
  int64_t rows_;
  const float* weights_;
  std::optional<Pointwise> expand_;
  Epilogue epilogue_;
  std::optional<Pointwise> project_;
  int workers_;
};

}  // namespace

bool try_depthwise(Planner& planner, const Convolution& conv) {
  if (!is_depthwise(conv) && !is_pointwise(conv)) return false;
  std::optional<Layer> expand;
  std::optional<Layer> middle = Layer{conv, follow_convolution(planner, conv)};
  if (is_pointwise(conv)) {
    expand = std::move(middle);
    middle = layer_after(planner, *expand, is_depthwise);
    if (!middle) return false;
  }
  if (!has_finite_weights(planner, middle->conv)) return false;
  const std::optional<Layer> project = layer_after(planner, *middle, is_pointwise);

  Claim claim{.inputs = {planner.place(conv.input, kNhwc)}, .kernel = simd::kernel_name("depthwise")};
  claim.run = DepthwiseBlock(claim, planner, expand, *middle, project);
  planner.add(std::move(claim));
  return true;
}

}  // namespace sardonyx::onednn
