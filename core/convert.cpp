#include "core/convert.h"

#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>

#include "core/error.h"
#include "core/memory.h"
#include "core/small_float.h"
#include "core/type_set.h"

namespace sardonyx {
namespace {

[[noreturn]] void refuse(ElementType type) {
  invalid_input("expected real numbers, not {}", to_string(type));
}

/// Calls `visit<Stored>()` with the C++ type that holds an element. For a small float that is its code.
template <class Visitor>
void with_stored_type(ElementType type, const Visitor& visit) {
  using enum ElementType;
  switch (type) {
    case Float32: return visit.template operator()<float>();
    case Float64: return visit.template operator()<double>();
    case Int2:
    case Int4:
    case Int8: return visit.template operator()<std::int8_t>();
    case Int16: return visit.template operator()<std::int16_t>();
    case Int32: return visit.template operator()<std::int32_t>();
    case Int64: return visit.template operator()<int64_t>();
    case Float16:
    case BFloat16:
    case UInt16: return visit.template operator()<std::uint16_t>();
    case UInt32: return visit.template operator()<std::uint32_t>();
    case UInt64: return visit.template operator()<uint64_t>();
    default:
      if (element_size(type) != 1) refuse(type);
      return visit.template operator()<std::uint8_t>();
  }
}

/// The bits of the integer part, for the range of int64 and uint64 together. Beyond that it saturates.
///
/// Converted pipelines cast a column to int32 or int64 and look its categories up. So NaN becomes what x86
/// makes of it, the top bit alone, and an int32 saturates at its own range: neither is to turn into 0.
template <class Integer>
Integer truncated(double value) {
  constexpr bool kIsInt32 = std::is_same_v<Integer, std::int32_t>;
  if (std::abs(value) < (kIsInt32 ? 0x1p31 : 0x1p63))
    return static_cast<Integer>(static_cast<int64_t>(value));
  if (std::isnan(value)) return static_cast<Integer>(kIsInt32 ? INT32_MIN : INT64_MIN);
  if (value < 0) return std::numeric_limits<Integer>::min();
  if (std::is_same_v<Integer, uint64_t> && value < 0x1p64) return static_cast<Integer>(value);
  return std::numeric_limits<Integer>::max();
}

template <class To, class From>
To converted(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    return truncated<To>(value);
  } else {
    return static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse): int8 is a number here
  }
}

// A double that any small float rounds as it would `value`: the bits that do not fit only leave a mark in the
// lowest one that does. Rounding to the nearest double first could make a tie where there was none.
double for_rounding(uint64_t value) {
  const uint64_t lost = std::bit_width(value) > 53 ? 0x7ff : 0;
  return static_cast<double>((value & lost) == 0 ? value : (value & ~lost) | (lost + 1));
}
double for_rounding(int64_t value) {
  const auto bits = static_cast<uint64_t>(value);
  return value < 0 ? -for_rounding(0 - bits) : for_rounding(bits);
}
double for_rounding(double value) { return value; }

template <class From, class To, class Convert>
void convert_each(const From* from, To* to, int64_t count, const Convert& convert) {
  for (int64_t i = 0; i < count; ++i) to[i] = convert(from[i]);
}

void require_range(const Tensor& tensor, int64_t offset, int64_t count) {
  if (offset < 0 || count > tensor.size() - offset) {
    invalid_input("a tensor of shape {} has no {} elements at offset {}", to_string(tensor.shape()), count,
                  offset);
  }
}

/// Types narrower than a byte keep their low bits, sign-extended if `Byte` is signed.
template <class Byte>
void keep_low_bits(Byte* elements, int64_t count, int bits) {
  const int spare = 8 - bits;
  convert_each(elements, elements, count, [=](Byte x) { return static_cast<Byte>(x << spare) >> spare; });
}

}  // namespace

ElementType compute_type_of(ElementType type) {
  using enum ElementType;
  if ((kFloats | kTinyFloats).contains(type)) return Float64;
  if ((kSignedIntegers | TypeSet{Int4, Int2, Bool}).contains(type)) return Int64;
  if ((kUnsignedIntegers | TypeSet{UInt4, UInt2}).contains(type)) return UInt64;
  refuse(type);
}

