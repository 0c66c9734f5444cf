#include "backends/reference/extensions/head_rows.h"

#include <algorithm>
#include <array>

#include "core/broadcast.h"
#include "core/convert.h"
#include "core/error.h"
#include "core/parallel.h"
#include "ops/attention.h"
#include "ops/extensions/attention.h"

namespace sardonyx::reference {

template <class T>
void read_elements(const Tensor& from, int64_t offset, std::span<T> to) {
  if (from.type() == element_type_of<T>) {
    std::copy_n(from.data<T>().begin() + offset, to.size(), to.begin());
    return;
  }
  std::array<double, 128> buffer;
  for (std::size_t done = 0; done < to.size(); done += buffer.size()) {
    const std::span<double> part = std::span(buffer).first(std::min(buffer.size(), to.size() - done));
    widen(from, offset + done, part);
    std::ranges::copy(part, to.begin() + done);
  }
}

template <class T>
void write_elements(std::span<const T> from, Tensor& to, int64_t offset) {
  if constexpr (std::same_as<T, float>) {
    std::ranges::copy(from, to.mutable_data<float>().begin() + offset);
  } else {
    narrow(from, to, offset);
  }
}

HeadRows HeadRows::of(const Tensor& tensor, int64_t heads) {
  const Shape& shape = tensor.shape();
  const Shape strides = strides_of(shape);
  if (tensor.rank() == 4) return {&tensor, shape[1], shape[2], shape[3], strides[0], strides[1], strides[2]};
  return {&tensor, heads, shape[1], shape[2] / heads, strides[0], shape[2] / heads, strides[1]};
}

Rotation::Rotation(const Tensor& cosines, const Tensor& sines, Ints positions, int64_t pairs,
                   bool interleaved)
    : cosines(&cosines),
      sines(&sines),
      positions(std::move(positions)),
      pairs(pairs),
      interleaved(interleaved) {
  const int64_t rows = cosines.shape()[0];
  for (const int64_t position : this->positions) {
    if (position < 0 || position >= rows)
      invalid_input("position {} is outside caches of {} rows", position, rows);
  }
}

template <class T>
void Rotation::apply(int64_t token, std::span<T> row, std::span<T> angles) const {
  const std::span<T> cosine = angles.first(pairs), sine = angles.subspan(pairs, pairs);
  read_elements(*cosines, positions[token] * cosines->shape()[1], cosine);
  read_elements(*sines, positions[token] * sines->shape()[1], sine);
  const auto rotate = [&](int64_t i, T& a, T& b) {
    std::tie(a, b) = std::pair(cosine[i] * a - sine[i] * b, sine[i] * a + cosine[i] * b);
  };
  if (interleaved) {
    for (int64_t i = 0; i < pairs; ++i) rotate(i, row[2 * i], row[2 * i + 1]);
  } else {
    for (int64_t i = 0; i < pairs; ++i) rotate(i, row[i], row[pairs + i]);
  }
}

Ints token_positions(const Tensor& given, int64_t batch, int64_t length, bool counts_up) {
  const Ints numbers = widen<int64_t>(given);
  if (counts_up ? numbers.empty() : !broadcasts_to(given.shape(), Shape{batch, length}))
    invalid_input("position_ids is {}, but there are {} sequences of {} tokens", to_string(given.shape()),
                  batch, length);
  const Shape strides = counts_up ? Shape{0, 0} : broadcast_strides(given.shape(), Shape{batch, length});
  Ints positions(batch * length);
  for (int64_t token = 0; token < batch * length; ++token) {
    positions[token] = checked_add(numbers[token / length * strides[0] + token % length * strides[1]],
                                   counts_up ? token % length : 0);
  }
  return positions;
}

template <class T>
void rotate_tokens(const Operation& op, const KernelCall& call) {
  const auto& [heads, rotated_size, interleaved] = op.as<ops::RotaryEmbedding>();
  const bool is_extension = op.name() == ops::kRotaryExtension;
  const Tensor &x = call.input(0), &positions = call.input(is_extension ? 1 : 3);
  const int tables = is_extension ? 2 : 1;
  const int64_t heads_if_unsaid = x.shape().back() / std::max<int64_t>(2 * call.input(tables).shape()[1], 1);
  const HeadRows rows = HeadRows::of(x, heads.value_or(heads_if_unsaid));
  const int64_t batch = x.shape()[0];
  const Rotation rotation(call.input(tables), call.input(tables + 1),
                          token_positions(positions, batch, rows.length, positions.rank() != 2),
                          (rotated_size > 0 ? rotated_size : rows.size) / 2, interleaved);
  parallel_for(batch * rows.length, grain_for(rows.heads * rows.size), [&](int64_t begin, int64_t end) {
    std::vector<T> row(rows.size), angles(2 * rotation.pairs);
    for (int64_t token = begin; token < end; ++token) {
      for (int64_t head = 0; head < rows.heads; ++head) {
        const int64_t offset = rows.offset_of(token / rows.length, head, token % rows.length);
        read_elements<T>(x, offset, row);
        rotation.apply<T>(token, row, angles);
        write_elements<T>(row, call.output(0), offset);
      }
    }
  });
}

template void read_elements(const Tensor&, int64_t, std::span<float>);
template void read_elements(const Tensor&, int64_t, std::span<double>);
template void write_elements(std::span<const float>, Tensor&, int64_t);
template void write_elements(std::span<const double>, Tensor&, int64_t);
template void Rotation::apply(int64_t, std::span<float>, std::span<float>) const;
template void Rotation::apply(int64_t, std::span<double>, std::span<double>) const;
template void rotate_tokens<float>(const Operation&, const KernelCall&);
template void rotate_tokens<double>(const Operation&, const KernelCall&);

}  // namespace sardonyx::reference
