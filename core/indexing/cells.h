// Code that only moves elements needs nothing but their width.
#pragma once

#include <array>
#include <cstddef>
#include <string>

#include "sardonyx/tensor.h"

namespace sardonyx {

/// Calls `body<Cell>()` with a type that is copied as an element of `type` is, and is all zeros or empty by
/// default.
template <class Body>
void with_cell_of(ElementType type, const Body& body) {
  if (type == ElementType::String) return body.template operator()<std::string>();
  switch (element_size(type)) {
    case 1: return body.template operator()<std::byte>();
    case 2: return body.template operator()<std::array<std::byte, 2>>();
    case 4: return body.template operator()<std::array<std::byte, 4>>();
    case 8: return body.template operator()<std::array<std::byte, 8>>();
    default: return body.template operator()<std::array<std::byte, 16>>();
  }
}

template <class Cell>
const Cell* cells_of(const Tensor& tensor) {
  return reinterpret_cast<const Cell*>(tensor.bytes().data());
}

template <class Cell>
Cell* mutable_cells_of(Tensor& tensor) {
  return reinterpret_cast<Cell*>(tensor.mutable_bytes().data());
}

}  // namespace sardonyx
