#include "backends/onednn/bind/gemm/packed_weights.h"

#include <fmt/format.h>

#include <cstring>

#include "backends/onednn/kernels/gemm/bfloat16.h"

namespace sardonyx::onednn {
namespace {

template <class T>
StoredMatrix<T> matrix_in(const void* data, const WeightLayout& layout, int64_t index = 0) {
  return {
      {static_cast<const T*>(data) + index * layout.k * layout.n, layout.is_transposed ? layout.k : layout.n},
      layout.is_transposed,
      layout.taps};
}

std::string format_of(const WeightLayout& layout, std::string_view kind) {
  return fmt::format("{} by {} in {} panels, {} {}", layout.k, layout.n, kind, layout.is_transposed,
                     layout.taps);
}

template <class T>
const std::byte* pack_narrow(Planner& planner, const ConstantPtr& stored, const WeightLayout& layout) {
  const Panels panels(layout.k, layout.n);
  const int64_t size = layout.k * layout.n, count = stored->size() / size;
  const auto pack = [&](const Tensor& from, T* to) {
    for (int64_t i = 0; i < count; ++i)
      pack_matrix(matrix_in<T>(from.bytes().data(), layout, i), panels, to + i * panels.size());
  };
  const auto unpack = [=](const T* packed, std::span<std::byte> to) {
    const StoredMatrix<T> matrix = matrix_in<T>(to.data(), layout);
    for (int64_t i = 0; i < count; ++i) {
      for_each_packed<simd::Float32Gemm>(panels, [&](int64_t row, int64_t column, int64_t offset) {
        std::memcpy(&to[(i * size + matrix.offset_of(row, column, layout.k)) * sizeof(T)],
                    packed + i * panels.size() + offset, sizeof(T));
      });
    }
  };
  return reinterpret_cast<const std::byte*>(
      planner.weights().packed<T>(stored, format_of(layout, "narrow"), count * panels.size(), pack, unpack));
}

bool has_scale_for_each_column(const Dequantization& by, const WeightLayout& layout) {
  return by.scales.size() == 1 ||
         (layout.is_transposed ? by.run % layout.k == 0 : by.run == 1 && std::ssize(by.scales) == layout.n);
}

// For each matrix, its scales and then its zero points, each in whole vectors.
const float* pack_scales(Planner& planner, const ConstantPtr& weights, const WeightLayout& layout) {
  const Dequantization& by = weights->dequantization();
  const int64_t count = weights->size() / (layout.k * layout.n), width = round_up(layout.n, simd::lanes());
  return planner.weights().derived<float>(
      weights, format_of(layout, "scales for"), 2 * count * width, [&](float* to) {
        for (int64_t i = 0; i < count * width; ++i) {
          const int64_t matrix = i / width, column = std::min(i % width, layout.n - 1);
          const int64_t offset =
              matrix * layout.k * layout.n + column * (layout.is_transposed ? layout.k : 1);
          const int64_t place = offset / by.run % std::ssize(by.scales);
          to[matrix * width + i] = by.scales[place];
          to[(matrix + 1) * width + i] = by.zero_points[place];
        }
      });
}

ConstantPtr usable_narrow_source(const Constant& weights, const WeightLayout& layout) {
  const Dequantization& by = weights.dequantization();
  return by.scales.empty() || has_scale_for_each_column(by, layout) ? weights.narrow_source() : nullptr;
}

// What the rounding takes away lies after the panels, where no product reads it, so that they stand in for
// the floats as other forms do.
RoundedPanels pack_rounded(Planner& planner, const ConstantPtr& weights, const WeightLayout& layout) {
  const Panels panels = panels_for<simd::BFloat16Gemm>(layout.k, layout.n);
  const auto pack = [&](const Tensor& from, std::uint16_t* to) {
    round_matrix(matrix_in<float>(from.bytes().data(), layout), layout.k, layout.n, to, to + panels.size());
  };
  const auto unpack = [=](const std::uint16_t* packed, std::span<std::byte> to) {
    const StoredMatrix<float> matrix = matrix_in<float>(to.data(), layout);
    for_each_packed<simd::BFloat16Gemm>(panels, [&](int64_t row, int64_t column, int64_t offset) {
      const std::uint32_t bits = simd::restored_bits(packed[offset], packed[panels.size() + offset]);
      if (row < layout.k)
        std::memcpy(&to[matrix.offset_of(row, column, layout.k) * sizeof bits], &bits, sizeof bits);
    });
  };
  return {planner.weights().packed<std::uint16_t>(weights, format_of(layout, "bfloat16"), 2 * panels.size(),
                                                  pack, unpack)};
}

}  // namespace

const float* packed_words(Planner& planner, ValueId weights, const WeightLayout& layout) {
  const ConstantPtr& constant = planner.graph()[weights].constant;
  const Panels panels(layout.k, layout.n);
  const int64_t count = static_cast<int64_t>(constant->byte_size() / sizeof(float)) / (layout.k * layout.n);
  const auto pack = [=](const float* from, float* to) {
    for (int64_t i = 0; i < count; ++i)
      pack_matrix(matrix_in<float>(from, layout, i), panels, to + i * panels.size());
  };
  return planner.weights().rearranged(constant, format_of(layout, "plain"), count * panels.size(), pack);
}

std::vector<Weights> packed_floats(Planner& planner, ValueId weights, const WeightLayout& layout) {
  const Panels panels(layout.k, layout.n);
  const float* floats = packed_words(planner, weights, layout);
  const int64_t count = planner.graph()[weights].constant->size() / (layout.k * layout.n);
  std::vector<Weights> matrices;
  matrices.reserve(count);
  for (int64_t i = 0; i < count; ++i) matrices.push_back({floats + i * panels.size(), panels});
  return matrices;
}

std::vector<Weights> packed_matrices(Planner& planner, ValueId weights, const WeightLayout& layout) {
  const ConstantPtr& constant = planner.graph()[weights].constant;
  const ConstantPtr stored = usable_narrow_source(*constant, layout);
  if (!stored) return packed_floats(planner, weights, layout);
  const Panels panels(layout.k, layout.n);
  const int64_t count = constant->size() / (layout.k * layout.n), width = round_up(layout.n, simd::lanes());
  std::vector<Weights> matrices;
  const int64_t size = element_size(stored->type());
  const std::byte* data = size == 1 ? pack_narrow<std::uint8_t>(planner, stored, layout)
                                    : pack_narrow<std::uint16_t>(planner, stored, layout);
  const float* scales = size == 1 ? pack_scales(planner, constant, layout) : nullptr;
  for (int64_t i = 0; i < count; ++i) {
    simd::NarrowPanel first{data + i * panels.size() * size, stored->type(), panels.width};
    if (scales != nullptr) {
      first.scales = scales + 2 * i * width;
      first.zero_points = first.scales + width;
    }
    matrices.push_back({first, panels});
  }
  return matrices;
}

Weights packed_weights(Planner& planner, ValueId weights, const WeightLayout& layout, ValueId input,
                       int64_t rows) {
  const ConstantPtr& constant = planner.graph()[weights].constant;
  const bool rounds = planner.rounds_products() && layout.k <= kLongestPackedRow;
  if (rounds && !usable_narrow_source(*constant, layout) && planner.weights().is_finite(constant))
    return {pack_rounded(planner, constant, layout), Panels(layout.k, layout.n)};
  Weights packed = packed_matrices(planner, weights, layout).front();
  packed.may_round_to_bfloat16 = rounds;
  // Finding the zeros, and bringing a panel into the first-level cache, must be shared by enough work.
  const Node* producer = planner.graph()[input].producer;
  packed.skips_zeros = std::holds_alternative<const float*>(packed.form) && producer != nullptr &&
                       producer->is("Relu") && rows >= 16 && layout.n >= 128 && layout.k >= 64 &&
                       planner.weights().is_finite(constant);
  return packed;
}

void note_rounding(Claim& claim, std::string_view kernel, Rounding rounding) {
  const bool is_int8 = rounding == Rounding::Int8;
  claim.kernel = simd::kernel_name(kernel, is_int8 ? "int8" : "bf16");
  add_note(claim, is_int8 ? "it rounds its input to int8" : kRoundsToBFloat16);
}

void describe_kernel(Claim& claim, std::string_view kernel, const Weights& weights, int64_t rows) {
  claim.kernel = simd::kernel_name(kernel);
  if (weights.rounds_to_bfloat16(rows)) note_rounding(claim, kernel, Rounding::BFloat16);
  if (weights.rounds_to_int8(rows)) note_rounding(claim, kernel, Rounding::Int8);
}

void claim_product_with(Planner& planner, ValueId input, const Weights& weights, Stage anchor,
                        std::string_view kernel) {
  const int64_t rows = element_count(planner.shape(input)) / weights.panels.k;
  Claim claim{.inputs = {{input}}};
  Epilogue epilogue = fuse_epilogue(claim, planner, std::move(anchor), {.columns = weights.panels.n});
  epilogue.split_off_tile_epilogue();
  describe_kernel(claim, kernel, weights, rows);
  claim.may_overwrite = epilogue.residual_input();
  claim.run = [=, epilogue = std::move(epilogue)](const KernelCall& call) {
    const OutputRows output{call, epilogue, weights.panels.n, 0};
    weights.multiply(output.product({input_floats(call, 0), weights.panels.k}, rows), output);
  };
  planner.add(std::move(claim));
}

FloatProduct OutputRows::product(simd::Rows<const float> a, int64_t rows) const {
  return {
      a, rows, {output_floats(call) + first * columns, columns}, epilogue.tile_epilogue(call).from(first, 0)};
}

void OutputRows::operator()(const Block& block) const {
  const simd::Rows<float> result{output_floats(call), columns};
  epilogue.apply(call, result.from(first + block.row, block.column),
                 {first + block.row, block.rows, block.column, block.columns});
}

}  // namespace sardonyx::onednn
