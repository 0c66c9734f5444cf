// With a for A's bytes and b for B's, the sum over K of (a - a_zero) (b - b_zero) is
//
//   sum(a b) - a_zero sum(b) - b_zero (sum(a) - K a_zero)
//
// so the microkernel needs no zero point. The terms may wrap around where the whole does not.
#include "backends/onednn/kernels/quantized/int8_matrix.h"

#include <cstring>

#include "backends/onednn/kernels/quantized/bytes.h"
#include "backends/onednn/kernels/thread_local.h"

namespace sardonyx::onednn {
namespace {

using Record = simd::Int8Gemm;

struct PlainPanel : GrowingBuffer {};

// Whether a pair of neighbours, each times 255, could add up to more than 16 bits hold.
bool has_large_pair(const std::int8_t* bytes, int64_t count) {
  std::uint16_t found = 0;
  for (int64_t i = 0; i < count; i += 2) {
    std::int16_t pair = 0;
    std::memcpy(&pair, bytes + i, sizeof pair);
    const auto sum = static_cast<std::int16_t>((pair >> 8) + (static_cast<std::int16_t>(pair << 8) >> 8));
    found |= sum > 128 || sum < -128 ? 1 : 0;
  }
  return found != 0;
}

}  // namespace

Int8Matrix::Int8Matrix(const StoredMatrix<std::uint8_t>& from, bool is_signed, int64_t k, int64_t n,
                       std::int8_t* memory)
    : k_(k),
      panels_(panels_for<Record>(k, n)),
      data_(memory),
      flip_(is_signed ? 0 : 0x80),
      column_sums_(round_up(n, simd::lanes())) {
  parallel_for(panels_.count(), grain_for(panels_.k * panels_.width / 4), [&](int64_t begin, int64_t end) {
    auto* plain = for_this_thread<PlainPanel>().at_least<std::uint8_t>(panels_.k * panels_.width);
    for (int64_t panel = begin; panel < end; ++panel) {
      const simd::Rows<std::uint8_t> rows{plain, panels_.stride_of(panel)};
      read_panel(from, k, panels_, panel, plain);
      std::fill(rows.row(k), rows.row(panels_.k), flip_);
      simd::interleave_groups(rows, panels_.k / Record::kGroup, flip_, data_ + panels_.offset_of(panel),
                              &column_sums_[panel * panels_.width]);
    }
  });
  if (!simd::has_vnni()) split_off_excess();
}

void Int8Matrix::split_off_excess() {
  const int64_t vector_bytes = int64_t{simd::lanes()} * Record::kGroup;
  // Then each vector of columns has an empty range of entries.
  if (!has_large_pair(data_, panels_.size()))
    return excess_starts_.resize(ceil_div(panels_.n, simd::lanes()) + 1);
  excess_starts_.push_back(0);
  for (int64_t column = 0; column < panels_.n; column += simd::lanes()) {
    for (int64_t row = 0; row < k_; row += Record::kGroup) {
      std::int8_t* vector =
          data_ + panels_.offset_of(column / panels_.width, row) + column % panels_.width * Record::kGroup;
      if (!has_large_pair(vector, vector_bytes)) continue;
      excess_positions_.push_back(static_cast<std::int32_t>(row));
      for (int64_t i = 0; i < vector_bytes; ++i) {
        excess_vectors_.push_back(static_cast<std::int8_t>(vector[i] / 2));
        vector[i] = static_cast<std::int8_t>(vector[i] - excess_vectors_.back());
      }
    }
    excess_starts_.push_back(static_cast<std::int32_t>(excess_positions_.size()));
  }
  excess_vectors_.shrink_to_fit();
}

std::vector<std::uint8_t> Int8Matrix::unpack() const {
  std::vector<std::uint8_t> matrix(panels_.k * panels_.n);
  const simd::Rows<std::uint8_t> rows{matrix.data(), panels_.n};
  for_each_packed<Record>(panels_, [&](int64_t row, int64_t column, int64_t offset) {
    rows.row(row)[column] = data_[offset] ^ flip_;
  });
  const int64_t lanes = simd::lanes();
  for (int64_t column = 0; column < panels_.n && !excess_starts_.empty(); ++column) {
    for (int64_t entry = excess_starts_[column / lanes]; entry < excess_starts_[column / lanes + 1];
         ++entry) {
      const std::int8_t* group = &excess_vectors_[(entry * lanes + column % lanes) * Record::kGroup];
      for (int i = 0; i < Record::kGroup; ++i) rows.row(excess_positions_[entry] + i)[column] += group[i];
    }
  }
  matrix.resize(k_ * panels_.n);
  return matrix;
}

void Int8Matrix::multiply(const Product& product) const {
  const auto pack_a = [&](int64_t first, int64_t rows, simd::Rows<std::uint8_t> to) {
    product.pack_a(first, rows, to);
    for (int64_t row = 0; row < rows && product.b_zero_points != nullptr; ++row) {
      const auto centred_sum =
          static_cast<std::int32_t>(simd::sum_of(to.row(row), k_) - k_ * product.a_zero_point);
      std::memcpy(to.row(row) + panels_.k, &centred_sum, sizeof centred_sum);
    }
  };
  const auto find_b = [&](const PanelStep& step, simd::PanelProduct<Record>& part) {
    find_in_panels(data_, panels_, step, part);
    if (excess_starts_.empty()) return;
    part.excess = {&excess_starts_[step.block.column / simd::lanes()], excess_positions_.data(),
                   excess_vectors_.data()};
  };
  const auto store = [&](simd::Rows<std::int32_t> accumulators, const Block& block,
                         simd::Rows<const std::uint8_t> a) {
    const simd::IntegerSums sums{accumulators, block, &column_sums_[block.column], product.a_zero_point};
    if (product.b_zero_points != nullptr) {
      simd::subtract_weight_zero_points(
          sums, {reinterpret_cast<const std::int32_t*>(a.data + panels_.k), a.stride / 4},
          product.b_zero_points + block.column);
    }
    product.store(sums);
  };
  gemm(PackingGemm<Record>{product.m, panels_, pack_a, find_b, store});
}

}  // namespace sardonyx::onednn
