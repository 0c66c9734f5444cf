#include "ops/tensor/selection.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>

#include "backends/reference/families.h"
#include "backends/reference/math/elementwise.h"
#include "backends/reference/quantization/blocks.h"
#include "core/convert.h"
#include "core/error.h"
#include "core/real_parts.h"
#include "core/threads/parallel.h"
#include "core/type_set.h"
#include "ops/ml/key_index.h"

namespace sardonyx::reference {
namespace {

/// As NumPy sorts: NaN comes after every number, and ties with itself.
template <class T>
bool sorts_before(const T& a, const T& b) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(b)) return !std::isnan(a);
  }
  return a < b;
}

/// Moves the positions of the `k` first of `line` to the front of `order`. Of equals, the earlier is first.
template <class T>
void order_first(const std::vector<T>& line, int64_t k, bool largest, Ints& order) {
  const auto is_ahead = [&](int64_t a, int64_t b) {
    if (sorts_before(line[a], line[b])) return !largest;
    return sorts_before(line[b], line[a]) ? largest : a < b;
  };
  std::iota(order.begin(), order.end(), 0);
  std::partial_sort(order.begin(), order.begin() + k, order.end(), is_ahead);
}

/// The offset in `x` of each element of TopK's result.
template <class T>
Ints top_offsets(const Tensor& x, AxisSplit split, int64_t k, bool largest) {
  const std::vector<T> values = widen<T>(x);
  Ints offsets(split.outer * k * split.inner);
  parallel_for(split.outer * split.inner, grain_for(split.length), [&](int64_t begin, int64_t end) {
    std::vector<T> line(split.length);
    Ints order(split.length);
    for (int64_t i = begin; i < end; ++i) {
      const int64_t outer = i / split.inner, inner = i % split.inner;
      const auto offset_at = [&](int64_t position) {
        return (outer * split.length + position) * split.inner + inner;
      };
      for (int64_t position = 0; position < split.length; ++position)
        line[position] = values[offset_at(position)];
      order_first(line, k, largest, order);
      for (int64_t j = 0; j < k; ++j) offsets[(outer * k + j) * split.inner + inner] = offset_at(order[j]);
    }
  });
  return offsets;
}

void top_k(const ops::TopK& op, const KernelCall& call) {
  const Tensor& x = call.input(0);
  const int axis = normalize_axis(op.axis, x.rank());
  const AxisSplit split = split_at_axis(x.shape(), axis);
  const int64_t k = call.output(0).shape()[axis];
  // The widened input and the offsets, and for each line in progress its copy and its order.
  call.context().require_memory(
      byte_size(ElementType::Int64, Shape{x.size() + call.output(0).size() + 2 * split.length}));
  const Ints offsets =
      with_compute_type(x.type(), [&]<class T>() { return top_offsets<T>(x, split, k, op.largest); });
  gather_offsets(x, offsets, call.output(0));
  if (!call.has_output(1)) return;
  std::ranges::transform(offsets, call.output(1).mutable_data<int64_t>().begin(),
                         [&](int64_t offset) { return offset / split.inner % split.length; });
}

/// Of the numbers that are not 0. `read(first, block)` gives some of the `size`.
Ints find_offsets(int64_t size, FunctionRef<void(int64_t, std::span<double>)> read) {
  BlockBuffer<double> values;
  BlockBuffer<int64_t> found;
  Ints offsets;
  for (int64_t first = 0; first < size; first += kBlockElements) {
    const std::span<double> block = values.first(std::min(kBlockElements, size - first));
    read(first, block);
    // Each offset is written and only some are kept, since a branch would be unpredictable.
    const std::span<int64_t> candidates = found.first(block.size());
    int64_t count = 0;
    for (int64_t i = 0; i < std::ssize(block); ++i) {
      candidates[count] = first + i;
      count += static_cast<int64_t>(block[i] != 0);
    }
    offsets.insert(offsets.end(), candidates.begin(), candidates.begin() + count);
  }
  return offsets;
}

Ints non_zero_offsets(const Tensor& x, const RunContext& context) {
  context.require_memory(byte_size(ElementType::Int64, x.shape()));
  const std::vector<double> parts =
      kComplex.contains(x.type()) ? widen<double>(real_parts(x)) : std::vector<double>();
  return find_offsets(x.size(), [&](int64_t i, std::span<double> block) {
    if (x.type() == ElementType::String) {
      for (double& value : block) value = static_cast<double>(x.data<std::string>()[i++].size());
    } else if (kComplex.contains(x.type())) {
      for (double& value : block) value = std::abs(parts[2 * i]) + std::abs(parts[2 * i + 1]), ++i;
    } else {
      widen(x, i, block);
    }
  });
}

void non_zero(const KernelCall& call) {
  const Tensor& x = call.input(0);
  Ints offsets = non_zero_offsets(x, call.context());
  const int64_t count = std::ssize(offsets);
  const auto coordinates =
      call.allocate_output(0, ElementType::Int64, {x.rank(), count}).mutable_data<int64_t>();
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    for (int64_t i = 0; i < count; ++i) {
      coordinates[axis * count + i] = offsets[i] % x.shape()[axis];
      offsets[i] /= x.shape()[axis];
    }
  }
}

/// The slices of a tensor along an axis, or without one its elements.
class Slices {
 public:
  Slices(const Tensor& x, std::optional<int64_t> axis)
      : x_(x),
        shape_(axis ? x.shape() : Shape{x.size()}),
        axis_(normalize_axis(axis.value_or(0), std::ssize(shape_))) {}

  int64_t count() const { return shape_[axis_]; }
  AxisSplit split() const { return split_at_axis(shape_, axis_); }

