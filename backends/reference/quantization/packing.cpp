#include "ops/math/packing.h"

#include <algorithm>
#include <limits>

#include "backends/reference/families.h"
#include "backends/reference/quantization/gguf_blocks.h"
#include "core/convert.h"
#include "core/error.h"
#include "core/threads/parallel.h"

namespace sardonyx::reference {
namespace {

/// The elements of an [outer, length, inner] array that differ only along `length`.
template <class T>
class Row {
 public:
  Row(std::span<T> array, AxisSplit split, int64_t number)
      : first_(array.data() + number / split.inner * split.length * split.inner + number % split.inner),
        stride_(split.inner) {}

  T& operator[](int64_t index) const { return first_[index * stride_]; }

 private:
  T* first_;
  int64_t stride_;
};

/// A row of words as a stream of bits, which starts with the least significant bit of the first word.
template <class Word>
class BitStream {
 public:
  explicit BitStream(Row<Word> words) : words_(words) {}

  /// `number` must fit in `width` bits. The rest of the last word is left 0.
  void write(uint64_t number, int width) {
    for (int done = 0; done < width; done += advance(width - done)) {
      const uint64_t earlier = offset() == 0 ? 0 : word();
      word() = static_cast<Word>(earlier | (number >> done << offset()));
    }
  }

  uint64_t read(int width) {
    uint64_t number = 0;
    for (int done = 0; done < width; done += advance(width - done))
      number |= uint64_t{word()} >> offset() << done;
    return number & ((uint64_t{1} << width) - 1);
  }

 private:
  static constexpr int kWordBits = std::numeric_limits<Word>::digits;

  Word& word() const { return words_[position_ / kWordBits]; }
  int offset() const { return static_cast<int>(position_ % kWordBits); }

  /// Moves on by `bits`, or to the next word if that is nearer. Returns by how many.
  int advance(int bits) {
    const int step = std::min(bits, kWordBits - offset());
    position_ += step;
    return step;
  }

  Row<Word> words_;
  int64_t position_ = 0;
};

AxisSplit rows_of(const Tensor& tensor, const ops::Packing& op) {
  return split_at_axis(tensor.shape(), normalize_axis(op.axis, tensor.rank()));
}

template <class Word>
void pack_into(const ops::Packing& op, const Tensor& x, Tensor& y) {
  const AxisSplit from = rows_of(x, op), to = rows_of(y, op);
  for (int64_t row = 0; row < from.outer * from.inner; ++row) {
    const Row<const uint8_t> codes(x.data<uint8_t>(), from, row);
    BitStream<Word> stream({y.mutable_data<Word>(), to, row});
    for (int64_t first = 0; first < from.length; first += op.group_size) {
      int64_t number = 0;
      for (int64_t i = std::min(first + op.group_size, from.length) - 1; i >= first; --i) {
        if (codes[i] >= op.radix) invalid_input("codes must be below {}, but one is {}", op.radix, codes[i]);
        number = number * op.radix + codes[i];
      }
      stream.write(number, op.group_bits);
    }
  }
}

template <class Word>
void unpack_from(const ops::Packing& op, const Tensor& x, Tensor& y) {
  const AxisSplit from = rows_of(x, op), to = rows_of(y, op);
  for (int64_t row = 0; row < to.outer * to.inner; ++row) {
    BitStream<const Word> stream({x.data<Word>(), from, row});
    const Row<uint8_t> codes(y.mutable_data<uint8_t>(), to, row);
    for (int64_t first = 0; first < to.length; first += op.group_size) {
      auto number = static_cast<int64_t>(stream.read(op.group_bits));
      if (number >= op.group_limit)
        invalid_input("a group's number must be below {}^{}, but one is {}", op.radix, op.group_size, number);
      for (int64_t i = first; i < std::min(first + op.group_size, to.length); ++i, number /= op.radix)
        codes[i] = static_cast<uint8_t>(number % op.radix);
    }
  }
}

void pack(const ops::Packing& op, const KernelCall& call) {
  const bool is_wide = op.word_type == ElementType::UInt32;
  (is_wide ? pack_into<uint32_t> : pack_into<uint8_t>)(op, call.input(0), call.output(0));
}

void unpack(const ops::Packing& op, const KernelCall& call) {
  const bool is_wide = call.input(0).type() == ElementType::UInt32;
  (is_wide ? unpack_from<uint32_t> : unpack_from<uint8_t>)(op, call.input(0), call.output(0));
}

void dequantize_packed(const ops::DequantizePacked& op, const KernelCall& call) {
  const std::span<const uint8_t> blocks = call.input(0).data<uint8_t>();
  const int64_t bytes = op.format.bytes, elements = op.format.elements;
  Tensor& y = call.output(0);
  parallel_for(std::ssize(blocks) / bytes, grain_for(elements), [&](int64_t begin, int64_t end) {
    for (int64_t block = begin; block < end; ++block) {
      call.context().check_cancelled();
      decode_blocks(op.format, blocks.subspan(block * bytes, bytes), y, block * elements);
    }
  });
}

void gather_packed(const ops::GatherPacked& op, const KernelCall& call) {
  const Tensor &table = call.input(0), &indices = call.input(1);
  const int64_t rows = table.shape()[0], row_bytes = table.shape()[1];
  if (rows == 0) invalid_input("data has no rows to gather");
  Tensor& y = call.output(0);
  parallel_for(element_count(indices.shape()), grain_for(op.row_length), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      call.context().check_cancelled();
      int64_t row = 0;
      widen<int64_t>(indices, i, {&row, 1});
      if (row < 0 || row >= rows) row = 0;  // As specified: unlike Gather, it neither wraps nor refuses.
      decode_blocks(op.format, table.data<uint8_t>().subspan(row * row_bytes, row_bytes), y,
                    i * op.row_length);
    }
  });
}

}  // namespace

Family packing_kernels() {
  return {
      {"Pack", kernel<pack>},
      {"Unpack", kernel<unpack>},
      {"DequantizePacked", kernel<dequantize_packed>},
      {"com.microsoft.GatherPacked", kernel<gather_packed>},
  };
}

}  // namespace sardonyx::reference
