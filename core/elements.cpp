#include "core/elements.h"

#include <algorithm>
#include <cstring>

#include "core/indexing/cells.h"
#include "core/indexing/strided_walk.h"
#include "core/threads/parallel.h"

namespace sardonyx {
namespace {

template <class Cell>
void copy_run(const Cell* from, int64_t from_step, Cell* to, int64_t to_step, int64_t count) {
  if (to_step == 1 && from_step == 1) {
    std::copy_n(from, count, to);
  } else if (to_step == 1 && from_step == 0) {
    // Bytes are filled fastest.
    if constexpr (std::is_trivially_copyable_v<Cell> && sizeof(Cell) > 1) {
      if (*from == Cell{})
        return copy_run(reinterpret_cast<const std::byte*>(from), 0, reinterpret_cast<std::byte*>(to), 1,
                        count * int64_t{sizeof(Cell)});
    }
    std::fill_n(to, count, Cell(*from));
  } else {
    for (int64_t i = 0; i < count; ++i) to[i * to_step] = from[i * from_step];
  }
}

}  // namespace

void copy_elements(const Tensor& from, Tensor& to) {
  parallel_for(from.size(), 4 * kElementsPerTask,
               [&](int64_t begin, int64_t end) { copy_elements(from, begin, to, begin, end - begin); });
}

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
  with_cell_of(from.type(), [&]<class Cell>() {
    parallel_for(walk.size(), kElementsPerTask, [&](int64_t begin, int64_t end) {
      walk.for_each_run(begin, end, [&](const StridedWalk::Run& run) {
        copy_run(cells_of<Cell>(from) + source.offset + run.offsets[0], walk.step(0),
                 mutable_cells_of<Cell>(to) + target.offset + run.offsets[1], walk.step(1), run.length);
      });
    });
  });
}

void fill_elements(const Tensor& value, Tensor& to) {
  copy_strided(Shape{to.size()}, value, {.strides = {0}}, to, {.strides = {1}});
}

Tensor owned(const Tensor& tensor) { return tensor.owns_data() ? tensor : tensor.clone(); }

Value owned(const Value& value) {
  if (value.is_tensor()) return owned(value.tensor());
  if (value.is_map()) return Map{owned(value.map().keys), owned(value.map().values)};
  if (!value.is_sequence()) return {};
  const auto is_owned = [](const Value& item) {
    if (item.is_map()) return item.map().keys.owns_data() && item.map().values.owns_data();
    return item.is_tensor() && item.tensor().owns_data();
  };
  if (std::ranges::all_of(value.sequence().items, is_owned)) return value;
  Sequence copy = value.sequence();
  for (Value& item : copy.items) item = owned(item);
  return copy;
}

}  // namespace sardonyx
