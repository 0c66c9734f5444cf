// The right operand of an 8-bit product, packed, and the product with it.
#pragma once

#include <vector>

#include "backends/onednn/kernels/gemm/packing_gemm.h"
#include "backends/onednn/kernels/quantized/output_stage.h"

namespace sardonyx::onednn {

class Int8Matrix {
 public:
  /// Packs into `memory`, which has `panels_for<simd::Int8Gemm>(k, n).size()` bytes. uint8 loses 128 on the
  /// way.
  Int8Matrix(const StoredMatrix<std::uint8_t>& from, bool is_signed, int64_t k, int64_t n,
             std::int8_t* memory);

  /// Gives back what was packed, as `[k, n]`.
  std::vector<std::uint8_t> unpack() const;

  struct Product {
    int64_t m;
    /// `(first row, rows, to)` writes the K unsigned bytes of each row of A.
    FunctionRef<void(int64_t, int64_t, simd::Rows<std::uint8_t>)> pack_a;
    /// Unsigned.
    int a_zero_point;
    /// Signed, and one for each column. Null if all are 0.
    const std::int32_t* b_zero_points;
    FunctionRef<void(const simd::IntegerSums&)> store;
  };

  /// On all threads, unless called from one of them.
  void multiply(const Product& product) const;

 private:
  void split_off_excess();

  int64_t k_;
  Panels panels_;
  std::int8_t* data_;
  std::uint8_t flip_;
  std::vector<std::int32_t> column_sums_;
  // As in `simd::ExcessWeights`, for all panels. Empty with VNNI.
  std::vector<std::int32_t> excess_starts_;
  std::vector<std::int32_t> excess_positions_;
  std::vector<std::int8_t> excess_vectors_;
};

}  // namespace sardonyx::onednn
