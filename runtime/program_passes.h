#pragma once

#include <vector>

#include "runtime/passes/pass_log.h"
#include "sardonyx/model.h"

namespace sardonyx {

/// What the passes do to the model when it is compiled with these options and run with these inputs. For our
/// own tools.
passes::PassLog log_of_passes(const Model& model, const CompileOptions& options,
                              const std::vector<NamedValue>& inputs);

}  // namespace sardonyx
