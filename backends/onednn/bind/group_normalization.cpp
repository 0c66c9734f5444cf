// InstanceNormalization and GroupNormalization. The scale and the bias are post-ops of the chain that
// follows.
#include <algorithm>
#include <cmath>

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/kernels/tensor/reduce.h"
#include "backends/onednn/kernels/tensor/rows.h"
#include "backends/onednn/planning/epilogue.h"
#include "core/threads/parallel.h"
#include "ops/nn/normalization.h"

namespace sardonyx::onednn {
namespace {

struct Groups {
  Groups(const Shape& shape, int64_t count, float epsilon)
      : images(shape[0]),
        channels(shape[1]),
        pixels(element_count(ShapeView(shape).subspan(2))),
        count(count),
        size(channels / count),
        epsilon(epsilon) {}

  int64_t images;
  int64_t channels;
  int64_t pixels;
  /// In each image.
  int64_t count;
  /// In channels.
  int64_t size;
  float epsilon;
};

void normalize_row_major(const KernelCall& call, const Groups& groups, const Epilogue& epilogue) {
  const int64_t floats = groups.size * groups.pixels;
  const simd::Rows<const float> input{input_floats(call, 0), floats};
  const simd::Rows<float> output{output_floats(call), floats};
  parallel_for(groups.images * groups.count, grain_for(2 * floats), [&](int64_t begin, int64_t end) {
    for (int64_t group = begin; group < end; ++group) {
      simd::normalize_rows(input.from(group), output.from(group), 1, floats, true, groups.epsilon);
      epilogue.apply(call, {output.row(group), groups.pixels},
                     {group * groups.size, groups.size, 0, groups.pixels});
    }
  });
}

// Each stretch of pixels is summed about its own first pixel, so that a large mean cancels before anything is
// squared. The stretches are then combined in double.
class ChannelsLastNormalizer {
 public:
  explicit ChannelsLastNormalizer(const Groups& groups)
      : groups_(groups), stretches_(ceil_div(groups.pixels, kStretch)) {}

  std::size_t scratch_bytes() const { return 2 * (stretches_ + 1) * groups_.channels * sizeof(float); }

  void run(const KernelCall& call, int64_t image, const Epilogue& epilogue) const {
    const int64_t channels = groups_.channels;
    const int64_t first = image * groups_.pixels;
    const auto input = simd::Rows<const float>{input_floats(call, 0), channels}.from(first);
    const auto output = simd::Rows<float>{output_floats(call), channels}.from(first);
    // Means and gains, and then two rows of sums for each stretch.
    const simd::Rows<float> table{scratch_floats(call), channels};
    const simd::Rows<float> sums = table.from(2);

    parallel_for(stretches_, grain_for(kStretch * channels), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i)
        simd::sum_deviations(input.from(i * kStretch), length_of(i), channels, sums.row(2 * i),
                             sums.row(2 * i + 1));
    });
    for (int64_t channel = 0; channel < channels; channel += groups_.size) {
      const auto [mean, variance] = moments(input.from(0, channel), sums.from(0, channel));
      std::fill_n(table.row(0) + channel, groups_.size, static_cast<float>(mean));
      std::fill_n(table.row(1) + channel, groups_.size,
                  static_cast<float>(1 / std::sqrt(variance + groups_.epsilon)));
    }
    const int64_t block_rows = std::max<int64_t>(4096 / channels, 1);
    parallel_for(groups_.pixels, grain_for(channels), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; row += block_rows) {
        const int64_t rows = std::min(block_rows, end - row);
        simd::apply({ElementOp::Load}, output.from(row), rows, channels, {input.from(row)});
        simd::apply({ElementOp::Sub}, output.from(row), rows, channels, {{table.row(0), 0}});
        simd::apply({ElementOp::Mul}, output.from(row), rows, channels, {{table.row(1), 0}});
        epilogue.apply(call, output.from(row), {first + row, rows, 0, channels});
      }
    });
  }

 private:
  static constexpr int64_t kStretch = 128;

  int64_t length_of(int64_t stretch) const { return std::min(kStretch, groups_.pixels - stretch * kStretch); }

  // The mean and the variance of the group that both arguments start with.
  std::pair<double, double> moments(simd::Rows<const float> input, simd::Rows<const float> sums) const {
    const double origin = *input.data;
    double total = 0;
    double squares = 0;
    for (int64_t i = 0; i < stretches_; ++i) {
      const auto length = static_cast<double>(length_of(i));
      for (int64_t channel = 0; channel < groups_.size; ++channel) {
        const double shift = input.row(i * kStretch)[channel] - origin;
        const double sum = sums.row(2 * i)[channel];
        total += sum + length * shift;
        squares += sums.row(2 * i + 1)[channel] + shift * (2 * sum + length * shift);
      }
    }
    const auto count = static_cast<double>(groups_.size * groups_.pixels);
    const double mean = total / count;
    return {origin + mean, std::max(squares / count - mean * mean, 0.0)};
  }

  Groups groups_;
  int64_t stretches_;
};

