// 8-bit products by the GEMM, with im2col as the packing of its left operand.
//
// Groups that are narrower than a vector are bundled: a bundle is one matrix with their kernels on its
// diagonal, and the weights' zero point everywhere else.
#include <fmt/format.h>

#include "backends/onednn/bind/quantized/int8_routes.h"
#include "backends/onednn/kernels/conv/im2col.h"
#include "backends/onednn/kernels/quantized/int8_matrix.h"
#include "backends/onednn/kernels/tasks.h"
#include "backends/onednn/kernels/tensor/movement.h"

namespace sardonyx::onednn {
namespace {

using std::uint8_t;

struct Bundles {
  explicit Bundles(const Int8Layer& layer) : is_matmul(layer.is_matmul), taps(layer.conv.taps()) {
    const Convolution& conv = layer.conv;
    groups = std::min(ceil_div(simd::lanes(), conv.output_channels / conv.groups), conv.groups);
    while (conv.groups % groups != 0) --groups;
    count = conv.groups / groups;
    channels = conv.input_channels / count;
    columns = conv.output_channels / count;
  }

  int64_t k() const { return taps * channels; }
  StoredMatrix<uint8_t> matrix(const uint8_t* data) const {
    return {{data, is_matmul ? columns : k()}, !is_matmul, taps};
  }
  /// Of one output channel, as the model has them.
  int64_t kernel_size() const { return k() / groups; }
  /// Where they lie in a bundle.
  int64_t kernel_offset(int64_t column) const {
    return column * k() + column / (columns / groups) * kernel_size();
  }

  bool is_matmul;
  int64_t taps;
  int64_t count;
  // Of each.
  int64_t groups;
  int64_t channels;
  int64_t columns;
};

using Matrices = std::vector<Int8Matrix>;

const Matrices& pack_bundles(Planner& planner, const Int8Layer& layer, const Bundles& bundles) {
  const int64_t k = bundles.k(), n = bundles.columns, stored_size = n * bundles.kernel_size();
  const int64_t size = round_up(panels_for<simd::Int8Gemm>(k, n).size(), 64);
  const auto pack = [&](const Tensor& stored, std::byte* memory) {
    Matrices matrices;
    std::vector<uint8_t> diagonal(bundles.groups > 1 ? k * n : 0);
    for (int64_t i = 0; i < bundles.count; ++i) {
      const uint8_t* from = reinterpret_cast<const uint8_t*>(stored.bytes().data()) + i * stored_size;
      for (int64_t column = 0; column < n && bundles.groups > 1; ++column) {
        std::fill_n(&diagonal[column * k], k, static_cast<uint8_t>(layer.weight_zero_points[i * n + column]));
        std::copy_n(from + column * bundles.kernel_size(), bundles.kernel_size(),
                    &diagonal[bundles.kernel_offset(column)]);
      }
      matrices.emplace_back(bundles.matrix(bundles.groups > 1 ? diagonal.data() : from),
                            stored.type() == ElementType::Int8, k, n,
                            reinterpret_cast<std::int8_t*>(memory) + i * size);
    }
    return matrices;
  };
  const auto unpack = [=](const Matrices* matrices, std::span<std::byte> to) {
    std::vector<uint8_t> whole(k * n);
    auto* next = reinterpret_cast<uint8_t*>(to.data());
    for (const Int8Matrix& matrix : *matrices) {
      const std::vector<uint8_t> rows = matrix.unpack();
      for (int64_t i = 0; i < k * n; ++i) whole[bundles.matrix(nullptr).offset_of(i / n, i % n, k)] = rows[i];
      for (int64_t column = 0; column < n; ++column)
        next = std::copy_n(&whole[bundles.kernel_offset(column)], bundles.kernel_size(), next);
    }
  };
  const std::string format =
      fmt::format("int8 in {} bundles of {} groups, {} by {} {}", bundles.count, bundles.groups, k, n,
                  bundles.groups > 1 ? layer.zero_point_fingerprint : "");
  return planner.weights().made<Matrices>(planner.graph()[layer.conv.weights].constant, format,
                                          bundles.count * size, pack, unpack);
}

class Int8GemmKernel {
 public:
  Int8GemmKernel(Claim& claim, Planner& planner, const Int8Layer& layer)
      : bundles_(layer),
        window_(plane_of(layer.conv.window)),
        is_plain_(layer.conv.taps() == 1 && layer.conv.window.input == layer.conv.window.output &&
                  element_count(layer.conv.window.strides) == 1),
        pixels_(layer.conv.output_pixels()),
        matrices_(pack_bundles(planner, layer, bundles_)),
        zero_points_(
            signed_zero_points(layer.weight_zero_points, planner.graph()[layer.conv.weights].type.element)),
        output_(claim, planner, *layer.conv.node, layer.is_matmul ? Layout::RowMajor : kNhwc,
                layer.conv.output_channels) {}

  void operator()(const KernelCall& call) const {
    const Int8Output::Store store = output_.begin(call);
    if (bundles_.count == 1) return multiply(call, store, 0, 0, pixels_);
    constexpr int64_t kPixelsAtOnce = 192;
    run_tasks(worker_count(), ceil_div(pixels_, kPixelsAtOnce) * bundles_.count,
              [&](int /*worker*/, int64_t task) {
                const int64_t first = task / bundles_.count * kPixelsAtOnce;
                multiply(call, store, task % bundles_.count, first, std::min(kPixelsAtOnce, pixels_ - first));
              });
  }

 private:
  void multiply(const KernelCall& call, const Int8Output::Store& store, int64_t bundle, int64_t first_pixel,
                int64_t pixels) const {
    const simd::Quantization input = input_quantization(call);
    const int64_t channels = bundles_.channels, first_column = bundle * bundles_.columns;
    const simd::Rows<const uint8_t> images{input_as<uint8_t>(call, 0) + bundle * channels,
                                           bundles_.count * channels};
    const auto copy = [&](auto... arguments) { simd::copy_rows(arguments..., input.flip); };
    const Im2Col<uint8_t> im2col{window_, images, channels, static_cast<uint8_t>(input.zero_point), copy};
    const auto pack_a = [&](int64_t first, int64_t rows, simd::Rows<uint8_t> to) {
      is_plain_ ? copy(images.from(first_pixel + first), to, rows, channels)
                : im2col.gather(first_pixel + first, rows, to);
    };
    const auto store_in_place = [&](simd::IntegerSums sums) {
      sums.block.row += first_pixel;
      sums.block.column += first_column;
      store(sums);
    };
    matrices_[bundle].multiply({pixels, pack_a, input.zero_point,
                                zero_points_.empty() ? nullptr : &zero_points_[first_column],
                                store_in_place});
  }

  Bundles bundles_;
  PlaneWindow window_;
  /// Each output reads the pixel of its own number.
  bool is_plain_;
  int64_t pixels_;
  const Matrices& matrices_;
  std::vector<std::int32_t> zero_points_;
  Int8Output output_;
};

}  // namespace

void claim_int8_gemm(Planner& planner, const Int8Layer& layer) {
  Claim claim = start_int8_claim(planner, layer, int8_gemm_name());
  claim.run = Int8GemmKernel(claim, planner, layer);
  planner.add(std::move(claim));
}

}  // namespace sardonyx::onednn
