// From a command's arguments to a model and its inputs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sardonyx/model.h"
#include "tools/sardonyx/inputs/binding.h"
#include "tools/sardonyx/support/options.h"
#include "tools/sardonyx/tables/table_reader.h"

namespace sardonyx::tools {

/// Loads the model and prints its warnings.
Model open_model(const Options& options);

enum class MissingInputs { Refuse, Randomize };

/// The values for one run, and what a table of its results needs to know of them.
struct RunInputs {
  std::vector<NamedValue> values;
  /// A table's rows, or else those along the first input's first axis. A picture is one.
  RowHeads rows;
  std::vector<std::string> kept_names;
};

/// The files and literals that the user gave, each with its input.
class OpenInputs {
 public:
  OpenInputs(const Model& model, const Options& options, MissingInputs missing);

  const std::vector<Binding>& bindings() const { return bindings_; }
  /// Says on standard error which inputs it made up.
  RunInputs read_all();

  /// The reader of the only table, if there is one. The rest of this class is for reading that in batches.
  const TableReader* sole_table() const { return tables_.size() == 1 ? &tables_.front().reader : nullptr; }
  /// The inputs that the table does not feed.
  const std::vector<NamedValue>& shared_values();
  /// `row_shapes` has one for each of the table's inputs.
  RunInputs read_batch(std::int64_t most_rows, const std::vector<Shape>& row_shapes);

 private:
  struct Table {
    std::string path;
    TableReader reader;
  };

  void open_tables();
  RowHeads read_tables(std::vector<NamedValue>& values);
  RowHeads rows_of(const std::vector<NamedValue>& values) const;
  void add_missing(std::vector<NamedValue>& values) const;

  const Model& model_;
  const Options& options_;
  std::vector<Binding> bindings_;
  std::vector<Table> tables_;
  std::optional<std::vector<NamedValue>> shared_values_;
};

std::vector<NamedValue> gather_inputs(const Model& model, const Options& options, MissingInputs missing);

}  // namespace sardonyx::tools