void claim_groups(Planner& planner, ValueId input, const Groups& groups, Stage anchor) {
  const Layout layout = planner.layout_of(input);
  const bool is_row_major = layout == Layout::RowMajor;
  Claim claim{.inputs = {{input, layout}}, .kernel = simd::kernel_name("group_norm")};
  const Epilogue epilogue = fuse_epilogue(claim, planner, std::move(anchor),
                                          {layout, is_row_major ? groups.pixels : groups.channels});
  if (is_row_major) {
    claim.run = [=](const KernelCall& call) { normalize_row_major(call, groups, epilogue); };
  } else {
    const ChannelsLastNormalizer normalizer(groups);
    claim.scratch_bytes = normalizer.scratch_bytes();
    claim.run = [=](const KernelCall& call) {
      for (int64_t image = 0; image < groups.images; ++image) normalizer.run(call, image, epilogue);
    };
  }
  planner.add(std::move(claim));
}

bool is_filled_with(const Planner& planner, ValueId value, float number) {
  const ConstantPtr& constant = planner.graph()[value].constant;
  return planner.is_float(value) && constant &&
         std::ranges::count(constant->tensor().data<float>(), number) == constant->size();
}

}  // namespace

void claim_group_normalization(Planner& planner, const Node& node) {
  const Shape& shape = planner.shape(node.inputs[0]);
  Stage anchor{{}, {&node}, node.outputs[0]};
  for (const auto& [input, op] : {std::pair{1, ElementOp::Mul}, std::pair{2, ElementOp::Add}}) {
    if (shape.size() < 2 || planner.shape(node.inputs[input]) != Shape{shape[1]})
      return planner.refuse(node, "its parameters are not one for each channel");
    anchor.post_ops.push_back(post_op_with(planner, op, node.inputs[input], shape, 1));
  }
  if (node.is("InstanceNormalization")) {
    const float epsilon = node.op->as<ops::InstanceNormalization>().epsilon;
    return claim_groups(planner, node.inputs[0], {shape, shape[1], epsilon}, std::move(anchor));
  }
  const auto& op = node.op->as<ops::GroupNormalization>();
  claim_groups(planner, node.inputs[0], {shape, op.groups, op.epsilon}, std::move(anchor));
}

// PyTorch writes GroupNorm as a Reshape to [N, groups, -1], an InstanceNormalization and a Reshape back.
void claim_reshaped_normalization(Planner& planner, const Node& reshape) {
  const Node* norm = planner.free_only_reader(reshape.outputs[0], "InstanceNormalization");
  const Node* back = norm != nullptr ? planner.free_only_reader(norm->outputs[0], "Reshape") : nullptr;
  if (back == nullptr || !is_filled_with(planner, norm->inputs[1], 1) ||
      !is_filled_with(planner, norm->inputs[2], 0))
    return;
  const Shape& image = planner.shape(reshape.inputs[0]);
  const Shape& grouped = planner.shape(reshape.outputs[0]);
  if (planner.shape(back->outputs[0]) != image || image.size() < 2 || grouped.size() < 2 ||
      grouped[0] != image[0] || image[1] % grouped[1] != 0) {
    return;
  }
  claim_groups(planner, reshape.inputs[0],
               {image, grouped[1], norm->op->as<ops::InstanceNormalization>().epsilon},
               {{}, {&reshape, norm, back}, back->outputs[0]});
}

}  // namespace sardonyx::onednn
