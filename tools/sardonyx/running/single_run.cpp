#include "tools/sardonyx/running/single_run.h"

#include <algorithm>

#include "core/error.h"
#include "tools/sardonyx/running/row_independence.h"
#include "tools/sardonyx/support/text.h"

namespace sardonyx::tools {
namespace {

struct Batching {
  std::int64_t rows;
  /// For each of the table's inputs.
  std::vector<Shape> row_shapes;
};

// Empty unless each input takes so many rows along its first axis.
std::optional<std::vector<Shape>> row_shapes_for(const TableReader& table, std::int64_t rows) {
  std::vector<Shape> shapes;
  for (std::size_t i = 0; i < table.inputs().size(); ++i) {
    const std::optional<Shape> shape = table.row_shape_for(i, rows);
    if (!shape) return std::nullopt;
    shapes.push_back(*shape);
  }
  return shapes;
}

bool has_fixed_shape(const TableInput& input) {
  const auto is_fixed = [](const Dimension& axis) { return axis.size.has_value(); };
  return input.info.shape && std::ranges::all_of(*input.info.shape, is_fixed);
}

// Without a batching, `obstacle` may say why.
std::optional<Batching> plan_batches(const Model& model, OpenInputs& inputs,
                                     std::optional<std::string>& obstacle) {
  const TableReader& table = *inputs.sole_table();
  // A model that was exported for one row can take a table in no other way.
  if (std::ranges::all_of(table.inputs(), has_fixed_shape)) {
    const auto shapes = row_shapes_for(table, 1);
    return shapes ? std::optional(Batching{1, *shapes}) : std::nullopt;
  }
  // No shape has this size by chance.
  constexpr std::int64_t kAnyRows = 1'000'003;
  const auto shapes = row_shapes_for(table, kAnyRows);
  if (!shapes) return std::nullopt;
  std::map<std::string, Shape> by_name;
  for (std::size_t i = 0; i < shapes->size(); ++i) by_name[table.inputs()[i].info.name] = (*shapes)[i];
  obstacle = find_row_dependence(model, by_name, inputs.shared_values());
  return obstacle ? std::nullopt : std::optional(Batching{table.rows_in_batch(), *shapes});
}

RunResult run_batch(Runner& runner, const RunInputs& batch, std::int64_t rows_before) {
  try {
    return runner.run(batch.values);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::Cancelled || rows_before == 0) throw;
    rethrow_in(fmt::format("rows {} to {}", rows_before + 1, rows_before + batch.rows.count), error);
  }
}

void run_in_batches(OpenInputs& inputs, const Batching& batching, Runner& runner, Reporter& reporter) {
  const TableReader& table = *inputs.sole_table();
  for (std::int64_t done = 0; !table.is_at_end();) {
    const RunInputs batch = inputs.read_batch(batching.rows, batching.row_shapes);
    if (batch.rows.count > 0) {
      reporter.add(runner.model(), run_batch(runner, batch, done), batch);
    } else {
      for (std::size_t i = 0; i < batch.rows.empty_rows.size(); ++i) reporter.add_gap();
    }
    done += batch.rows.count;
    const std::optional<double> share = table.share_read();
    show_progress(fmt::format("{}{}", share ? progress_bar(*share) + ' ' : "", counted(done, "row")));
  }
}

// A row of results says which picture it is for, however many there are.
ListedFile sole_picture(const OpenInputs& inputs) {
  const auto is_picture = [](const Binding& binding) { return binding.data.is_image; };
  if (std::ranges::count_if(inputs.bindings(), is_picture) != 1) return {};
  return {std::ranges::find_if(inputs.bindings(), is_picture)->data.path};
}

}  // namespace

void run_once(const Options& options, Runner& runner, Reporter& reporter) {
  OpenInputs inputs = runner.open(options);
  const TableReader* table = inputs.sole_table();
  std::optional<std::string> obstacle;
  if (table != nullptr && reporter.writes_table() && !options.random && !options.check_finite) {
    if (const std::optional<Batching> batching = plan_batches(runner.model(), inputs, obstacle))
      return run_in_batches(inputs, *batching, runner, reporter);
  }
  const RunInputs all = inputs.read_all();
  if (obstacle && all.rows.count > table->rows_in_batch())
    print_diagnostic("note", fmt::format("the table is run whole, since {}", *obstacle));
  reporter.add(runner.model(), runner.run(all.values), all,
               reporter.writes_table() ? sole_picture(inputs) : ListedFile());
}

}  // namespace sardonyx::tools
