// Text encodings, tables, JSON, labels, the values of options, and the file of conformance rules.
#include "conformance/suite/rules.h"
#include "tools/fuzz/harness.h"
#include "tools/sardonyx/inputs/json_input.h"
#include "tools/sardonyx/outputs/labels.h"
#include "tools/sardonyx/outputs/result_columns.h"
#include "tools/sardonyx/support/options.h"
#include "tools/sardonyx/tables/table_reader.h"

namespace sardonyx::fuzz {
namespace {

void try_options(const std::string& text) {
  attempt([&] { tools::parse_factors(text); });
  attempt([&] { tools::parse_separator(text); });
  attempt([&] { tools::parse_decimal_mark(text); });
  attempt([&] { tools::parse_memory_size(text); });
  attempt([&] { tools::parse_timeout(text); });
  attempt([&] { tools::split_cells(text); });
  ShapeQuery sizes;
  attempt([&] { tools::add_shape(text, sizes); });
  attempt([&] { tools::add_dim(text, sizes); });
}

tools::TextReader reader_of(std::string_view bytes, const std::string& encoding = "UTF-8") {
  return {tools::InputFile::of_bytes(std::string(bytes)), encoding};
}

void try_table(tools::TextReader text, const tools::TableOptions& options,
               const std::vector<tools::TableInput>& inputs) {
  tools::TableReader table({std::move(text), options}, inputs, options.kept);
  std::string line;
  for (const std::string& cell : table.read(2).heads.kept_cells) tools::append_text(cell, line);
  table.shape_for(0, table.read_all().heads.count);
}

void try_tables(std::string_view bytes) {
  const ValueInfo& input = input_for(bytes);
  const std::vector<Dimension> column{{}, {1}};
  const tools::TableInput age{{"age", {ValueKind::Tensor, ElementType::Float32}, column}, {"age"}};
  const tools::TableInput plan{{"plan", {ValueKind::Tensor, ElementType::String}, column}, {"plan"}};
  attempt([&] { try_table(reader_of(bytes), {}, {{input}}); });
  attempt([&] { try_table(reader_of(bytes), {.skipped_rows = 1}, {{input}}); });
  attempt([&] { try_table(reader_of(bytes), {.skipped_rows = 0}, {{plan.info}}); });
  attempt([&] { try_table(reader_of(bytes), {.kept = {"id"}}, {age, plan}); });
  attempt([&] { try_table(reader_of(bytes), {.kept = {"a"}}, {{input}}); });
  attempt([&] {
    try_table(reader_of(bytes, "cp1252"), {.separator = ';', .decimal_mark = ',', .skipped_rows = 1},
              {{input, {"b", "a"}}});
  });
}

}  // namespace

void try_input(std::string_view bytes) {
  try_tables(bytes);
  attempt([&] { tools::parse_labels(reader_of(bytes)); });
  attempt([&] {
    for (const tools::InputData& member : tools::open_json(reader_of(bytes).read_all()))
      member.read(input_for(bytes));
  });
  if (bytes.starts_with('{') || bytes.starts_with('['))
    attempt([&] { conformance::read_rules(as_file(bytes)); });
  if (bytes.size() < 100) try_options(std::string(bytes));
}

}  // namespace sardonyx::fuzz
