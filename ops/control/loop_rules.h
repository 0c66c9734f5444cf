// The shape rules of Loop and Scan.
#pragma once

#include "graph/shapes/shape_context.h"
#include "ops/control/control_flow.h"

namespace sardonyx::ops {

void infer_loop(const Loop& op, ShapeContext& node);
void infer_scan(const Scan& op, ShapeContext& node);

}  // namespace sardonyx::ops
