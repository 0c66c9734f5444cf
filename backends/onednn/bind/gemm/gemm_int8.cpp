#include "backends/onednn/bind/gemm/gemm_int8.h"

#include "backends/onednn/planning/quantization.h"
#include "core/convert.h"

namespace sardonyx::onednn {
namespace {

using Record = Int8Product::Record;

// K runs over the taps, and within each over the channels.
const Record::B* packed_weights(Planner& planner, const Convolution& conv, bool is_matmul,
                                ValueId zero_points, const Panels& panels) {
  const ConstantPtr& weights = planner.graph()[conv.weights].constant;
  const int64_t taps = conv.taps(), channels = conv.input_channels, padded = panels.k / taps;
  const int64_t column_stride = is_matmul ? 1 : channels * taps;
  const auto offset_of_row = [=](int64_t row) {
    return row % padded >= channels ? -1 : row % padded * (is_matmul ? panels.n : taps) + row / padded;
  };
  const auto row_offsets = [=] {
    Ints offsets(panels.k);
    for (int64_t row = 0; row < panels.k; ++row) offsets[row] = offset_of_row(row);
    return offsets;
  };
  const ConstantPtr given = zero_points == kAbsent ? nullptr : planner.graph()[zero_points].constant;
  const auto zeros = [given, n = panels.n] {
    Ints all = given ? widen<int64_t>(given->tensor()) : Ints{0};
    all.resize(n, all.front());
    return all;
  };
  const auto pack = [&](const Tensor& stored, Record::B* to) {
    const simd::ByteQuantization type = quantization_of(stored.type(), nullptr);
    pack_elements<Record>(
        panels, to, [&, offsets = row_offsets(), zero = zeros()](int64_t row, int64_t column) {
          if (offsets[row] < 0) return Record::B();
          return static_cast<Record::B>(type.centred(stored.bytes()[offsets[row] + column * column_stride]) -
                                        zero[column]);
        });
  };
  const auto unpack = [=](const Record::B* packed, std::span<std::byte> to) {
    for_each_packed<Record>(
        panels, [&, offsets = row_offsets(), zero = zeros()](int64_t row, int64_t column, int64_t offset) {
          if (offsets[row] >= 0)
            to[offsets[row] + column * column_stride] = static_cast<std::byte>(packed[offset] + zero[column]);
        });
  };
  return planner.weights().packed<Record::B>(
      weights, "int8 in panels, less " + (given ? fingerprint(*given) : ""), panels.size(), pack, unpack);
}

}  // namespace

Int8Product::Int8Product(Planner& planner, const Convolution& conv, bool is_matmul,
                         ValueId weight_zero_points)
    : is_matmul_(is_matmul),
      channels_(conv.input_channels),
      padded_channels_(round_up(channels_, Record::kGroup)),
      pixels_per_image_(element_count(conv.window.input)),
      pixels_(conv.images * pixels_per_image_),
      rows_(conv.output_pixels()),
      panels_(conv.taps() * padded_channels_, conv.output_channels),
      weights_(packed_weights(planner, conv, is_matmul, weight_zero_points, panels_)) {
  if (is_pointwise(conv)) return;
  im2col_.emplace(plane_of(conv.window), padded_channels_ * sizeof(Record::A));
  strips_.emplace(rows_, panels_.k * sizeof(Record::A), panels_.size() * sizeof(Record::B));
}

std::size_t Int8Product::scratch_bytes() const {
  return (strips_ ? strips_->scratch_bytes() : 0) +
         round_up(pixels_ * padded_channels_ * sizeof(Record::A), 64);
}

Record::A* Int8Product::centred_input(const KernelCall& call) const {
  return reinterpret_cast<Record::A*>(call.scratch() + (strips_ ? strips_->scratch_bytes() : 0));
}

// The channels that only fill a group are left as they are, since their weights are 0.
void Int8Product::convert_pixels(const KernelCall& call,
                                 FunctionRef<void(int64_t, int64_t, Record::A*)> convert) const {
  parallel_for(pixels_, grain_for(channels_), [&](int64_t begin, int64_t end) {
    const int64_t step = channels_ == padded_channels_ ? end - begin : 1;
    for (int64_t pixel = begin; pixel < end; pixel += step)
      convert(pixel, step, centred_input(call) + pixel * padded_channels_);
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

void Int8Product::multiply(const KernelCall& call, float* result, const simd::TileEpilogue& epilogue,
                           FunctionRef<void(const Block&)> on_block) const {
  const auto direct = [&](Gemm<Record>& product, int64_t first) {
    product.c = {result + first * columns(), columns()};
    product.epilogue = epilogue.from(first, 0);
  };
  run(call, direct, on_block);
}

void Int8Product::accumulate(const KernelCall& call, std::int32_t* accumulators,
                             FunctionRef<void(const Block&)> on_block) const {
  const auto direct = [&](Gemm<Record>& product, int64_t first) {
    product.accumulators = {accumulators + first * columns(), columns()};
  };
  run(call, direct, on_block);
}

void Int8Product::run(const KernelCall& call, FunctionRef<void(Gemm<Record>&, int64_t)> direct,
                      FunctionRef<void(const Block&)> on_block) const {
  const auto multiply_rows = [&](const Record::A* a, int64_t first, int64_t rows) {
    Gemm<Record> product{{a, panels_.k}, rows, weights_, panels_};
    direct(product, first);
    gemm(product,
         [&](const Block& block) { on_block({first + block.row, block.rows, block.column, block.columns}); });
  };
  if (!strips_) return multiply_rows(centred_input(call), 0, rows_);
  strips_->for_each(call.scratch(), [&](int64_t first, int64_t rows, std::byte* patches) {
    im2col_->gather(centred_input(call), first, rows, patches);
    multiply_rows(reinterpret_cast<const Record::A*>(patches), first, rows);
  });
}

}  // namespace sardonyx::onednn
