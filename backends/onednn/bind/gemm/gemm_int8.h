// Exact products of 8-bit tensors, as a convolution in NHWC. A MatMul is one of 1x1 over a row of pixels.
#pragma once

#include <optional>

#include "backends/onednn/kernels/conv/im2col.h"
#include "backends/onednn/kernels/gemm/gemm.h"
#include "backends/onednn/kernels/strips.h"
#include "backends/onednn/planning/convolution.h"

namespace sardonyx::onednn {

class Int8Product {
 public:
  using Record = simd::Int8Gemm;

  /// The weights of a MatMul are [K, N].
  Int8Product(Planner& planner, const Convolution& conv, bool is_matmul, ValueId weight_zero_points);

  int64_t rows() const { return rows_; }
  int64_t columns() const { return panels_.n; }
  std::size_t scratch_bytes() const;

  /// Takes the input from row-major bytes.
  void read_bytes(const KernelCall& call, const Tensor& input, const Tensor* zero_point) const;
  /// Takes it from floats that are whole multiples of `scale`, in NHWC.
  void read_floats(const KernelCall& call, const float* input, float scale) const;

  // Either gives [rows, columns].
  void multiply(const KernelCall& call, float* result, const simd::TileEpilogue& epilogue,
                FunctionRef<void(const Block&)> on_block) const;
  void accumulate(const KernelCall& call, std::int32_t* accumulators,
                  FunctionRef<void(const Block&)> on_block) const;

 private:
  Record::A* centred_input(const KernelCall& call) const;
  void convert_pixels(const KernelCall& call, FunctionRef<void(int64_t, int64_t, Record::A*)> convert) const;
  /// `direct` tells the product of the rows from `first` on where its result goes.
  void run(const KernelCall& call, FunctionRef<void(Gemm<Record>&, int64_t first)> direct,
           FunctionRef<void(const Block&)> on_block) const;

  bool is_matmul_;
  int64_t channels_;
  /// Whole groups.
  int64_t padded_channels_;
  int64_t pixels_per_image_;
  int64_t pixels_;
  int64_t rows_;
  Panels panels_;
  const Record::B* weights_;
  /// Both are absent for a 1x1 window.
  std::optional<Im2Col> im2col_;
  std::optional<Strips> strips_;
};

}  // namespace sardonyx::onednn
