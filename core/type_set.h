// Sets of element types, for saying what an operator accepts.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "sardonyx/element_type.h"

namespace sardonyx {

class TypeSet {
 public:
  constexpr TypeSet(std::initializer_list<ElementType> types) {
    for (const ElementType type : types) bits_ |= bit(type);
  }

  constexpr bool contains(ElementType type) const { return (bits_ & bit(type)) != 0; }

  friend constexpr TypeSet operator|(TypeSet a, TypeSet b) {
    a.bits_ |= b.bits_;
    return a;
  }

 private:
  static constexpr std::uint64_t bit(ElementType type) { return std::uint64_t{1} << static_cast<int>(type); }

  std::uint64_t bits_ = 0;
};

inline constexpr TypeSet kFloats{ElementType::Float16, ElementType::BFloat16, ElementType::Float32,
                                 ElementType::Float64};
inline constexpr TypeSet kHalfFloats{ElementType::Float16, ElementType::BFloat16};
/// Floats of eight bits and fewer, which operators store and convert but do no arithmetic on.
inline constexpr TypeSet kTinyFloats{ElementType::Float8E4M3FN, ElementType::Float8E4M3FNUZ,
                                     ElementType::Float8E5M2,   ElementType::Float8E5M2FNUZ,
                                     ElementType::Float8E8M0,   ElementType::Float6E2M3,
                                     ElementType::Float6E3M2,   ElementType::Float4E2M1};
inline constexpr TypeSet kSignedIntegers{ElementType::Int8, ElementType::Int16, ElementType::Int32,
                                         ElementType::Int64};
inline constexpr TypeSet kUnsignedIntegers{ElementType::UInt8, ElementType::UInt16, ElementType::UInt32,
                                           ElementType::UInt64};
inline constexpr TypeSet kTinyIntegers{ElementType::Int4, ElementType::UInt4, ElementType::Int2,
                                       ElementType::UInt2};
inline constexpr TypeSet kIntegers = kSignedIntegers | kUnsignedIntegers;
inline constexpr TypeSet kNumbers = kFloats | kIntegers;
inline constexpr TypeSet kIndices{ElementType::Int32, ElementType::Int64};
inline constexpr TypeSet kComplex{ElementType::Complex64, ElementType::Complex128};
inline constexpr TypeSet kBool{ElementType::Bool};
inline constexpr TypeSet kString{ElementType::String};

inline constexpr ElementType kLastElementType = ElementType::Float6E3M2;

/// The type with ONNX's number `code`. Throws when there is none.
ElementType element_type_from_code(std::int64_t code);

/// Bits per element in a file, where types narrower than a byte are packed. 0 for strings.
int element_bits(ElementType type);

}  // namespace sardonyx
