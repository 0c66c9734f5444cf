#include "tools/sardonyx/inputs/inputs.h"

#include <algorithm>
#include <map>

#include "core/error.h"
#include "core/threads/control_groups.h"
#include "core/threads/parallel.h"
#include "tools/sardonyx/inputs/random_input.h"
#include "tools/sardonyx/support/console.h"
#include "tools/sardonyx/support/error_context.h"
#include "tools/sardonyx/support/summary.h"

namespace sardonyx::tools {
namespace {

// Such is an input that `--output` has no need of. Without a type, its file could not be understood.
bool is_unused(const ValueInfo& input) {
  return input.type.optional && input.type.kind == ValueKind::Unknown;
}

// The numbers of rows before the lines that are no rows.
std::vector<int64_t> gaps_in(const RowHeads& rows) {
  std::vector<int64_t> gaps;
  std::ranges::merge(rows.empty_rows, rows.blank_lines, std::back_inserter(gaps));
  std::erase(gaps, rows.count);
  return gaps;
}

}  // namespace

Model open_model(const Options& options) {
  Model model = Model::load(options.model);
  for (const std::string& warning : model.warnings()) print_diagnostic("warning", warning);
  return model;
}

OpenInputs::OpenInputs(const Model& model, const Options& options, MissingInputs missing)
    : model_(model), options_(options) {
  require_known_sizes(model.inputs(), options.sizes);
  bindings_ = bind_arguments(model, options);
  for (const Binding& binding : bindings_) {
    if (!binding.is_open() || binding.input.type.optional || missing == MissingInputs::Randomize) continue;
    // A file that cannot be read may have been meant for this input too.
    shared_values();
    refuse_missing(binding, bindings_);
  }
  open_tables();
  if (tables_.empty() && !options.table.kept.empty())
    invalid_input("--keep copies columns, and no input is a table");
}

void OpenInputs::open_tables() {
  std::map<const TableText*, std::vector<TableInput>> inputs;
  std::vector<const InputData*> in_order;
  for (const Binding& binding : bindings_) {
    if (!binding.data.table || is_unused(binding.input)) continue;
    with_errors_in(binding.data.path, [&] { require_tensor(binding.input); });
    std::vector<TableInput>& fed = inputs[binding.data.table.get()];
    if (fed.empty()) in_order.push_back(&binding.data);
    fed.push_back({binding.input, binding.columns});
  }
  for (const InputData* data : in_order) {
    const std::vector<std::string> kept = tables_.empty() ? options_.table.kept : std::vector<std::string>();
    with_errors_in(data->path, [&] {
      tables_.push_back({data->path, {std::move(*data->table), inputs[data->table.get()], kept}});
    });
  }
}

const std::vector<NamedValue>& OpenInputs::shared_values() {
  if (shared_values_) return *shared_values_;
  std::vector<NamedValue> values;
  for (const Binding& binding : bindings_) {
    const ValueInfo& input = binding.input;
    if (is_unused(input) || (binding.is_open() && input.type.optional)) {
      values.push_back({input.name, Value()});
    } else if (binding.data.read && !binding.data.table) {
      values.push_back({input.name, binding.data.read(input)});
    }
  }
  return shared_values_.emplace(std::move(values));
}

RunInputs OpenInputs::read_all() {
  RunInputs inputs{shared_values()};
  inputs.rows = tables_.empty() ? rows_of(inputs.values) : read_tables(inputs.values);
  if (!tables_.empty()) inputs.kept_names = tables_.front().reader.kept_names();
  add_missing(inputs.values);
  return inputs;
}

RowHeads OpenInputs::read_tables(std::vector<NamedValue>& values) {
  const ThreadScope scope(options_.compile.threads > 0 ? options_.compile.threads : available_cores());
  RowHeads heads;
  std::vector<int64_t> gaps;
  for (Table& table : tables_) {
    TableRows rows = with_errors_in(table.path, [&] { return table.reader.read_all(); });
    for (std::size_t i = 0; i < rows.cells.size(); ++i) {
      const Shape shape =
          with_errors_in(table.path, [&] { return table.reader.shape_for(i, rows.heads.count); });
      values.push_back({table.reader.inputs()[i].info.name, rows.cells[i].reshaped(shape)});
    }
    if (&table != &tables_.front()) {
      // Rows are paired by their places, so one that only one table lacks would shift the rest.
      if (gaps_in(rows.heads) == gaps) continue;
      invalid_input(
          "{} and {} have empty lines in different places, so their rows cannot be paired; write NA for a "
          "missing value",
          tables_.front().path, table.path);
    }
    gaps = gaps_in(rows.heads);
    const Shape& shape = values.back().value.shape();
    const bool keeps_rows =
        shape.empty() || shape.front() == rows.heads.count || !options_.table.kept.empty();
    // Otherwise the rows are parts of one sample, as those of a picture are.
    heads = keeps_rows ? std::move(rows.heads) : RowHeads{.count = 1};
  }
  return heads;
}

RowHeads OpenInputs::rows_of(const std::vector<NamedValue>& values) const {
  const bool has_picture =
      std::ranges::any_of(bindings_, [](const Binding& one) { return one.data.is_image; });
  const bool has_axis =
      !values.empty() && values.front().value.is_tensor() && !values.front().value.shape().empty();
  return {.count = has_axis && !has_picture ? values.front().value.shape().front() : 1};
}

void OpenInputs::add_missing(std::vector<NamedValue>& values) const {
  const auto is_missing = [](const Binding& binding) {
    return binding.is_open() && !binding.input.type.optional;
  };
  if (std::ranges::none_of(bindings_, is_missing)) return;
  RandomInputs random(options_);
  std::map<std::string_view, const ValueInfo*> declared;
  for (const Binding& binding : bindings_) declared[binding.input.name] = &binding.input;
  for (const auto& [name, value] : values) random.learn_sizes(*declared.at(name), value);
  random.infer_sizes(model_);
  for (const Binding& binding : bindings_) {
    if (!is_missing(binding)) continue;
    const auto& [name, value] = values.emplace_back(binding.input.name, random.make(binding.input));
    print_diagnostic("note", fmt::format("input {:?} is random: {}", name, headline(value)));
  }
}

RunInputs OpenInputs::read_batch(std::int64_t most_rows, const std::vector<Shape>& row_shapes) {
  Table& table = tables_.front();
  TableRows rows = with_errors_in(table.path, [&] { return table.reader.read(most_rows); });
  RunInputs inputs{shared_values(), std::move(rows.heads), table.reader.kept_names()};
  for (std::size_t i = 0; i < rows.cells.size(); ++i) {
    Shape shape = row_shapes[i];
    shape.front() = inputs.rows.count;
    inputs.values.push_back({table.reader.inputs()[i].info.name, rows.cells[i].reshaped(shape)});
  }
  return inputs;
}

std::vector<NamedValue> gather_inputs(const Model& model, const Options& options, MissingInputs missing) {
  return OpenInputs(model, options, missing).read_all().values;
}

}  // namespace sardonyx::tools
