// From a command's arguments to a model and its inputs.
#pragma once

#include <string>
#include <vector>

#include "sardonyx/model.h"
#include "tools/support/options.h"

namespace sardonyx::tools {

/// Loads the model and prints its warnings.
Model open_model(const Options& options);

/// Those that need a value, and then those that have an initializer.
std::vector<ValueInfo> all_inputs(const Model& model);

enum class MissingInputs { Refuse, Randomize };

/// Reads the files and literals that the user gave. Says on standard error which inputs it made up.
std::vector<NamedValue> gather_inputs(const Model& model, const Options& options, MissingInputs missing);

}  // namespace sardonyx::tools
