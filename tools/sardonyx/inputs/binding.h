// Which of a command's arguments feeds which input.
#pragma once

#include <string>
#include <vector>

#include "sardonyx/model.h"
#include "tools/sardonyx/inputs/input_file.h"
#include "tools/sardonyx/support/name_matcher.h"

namespace sardonyx::tools {

struct Binding {
  /// With the sizes of `--shape` and `--dim`.
  ValueInfo input;
  bool has_initializer;
  InputData data;
  /// Of a table, as in `TableInput`.
  std::vector<std::string> columns;

  bool is_open() const { return !has_initializer && !data.read; }
};

/// Those that need a value, and then those that have an initializer.
std::vector<ValueInfo> all_inputs(const Model& model);

/// One for each of `all_inputs`. The files are open, but no table has been read.
std::vector<Binding> bind_arguments(const Model& model, const Options& options);

/// The index of the input whose name the file has, before its extension.
std::optional<std::size_t> find_namesake(const std::string& path, const NameMatcher& inputs);

/// Throws for an input that nothing feeds.
[[noreturn]] void refuse_missing(const Binding& missing, const std::vector<Binding>& bindings);

}  // namespace sardonyx::tools
