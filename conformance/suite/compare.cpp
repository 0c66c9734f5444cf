#include "conformance/suite/compare.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/convert.h"
#include "core/real_parts.h"
#include "core/type_set.h"

namespace sardonyx::conformance {
namespace {

bool agree(double actual, double expected, Tolerance tolerance) {
  if (std::isnan(actual) || std::isnan(expected)) return std::isnan(actual) && std::isnan(expected);
  if (std::isinf(actual) || std::isinf(expected)) return actual == expected;
  return std::abs(actual - expected) <= tolerance.absolute + tolerance.relative * std::abs(expected);
}

template <class T>
bool agree(const T& actual, const T& expected, Tolerance /*exact*/) {
  return actual == expected;
}

template <class Elements>
Difference compare_elements(const Elements& actual, const Elements& expected, ShapeView shape,
                            Tolerance tolerance) {
  for (int64_t i = 0; i < std::ssize(actual); ++i) {
    if (agree(actual[i], expected[i], tolerance)) continue;
    return fmt::format("element {} is {}, expected {}", to_string(index_at(i, shape)), actual[i],
                       expected[i]);
  }
  return std::nullopt;
}

Difference compare_forms(const Tensor& actual, const Tensor& expected) {
  if (actual.type() != expected.type()) {
    return fmt::format("the type is {}, expected {}", to_string(actual.type()), to_string(expected.type()));
  }
  if (actual.shape() != expected.shape()) {
    return fmt::format("the shape is {}, expected {}", to_string(actual.shape()),
                       to_string(expected.shape()));
  }
  return std::nullopt;
}

Difference compare_tensors(const Tensor& actual, const Tensor& expected, Tolerance tolerance) {
  if (Difference found = compare_forms(actual, expected)) return found;
  if (actual.type() == ElementType::String) {
    return compare_elements(actual.data<std::string>(), expected.data<std::string>(), actual.shape(),
                            tolerance);
  }
  if (kComplex.contains(actual.type())) {
    return compare_tensors(real_parts(actual), real_parts(expected), tolerance);
  }
  return with_compute_type(actual.type(), [&]<class T>() {
    return compare_elements(widen<T>(actual), widen<T>(expected), actual.shape(), tolerance);
  });
}

Difference compare_sequences(const Sequence& actual, const Sequence& expected, Tolerance tolerance) {
  if (actual.items.size() != expected.items.size()) {
    return fmt::format("the sequence has {} items, expected {}", actual.items.size(), expected.items.size());
  }
  for (std::size_t i = 0; i < actual.items.size(); ++i) {
    if (const Difference found = first_difference(actual.items[i], expected.items[i], tolerance)) {
      return fmt::format("item {}: {}", i, *found);
    }
  }
  return std::nullopt;
}

std::string describe(const Value& value) { return value.has_value() ? to_string(value.type()) : "empty"; }

}  // namespace

Difference first_difference(const Value& actual, const Value& expected, Tolerance tolerance) {
  if (actual.type().kind != expected.type().kind) {
    return fmt::format("the value is {}, expected {}", describe(actual), describe(expected));
  }
  if (actual.is_tensor()) return compare_tensors(actual.tensor(), expected.tensor(), tolerance);
  if (actual.is_sequence()) return compare_sequences(actual.sequence(), expected.sequence(), tolerance);
  if (!actual.is_map()) return std::nullopt;
  if (const Difference found = compare_tensors(actual.map().keys, expected.map().keys, tolerance)) {
    return "keys: " + *found;
  }
  return compare_tensors(actual.map().values, expected.map().values, tolerance);
}

Difference first_stranger(const Tensor& actual, const Tensor& expected, std::span<const double> allowed) {
  if (Difference found = compare_forms(actual, expected)) return found;
  const std::vector<double> values = widen<double>(actual);
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    if (std::ranges::find(allowed, values[i]) != allowed.end()) continue;
    return fmt::format("element {} is {}, expected one of {}", to_string(index_at(i, actual.shape())),
                       values[i], fmt::join(allowed, ", "));
  }
  return std::nullopt;
}

}  // namespace sardonyx::conformance
