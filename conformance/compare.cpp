#include "conformance/compare.h"

#include <fmt/format.h>

#include <cmath>

#include "core/convert.h"
#include "core/type_set.h"

namespace sardonyx::conformance {
namespace {

using Difference = std::optional<std::string>;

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

// A last axis of real and imaginary parts.
Tensor as_pairs(Tensor complex) {
  Shape shape = complex.shape();
  shape.push_back(2);
  const auto part = complex.type() == ElementType::Complex64 ? ElementType::Float32 : ElementType::Float64;
  return {part, std::move(shape), complex.mutable_bytes().data(), nullptr};
}

Difference compare_tensors(const Tensor& actual, const Tensor& expected, Tolerance tolerance) {
  if (actual.type() != expected.type()) {
    return fmt::format("the type is {}, expected {}", to_string(actual.type()), to_string(expected.type()));
  }
  if (actual.shape() != expected.shape()) {
    return fmt::format("the shape is {}, expected {}", to_string(actual.shape()),
                       to_string(expected.shape()));
  }
  if (actual.type() == ElementType::String) {
    return compare_elements(actual.data<std::string>(), expected.data<std::string>(), actual.shape(),
                            tolerance);
  }
  if (kComplex.contains(actual.type()))
    return compare_tensors(as_pairs(actual), as_pairs(expected), tolerance);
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

std::optional<std::string> first_difference(const Value& actual, const Value& expected, Tolerance tolerance) {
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

}  // namespace sardonyx::conformance
