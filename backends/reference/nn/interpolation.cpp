#include "backends/reference/nn/interpolation.h"

#include <array>
#include <cmath>
#include <string>

#include "core/type_set.h"

namespace sardonyx::reference {
namespace {

template <class T>
void pick(const std::byte* from, std::span<const int64_t> offsets, std::byte* to) {
  const auto* source = reinterpret_cast<const T*>(from);
  auto* target = reinterpret_cast<T*>(to);
  for (const int64_t offset : offsets) *target++ = offset < 0 ? T{} : source[offset];
}

auto picker_for(ElementType type) {
  if (type == ElementType::String) return pick<std::string>;
  switch (element_size(type)) {
    case 1: return pick<std::array<std::byte, 1>>;
    case 2: return pick<std::array<std::byte, 2>>;
    case 4: return pick<std::array<std::byte, 4>>;
    case 8: return pick<std::array<std::byte, 8>>;
    default: return pick<std::array<std::byte, 16>>;
  }
}

}  // namespace

double Filter::weight(double distance) const {
  const double d = std::abs(distance), a = cubic_coefficient;
  if (d >= radius()) return 0;
  if (mode != ops::Interpolation::Cubic) return 1 - d;
  return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : a * (((d - 5) * d + 8) * d - 4);
}

void pick_elements(const Tensor& from, int64_t from_offset, std::span<const int64_t> offsets, Tensor& to,
                   int64_t to_offset) {
  const std::size_t width = element_size(from.type());
  picker_for(from.type())(from.bytes().data() + from_offset * width, offsets,
                          to.mutable_bytes().data() + to_offset * width);
}

}  // namespace sardonyx::reference
