#include "tools/sardonyx/debugging/deviation.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "conformance/suite/compare.h"
#include "core/convert.h"
#include "core/real_parts.h"
#include "core/type_set.h"
#include "tools/sardonyx/support/numbers.h"

namespace sardonyx::tools {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// Masks hold the lowest float, beside which any error would vanish.
constexpr double kMaskMagnitude = 1e30;

template <class Visitor>
void for_each_pair(const Tensor& first, const Tensor& second, const Visitor& visit) {
  std::vector<double> a;
  std::vector<double> b;
  for (int64_t start = 0; start < first.size(); start += kNumbersInBlock) {
    a.resize(std::min(kNumbersInBlock, first.size() - start));
    b.resize(a.size());
    widen<double>(first, start, a);
    widen<double>(second, start, b);
    for (int64_t i = 0; i < std::ssize(a); ++i) visit(start + i, a[i], b[i]);
  }
}

double share_of_error(double actual, double expected, double largest) {
  if (actual == expected || (std::isnan(actual) && std::isnan(expected))) return 0;
  if (!std::isfinite(actual) || !std::isfinite(expected)) return kInfinity;
  return std::abs(actual - expected) / std::max(largest, std::abs(expected));
}

Deviation between_floats(const Tensor& actual, const Tensor& expected, std::optional<double> tolerance) {
  const bool is_narrow = element_size(expected.type()) < sizeof(float);
  Deviation worst{.tolerance = tolerance.value_or(is_narrow ? kNarrowFloatTolerance : kUsualTolerance)};
  for_each_number<double>(expected, 0, expected.size(), [&](int64_t, double wanted) {
    if (std::abs(wanted) < kMaskMagnitude) worst.largest = std::max(worst.largest, std::abs(wanted));
  });
  if (worst.largest == 0) worst.largest = 1;
  for_each_pair(actual, expected, [&](int64_t offset, double found, double wanted) {
    const double share = share_of_error(found, wanted, worst.largest);
    if (share <= worst.share) return;
    worst.share = share;
    worst.description = fmt::format("element {} is {:.7g}, expected {:.7g}",
                                    to_string(index_at(offset, expected.shape())), found, wanted);
  });
  return worst;
}

Deviation between_items(const Sequence& actual, const Sequence& expected, std::optional<double> tolerance) {
  Deviation worst;
  for (std::size_t i = 0; i < expected.items.size(); ++i) {
    const Deviation item = measure_deviation(actual.items[i], expected.items[i], tolerance);
    if (item.share <= worst.share) continue;
    worst = item;
    worst.description = fmt::format("item {}: {}", i, item.description);
  }
  return worst;
}

}  // namespace

Deviation measure_deviation(const Value& actual, const Value& expected, std::optional<double> tolerance) {
  if (actual.type() == expected.type()) {
    const ElementType type = expected.type().element;
    if (expected.is_tensor() && actual.shape() == expected.shape()) {
      if ((kFloats | kTinyFloats).contains(type))
        return between_floats(actual.tensor(), expected.tensor(), tolerance);
      if (kComplex.contains(type)) {
        return between_floats(real_parts(actual.tensor()), real_parts(expected.tensor()), tolerance);
      }
    }
    if (expected.is_sequence() && actual.sequence().items.size() == expected.sequence().items.size()) {
      return between_items(actual.sequence(), expected.sequence(), tolerance);
    }
    if (expected.is_map() && !conformance::first_difference(actual.map().keys, expected.map().keys, {})) {
      return measure_deviation(actual.map().values, expected.map().values, tolerance);
    }
  }
  const conformance::Difference found = conformance::first_difference(actual, expected, {0, 0});
  return found ? Deviation{.share = kInfinity, .description = *found} : Deviation{};
}

}  // namespace sardonyx::tools
