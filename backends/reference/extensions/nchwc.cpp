#include "ops/extensions/nchwc.h"

#include <algorithm>
#include <cmath>

#include "backends/reference/extensions/families.h"
#include "core/error.h"
#include "core/indexing/strided_view.h"

namespace sardonyx::reference {
namespace {

using Operand = ops::ReorderOutput::Operand;

/// Calls `visit(plain, blocked)` with the two offsets of each element that is not padding.
template <class Visitor>
void for_each_element(const Shape& blocked, int64_t block, int64_t channels, bool channels_last,
                      Visitor visit) {
  const int64_t pixels = blocked[2] * blocked[3], pixel_step = channels_last ? channels : 1;
  for (int64_t image = 0; image < blocked[0]; ++image) {
    for (int64_t channel = 0; channel < channels; ++channel) {
      const int64_t lane = channel % block;
      const int64_t in_plain = image * channels * pixels + (channels_last ? channel : channel * pixels);
      const int64_t in_blocked = (image * blocked[1] + channel - lane) * pixels + lane;
      for (int64_t i = 0; i < pixels; ++i) visit(in_plain + i * pixel_step, in_blocked + i * block);
    }
  }
}

void reorder_input(const ops::ReorderInput& op, const KernelCall& call) {
  const auto x = call.input(0).data<float>();
  const auto y = call.output(0).mutable_data<float>();
  std::ranges::fill(y, 0.0F);
  for_each_element(call.output(0).shape(), ops::nchwc_block(),
                   call.input(0).shape()[op.channels_last ? 3 : 1], op.channels_last,
                   [&](int64_t plain, int64_t blocked) { y[blocked] = x[plain]; });
}

/// What a convolution's input channels are blocked by.
int64_t input_block(int64_t channels) { return channels < ops::nchwc_block() ? 1 : ops::nchwc_block(); }

/// How many of the last filters are all zeros, if the weights are in blocks of `block` filters.
int64_t padding_filters(std::span<const float> weights, int64_t filter_size, int64_t block) {
  const auto last_block = weights.last(filter_size * block);
  int64_t used = 0;
  for (int64_t i = 0; i < std::ssize(last_block); ++i) {
    if (last_block[i] != 0) used = std::max(used, i % block + 1);
  }
  return block - used;
}

/// The filters that pad the last block are zeros, and where those lie shows the block size.
void require_own_padding(const Tensor& tensor) {
  constexpr double kBeyondChance = 1e-9;
  const int64_t own = ops::nchwc_block(), other = own == 8 ? 16 : 8, filters = tensor.shape()[0];
  if (filters % other != 0) return;
  const auto weights = tensor.data<float>();
  const int64_t filter_size = tensor.size() / filters, padding = padding_filters(weights, filter_size, other);
  if (padding == other || padding <= padding_filters(weights, filter_size, own)) return;
  // Sparse weights can have zeros in those places by chance.
  const double sparsity = static_cast<double>(std::ranges::count(weights, 0.0F)) / tensor.size();
  if (std::pow(sparsity, padding * filter_size) < kBeyondChance)
    ops::refuse_other_block(fmt::format("the weights are padded with zeros for blocks of {}", other));
}

void reorder_weights(const Tensor& blocked, Tensor& plain) {
  require_own_padding(blocked);
  const Shape& w = blocked.shape();
  const int64_t block = ops::nchwc_block(), inner = input_block(w[1]);
  StridedView(Shape{w[0] / block, w[1] / inner, w[2] * w[3], inner, block})
      .permute(std::vector<int64_t>{0, 4, 1, 3, 2})
      .read(blocked, plain);
}

void reorder_output(const ops::ReorderOutput& op, const KernelCall& call) {
  if (op.operand == Operand::ConvWeights) return reorder_weights(call.input(0), call.output(0));
  const Shape& shape = call.input(0).shape();
  const auto x = call.input(0).data<float>();
  const auto y = call.output(0).mutable_data<float>();
  for_each_element(shape, input_block(shape[1]), op.channels > 0 ? op.channels : shape[1], op.channels_last,
                   [&](int64_t plain, int64_t blocked) { y[plain] = x[blocked]; });
}

}  // namespace

Family nchwc_extension_kernels() {
  return {
      {"com.microsoft.nchwc.ReorderInput", kernel<reorder_input>},
      {"com.microsoft.nchwc.ReorderOutput", kernel<reorder_output>},
  };
}

}  // namespace sardonyx::reference
