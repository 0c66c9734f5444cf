// Winograd's convolution in exact integers, for CPUs without VNNI.
#include <algorithm>
#include <cstdlib>

#include "backends/onednn/bind/quantized/int8_routes.h"
#include "backends/onednn/kernels/conv/winograd_product.h"
#include "backends/onednn/kernels/thread_local.h"

namespace sardonyx::onednn {
namespace {

using Record = simd::Int16Gemm;

struct TileSums : GrowingBuffer {};

int centred_weight(const Tensor& stored, const Int8Layer& layer, int64_t channel, int64_t index) {
  const std::byte byte = stored.bytes()[channel * 9 * layer.conv.input_channels + index];
  const int weight =
      stored.type() == ElementType::Int8 ? static_cast<std::int8_t>(byte) : std::to_integer<int>(byte);
  return weight - static_cast<int>(layer.weight_zero_points[channel]);
}

// Whatever the input is.
bool stays_exact(Planner& planner, const Int8Layer& layer) {
  const auto check = [&](const Tensor& stored, bool* answer) {
    *answer = true;
    for (int64_t channel = 0; channel < layer.conv.output_channels; ++channel) {
      int sum = 0, largest = 0;
      for (int64_t i = 0; i < 9 * layer.conv.input_channels; ++i) {
        const int size = std::abs(centred_weight(stored, layer, channel, i));
        sum += size;
        largest = std::max(largest, size);
      }
      *answer &= largest <= simd::kLargestWinogradWeight && int64_t{255} * sum < simd::kIntegerWinogradLimit;
    }
  };
  return *planner.weights().packed<bool>(planner.graph()[layer.conv.weights].constant,
                                         "suits winograd, less " + layer.zero_point_fingerprint, 1, check);
}

const Record::B* transformed_weights(Planner& planner, const Int8Layer& layer, const Panels& panels) {
  const int64_t matrix = staggered<Record::B>(panels.size());
  const auto pack = [&](const Tensor& stored, Record::B* to) {
    parallel_for(panels.count(), 1, [&](int64_t begin, int64_t end) {
      for (int64_t panel = begin; panel < end; ++panel) {
        // A row of the panel is a pair of input channels, and is transformed as it lies.
        const int64_t length = Record::kGroup * panels.stride_of(panel);
        std::vector<Record::B> taps(9 * length);
        for (int64_t channel = 0; channel < panels.k; channel += Record::kGroup) {
          for (int64_t i = 0; i < Record::kGroup * panels.columns_of(panel); ++i) {
            for (int64_t tap = 0; tap < 9; ++tap) {
              taps[tap * length + i] = static_cast<Record::B>(
                  centred_weight(stored, layer, panel * panels.width + i / 2, (channel + i % 2) * 9 + tap));
            }
          }
          simd::transform_weights({taps.data(), length}, {to + panels.offset_of(panel, channel), matrix},
                                  length);
        }
      }
    });
  };
  return planner.weights().packed<Record::B>(planner.graph()[layer.conv.weights].constant,
                                             "integer winograd, less " + layer.zero_point_fingerprint,
                                             simd::kWinogradPositions * matrix, pack);
}

}  // namespace

bool try_int8_winograd(Planner& planner, const Int8Layer& layer) {
  const Convolution& conv = layer.conv;
  if (simd::has_vnni() || !suits_winograd(conv) || conv.input_channels % Record::kGroup != 0 ||
      std::min(conv.input_channels, conv.output_channels) < simd::kFewestIntegerWinogradChannels ||
      !stays_exact(planner, layer))
    return false;
  const Panels panels(conv.input_channels, conv.output_channels);
  const PlaneWindow window = plane_of(conv.window);
  const WinogradProduct<Record> product(window, conv.images, panels,
                                        transformed_weights(planner, layer, panels));
  Claim claim = start_int8_claim(planner, layer, simd::kernel_name("level_winograd"));
  claim.scratch_bytes = product.scratch_bytes();
  claim.run = [=, output = Int8Output(claim, planner, *conv.node, kNhwc, panels.n)](const KernelCall& call) {
    constexpr int64_t kSide = simd::kWinogradOutput;
    const PlaneWindow::Axis &y = window.y, &x = window.x;
    const Int8Output::Store store = output.begin(call);
    const simd::Quantization by = input_quantization(call);
    const auto transform_input = [&](const TilePlace& tile, simd::Rows<Record::A> rows) {
      simd::transform_input(input_as<std::uint8_t>(call, 0) + tile.image * y.input * x.input * panels.k,
                            {y.start(tile.top), x.start(tile.left), y.input, x.input, panels.k}, by, rows);
    };
    const auto transform_output = [&](const TilePlace& tile, simd::Rows<std::int32_t> rows) {
      const simd::Rows<std::int32_t> sums{
          for_this_thread<TileSums>().at_least<std::int32_t>((kSide * kSide + 1) * panels.n), panels.n};
      simd::transform_output(rows, panels.n, sums);
      for (int64_t row = 0; row < std::min(kSide, y.output - tile.top); ++row) {
        const int64_t pixel = (tile.image * y.output + tile.top + row) * x.output + tile.left;
        store({sums.from(row * kSide), {pixel, std::min(kSide, x.output - tile.left), 0, panels.n}});
      }
    };
    product.run(call.scratch(), transform_input, transform_output);
  };
  planner.add(std::move(claim));
  return true;
}

}  // namespace sardonyx::onednn
