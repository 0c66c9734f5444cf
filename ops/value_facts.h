// Facts about values that come from one of several places: two branches, any trip of a loop, any item of a
// sequence. A size that differs between those places is a local unknown (see ShapeContext::is_local).
//
//   either([batch, 3], [batch, 4]) is [batch, local], and `state_of` makes that [batch, ?1] of an output.
#pragma once

#include "graph/shapes/shape_context.h"

namespace sardonyx::ops {

Fact tensor_fact(ElementType type, std::optional<Dims> shape);

/// What holds for a value that is described by `a` or else by `b`. Its content is not kept.
Fact either(const Fact& a, const Fact& b, ShapeContext& node);
/// Whether all that `claim` says of shapes and lengths is true of `fact`.
bool shapes_hold(const Fact& claim, const Fact& fact, const ShapeContext& node);

/// What holds for every item of `sequence`.
Fact item_of(const Fact& sequence, ShapeContext& node);
/// The inverse: a sequence of which `item` describes every item.
Fact sequence_of(const Fact& item, std::optional<Dim> length);

/// Like `Port::unify_fact`, for a fact that may have local unknowns. Such sizes depend on the data.
void state_of(Port output, const Fact& fact, ShapeContext& node);

void require_one_element(Port port, TypeSet types, ShapeContext& node);

}  // namespace sardonyx::ops