template <ComputeType T>
void widen(const Tensor& from, int64_t offset, std::span<T> to) {
  const int64_t count = std::ssize(to);
  require_range(from, offset, count);
  with_stored_type(from.type(), [&]<class Stored>() {
    const Stored* source = reinterpret_cast<const Stored*>(from.bytes().data()) + offset;
    if constexpr (std::is_unsigned_v<Stored> && sizeof(Stored) <= 2) {
      if (from.type() == ElementType::Bool) {
        return convert_each(source, to.data(), count, [](Stored x) { return x != 0; });
      }
      if (const SmallFloat* format = SmallFloat::find(from.type())) {
        return convert_each(source, to.data(), count,
                            [=](Stored x) { return converted<T>(format->decode(x)); });
      }
    }
    convert_each(source, to.data(), count, [](Stored x) { return converted<T>(x); });
  });
}

template <ComputeType T>
std::vector<T> widen(const Tensor& from) {
  require_usable(checked_multiply(from.size(), sizeof(T)));
  std::vector<T> values(from.size());
  widen<T>(from, 0, values);
  return values;
}

template <ComputeType T>
void narrow(std::span<const T> from, Tensor& to, int64_t offset, FloatRounding rounding) {
  const int64_t count = std::ssize(from);
  require_range(to, offset, count);
  with_stored_type(to.type(), [&]<class Stored>() {
    Stored* target = reinterpret_cast<Stored*>(to.mutable_bytes().data()) + offset;
    if constexpr (std::is_unsigned_v<Stored> && sizeof(Stored) <= 2) {
      if (to.type() == ElementType::Bool) {
        return convert_each(from.data(), target, count, [](T x) { return x != 0; });
      }
      if (const SmallFloat* format = SmallFloat::find(to.type())) {
        return convert_each(from.data(), target, count,
                            [=](T x) { return format->encode(for_rounding(x), rounding); });
      }
    }
    convert_each(from.data(), target, count, [](T x) { return converted<Stored>(x); });
    if constexpr (sizeof(Stored) == 1) {
      if (kTinyIntegers.contains(to.type())) keep_low_bits(target, count, element_bits(to.type()));
    }
  });
}

template <ComputeType T>
void narrow(std::span<const T> from, Tensor& to, int64_t offset) {
  narrow(from, to, offset, FloatRounding{});
}

template <ComputeType T>
T scalar_of(const Tensor& tensor) {
  if (tensor.size() != 1)
    invalid_input("expected one number, not a tensor of shape {}", to_string(tensor.shape()));
  T value{};
  widen<T>(tensor, 0, {&value, 1});
  return value;
}

template <ComputeType T>
Tensor make_tensor(ElementType type, Shape shape, std::span<const T> values) {
  if (element_count(shape) != std::ssize(values)) {
    invalid_input("{} elements do not fill the shape {}", values.size(), to_string(shape));
  }
  Tensor tensor = uninitialized_tensor(type, std::move(shape));
  narrow(values, tensor);
  return tensor;
}

template void widen(const Tensor&, int64_t, std::span<double>);
template std::vector<double> widen(const Tensor&);
template void narrow(std::span<const double>, Tensor&, int64_t, FloatRounding);
template void narrow(std::span<const double>, Tensor&, int64_t);
template double scalar_of(const Tensor&);
template Tensor make_tensor(ElementType, Shape, std::span<const double>);

template void widen(const Tensor&, int64_t, std::span<int64_t>);
template std::vector<int64_t> widen(const Tensor&);
template void narrow(std::span<const int64_t>, Tensor&, int64_t, FloatRounding);
template void narrow(std::span<const int64_t>, Tensor&, int64_t);
template int64_t scalar_of(const Tensor&);
template Tensor make_tensor(ElementType, Shape, std::span<const int64_t>);

template void widen(const Tensor&, int64_t, std::span<uint64_t>);
template std::vector<uint64_t> widen(const Tensor&);
template void narrow(std::span<const uint64_t>, Tensor&, int64_t, FloatRounding);
template void narrow(std::span<const uint64_t>, Tensor&, int64_t);
template uint64_t scalar_of(const Tensor&);
template Tensor make_tensor(ElementType, Shape, std::span<const uint64_t>);

}  // namespace sardonyx
