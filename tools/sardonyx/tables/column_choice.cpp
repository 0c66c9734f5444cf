#include "tools/sardonyx/tables/column_choice.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "core/error.h"
#include "tools/sardonyx/support/console.h"
#include "tools/sardonyx/support/name_matcher.h"
#include "tools/sardonyx/support/suggestion.h"
#include "tools/sardonyx/support/text.h"
#include "tools/sardonyx/tables/fitting.h"
#include "tools/sardonyx/tables/layouts.h"

namespace sardonyx::tools {
namespace {

constexpr std::size_t kMostListedNames = 20;

bool takes_strings(const TableInput& input) { return input.info.type.element == ElementType::String; }

std::string list_names(std::vector<std::string> names) {
  const bool is_cut = names.size() > kMostListedNames;
  if (is_cut) names.resize(kMostListedNames);
  for (std::string& name : names) name = fmt::format("{:?}", fmt::format("{:.{}}", name, kLineWidth / 2));
  return fmt::format("{}{}", fmt::join(names, ", "), is_cut ? ", ..." : "");
}

std::string describe_absence_in(const TableLayout& layout, const std::string& name) {
  if (layout.header.empty()) return fmt::format("no column is named {:?}, since there is no header", name);
  return fmt::format("no column is named {:?}{}; line {} has {}", name, did_you_mean(name, layout.header),
                     layout.header_line, list_names(layout.header));
}

Columns find_columns(const TableLayout& layout, const NameMatcher& matcher,
                     const std::vector<std::string>& names) {
  Columns columns;
  for (const std::string& name : names) {
    const Columns found = matcher.find(name);
    if (found.empty()) invalid_input("{}", describe_absence_in(layout, name));
    if (found.size() > 1) {
      invalid_input("line {} has the name {:?} twice: as {:?} in column {}, and as {:?} in column {}",
                    layout.header_line, name, layout.header[found[0]], found[0] + 1, layout.header[found[1]],
                    found[1] + 1);
    }
    columns.push_back(found.front());
  }
  return columns;
}

TableLayout find_layout(const TableText& text, const std::vector<TableInput>& inputs,
                        std::vector<std::string> names) {
  for (const TableInput& input : inputs)
    names.insert(names.end(), input.columns.begin(), input.columns.end());
  const TableInput& first = inputs.front();
  const bool is_required = !names.empty();
  if (first.columns.empty() && row_width(first.info) == 1) names.push_back(first.info.name);
  std::optional<TableLayout> layout =
      names.empty() ? std::nullopt : find_named_layout(text, names, is_required);
  if (layout && (is_required || !takes_strings(first) || is_surely_table(text, *layout))) {
    require_only_titles_above(text, *layout, std::ranges::all_of(inputs, takes_strings));
    return std::move(*layout);
  }
  if (is_required) invalid_input("{}", describe_absence_in(guess_header(text), names.front()));
  return takes_strings(first) ? guess_string_layout(text, first.info) : guess_number_layout(text, first.info);
}

// Spaces are a part of a string, unless the whole table has them, its header included.
bool is_padded(const TableText& text, const TableLayout& layout) {
  const auto is_spaced = [](std::string_view cell) { return cell != trim(cell); };
  const std::vector<CsvRow> rows = text.sample({.separator = layout.dialect.separator, .is_padded = false});
  return layout.dialect.separator == ' ' || std::ranges::all_of(rows, [&](const CsvRow& row) {
           return row.line < layout.header_line ||
                  (row.cells.size() > 1 &&
                   (count_filled(row) < 2 || std::ranges::any_of(row.cells, is_spaced)));
         });
}

// A table need not start in a sheet's first column, and some programs end each row with a separator.
void find_margins(const std::vector<CsvRow>& rows, ColumnChoice& choice) {
  CsvRow header;
  header.line = choice.layout.header_line;
  header.cells.assign(choice.layout.header.begin(), choice.layout.header.end());
  choice.first = std::numeric_limits<std::size_t>::max();
  const auto include = [&](const CsvRow& row) {
    // `""` alone is a cell.
    const std::size_t end = std::max<std::size_t>(extent_of(row), 1);
    const auto filled = std::ranges::find_if_not(row.cells, &std::string_view::empty);
    choice.first =
        std::min<std::size_t>({choice.first, end - 1, static_cast<std::size_t>(filled - row.cells.begin())});
    if (end > choice.end) choice.widest_line = row.line;
    choice.end = std::max(choice.end, end);
  };
  if (!header.cells.empty()) include(header);
  for (const CsvRow& row : rows) {
    // Under a header, a cell too many is a fault of its row.
    if (header.cells.empty() || extent_of(row) <= header.cells.size()) include(row);
  }
  choice.has_empty_margin = choice.first > 0 || rows.front().cells.size() > choice.end;
}

// pandas and R number the rows, in a first column that has no name.
void refuse_row_numbers(const ColumnChoice& choice) {
  const std::vector<std::string>& header = choice.layout.header;
  if (header.size() < 2 || choice.first > 0 || !(header.front().empty() || header.front() == "Unnamed: 0"))
    return;
  invalid_input(
      "line {}: the first column has no name and seems to number the rows; choose among {} with --columns",
      choice.layout.header_line, list_names({header.begin() + 1, header.end()}));
}

Columns whole_table(const ColumnChoice& choice, const ValueInfo& input) {
  refuse_row_numbers(choice);
  Columns columns(choice.end - choice.first);
  std::iota(columns.begin(), columns.end(), choice.first);
  if (choice.kept.empty()) return columns;
  if (row_width(input) == std::ssize(columns)) {
    print_diagnostic(
        "warning",
        fmt::format("input {:?} takes {}, so it gets the kept ones too; --columns says so outright",
                    input.name, counted(std::ssize(columns), "column")));
    return columns;
  }
  std::erase_if(columns, [&](std::size_t column) { return std::ranges::count(choice.kept, column) > 0; });
  if (!row_width(input))
    print_diagnostic("note", fmt::format("input {:?} gets the columns that are not kept", input.name));
  return columns;
}

// Names that differ only in case are different inputs.
void require_separate_columns(const ColumnChoice& choice, const std::vector<TableInput>& inputs) {
  std::map<std::size_t, const std::string*> takers;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::string& name = inputs[i].info.name;
    if (inputs[i].columns != std::vector{name}) continue;
    const auto [taker, is_new] = takers.emplace(choice.of_inputs[i].front(), &name);
    if (is_new) continue;
    invalid_input("column {:?} could be for input {:?} or {:?}, and the other has none",
                  choice.layout.header[taker->first], *taker->second, name);
  }
}

}  // namespace

