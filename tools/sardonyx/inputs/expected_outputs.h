// Another runtime's results, as `--expect` names them.
#pragma once

#include <functional>
#include <vector>

#include "sardonyx/model.h"
#include "tools/sardonyx/support/options.h"

namespace sardonyx::tools {

struct ExpectedOutput {
  /// Among the model's outputs.
  std::size_t index;
  ValueInfo declared;
  /// Takes the type and shape of our own result.
  std::function<Value(const ValueInfo&)> read;
};

/// Each argument is NAME=FILE, a FILE for the next output that is left, an archive with a member for each
/// output, or a folder of output_0.npy, output_1.pb and so on. Outputs that none is for are left out.
std::vector<ExpectedOutput> open_expected_outputs(const Model& model, const Options& options);

}  // namespace sardonyx::tools
