#include "backends/onednn/kernels/typed/elementwise.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <functional>
#include <type_traits>

#include "backends/onednn/kernels/dispatch.h"
#include "core/convert.h"
#include "core/error.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/onednn/kernels/typed/elementwise.cpp"
#include <hwy/foreach_target.h>
// These come after foreach_target.h, which includes this file again for each target.
#include <hwy/contrib/math/math-inl.h>

#include "backends/onednn/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::onednn::simd::HWY_NAMESPACE {
namespace {

/// A bool as it is stored: a caller's may be any byte.
template <class T>
using Stored = std::conditional_t<std::same_as<T, bool>, std::uint8_t, T>;

template <class T>
T element(ElementRun run, int64_t index) {
  return static_cast<T>(reinterpret_cast<const Stored<T>*>(run.data)[index]);
}

template <class T, auto Formula>
void map(ElementRun a, ElementRun /*b*/, std::byte* result, int64_t count) {
  auto* __restrict to = reinterpret_cast<Stored<decltype(Formula(T()))>*>(result);
  for (int64_t i = 0; i < count; ++i) to[i] = Formula(element<T>(a, i));
}

template <class T, auto Formula>
void combine(ElementRun a, ElementRun b, std::byte* result, int64_t count) {
  auto* __restrict to = reinterpret_cast<Stored<decltype(Formula(T(), T()))>*>(result);
  if (const T x = element<T>(a, 0), y = element<T>(b, 0); a.repeats) {
    for (int64_t i = 0; i < count; ++i) to[i] = Formula(x, element<T>(b, i));
  } else if (b.repeats) {
    for (int64_t i = 0; i < count; ++i) to[i] = Formula(element<T>(a, i), y);
  } else {
    for (int64_t i = 0; i < count; ++i) to[i] = Formula(element<T>(a, i), element<T>(b, i));
  }
}

/// For what compilers do not vectorise. If there is a `Formula`, it serves the numbers that are large or not
/// finite.
template <class T, auto Vectorised, auto Formula = nullptr>
void map_vectors(ElementRun a, ElementRun /*b*/, std::byte* result, int64_t count) {
  constexpr hn::ScalableTag<T> kNumbers;
  const auto* from = reinterpret_cast<const T*>(a.data);
  auto* to = reinterpret_cast<T*>(result);
  for (int64_t at = 0, lanes = hn::MaxLanes(kNumbers); at < count; at += lanes) {
    const auto x = hn::LoadN(kNumbers, from + at, count - at);
    if constexpr (!std::is_null_pointer_v<decltype(Formula)>) {
      if (!hn::AllTrue(kNumbers, hn::Lt(hn::Abs(x), hn::Set(kNumbers, 700)))) {
        std::transform(from + at, from + std::min(at + lanes, count), to + at, Formula);
        continue;
      }
    }
    store_some(Vectorised(kNumbers, x), to + at, count - at);
  }
}

template <class Operator>
constexpr auto kWrapping = []<class T>(T a, T b) -> T {
  if constexpr (std::integral<T>) {
    return static_cast<T>(Operator()(static_cast<std::uint64_t>(a), static_cast<std::uint64_t>(b)));
  } else {
    return Operator()(a, b);
  }
};

template <class Operator>
constexpr auto kTest = []<class T>(T a, T b) -> bool { return Operator()(a, b); };

constexpr auto kNegate = []<class T>(T x) -> T {
  if constexpr (std::integral<T>) return kWrapping<std::minus<>>(T{0}, x);
  return static_cast<T>(-x);
};

constexpr auto kDivide = []<class T>(T a, T b) -> T {
  if constexpr (std::integral<T>) {
    if (b == 0) invalid_input("integer division by zero");
    if (std::is_signed_v<T> && b == static_cast<T>(-1)) return kNegate(a);
  }
  return static_cast<T>(a / b);
};

/// A double holds the quotient of two int32 closely enough to truncate it, and can be vectorised.
void divide_int32(ElementRun a, ElementRun b, std::byte* result, int64_t count) {
  const auto* divisors = reinterpret_cast<const std::int32_t*>(b.data);
  int64_t unusual = 0;
  for (int64_t i = 0; i < (b.repeats ? 1 : count); ++i)
    unusual += static_cast<int>(divisors[i] == 0) + static_cast<int>(divisors[i] == -1);
  if (unusual != 0) return combine<std::int32_t, kDivide>(a, b, result, count);
  combine<std::int32_t, [](std::int32_t x, std::int32_t y) {
    return static_cast<std::int32_t>(static_cast<double>(x) / y);
  }>(a, b, result, count);
}

constexpr auto kIsNan = []<class T>(T x) -> bool {
  if constexpr (std::floating_point<T>) return std::isnan(x);
  return false;
};

constexpr auto kMagnitude = []<class T>(T x) -> T {
  if constexpr (std::floating_point<T>) return std::abs(x);
  return x > 0 ? x : kNegate(x);
};

constexpr auto kSign = []<class T>(T x) -> T {
  const auto sign = static_cast<T>(static_cast<int>(x > 0) - static_cast<int>(x < 0));
  return sign == 0 ? x : sign;
};
constexpr auto kMinimum = []<class T>(T a, T b) -> T { return b < a || kIsNan(b) ? b : a; };
constexpr auto kMaximum = []<class T>(T a, T b) -> T { return b > a || kIsNan(b) ? b : a; };

template <class T>
ElementLoop binary_loop(std::string_view op) {
  if (op == "Equal") return combine<T, kTest<std::equal_to<>>>;
  if constexpr (std::same_as<T, bool>) {
    if (op == "And") return combine<T, kTest<std::bit_and<>>>;
    if (op == "Or") return combine<T, kTest<std::bit_or<>>>;
    if (op == "Xor") return combine<T, kTest<std::bit_xor<>>>;
  } else {
    if (op == "Less") return combine<T, kTest<std::less<>>>;
    if (op == "Greater") return combine<T, kTest<std::greater<>>>;
    if (op == "LessOrEqual") return combine<T, kTest<std::less_equal<>>>;
    if (op == "GreaterOrEqual") return combine<T, kTest<std::greater_equal<>>>;
    if (op == "Add") return combine<T, kWrapping<std::plus<>>>;
    if (op == "Sub") return combine<T, kWrapping<std::minus<>>>;
    if (op == "Mul") return combine<T, kWrapping<std::multiplies<>>>;
    if (op == "Div") return std::same_as<T, std::int32_t> ? divide_int32 : combine<T, kDivide>;
    if (op == "Min") return combine<T, kMinimum>;
    if (op == "Max") return combine<T, kMaximum>;
    if constexpr (std::integral<T>) {
      if (op == "BitwiseAnd") return combine<T, kWrapping<std::bit_and<>>>;
      if (op == "BitwiseOr") return combine<T, kWrapping<std::bit_or<>>>;
      if (op == "BitwiseXor") return combine<T, kWrapping<std::bit_xor<>>>;
    }
  }
  return nullptr;
}

template <class T>
ElementLoop rounding_loop(std::string_view op) {
  if (op == "Floor") return map_vectors<T, [](auto /*tag*/, auto x) HWY_ATTR { return hn::Floor(x); }>;
  if (op == "Ceil") return map_vectors<T, [](auto /*tag*/, auto x) HWY_ATTR { return hn::Ceil(x); }>;
  if (op == "Round") return map_vectors<T, [](auto /*tag*/, auto x) HWY_ATTR { return hn::Round(x); }>;
  return nullptr;
}

/// Those of float32 are post-ops.
ElementLoop function_loop(std::string_view op) {
  if (op == "Reciprocal") return map<double, [](double x) { return 1 / x; }>;
  if (op == "Sqrt") return map_vectors<double, [](auto /*tag*/, auto x) HWY_ATTR { return hn::Sqrt(x); }>;
  if (op == "Exp")
    return map_vectors<double, [](auto tag, auto x) HWY_ATTR { return hn::Exp(tag, x); },
                       [](double x) { return std::exp(x); }>;
  if (op == "Tanh")
    return map_vectors<double, [](auto tag, auto x) HWY_ATTR { return hn::Tanh(tag, x); },
                       [](double x) { return std::tanh(x); }>;
  return nullptr;
}

template <class T>
ElementLoop unary_loop(std::string_view op) {
  if constexpr (std::same_as<T, bool>) {
    if (op == "Not") return map<T, [](T x) { return !x; }>;
  } else {
    if (op == "Neg") return map<T, kNegate>;
    if (op == "Abs") return map<T, kMagnitude>;
    if (op == "Sign") return map<T, kSign>;
    if (op == "Relu") return map<T, [](T x) { return kMaximum(x, T{0}); }>;
    if constexpr (std::floating_point<T>) {
      if (op == "IsNaN") return map<T, kIsNan>;
      if (op == "IsInf") return map<T, [](T x) { return std::abs(x) == INFINITY; }>;
      if (const ElementLoop loop = rounding_loop<T>(op)) return loop;
      if constexpr (std::same_as<T, double>) return function_loop(op);
    } else {
      if (op == "BitwiseNot") return map<T, [](T x) { return static_cast<T>(~x); }>;
    }
  }
  return nullptr;
}

constexpr auto kShiftLeft = []<class T>(T x, T distance) -> T {
  return distance < 8 * sizeof(T) ? x << distance : 0;
};
constexpr auto kShiftRight = []<class T>(T x, T distance) -> T {
  return distance < 8 * sizeof(T) ? x >> distance : 0;
};

template <std::unsigned_integral T>
ElementLoop shift_loop(bool left) {
  return left ? combine<T, kShiftLeft> : combine<T, kShiftRight>;
}

ElementLoop shift_for(ElementType type, bool left) {
  switch (type) {
    case ElementType::UInt8: return shift_loop<std::uint8_t>(left);
    case ElementType::UInt32: return shift_loop<std::uint32_t>(left);
    case ElementType::UInt64: return shift_loop<std::uint64_t>(left);
    default: return nullptr;
  }
}

template <class Finder>
ElementLoop with_type(ElementType type, const Finder& find) {
  switch (type) {
    case ElementType::Bool: return find(bool{});
    case ElementType::UInt8: return find(std::uint8_t{});
    case ElementType::Int8: return find(std::int8_t{});
    case ElementType::Int32: return find(std::int32_t{});
    case ElementType::Int64: return find(int64_t{});
    case ElementType::Float32: return find(float{});
    case ElementType::Float64: return find(double{});
    default: return nullptr;
  }
}

template <class To>
constexpr auto kConvert = [](auto x) { return static_cast<To>(x); };

/// Only a conversion to int32 is vectorised, so that serves each block whose numbers are in its range.
template <std::floating_point From, std::integral To>
void truncate(ElementRun a, ElementRun /*b*/, std::byte* result, int64_t count) {
  constexpr int64_t kBlock = 512;
  for (int64_t first = 0; first < count; first += kBlock) {
    const int64_t length = std::min(kBlock, count - first);
    const ElementRun block{a.data + first * sizeof(From), false};
    int too_large = 0;
    for (int64_t i = 0; i < length; ++i) too_large += std::abs(element<From>(block, i)) < 0x1p31F ? 0 : 1;
    std::byte* const to = result + first * sizeof(To);
    if (too_large == 0) {
      map<From, [](From x) { return static_cast<To>(static_cast<std::int32_t>(x)); }>(block, block, to,
                                                                                      length);
    } else {
      std::array<double, kBlock> numbers;
      std::copy_n(reinterpret_cast<const From*>(block.data), length, numbers.begin());
      Tensor integers(element_type_of<To>, {length}, to, nullptr);
      narrow<double>(std::span(numbers).first(length), integers);
    }
  }
}

ElementLoop loop_for(std::string_view op, ElementType type, int operands) {
  if (operands > 2) return nullptr;
  return with_type(
      type, [&]<class T>(T /*example*/) { return operands == 1 ? unary_loop<T>(op) : binary_loop<T>(op); });
}

ElementLoop conversion_for(ElementType from, ElementType to) {
  return with_type(from, [&]<class From>(From /*example*/) {
    return with_type(to, []<class To>(To /*example*/) -> ElementLoop {
      if constexpr (std::floating_point<From> && std::integral<To> && !std::same_as<To, bool>) {
        return truncate<From, To>;
      } else if constexpr (std::same_as<From, bool>) {
        // Compilers do not vectorise the conversion of a bool.
        return map<std::uint8_t,
                   [](std::uint8_t x) { return static_cast<To>(std::min<std::uint8_t>(x, 1)); }>;
      } else {
        return map<From, kConvert<To>>;
      }
    });
  });
}

}  // namespace
}  // namespace sardonyx::onednn::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sardonyx::onednn::simd {

ElementLoop find_loop(std::string_view op, ElementType type, int operands) {
  return SARDONYX_DISPATCH(loop_for)(op, type, operands);
}

ElementLoop find_shift(ElementType type, bool left) { return SARDONYX_DISPATCH(shift_for)(type, left); }

ElementLoop find_conversion(ElementType from, ElementType to) {
  return SARDONYX_DISPATCH(conversion_for)(from, to);
}

}  // namespace sardonyx::onednn::simd
#endif
