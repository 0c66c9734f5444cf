// A step that rounds has more than one right result. A number near a tie of QuantizeLinear may fall either
// way, and arithmetic in float16 or bfloat16 may or may not be rounded after each node.
#pragma once

#include <span>

#include "tools/sardonyx/debugging/node_walk.h"

namespace sardonyx::tools {

/// Whether one of the node's subgraphs quantises, or has such floats.
bool rounds_inside(const Node& node);

/// What the reference makes of the cut with each such choice. A number is near a tie if an error of
/// `tolerance`, as a share of the largest that is quantised, takes it across.
std::vector<Outputs> other_sound_results(const ModelCut& cut, const ModelRunner& reference, double tolerance);

/// `actual`, with each element moved into the range of the `sound` ones. For floats of 16 bits that is wider
/// by one unit in the last place. Anything but tensors of numbers of one shape is returned as the first of
/// `sound`.
Value nearest_sound_value(const Value& actual, std::span<const Value> sound);

}  // namespace sardonyx::tools
