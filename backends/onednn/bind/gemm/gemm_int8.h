// Exact products of 8-bit levels. Both operands lose their zero points and become 16-bit integers. A pair of
// those takes the place of a float, so panels, patches and strips are those of the float kernels.
//
// oneDNN's own int8 kernels saturate on CPUs without VNNI.
#pragma once

#include "backends/onednn/kernels/conv/im2col.h"
#include "backends/onednn/kernels/gemm/gemm.h"
#include "backends/onednn/kernels/strips.h"

namespace sardonyx::onednn {

class Int8Product {
 public:
  /// A MatMul is a convolution of 1x1 over a row of pixels, whose weights are [depth, columns].
  Int8Product(Planner& planner, const Convolution& conv, bool is_matmul, ValueId weight_zero_points);

  int64_t rows() const { return rows_; }
  int64_t columns() const { return panels_.columns; }
  std::size_t scratch_bytes() const;

  /// Takes the input from row-major bytes.
  void read_bytes(const KernelCall& call, const Tensor& input, const Tensor* zero_point) const;
  /// Takes it from floats that are whole multiples of `scale`, channels last.
  void read_floats(const KernelCall& call, const float* input, float scale) const;

  /// The sums are int32, unless the tile epilogue has scales.
  void multiply(const KernelCall& call, float* sums, const simd::TileEpilogue& finish,
                FunctionRef<void(const Block&)> on_block) const;

 private:
  std::int16_t* levels(const KernelCall& call) const;
  void convert_pixels(const KernelCall& call,
                      FunctionRef<void(int64_t, int64_t, std::int16_t*)> convert) const;

  bool is_matmul_;
  int64_t channels_;
  int64_t pairs_;
  int64_t pixels_per_image_;
  int64_t pixels_;
  int64_t rows_;
  Panels panels_;
  const float* weights_;
  /// Both are absent for a 1x1 window.
  std::optional<Im2Col> im2col_;
  std::optional<Strips> strips_;
};

}  // namespace sardonyx::onednn
