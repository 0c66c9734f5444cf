// 3x3 convolutions with a quarter of the multiplications. Each 6x6 tile of the input and each kernel is
// transformed; there the convolution is 36 independent products over the channels; and the results transform
// back into 4x4 outputs.
#pragma once

#include "backends/onednn/kernels/conv/plane_window.h"
#include "backends/onednn/kernels/conv/winograd.h"
#include "backends/onednn/kernels/gemm/gemm.h"
#include "backends/onednn/kernels/strips.h"

namespace sardonyx::onednn {

inline int64_t tiles_along(const PlaneWindow::Axis& axis) {
  return ceil_div(axis.output, simd::kWinogradOutput);
}

/// The distance between the matrices of two positions. It keeps a tile's 36 rows out of one set of the cache.
template <class T>
int64_t staggered(int64_t elements) {
  constexpr int64_t kLine = 64 / sizeof(T);
  return (ceil_div(elements, kLine) | 1) * kLine;
}

/// Of a tile's first output.
struct TilePlace {
  int64_t image;
  int64_t top;
  int64_t left;
};

template <class Record>
class WinogradProduct {
 public:
  using A = Record::A;
  using Accumulator = Record::Accumulator;
  static constexpr int kPositions = simd::kWinogradPositions;

  /// `weights` has a staggered matrix in `panels` for each position.
  WinogradProduct(const PlaneWindow& window, int64_t images, const Panels& panels, const Record::B* weights)
      : window_(window),
        panels_(panels),
        weights_{weights, staggered<typename Record::B>(panels.size())},
        strips_(images * tiles_along(window.y) * tiles_along(window.x),
                kPositions * (panels.k * sizeof(A) + panels.n * sizeof(Accumulator)),
                kPositions * panels.size() * sizeof(*weights)) {}

  std::size_t scratch_bytes() const { return strips_.scratch_bytes(); }

  /// The transforms write and read a row of channels for each position.
  void run(std::byte* all_scratch, FunctionRef<void(const TilePlace&, simd::Rows<A>)> transform_input,
           FunctionRef<void(const TilePlace&, simd::Rows<Accumulator>)> transform_output) const {
    strips_.for_each(all_scratch, [&](int64_t first, int64_t tiles, std::byte* scratch) {
      // One matrix for each position, with a row for each tile.
      const simd::Rows<A> inputs{reinterpret_cast<A*>(scratch), staggered<A>(tiles * panels_.k)};
      const simd::Rows<Accumulator> outputs{reinterpret_cast<Accumulator*>(inputs.row(kPositions)),
                                            staggered<Accumulator>(tiles * panels_.n)};
      parallel_for(tiles, 1, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i)
          transform_input(place_of(first + i), inputs.from(0, i * panels_.k));
      });
      parallel_for(kPositions, 1, [&](int64_t begin, int64_t end) {
        for (int64_t position = begin; position < end; ++position) {
          Gemm<Record> product{.a = {inputs.row(position), panels_.k},
                               .m = tiles,
                               .b = weights_.row(position),
                               .panels = panels_,
                               .next_b = position + 1 < end ? weights_.row(position + 1) : nullptr};
          product.store_in({outputs.row(position), panels_.n});
          gemm(product);
        }
      });
      parallel_for(tiles, 1, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i)
          transform_output(place_of(first + i), outputs.from(0, i * panels_.n));
      });
    });
  }

 private:
  TilePlace place_of(int64_t tile) const {
    const int64_t row = tile / tiles_along(window_.x);
    return {row / tiles_along(window_.y), row % tiles_along(window_.y) * simd::kWinogradOutput,
            tile % tiles_along(window_.x) * simd::kWinogradOutput};
  }

  PlaneWindow window_;
  Panels panels_;
  simd::Rows<const typename Record::B> weights_;
  Strips strips_;
};

}  // namespace sardonyx::onednn
