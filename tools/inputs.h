// From a command's arguments to a model and its inputs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sardonyx/model.h"
#include "tools/options.h"

namespace sardonyx::tools {

/// Loads the model and prints its warnings.
Model open_model(const Options& options);

struct InputArgument {
  /// Set for "NAME=SOURCE", if the model has that input.
  std::optional<std::string> name;
  std::string source;
};

/// Both a name and a path may hold "=", so the model's names decide where an argument splits.
InputArgument split_argument(const Model& model, const std::string& argument);

enum class MissingInputs { Refuse, Randomize };

/// Reads the files and literals that the user gave. Says on standard error which inputs it made up.
std::vector<NamedValue> gather_inputs(const Model& model, const Options& options, MissingInputs missing);

}  // namespace sardonyx::tools
