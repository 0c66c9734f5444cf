// What the shape rules of operators that move elements have in common.
#pragma once

#include <optional>
#include <string_view>

#include "core/function_ref.h"
#include "core/indexing/strided_view.h"
#include "graph/shapes/shape_context.h"

namespace sardonyx::ops {

/// The length of a list of sizes, axes or positions, once it is a known integer. Also states that the list
/// holds integers. A scalar counts as a list of one, since exporters write that.
std::optional<int64_t> list_length(Port list);

/// States the length of such a list, if it is present. `why` is as for `ShapeContext::unify`.
void unify_list_length(ShapeContext& node, Port list, Dim length, std::string_view why);

/// States that a tensor has one element, whatever its rank.
void require_single_element(ShapeContext& node, Port port, std::string_view why);

/// The elements of a list of any length and numeric type. Floats are truncated.
std::optional<Dims> whole_numbers(Port list);

/// States that sizes which an input asks for are not negative.
void require_sizes(ShapeContext& node, const Dims& sizes);

/// Of a tensor whose sizes are all known integers.
std::optional<Shape> concrete_shape(Port port);

/// The symbolic elements that a tensor already has. Unlike `Port::elements` this makes up no unknowns,
/// which would be wasted on data that is only passed along.
std::optional<Dims> tracked_elements(Port port);

/// Whether a tensor's shape is known, and small enough for its elements to be tracked.
bool is_small(Port port);

/// For an output that holds the input's elements in their order.
void carry_elements(Port from, Port to);

/// For an output that is a view of the input. `select` narrows or rearranges the whole input into it.
void carry_elements(Port from, Port to, FunctionRef<void(StridedView&)> select);

/// States that `whole` is `part * count`, in a way that solves for either. `count` must not be 0.
void unify_multiple(ShapeContext& node, Dim whole, Dim part, Dim count, std::string_view why);

/// States that two shapes of one rank agree, except along `axis`.
void unify_other_axes(ShapeContext& node, const Dims& a, const Dims& b, int axis, std::string_view why);

/// States that the ranks satisfy `rank(higher) == rank(lower) + difference`. Returns whether they are known.
bool unify_rank_difference(Port higher, Port lower, int64_t difference);

/// 0, 1, ... up to but not including `count`.
Ints first_axes(int64_t count);

}  // namespace sardonyx::ops
