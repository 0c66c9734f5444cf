// What the shape rules of element-wise operators share.
//
// Exporters compute shapes with these operators, so besides types and shapes their rules follow the elements
// of small integer tensors: [batch, 12] times [2] is [2*batch, 24], and whether that equals -1 is [false,
// false].
#pragma once

#include <optional>
#include <span>

#include "core/function_ref.h"
#include "ops/definition.h"
#include "ops/math/arithmetic.h"

namespace sardonyx::ops {

/// An element of a result from those of the operands, or nothing if it cannot be told yet.
using UnaryRule = std::optional<Dim> (*)(Dim);
using BinaryRule = std::optional<Dim> (*)(Dim, Dim);
using ElementRule = FunctionRef<std::optional<Dim>(std::span<const Dim>)>;

Binary parse_binary(NodeParser& node);

/// Gives all the ports one type, which must be among those `allowed`.
void unify_operand_types(std::span<const Port> ports, TypeSet allowed);

/// States that inputs 0 and 1 broadcast to the output, in the way that `op` says.
void unify_binary_shapes(const Binary& op, ShapeContext& node);

/// The number of elements of an integer or bool tensor that is small enough for them to be followed.
std::optional<int64_t> followed_size(Port port);

/// Nothing if `rule` throws: kernels wrap where a Dim overflows, and report a division by zero themselves.
std::optional<Dim> apply_or_give_up(ElementRule rule, const Dims& operands);

/// Applies `rule` to the elements of `operands`, broadcast to the shape of `result`.
void follow_elements(Port result, std::span<const Port> operands, ElementRule rule);
void follow_elements(ShapeContext& node, UnaryRule rule);
/// Folds two or more inputs from the left.
void follow_elements(ShapeContext& node, BinaryRule rule);

/// Whether `a` equals `b`, as 1 or 0, where their bounds decide it.
std::optional<Dim> decide_equal(Dim a, Dim b);

/// For an operator whose output has the type and shape of its first input.
void unify_unary(ShapeContext& node, TypeSet allowed);

template <const TypeSet& Allowed, UnaryRule Rule = nullptr>
void infer_unary(ShapeContext& node) {
  unify_unary(node, Allowed);
  follow_elements(node, Rule);
}

/// For an operator whose inputs and output have one type.
void unify_binary(const Binary& op, ShapeContext& node, TypeSet allowed, BinaryRule rule);

template <const TypeSet& Allowed, BinaryRule Rule = nullptr>
void infer_binary(const Binary& op, ShapeContext& node) {
  unify_binary(op, node, Allowed, Rule);
}

inline constexpr TypeSet kSignedNumbers = kFloats | kSignedIntegers;

}  // namespace sardonyx::ops
