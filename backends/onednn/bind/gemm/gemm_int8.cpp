#include "backends/onednn/bind/gemm/gemm_int8.h"

#include <fmt/format.h>

#include <cstring>

#include "backends/onednn/bind/quantization.h"
#include "core/threads/parallel.h"

namespace sardonyx::onednn {
namespace {

const float* packed_levels(Planner& planner, const Convolution& conv, bool is_matmul, ValueId zero_points,
                           const Panels& panels) {
  const ConstantPtr& weights = planner.graph()[conv.weights].constant;
  const int64_t taps = conv.taps(), channels = conv.input_channels, pairs = ceil_div(channels, 2);
  const int64_t column_stride = is_matmul ? 1 : channels * taps,
                channel_stride = is_matmul ? panels.columns : taps;
  const Ints zeros = zero_points == kAbsent ? Ints{0} : planner.integers(zero_points).value();
  const bool is_signed = weights->type() == ElementType::Int8;
  const auto zero_of = [zeros](int64_t column) {
    return static_cast<int>(zeros[zeros.size() == 1 ? 0 : column]);
  };
  const auto pack = [&](const float* from, float* to) {
    pack_panels(panels, to, [&](int64_t first, int64_t columns, simd::Rows<float> panel) {
      for (int64_t column = first; column < first + columns; ++column) {
        const simd::ByteQuantization levels{is_signed, zero_of(column)};
        for (int64_t tap = 0; tap < taps; ++tap) {
          const std::byte* start = reinterpret_cast<const std::byte*>(from) + column * column_stride + tap;
          const auto level = [&](int64_t channel) {
            return static_cast<std::int16_t>(
                channel < channels ? levels.centred(start[channel * channel_stride]) : 0);
          };
          for (int64_t pair = 0; pair < pairs; ++pair) {
            const std::int16_t both[] = {level(2 * pair), level(2 * pair + 1)};
            std::memcpy(panel.row(tap * pairs + pair) + column - first, both, sizeof both);
          }
        }
      }
    });
  };
  const auto unpack = [=](const float* packed, std::span<std::byte> to) {
    for (int64_t column = 0; column < panels.columns; ++column) {
      const int64_t panel = column / panels.width;
      const simd::Rows<const float> rows{packed + panels.offset_of(panel) + column % panels.width,
                                         panels.stride_of(panel)};
      for (int64_t i = 0; i < taps * channels; ++i) {
        const int64_t tap = i / channels, channel = i % channels;
        std::int16_t both[2];
        std::memcpy(both, rows.row(tap * pairs + channel / 2), sizeof both);
        to[column * column_stride + tap + channel * channel_stride] =
            static_cast<std::byte>(both[channel % 2] + zero_of(column));
      }
    }
  };
  const Constant* given = zero_points == kAbsent ? nullptr : planner.graph()[zero_points].constant.get();
  return planner.weights().packed(weights, fmt::format("pairs of levels less {}", fmt::ptr(given)),
                                  panels.floats(), pack, unpack);
}

}  // namespace

Int8Product::Int8Product(Planner& planner, const Convolution& conv, bool is_matmul,
                         ValueId weight_zero_points)
    : is_matmul_(is_matmul),
      channels_(conv.input_channels),
      pairs_(ceil_div(channels_, 2)),
      pixels_per_image_(element_count(conv.window.input)),
      pixels_(conv.images * pixels_per_image_),
      rows_(conv.output_pixels()),
      panels_(conv.taps() * pairs_, conv.output_channels),
      weights_(packed_levels(planner, conv, is_matmul, weight_zero_points, panels_)) {
  if (is_pointwise(conv)) return;
  im2col_.emplace(conv.window, pairs_);
  strips_.emplace(rows_, panels_.depth, panels_.floats());
}

std::size_t Int8Product::scratch_bytes() const {
  return (strips_ ? strips_->scratch_bytes() : 0) + round_up(pixels_ * pairs_, 16) * sizeof(float);
}

std::int16_t* Int8Product::levels(const KernelCall& call) const {
  return reinterpret_cast<std::int16_t*>(call.scratch() + (strips_ ? strips_->scratch_bytes() : 0));
}

// After an odd number of channels comes one that is left as it is, since its weight is 0.
void Int8Product::convert_pixels(const KernelCall& call,
                                 FunctionRef<void(int64_t, int64_t, std::int16_t*)> convert) const {
  parallel_for(pixels_, grain_for(channels_), [&](int64_t begin, int64_t end) {
    const int64_t step = channels_ % 2 == 0 ? end - begin : 1;
    for (int64_t pixel = begin; pixel < end; pixel += step)
      convert(pixel, step, levels(call) + pixel * 2 * pairs_);
  });
}

void Int8Product::read_bytes(const KernelCall& call, const Tensor& input, const Tensor* zero_point) const {
  const simd::ByteQuantization bytes = quantization_of(input.type(), zero_point);
  convert_pixels(call, [&](int64_t first, int64_t count, std::int16_t* to) {
    if (is_matmul_)
      return simd::centre(input.bytes().data() + first * channels_, count * channels_, bytes, to);
    for (int64_t pixel = first; pixel < first + count; ++pixel) {
      const std::byte* from = input.bytes().data() +
                              pixel / pixels_per_image_ * channels_ * pixels_per_image_ +
                              pixel % pixels_per_image_;
      for (int64_t channel = 0; channel < channels_; ++channel)
        *to++ = static_cast<std::int16_t>(bytes.centred(from[channel * pixels_per_image_]));
    }
  });
}

void Int8Product::read_floats(const KernelCall& call, const float* input, float scale) const {
  convert_pixels(call, [&](int64_t first, int64_t count, std::int16_t* to) {
    simd::recover_quantized(input + first * channels_, count * channels_, scale, to);
  });
}

void Int8Product::multiply(const KernelCall& call, float* sums, const simd::TileEpilogue& finish,
                           FunctionRef<void(const Block&)> on_block) const {
  const auto multiply_rows = [&](const float* left, int64_t first, int64_t rows) {
    onednn::multiply(
        {.left = {left, panels_.depth},
         .rows = rows,
         .right = weights_,
         .panels = panels_,
         .result = {sums + first * columns(), columns()},
         .finish = finish.from(first, 0),
         .has_integer_pairs = true},
        [&](const Block& block) { on_block({first + block.row, block.rows, block.column, block.columns}); });
  };
  const auto* image = reinterpret_cast<const float*>(levels(call));
  if (!strips_) return multiply_rows(image, 0, rows_);
  strips_->for_each(call, [&](int64_t first, int64_t rows, float* patches) {
    im2col_->gather(image, first, rows, patches);
    multiply_rows(patches, first, rows);
  });
}

}  // namespace sardonyx::onednn
