#include "backends/onednn/bind/movement/lookup.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "backends/onednn/kernels/tensor/sampling.h"
#include "backends/onednn/planning/epilogue.h"
#include "core/memory.h"
#include "core/threads/parallel.h"

namespace sardonyx::onednn {
namespace {

// Writes the output a line at a time. A line runs along the last axis in memory that has a table, and what
// follows that axis is copied in one piece.
class LinePicker {
 public:
  LinePicker(const Shape& input, const Shape& output, Layout layout, const Lookup& lookup)
      : filler_(lookup.filler) {
    const Shape strides = stored_strides(input, layout);
    std::vector<int> order = memory_order(static_cast<int>(input.size()), layout);
    for (; order.size() > 1 && lookup.tables[order.back()].empty(); order.pop_back())
      piece_ *= output[order.back()];
    for (const int axis : order) {
      const Ints& table = lookup.tables[axis];
      Ints& offsets = offsets_.emplace_back(output[axis]);
      for (int64_t i = 0; i < output[axis]; ++i) offsets[i] = (table.empty() ? i : table[i]) * strides[axis];
      if (axis != order.back()) lines_.push_back(output[axis]);
    }
    if (piece_ == 1) shuffles_ = simd::Shuffles::plan(offsets_.back(), input[order.back()]);
    for (const int64_t offset : offsets_.back()) {
      const bool goes_on =
          !runs_.empty() &&
          (runs_.back().offset < 0 ? offset < 0 : offset == runs_.back().offset + runs_.back().length);
      (goes_on ? runs_.back() : runs_.emplace_back(Run{offset, 0})).length += piece_;
    }
  }

  int64_t line_length() const { return std::ssize(offsets_.back()) * piece_; }

  std::size_t footprint() const {
    std::size_t positions = 0;
    for (const Ints& offsets : offsets_) positions += offsets.size();
    return 2 * positions * sizeof(int64_t) + runs_.size() * sizeof(Run);
  }

  /// Writes `count` lines, from the one at `index`, which it advances.
  template <class T>
  void write_lines(const T* input, Shape& index, int64_t count, T* to) const {
    const int64_t length = line_length();
    while (count > 0) {
      const std::optional<int64_t> plane = offset_of_plane(index);
      const Ints& down = offsets_[index.size() - 1];
      const int64_t first = index.back(), end = std::min(first + count, lines_.back());
      for (int64_t y = first; y < end; ++y, to += length) {
        if (!plane || down[y] < 0) {
          std::fill_n(to, length, static_cast<T>(filler_));
        } else if (y > first && down[y] == down[y - 1]) {
          std::copy_n(to - length, length, to);
        } else {
          pick(input + *plane + down[y], to);
        }
      }
      count -= end - first;
      index.back() = end - 1;
      next_index(index, lines_);
    }
  }

  /// The sizes of the other axes.
  const Shape& lines() const { return lines_; }

 private:
  /// Neighbours in a line that are neighbours in its source too, or else all filler.
  struct Run {
    int64_t offset;
    int64_t length;
  };

  /// Empty for one that is all filler.
  std::optional<int64_t> offset_of_plane(const Shape& index) const {
    int64_t sum = 0;
    for (std::size_t axis = 0; axis + 1 < index.size(); ++axis) {
      const int64_t offset = offsets_[axis][index[axis]];
      if (offset < 0) return std::nullopt;
      sum += offset;
    }
    return sum;
  }

  template <class T>
  void pick(const T* line, T* to) const {
    const auto filler = static_cast<T>(filler_);
    if constexpr (std::is_same_v<T, float>) {
      // A call for each run pays only if they are long.
      constexpr int64_t kShortestRun = 64;
      if (line_length() < kShortestRun * std::ssize(runs_))
        return shuffles_ ? shuffles_->apply(line, filler, to)
                         : simd::pick_rows(line, offsets_.back(), piece_, filler, to);
    }
    for (const auto [offset, length] : runs_)
      to = offset < 0 ? std::fill_n(to, length, filler) : std::copy_n(line + offset, length, to);
  }

  // A leading axis of 1 gives even a single line a plane.
  std::vector<Ints> offsets_{Ints{0}};
  Shape lines_{1};
  std::optional<simd::Shuffles> shuffles_;
  std::vector<Run> runs_;
  int64_t piece_ = 1;
  float filler_;
};

}  // namespace

bool fits_tables(const Planner& planner, const Node& node) {
  // They are made while planning, where the run's limit does not apply.
  const auto most_positions = static_cast<int64_t>(usable_memory() / 1024);
  return std::ranges::all_of(std::array{node.inputs[0], node.outputs[0]}, [&](ValueId value) {
    const Shape& shape = planner.shape(value);
    return std::reduce(shape.begin(), shape.end()) <= most_positions;
  });
}

void claim_lookup(Planner& planner, const Node& node, Layout layout, const Lookup& lookup,
                  std::string_view kernel) {
  const Shape& output = planner.shape(node.outputs[0]);
  if (output.empty()) return planner.refuse(node, "its input is a scalar");
  const LinePicker picker(planner.shape(node.inputs[0]), output, layout, lookup);
  const int64_t length = picker.line_length();
  const int64_t lines = element_count(output) / length;
  const int64_t columns = stored_shape(output, layout).back();
  const int64_t rows = length / columns;
  // They are still in the first-level cache for the epilogue.
  const int64_t lines_at_once = ceil_div(2048, length);

  Claim claim{.inputs = {planner.place(node.inputs[0], layout)},
              .kernel = simd::kernel_name(kernel),
              .footprint = picker.footprint()};
  claim.run = [=, epilogue = fuse_epilogue(claim, planner, {{}, {&node}, node.outputs[0]},
                                           {layout, columns})](const KernelCall& call) {
    with_element_of(call.input(0), [&]<class T>(T /*type*/) {
      const simd::Rows<T> result{output_as<T>(call), length};
      parallel_for(lines, grain_for(length), [&](int64_t begin, int64_t end) {
        Shape index = index_at(begin, picker.lines());
        for (int64_t line = begin; line < end; line += lines_at_once) {
          const int64_t count = std::min(lines_at_once, end - line);
          picker.write_lines(input_as<T>(call, 0), index, count, result.row(line));
          if constexpr (std::is_same_v<T, float>)
            epilogue.apply(call, {result.row(line), columns}, {line * rows, count * rows, 0, columns});
        }
      });
    });
  };
  planner.add(std::move(claim));
}

}  // namespace sardonyx::onednn
