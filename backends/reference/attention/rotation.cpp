#include "backends/reference/attention/rotation.h"

#include <algorithm>
#include <vector>

#include "backends/reference/attention/head_rows.h"
#include "core/convert.h"
#include "core/error.h"
#include "core/indexing/broadcast.h"
#include "core/threads/parallel.h"
#include "ops/extensions/attention/attention.h"
#include "ops/nn/attention.h"

namespace sardonyx::reference {
namespace {

/// For each token, its offset in an array of `shape`, which broadcasts to [batch, length].
Ints token_offsets(ShapeView shape, int64_t batch, int64_t length) {
  const Shape strides = broadcast_strides(shape, Shape{batch, length});
  Ints offsets(batch * length);
  for (int64_t token = 0; token < batch * length; ++token) {
    offsets[token] = token / length * strides[0] + token % length * strides[1];
  }
  return offsets;
}

}  // namespace

Rotation::Rotation(const Tensor& cosines, const Tensor& sines, Ints positions, int64_t pairs,
                   bool interleaved)
    : cosines_(&cosines),
      sines_(&sines),
      positions_(std::move(positions)),
      pairs_(pairs),
      interleaved_(interleaved) {
  const int64_t rows = split_at_axis(cosines.shape(), cosines.rank() - 1).outer;
  for (const int64_t position : positions_) {
    if (position < 0 || position >= rows)
      invalid_input("position {} is outside caches of {} rows", position, rows);
  }
}

void Rotation::read_angles(int64_t token, std::span<double> angles) const {
  const int64_t offset = positions_[token] * cosines_->shape().back();
  widen<double>(*cosines_, offset, angles.first(pairs_));
  widen<double>(*sines_, offset, angles.last(pairs_));
}

void Rotation::apply(const HeadRows& rows, Tensor& result) const {
  parallel_for(token_count(), grain_for(rows.heads * rows.size), [&](int64_t begin, int64_t end) {
    std::vector<double> row(rows.size), angles(angles_size());
    for (int64_t token = begin; token < end; ++token) {
      read_angles(token, angles);
      for (int64_t head = 0; head < rows.heads; ++head) {
        const int64_t offset = rows.offset_of(token / rows.length, head, token % rows.length);
        widen<double>(*rows.tensor, offset, row);
        rotate(angles, row);
        narrow<double>(row, result, offset);
      }
    }
  });
}

HeadRows rows_to_rotate(const Tensor& x, std::optional<int64_t> heads, const Tensor& cosines) {
  return HeadRows::of(x, heads.value_or(x.shape().back() / std::max<int64_t>(2 * cosines.shape().back(), 1)));
}

Ints token_positions(const Tensor& given, int64_t batch, int64_t length, bool counts_up) {
  const Ints numbers = widen<int64_t>(given);
  if (counts_up ? numbers.empty() : !broadcasts_to(given.shape(), Shape{batch, length}))
    invalid_input("position_ids is {}, but there are {} sequences of {} tokens", to_string(given.shape()),
                  batch, length);
  Ints positions = token_offsets(counts_up ? Shape{length} : given.shape(), batch, length);
  for (int64_t& position : positions)
    position = counts_up ? checked_add(numbers[0], position) : numbers[position];
  return positions;
}

void rotate_tokens(const Operation& op, const KernelCall& call) {
  const auto& [heads, rotated_size, interleaved] = op.as<ops::RotaryEmbedding>();
  const bool is_extension = op.name() == ops::kRotaryExtension;
  const Tensor &x = call.input(0), &cosines = call.input(is_extension ? 2 : 1),
               &sines = call.input(is_extension ? 3 : 2);
  const HeadRows rows = rows_to_rotate(x, heads, cosines);
  const int64_t batch = x.shape()[0];
  // Without positions, the tables have a row for each token.
  const Tensor* given = call.optional_input(is_extension ? 1 : 3);
  Ints positions = given != nullptr ? token_positions(*given, batch, rows.length, given->rank() != 2)
                                    : token_offsets(ShapeView(cosines.shape()).first(2), batch, rows.length);
  const Rotation rotation(cosines, sines, std::move(positions),
                          (rotated_size > 0 ? rotated_size : rows.size) / 2, interleaved);
  rotation.apply(rows, call.output(0));
}

}  // namespace sardonyx::reference