  /// Makes the first output of those at `indices`.
  void output(const Ints& indices, const KernelCall& call) const {
    Shape shape = shape_;
    shape[axis_] = std::ssize(indices);
    gather_blocks(x_, split(), indices, call.allocate_output(0, x_.type(), shape));
  }

 private:
  const Tensor& x_;
  Shape shape_;
  int axis_;
};

/// Whether one slice sorts before another.
using SliceOrder = std::function<bool(int64_t, int64_t)>;

template <class Values>
SliceOrder lexicographic_order(Values values, AxisSplit split) {
  return [values = std::move(values), split](int64_t a, int64_t b) {
    for (int64_t outer = 0; outer < split.outer; ++outer) {
      for (int64_t i = 0; i < split.inner; ++i) {
        const auto& left = values[(outer * split.length + a) * split.inner + i];
        const auto& right = values[(outer * split.length + b) * split.inner + i];
        if (sorts_before(left, right)) return true;
        if (sorts_before(right, left)) return false;
      }
    }
    return false;
  };
}

SliceOrder slice_order(const Tensor& x, AxisSplit split) {
  if (x.type() == ElementType::String) return lexicographic_order(x.data<std::string>(), split);
  if (kComplex.contains(x.type())) {
    return lexicographic_order(widen<double>(real_parts(x)), {split.outer, split.length, 2 * split.inner});
  }
  return with_compute_type(x.type(), [&]<class T>() { return lexicographic_order(widen<T>(x), split); });
}

/// Equal slices, numbered in the order in which they first occur.
struct Groups {
  /// Each slice has one of the `handles`, from which `key_of` makes its key. `numbers` is an empty map from
  /// keys.
  template <class Map, class KeyOf>
  Groups(Ints handles, Map numbers, const KeyOf& key_of) : inverse(std::move(handles)) {
    for (int64_t i = 0; i < std::ssize(inverse); ++i) {
      const auto [entry, is_new] = numbers.try_emplace(key_of(inverse[i]), std::ssize(firsts));
      if (is_new) {
        firsts.push_back(i);
        counts.push_back(0);
      }
      ++counts[inverse[i] = entry->second];
    }
  }

  void sort(const SliceOrder& is_before) {
    Ints sorted = firsts, numbers(firsts.size()), sorted_counts;
    std::ranges::sort(sorted, std::cref(is_before));
    for (const int64_t first : sorted) {
      numbers[inverse[first]] = std::ssize(sorted_counts);
      sorted_counts.push_back(counts[inverse[first]]);
    }
    for (int64_t& number : inverse) number = numbers[number];
    firsts = std::move(sorted);
    counts = std::move(sorted_counts);
  }

  Ints firsts, inverse, counts;
};

Groups group_equals(const Tensor& x, int64_t count, const SliceOrder& is_before) {
  const bool are_elements = x.size() == count && !kComplex.contains(x.type());
  if (are_elements && x.type() != ElementType::String)
    return {ops::equality_codes(x), absl::flat_hash_map<int64_t, int64_t>(), std::identity()};
  Ints positions(count);
  std::iota(positions.begin(), positions.end(), 0);
  if (!are_elements)
    return {std::move(positions), std::map<int64_t, int64_t, SliceOrder>(is_before), std::identity()};
  return {std::move(positions), absl::flat_hash_map<std::string_view, int64_t>(),
          [strings = x.data<std::string>()](int64_t i) { return std::string_view(strings[i]); }};
}

/// Empty slices are all equal, and there may be any number of them.
void unique_of_empty(const Slices& slices, const KernelCall& call) {
  const int64_t groups = std::min<int64_t>(slices.count(), 1);
  slices.output(Ints(groups), call);
  call.set_output(1, Tensor(ElementType::Int64, {groups}));
  if (call.has_output(2)) {
    std::ranges::fill(call.allocate_output(2, ElementType::Int64, {slices.count()}).mutable_data<int64_t>(),
                      0);
  }
  call.set_output(3, Tensor({groups}, Ints(groups, slices.count())));
}

void unique(const ops::Unique& op, const KernelCall& call) {
  const Slices slices(call.input(0), op.axis);
  if (call.input(0).size() == 0) return unique_of_empty(slices, call);
  constexpr int64_t kWordsPerSlice = 12;
  call.context().require_memory(
      byte_size(ElementType::Int64, Shape{call.input(0).size() + kWordsPerSlice * slices.count()}));
  SliceOrder order;
  const SliceOrder is_before = [&](int64_t a, int64_t b) {
    call.context().check_cancelled();
    if (!order) order = slice_order(call.input(0), slices.split());
    return order(a, b);
  };
  Groups groups = group_equals(call.input(0), slices.count(), is_before);
  if (op.sorted) groups.sort(is_before);
  slices.output(groups.firsts, call);
  for (int output = 1; const Ints* list : {&groups.firsts, &groups.inverse, &groups.counts}) {
    if (call.has_output(output))
      narrow<int64_t>(*list, call.allocate_output(output, ElementType::Int64, {std::ssize(*list)}));
    ++output;
  }
}

void compress(const ops::Compress& op, const KernelCall& call) {
  const Slices slices(call.input(0), op.axis);
  const Ints chosen = non_zero_offsets(call.input(1), call.context());
  if (!chosen.empty() && chosen.back() >= slices.count()) {
    invalid_input("the condition is true at {}, but there are only {} slices", chosen.back(), slices.count());
  }
  slices.output(chosen, call);
}

}  // namespace

Family selection_kernels() {
  return {
      {"Compress", kernel<compress>},
      {"NonZero", kernel<non_zero>},
      {"TopK", kernel<top_k>},
      {"Unique", kernel<unique>},
  };
}

}  // namespace sardonyx::reference
