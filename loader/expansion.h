// A few bytes can stand for more than any memory holds: functions that each call the next twice, or a sparse
// tensor. So what the model would become is counted before any of it is made.
#pragma once

#include "loader/functions.h"

namespace sardonyx::loader {

/// Throws `LimitExceeded` when the main graph would expand too far, and `InvalidModel` when a function that
/// it calls is recursive. The count stops at the first limit, and touches no scope.
void require_bounded_expansion(const onnx::GraphProto& graph, const Site& site,
                               const FunctionTable& functions);

}  // namespace sardonyx::loader
