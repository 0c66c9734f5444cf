// Each kernel first turns its indices into checked positions of equal blocks of the data, then moves those.
#include "ops/tensor/indexing.h"

#include <algorithm>
#include <complex>
#include <map>
#include <utility>

#include "backends/reference/families.h"
#include "backends/reference/math/scalar_arithmetic.h"
#include "backends/reference/memory_budget.h"
#include "backends/reference/quantization/blocks.h"
#include "core/convert.h"
#include "core/elements.h"
#include "core/error.h"
#include "core/indexing/strided_walk.h"

namespace sardonyx::reference {
namespace {

using ops::normalize_index;
using ops::ScatterReduction;

/// Blocks of a tensor that is seen as rows of `size` elements.
struct Blocks {
  Ints rows;
  int64_t size;
};

/// The elements that GatherElements and ScatterElements name.
Blocks element_blocks(const Tensor& data, const Tensor& indices, int64_t given_axis) {
  const int axis = normalize_axis(given_axis, data.rank());
  Shape strides = strides_of(data.shape());
  const int64_t axis_stride = std::exchange(strides[axis], 0);
  Ints offsets = widen<int64_t>(indices);
  const StridedWalk walk(indices.shape(), {strides});
  walk.for_each_run(0, walk.size(), [&](const StridedWalk::Run& run) {
    for (int64_t i = 0; i < run.length; ++i) {
      int64_t& offset = offsets[run.position + i];
      offset = run.offsets[0] + i * walk.step(0) + normalize_index(offset, data.shape()[axis]) * axis_stride;
    }
  });
  return {.rows = std::move(offsets), .size = 1};
}

/// The slices that GatherND and ScatterND name.
Blocks slice_blocks(const Tensor& data, const Tensor& indices, int batch_rank) {
  const auto [batches, per_batch, depth] = split_at_axes(indices.shape(), batch_rank, indices.rank() - 1);
  const Ints coordinates = widen<int64_t>(indices);
  Ints rows(batches * per_batch);
  for (int64_t batch = 0; batch < batches && per_batch > 0; ++batch)
    std::fill_n(&rows[batch * per_batch], per_batch, batch);
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    for (int64_t j = 0; j < depth; ++j) {
      const int64_t size = data.shape()[batch_rank + j];
      rows[i] = rows[i] * size + normalize_index(coordinates[i * depth + j], size);
    }
  }
  return {.rows = std::move(rows),
          .size = element_count(ShapeView(data.shape()).subspan(batch_rank + depth))};
}

void gather_to_output(AxisSplit split, const Ints& indices, const KernelCall& call) {
  require_memory_to_gather(call.input(0), split, indices, call.context());
  gather_blocks(call.input(0), split, indices, call.output(0));
}

void gather_to_output(const Blocks& blocks, const KernelCall& call) {
  gather_to_output({.outer = 1, .length = call.input(0).size() / blocks.size, .inner = blocks.size},
                   blocks.rows, call);
}

void gather(const ops::Gather& op, const KernelCall& call) {
  const Tensor& data = call.input(0);
  const AxisSplit split = split_at_axis(data.shape(), normalize_axis(op.axis, data.rank()));
  Ints indices = widen<int64_t>(call.input(1));
  for (int64_t& index : indices) index = normalize_index(index, split.length);
  gather_to_output(split, indices, call);
}

void gather_elements(const ops::Gather& op, const KernelCall& call) {
  gather_to_output(element_blocks(call.input(0), call.input(1), op.axis), call);
}

void gather_nd(const ops::GatherND& op, const KernelCall& call) {
  gather_to_output(slice_blocks(call.input(0), call.input(1), static_cast<int>(op.batch_rank)), call);
}

template <class T>
T combine(ScatterReduction reduction, T old, T update) {
  if constexpr (ComputeType<T>) {
    if (reduction == ScatterReduction::Max) return scalar::maximum(old, update);
    if (reduction == ScatterReduction::Min) return scalar::minimum(old, update);
  }
  return reduction == ScatterReduction::Add ? scalar::add(old, update) : scalar::multiply(old, update);
}

template <class T>
void reduce_blocks(ScatterReduction reduction, const Blocks& blocks, std::span<const T> updates,
                   std::span<T> y) {
  auto update = updates.begin();
  for (const int64_t row : blocks.rows) {
    for (T& element : y.subspan(row * blocks.size, blocks.size))
      element = combine(reduction, element, *update++);
  }
}

/// The mean of `count` numbers, which never forms their sum, since that could overflow. One of integers is
/// exact, and rounds down.
template <ComputeType T>
class Mean {
 public:
  explicit Mean(int64_t count) : count_(static_cast<T>(count)) {}

