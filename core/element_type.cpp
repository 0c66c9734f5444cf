#include "sardonyx/element_type.h"

#include <array>

#include "core/error.h"
#include "core/type_set.h"

namespace sardonyx {
namespace {

struct TypeTraits {
  std::string_view name;
  int bits;
};

// In the order of ElementType.
constexpr std::array<TypeTraits, static_cast<int>(kLastElementType) + 1> kTraits{{
    {"undefined", 0},      {"float32", 32},  {"uint8", 8},        {"int8", 8},           {"uint16", 16},
    {"int16", 16},         {"int32", 32},    {"int64", 64},       {"string", 0},         {"bool", 8},
    {"float16", 16},       {"float64", 64},  {"uint32", 32},      {"uint64", 64},        {"complex64", 64},
    {"complex128", 128},   {"bfloat16", 16}, {"float8e4m3fn", 8}, {"float8e4m3fnuz", 8}, {"float8e5m2", 8},
    {"float8e5m2fnuz", 8}, {"uint4", 4},     {"int4", 4},         {"float4e2m1", 4},     {"float8e8m0", 8},
    {"uint2", 2},          {"int2", 2},      {"float6e2m3", 6},   {"float6e3m2", 6},
}};

const TypeTraits& traits(ElementType type) {
  const auto index = static_cast<std::size_t>(type);
  return kTraits[index < kTraits.size() ? index : 0];
}

}  // namespace

std::string_view to_string(ElementType type) { return traits(type).name; }

int element_bits(ElementType type) { return traits(type).bits; }

std::size_t element_size(ElementType type) {
  return type == ElementType::String ? sizeof(std::string) : (element_bits(type) + 7) / 8;
}

ElementType element_type_from_code(std::int64_t code) {
  if (code < 1 || code >= std::ssize(kTraits)) unsupported("unknown element type number {}", code);
  return static_cast<ElementType>(code);
}

}  // namespace sardonyx
