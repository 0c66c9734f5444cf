#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "sardonyx/export.h"

namespace sardonyx {

/// The numbers are those of ONNX's TensorProto.DataType.
enum class ElementType : std::uint8_t {
  Undefined = 0,
  Float32 = 1,
  UInt8 = 2,
  Int8 = 3,
  UInt16 = 4,
  Int16 = 5,
  Int32 = 6,
  Int64 = 7,
  String = 8,
  Bool = 9,
  Float16 = 10,
  Float64 = 11,
  UInt32 = 12,
  UInt64 = 13,
  Complex64 = 14,
  Complex128 = 15,
  BFloat16 = 16,
  Float8E4M3FN = 17,
  Float8E4M3FNUZ = 18,
  Float8E5M2 = 19,
  Float8E5M2FNUZ = 20,
  UInt4 = 21,
  Int4 = 22,
  Float4E2M1 = 23,
  Float8E8M0 = 24,
  UInt2 = 25,
  Int2 = 26,
  Float6E2M3 = 27,
  Float6E3M2 = 28,
};

/// "float32", "int4", "string" and so on.
SARDONYX_API std::string_view to_string(ElementType type);

/// Bytes per element in memory. Types narrower than a byte take a whole one, signed integers sign-extended.
SARDONYX_API std::size_t element_size(ElementType type);

/// The element type that a C++ type stands for. The others are reached through `Tensor::bytes`.
template <class T>
inline constexpr ElementType element_type_of = ElementType::Undefined;
// clang-format off
template <> inline constexpr ElementType element_type_of<float> = ElementType::Float32;
template <> inline constexpr ElementType element_type_of<double> = ElementType::Float64;
template <> inline constexpr ElementType element_type_of<std::int8_t> = ElementType::Int8;
template <> inline constexpr ElementType element_type_of<std::int16_t> = ElementType::Int16;
template <> inline constexpr ElementType element_type_of<std::int32_t> = ElementType::Int32;
template <> inline constexpr ElementType element_type_of<std::int64_t> = ElementType::Int64;
template <> inline constexpr ElementType element_type_of<std::uint8_t> = ElementType::UInt8;
template <> inline constexpr ElementType element_type_of<std::uint16_t> = ElementType::UInt16;
template <> inline constexpr ElementType element_type_of<std::uint32_t> = ElementType::UInt32;
template <> inline constexpr ElementType element_type_of<std::uint64_t> = ElementType::UInt64;
template <> inline constexpr ElementType element_type_of<bool> = ElementType::Bool;
template <> inline constexpr ElementType element_type_of<std::string> = ElementType::String;
template <> inline constexpr ElementType element_type_of<std::complex<float>> = ElementType::Complex64;
template <> inline constexpr ElementType element_type_of<std::complex<double>> = ElementType::Complex128;
// clang-format on

template <class T>
concept Element = element_type_of<T> != ElementType::Undefined;

}  // namespace sardonyx
