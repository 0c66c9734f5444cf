// Arithmetic is compiled for three compute types only: double for every float, int64_t for signed integers
// and bool, uint64_t for unsigned ones. Kernels widen their inputs, compute, and narrow the result.
//
//   with_compute_type(x.type(), [&]<class T>() {
//     std::vector<T> values = widen<T>(x);
//     ...
//     narrow<T>(values, y);
//   });
//
// Narrowing to a float rounds once, to nearest even. Narrowing an integer keeps its low bits. A float becomes
// an integer by truncation, and NaN the lowest int32 or int64, or else 0. Any number but 0 is true.
#pragma once

#include <concepts>
#include <span>
#include <vector>

#include "core/shape.h"
#include "sardonyx/tensor.h"

namespace sardonyx {

template <class T>
concept ComputeType = std::same_as<T, double> || std::same_as<T, int64_t> || std::same_as<T, uint64_t>;

/// Float64, Int64 or UInt64. Throws for strings and complex numbers.
ElementType compute_type_of(ElementType type);

template <class Visitor>
decltype(auto) with_compute_type(ElementType type, Visitor&& visit) {
  switch (compute_type_of(type)) {
    case ElementType::Int64: return visit.template operator()<int64_t>();
    case ElementType::UInt64: return visit.template operator()<uint64_t>();
    default: return visit.template operator()<double>();
  }
}

/// Reads `to.size()` elements, starting `offset` elements into a tensor of any real type.
template <ComputeType T>
void widen(const Tensor& from, int64_t offset, std::span<T> to);
template <ComputeType T>
std::vector<T> widen(const Tensor& from);

/// Writes `from.size()` elements, starting `offset` elements into a tensor of any real type.
template <ComputeType T>
void narrow(std::span<const T> from, Tensor& to, int64_t offset = 0);

/// The only element of a tensor. Throws when it has more or none.
template <ComputeType T>
T scalar_of(const Tensor& tensor);

/// A new tensor of `type` holding `values`.
template <ComputeType T>
Tensor make_tensor(ElementType type, Shape shape, std::span<const T> values);

}  // namespace sardonyx
