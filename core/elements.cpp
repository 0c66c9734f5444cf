#include "core/elements.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/indexing/strided_walk.h"
#include "core/threads/parallel.h"

namespace sardonyx {
namespace {

template <class Cell>
void copy_runs(const StridedWalk& walk, const Cell* from, Cell* to) {
  const int64_t from_step = walk.step(0);
  const int64_t to_step = walk.step(1);
  parallel_for(walk.size(), kElementsPerTask, [&](int64_t begin, int64_t end) {
    walk.for_each_run(begin, end, [&](const StridedWalk::Run& run) {
      const Cell* source = from + run.offsets[0];
      Cell* target = to + run.offsets[1];
      if (from_step == 1 && to_step == 1) {
        std::copy_n(source, run.length, target);
      } else {
        for (int64_t i = 0; i < run.length; ++i) target[i * to_step] = source[i * from_step];
      }
    });
  });
}

template <std::size_t Width>
void copy_runs_of_width(const StridedWalk& walk, const std::byte* from, std::byte* to) {
  using Cell = std::array<std::byte, Width>;
  copy_runs(walk, reinterpret_cast<const Cell*>(from), reinterpret_cast<Cell*>(to));
}

}  // namespace

void copy_elements(const Tensor& from, Tensor& to) { copy_elements(from, 0, to, 0, from.size()); }

void copy_elements(const Tensor& from, int64_t from_offset, Tensor& to, int64_t to_offset, int64_t count) {
  if (count == 0) return;
  if (from.type() == ElementType::String) {
    std::copy_n(&from.data<std::string>()[from_offset], count, &to.mutable_data<std::string>()[to_offset]);
    return;
  }
  const std::size_t width = element_size(from.type());
  std::memmove(&to.mutable_bytes()[to_offset * width], &from.bytes()[from_offset * width], count * width);
}

void copy_strided(ShapeView shape, const Tensor& from, const Strided& source, Tensor& to,
                  const Strided& target) {
  const StridedWalk walk(shape, {source.strides, target.strides});
  if (walk.size() == 0) return;
  if (from.type() == ElementType::String) {
    copy_runs(walk, &from.data<std::string>()[source.offset], &to.mutable_data<std::string>()[target.offset]);
    return;
  }
  const std::size_t width = element_size(from.type());
  const std::byte* first = &from.bytes()[source.offset * width];
  std::byte* destination = &to.mutable_bytes()[target.offset * width];
  switch (width) {
    case 1: return copy_runs_of_width<1>(walk, first, destination);
    case 2: return copy_runs_of_width<2>(walk, first, destination);
    case 4: return copy_runs_of_width<4>(walk, first, destination);
    case 8: return copy_runs_of_width<8>(walk, first, destination);
    default: return copy_runs_of_width<16>(walk, first, destination);
  }
}

void fill_elements(const Tensor& value, Tensor& to) {
  copy_strided(Shape{to.size()}, value, {.strides = {0}}, to, {.strides = {1}});
}

Tensor owned(const Tensor& tensor) { return tensor.owns_data() ? tensor : tensor.clone(); }

Value owned(const Value& value) {
  if (value.is_tensor()) return owned(value.tensor());
  if (value.is_map()) return Map{owned(value.map().keys), owned(value.map().values)};
  if (!value.is_sequence()) return {};
  const auto is_owned = [](const Value& item) { return item.is_tensor() && item.tensor().owns_data(); };
  if (std::ranges::all_of(value.sequence().items, is_owned)) return value;
  Sequence copy = value.sequence();
  for (Value& item : copy.items) item = owned(item);
  return copy;
}

}  // namespace sardonyx
