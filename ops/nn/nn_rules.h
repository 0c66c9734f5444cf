// Small statements that the shape rules of convolutions, products and normalisations share.
#pragma once

#include <initializer_list>
#include <string_view>

#include "graph/shapes/shape_context.h"
#include "ops/node_parser.h"

namespace sardonyx::ops {

inline constexpr TypeSet kBytes{ElementType::Int8, ElementType::UInt8};

/// An integer attribute that must be at least 1. Without a `fallback` it must be given.
int64_t parse_positive(const NodeParser& node, std::string_view name, std::optional<int64_t> fallback = {});

/// A float attribute for which 0 means that it is not set.
std::optional<float> parse_nonzero(const NodeParser& node, std::string_view name);

/// Gives all that are present one type, out of `allowed`. The first must be present.
void unify_types(std::initializer_list<Port> ports, TypeSet allowed);

/// States that the first output is like the first input: floats, of one type and shape.
void unify_like_input(ShapeContext& node);

/// States that `port`, if present, has the shape `shape`. `why` explains a contradiction.
void unify_sizes(ShapeContext& node, Port port, const Dims& shape, std::string_view why);

/// States that `port`, if present, holds one number.
void require_single(ShapeContext& node, Port port, std::string_view why);

void require_divisible(ShapeContext& node, Dim size, int64_t divisor, std::string_view why);

/// The shape of `port` once its rank is known, which must be at least `rank`.
std::optional<Dims> shape_of_at_least(Port port, int rank);

/// States the types of the first eight inputs and the output of QLinearConv or QLinearMatMul: two operands,
/// each followed by its scale and zero point, then the single scale and zero point of the output.
void unify_quantized_types(ShapeContext& node, TypeSet values, TypeSet scales);

/// States the types of ConvInteger or MatMulInteger: two operands, then their zero points.
void unify_integer_product_types(ShapeContext& node);

}  // namespace sardonyx::ops
