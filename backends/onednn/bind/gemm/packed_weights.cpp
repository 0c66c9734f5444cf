#include "backends/onednn/bind/gemm/packed_weights.h"

#include <fmt/format.h>

#include "backends/onednn/kernels/gemm/sparse_gemm.h"

namespace sardonyx::onednn {

const float* packed_matrices(Planner& planner, ValueId weights, bool is_transposed, const Panels& panels) {
  const ConstantPtr& constant = planner.graph()[weights].constant;
  const int64_t size = panels.k * panels.n, stride = is_transposed ? panels.k : panels.n;
  // By bytes, since weights of a few bits are packed a word at a time.
  const int64_t count = static_cast<int64_t>(constant->byte_size() / sizeof(float)) / size;
  const auto pack = [=](const float* from, float* to) {
    for (int64_t i = 0; i < count; ++i)
      pack_matrix({from + i * size, stride}, is_transposed, panels, to + i * panels.size());
  };
  const auto pack_halves = [&](const Tensor& stored, float* to) {
    const auto* from = reinterpret_cast<const std::uint16_t*>(stored.bytes().data());
    for (int64_t i = 0; i < count; ++i)
      pack_matrix({from + i * size, stride}, stored.type(), is_transposed, panels, to + i * panels.size());
  };
  const std::string format =
      fmt::format("{} by {} in panels{}", panels.k, panels.n, is_transposed ? ", transposed" : "");
  return planner.weights().rearranged(constant, format, count * panels.size(), pack, pack_halves);
}

PackedWeights& PackedWeights::skip_zeros_of(Planner& planner, ValueId input, ValueId weights, int64_t rows) {
  // Finding the zeros, and bringing a panel into the first-level cache, must be shared by enough work.
  const Node* producer = planner.graph()[input].producer;
  if (producer == nullptr || !producer->is("Relu") || rows < 16 || panels.n < 128 || panels.k < 64)
    return *this;
  skips_zeros = planner.weights().is_finite(planner.graph()[weights].constant);
  return *this;
}

void multiply_into_output(const KernelCall& call, simd::Rows<const float> left, int64_t first_row,
                          int64_t rows, const PackedWeights& weights, const Epilogue& epilogue) {
  const auto result = simd::Rows<float>{output_floats(call), weights.panels.n}.from(first_row);
  const Gemm<> product{left,           rows,   weights.data,
                       weights.panels, result, epilogue.tile_epilogue(call).from(first_row, 0)};
  const auto apply_post_ops = [&](const Block& block) {
    epilogue.apply(call, result.from(block.row, block.column),
                   {first_row + block.row, block.rows, block.column, block.columns});
  };
  weights.skips_zeros ? gemm_skipping_zeros(product, apply_post_ops) : gemm(product, apply_post_ops);
}

}  // namespace sardonyx::onednn
