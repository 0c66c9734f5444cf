#include "tools/sardonyx/tables/fitting.h"

#include <algorithm>

#include "core/error.h"
#include "core/shape.h"
#include "tools/sardonyx/support/text.h"

namespace sardonyx::tools {
namespace {

// Each way in which `axes` hold `count` elements. An axis of unknown size is 1, unless it takes them all:
// six numbers in a row are more likely a mistake than two samples for [batch, 3].
std::vector<Shape> ways_to_hold(int64_t count, std::span<const Dimension> axes) {
  Shape least;
  for (const Dimension& axis : axes) least.push_back(axis.size.value_or(1));
  if (element_count(least) == count) return {least};
  std::vector<Shape> ways;
  for (std::size_t i = 0; i < axes.size() && element_count(least) == 1; ++i) {
    if (!axes[i].size) ways.emplace_back(least)[i] = count;
  }
  return ways;
}

std::set<Shape> ways_to_hold(int64_t rows, int64_t columns, std::span<const Dimension> axes) {
  std::set<Shape> ways;
  for (std::size_t split = 0; split <= axes.size(); ++split) {
    for (const Shape& outer : ways_to_hold(rows, axes.first(split))) {
      for (Shape shape : ways_to_hold(columns, axes.subspan(split))) {
        shape.insert(shape.begin(), outer.begin(), outer.end());
        ways.insert(shape);
      }
    }
  }
  return ways;
}

int64_t height_of(const Shape& given) { return given.size() == 2 ? given.front() : 1; }
int64_t width_of(const Shape& given) { return given.empty() ? 1 : given.back(); }

}  // namespace

std::optional<int64_t> row_width(const ValueInfo& input) {
  if (!input.shape) return std::nullopt;
  int64_t width = 1;
  for (std::size_t axis = 1; axis < input.shape->size(); ++axis) {
    const std::optional<int64_t> size = (*input.shape)[axis].size;
    if (!size) return std::nullopt;
    width = checked_multiply(width, *size);
  }
  return width;
}

std::set<Shape> fitting_shapes(const Shape& given, const ValueInfo& input) {
  const auto allows = [](const Dimension& axis, int64_t size) { return axis.size.value_or(size) == size; };
  if (!input.shape || given.size() > 2 || std::ranges::equal(*input.shape, given, allows)) return {given};
  return ways_to_hold(height_of(given), width_of(given), *input.shape);
}

Shape fit_shape(const Shape& given, const ValueInfo& input) {
  const std::set<Shape> ways = fitting_shapes(given, input);
  if (ways.size() == 1) return *ways.begin();
  const std::string problem =
      fmt::format("it holds {} of {}, and input {:?} takes {}", counted(height_of(given), "row"),
                  counted(width_of(given), "value"), input.name, to_string(*input.shape));
  if (ways.empty()) invalid_input("{}", problem);
  invalid_input("{}, which could mean {} or {}; say which with --shape", problem, to_string(*ways.begin()),
                to_string(*ways.rbegin()));
}

}  // namespace sardonyx::tools
