#include "backends/reference/nn/interpolation.h"

#include <cmath>

#include "core/indexing/cells.h"

namespace sardonyx::reference {

double Filter::weight(double distance) const {
  const double d = std::abs(distance), a = cubic_coefficient;
  if (d >= radius()) return 0;
  if (mode != ops::Interpolation::Cubic) return 1 - d;
  return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : a * (((d - 5) * d + 8) * d - 4);
}

void pick_elements(const Tensor& from, int64_t from_offset, std::span<const int64_t> offsets, Tensor& to,
                   int64_t to_offset) {
  with_cell_of(from.type(), [&]<class Cell>() {
    const Cell* source = cells_of<Cell>(from) + from_offset;
    Cell* target = mutable_cells_of<Cell>(to) + to_offset;
    const Cell zero{};
    for (const int64_t offset : offsets) *target++ = offset < 0 ? zero : source[offset];
  });
}

}  // namespace sardonyx::reference
