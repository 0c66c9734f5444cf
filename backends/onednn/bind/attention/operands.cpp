#include "backends/onednn/bind/attention/operands.h"

#include <cmath>
#include <limits>

#include "backends/onednn/kernels/attention/rows.h"
#include "core/convert.h"
#include "core/error.h"
#include "core/indexing/broadcast.h"
#include "core/type_set.h"

namespace sardonyx::onednn {
namespace {

Shape cache_shape(int64_t batch, int64_t length, const Heads& fresh) {
  return {batch, fresh.heads, length, fresh.size};
}

void require_cache(const Tensor& past, std::string_view name, int64_t batch, int64_t length,
                   const Heads& fresh) {
  const Shape wanted = cache_shape(batch, length, fresh);
  if (past.type() != fresh.type || past.shape() != wanted) {
    invalid_input("{} must be {} {}, but is {} {}", name, to_string(fresh.type), to_string(wanted),
                  to_string(past.type()), to_string(past.shape()));
  }
}

}  // namespace

Heads heads_of(const Tensor& tensor, int64_t heads) {
  const Shape& shape = tensor.shape();
  auto* data = const_cast<std::byte*>(tensor.bytes().data());
  if (shape.size() == 4)
    return {data,
            tensor.type(),
            shape[1],
            shape[2],
            shape[3],
            shape[1] * shape[2] * shape[3],
            shape[2] * shape[3],
            shape[3]};
  return {data,    tensor.type(), heads, shape[1], shape[2] / heads, shape[1] * shape[2], shape[2] / heads,
          shape[2]};
}

Ints positions_of(const Tensor& given, int64_t batch, int64_t length, bool counts_up) {
  const Shape tokens{batch, length};
  if (counts_up ? given.size() == 0 : !broadcasts_to(given.shape(), tokens))
    invalid_input("position_ids is {}, but there are {} sequences of {} tokens", to_string(given.shape()),
                  batch, length);
  const Ints numbers = widen<int64_t>(given),
             strides = counts_up ? Ints{} : broadcast_strides(given.shape(), tokens);
  Ints positions(batch * length);
  for (int64_t i = 0; i < batch * length; ++i)
    positions[i] = counts_up ? checked_add(numbers[0], i % length)
                             : numbers[i / length * strides[0] + i % length * strides[1]];
  return positions;
}

void require_positions(const Ints& positions, int64_t rows) {
  for (const int64_t position : positions) {
    if (position < 0 || position >= rows)
      invalid_input("position {} is outside caches of {} rows", position, rows);
  }
}

void AttentionOperands::take_past(int past_key_input, std::optional<float> scale, bool skips_empty_past) {
  attention.scale = scale.value_or(1 / std::sqrt(static_cast<float>(std::max<int64_t>(keys.size, 1))));
  if (call.has_input(past_key_input)) {
    past_keys = &call.input(past_key_input);
    past_values = &call.input(past_key_input + 1);
    past_length = past_keys->rank() == 4 ? past_keys->shape()[2] : 0;
    const auto is_empty = [](const Tensor* past) { return past->rank() == 4 && past->shape()[2] == 0; };
    if (skips_empty_past && is_empty(past_keys) && is_empty(past_values) &&
        (past_keys->shape() != cache_shape(batch, 0, keys) ||
         past_values->shape() != cache_shape(batch, 0, values))) {
      past_keys = past_values = nullptr;
    } else {
      require_cache(*past_keys, "past_key", batch, past_length, keys);
      require_cache(*past_values, "past_value", batch, past_length, values);
    }
  }
  present_length = checked_add(past_length, keys.length);
  attention.sequences.assign(batch, {past_length, present_length, past_length});
}

void AttentionOperands::add_dense_bias(const float* data, const Shape& shape) {
  const Shape strides = strides_of(shape);
  const auto stride = [&](int axis) { return shape[axis] == 1 ? 0 : strides[axis]; };
  attention.biases.push_back({data, stride(0), stride(1), stride(2)});
}

std::span<float> AttentionOperands::make_bias(const Shape& shape) {
  const std::span<float> bias =
      biases_.emplace_back(call.context().allocate(ElementType::Float32, shape)).mutable_data<float>();
  add_dense_bias(bias.data(), shape);
  return bias;
}

void AttentionOperands::add_bias(const Tensor& tensor, const Shape& shape, int64_t key_count,
                                 std::optional<float> masked_score) {
  const int64_t columns = shape[3];
  if (tensor.type() == ElementType::Bool) masked_score = -std::numeric_limits<float>::infinity();
  if (tensor.type() == ElementType::Float32 && !masked_score && columns >= key_count)
    return add_dense_bias(tensor.data<float>().data(), shape);

  if (kHalfFloats.contains(tensor.type()) && columns >= key_count) {
    simd::read_floats(tensor.type(), tensor.bytes().data(), tensor.size(), make_bias(shape).data());
    constexpr float kLowestFloat16 = -65504;
    if (tensor.type() == ElementType::Float16) attention.biases.back().hides_from = kLowestFloat16;
    return;
  }
  const std::span<float> bias = make_bias({shape[0], shape[1], shape[2], key_count});
  std::vector<double> given(std::min(columns, key_count));
  for (int64_t row = 0; row * key_count < std::ssize(bias); ++row) {
    widen<double>(tensor, row * columns, given);
    const std::span<float> to = bias.subspan(row * key_count, key_count);
    std::ranges::transform(given, to.begin(), [&](double x) {
      return masked_score ? (x > 0 ? 0 : *masked_score) : static_cast<float>(x);
    });
    if (columns == 1) std::ranges::fill(to.subspan(1), to[0]);
  }
}

void AttentionOperands::add_score_bias(const Tensor& tensor, int64_t key_count) {
  const Shape &shape = tensor.shape(),
              scores{batch, attention.queries.heads, attention.queries.length, key_count};
  if (shape.size() != 4 || shape[3] != key_count || !broadcasts_to(shape, scores))
    invalid_input("the attention bias is {}, but the scores are {}", to_string(shape), to_string(scores));
  add_bias(tensor, shape, key_count);
}

}  // namespace sardonyx::onednn