  void add(T x) {
    whole_ += x / count_;
    if constexpr (std::integral<T>) rest_ += x % count_;
  }
  T result() const {
    if constexpr (std::integral<T>)
      return whole_ + rest_ / count_ - (scalar::is_negative(rest_ % count_) ? 1 : 0);
    return whole_;
  }

 private:
  T count_;
  T whole_ = 0;
  T rest_ = 0;
};

/// An element's own value counts once among its updates.
template <ComputeType T>
void average_blocks(const Blocks& blocks, std::span<const T> updates, std::span<T> y) {
  std::map<int64_t, Ints> updates_of_row;
  for (int64_t i = 0; i < std::ssize(blocks.rows); ++i) updates_of_row[blocks.rows[i]].push_back(i);
  for (const auto& [row, chosen] : updates_of_row) {
    for (int64_t i = 0; i < blocks.size; ++i) {
      T& element = y[row * blocks.size + i];
      Mean<T> mean(std::ssize(chosen) + 1);
      mean.add(element);
      for (const int64_t update : chosen) mean.add(updates[update * blocks.size + i]);
      element = mean.result();
    }
  }
}

void scatter(ScatterReduction reduction, const Blocks& blocks, const KernelCall& call) {
  const Tensor& updates = call.input(2);
  Tensor& y = call.output(0);
  copy_elements(call.input(0), y);
  if (reduction == ScatterReduction::None) return scatter_blocks(updates, blocks.size, blocks.rows, y);
  const auto reduce_in_place = [&]<class T>(T) {
    reduce_blocks(reduction, blocks, updates.data<T>(), y.mutable_data<T>());
  };
  if (y.type() == ElementType::Complex64) return reduce_in_place(std::complex<float>());
  if (y.type() == ElementType::Complex128) return reduce_in_place(std::complex<double>());
  call.context().require_memory((y.size() + updates.size()) * sizeof(double));
  with_compute_type(y.type(), [&]<class T>() {
    std::vector<T> values = widen<T>(y);
    if (reduction == ScatterReduction::Mean) {
      average_blocks<T>(blocks, widen<T>(updates), values);
    } else {
      reduce_blocks<T>(reduction, blocks, widen<T>(updates), values);
    }
    narrow<T>(values, y);
  });
}

void scatter_elements(const ops::Scatter& op, const KernelCall& call) {
  scatter(op.reduction, element_blocks(call.input(0), call.input(1), op.axis), call);
}

void scatter_nd(const ops::Scatter& op, const KernelCall& call) {
  scatter(op.reduction, slice_blocks(call.input(0), call.input(1), 0), call);
}

void tensor_scatter(const ops::TensorScatter& op, const KernelCall& call) {
  const Tensor& update = call.input(1);
  Tensor& cache = call.output(0);
  const int axis = normalize_axis(op.axis, cache.rank());
  const auto [outer, capacity, inner] = split_at_axis(cache.shape(), axis);
  const int64_t batch = cache.shape()[0], length = update.shape()[axis];
  Ints starts = call.has_input(2) ? widen<int64_t>(call.input(2)) : Ints(batch);
  for (int64_t& start : starts) {
    if (op.circular) {
      start = start % capacity + capacity;
    } else if (start < 0 || start > capacity - length) {
      invalid_input("{} positions from write index {} do not fit in a cache of {}", length, start, capacity);
    }
  }
  Ints rows;
  rows.reserve(outer * length);
  for (int64_t line = 0; line < outer; ++line) {
    const int64_t start = starts[line / (outer / batch)];
    for (int64_t i = 0; i < length; ++i) rows.push_back(line * capacity + (start + i) % capacity);
  }
  copy_elements(call.input(0), cache);
  scatter_blocks(update, inner, rows, cache);
}

}  // namespace

Family indexing_kernels() {
  return {
      {"Gather", kernel<gather>},
      {"GatherElements", kernel<gather_elements>},
      {"GatherND", kernel<gather_nd>},
      {"Scatter", kernel<scatter_elements>},
      {"ScatterElements", kernel<scatter_elements>},
      {"ScatterND", kernel<scatter_nd>},
      {"TensorScatter", kernel<tensor_scatter>},
  };
}

}  // namespace sardonyx::reference