std::vector<bool> has_columns(const TableText& text, const std::vector<std::string>& names) {
  const std::optional<TableLayout> layout = find_named_layout(text, names, /*is_required=*/true);
  const NameMatcher matcher = layout ? NameMatcher(layout->header) : NameMatcher();
  std::vector<bool> found;
  found.reserve(names.size());
  for (const std::string& name : names) found.push_back(!matcher.find(name).empty());
  return found;
}

std::string describe_absence(const TableText& text, const std::string& name,
                             std::vector<std::string> others) {
  others.push_back(name);
  const std::optional<TableLayout> layout = find_named_layout(text, others, /*is_required=*/true);
  return describe_absence_in(layout ? *layout : guess_header(text), name);
}

ColumnChoice choose_columns(TableText& text, const std::vector<TableInput>& inputs,
                            const std::vector<std::string>& kept) {
  ColumnChoice choice{.layout = find_layout(text, inputs, kept)};
  TableLayout& layout = choice.layout;
  const bool has_padding = is_padded(text, layout);
  text.pass_over(layout.last_heading_line);
  const std::vector<CsvRow> rows = text.whole_sample(layout.dialect);
  if (rows.empty()) invalid_input("the table has no rows");
  find_margins(rows, choice);
  choice.first_line = rows.front().line;
  if (rows.size() > 1) choice.second_row.assign(rows[1].cells.begin(), rows[1].cells.end());
  layout.dialect.is_padded = has_padding;

  const NameMatcher matcher(layout.header);
  choice.kept = find_columns(layout, matcher, kept);
  for (const auto& [info, columns] : inputs) {
    const bool has_namesake = row_width(info) == 1 && !matcher.find(info.name).empty();
    const std::vector<std::string> names = columns.empty() && has_namesake ? std::vector{info.name} : columns;
    choice.of_inputs.push_back(names.empty() ? whole_table(choice, info)
                                             : find_columns(layout, matcher, names));
    choice.is_by_name |= !names.empty();
  }
  require_separate_columns(choice, inputs);
  if (choice.is_by_name) choice.first = 0;
  return choice;
}

}  // namespace sardonyx::tools
