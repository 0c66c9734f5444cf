// The three ways to find a table's layout. Each throws where the file can be read in two ways, with the line
// and the option that settles it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sardonyx/value_info.h"
#include "tools/sardonyx/tables/table_text.h"

namespace sardonyx::tools {

/// By the row that has most of `names`, if any has one. Unless `is_required`, the user has the last word on
/// where the data starts.
std::optional<TableLayout> find_named_layout(const TableText& text, const std::vector<std::string>& names,
                                             bool is_required);
/// The row that is most like a header, for a message about a name that none has.
TableLayout guess_header(const TableText& text);
/// False if the header that was found may be one of some sentences, which has the name among its words.
bool is_surely_table(const TableText& text, const TableLayout& layout);
/// Throws if a row above the header may be data.
void require_only_titles_above(const TableText& text, const TableLayout& layout, bool of_strings);

/// By where the numbers start.
TableLayout guess_number_layout(const TableText& text, const ValueInfo& input);
/// By the separator that splits all rows alike. Whether there is a header, only `--skip-rows` can say.
TableLayout guess_string_layout(const TableText& text, const ValueInfo& input);

}  // namespace sardonyx::tools
