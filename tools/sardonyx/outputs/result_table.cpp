#include "tools/sardonyx/outputs/result_table.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/error.h"
#include "tools/sardonyx/support/text.h"

namespace sardonyx::tools {
namespace {

constexpr std::size_t kBytesInWrite = 1 << 16;

// As pandas would rename them. ImageNet has two classes named "crane".
std::string header_of(const std::vector<std::string>& names) {
  std::map<std::string_view, int> uses;
  std::string line;
  for (const std::string& name : names) {
    const int earlier = uses[name]++;
    append_text(earlier == 0 ? name : fmt::format("{}.{}", name, earlier), line);
  }
  return line;
}

}  // namespace

void ResultTable::start(bool has_paths, std::vector<std::string> names) {
  create_folder(path_.parent_path());
  output_.emplace(path_);
  names_ = names;
  if (has_paths) names.insert(names.begin(), "file");
  add_line(header_of(names));
  rows_ = 0;
  for (const std::string& file : std::exchange(waiting_, {})) add_empty_row(file);
}

void ResultTable::add(const std::string& file, const RowHeads& heads,
                      const std::vector<std::string>& kept_names, const ResultColumns& results) {
  const bool has_each_row = results.rows() == heads.count;
  if (!has_each_row && !kept_names.empty())
    invalid_input("--keep needs a row of results for each of the table's {}", counted(heads.count, "row"));
  std::vector<std::string> names = kept_names;
  names.insert(names.end(), results.names().begin(), results.names().end());
  if (!output_) start(!file.empty(), names);
  // Files may spell the kept names in other ways.
  if (names.size() != names_.size() ||
      !std::equal(results.names().rbegin(), results.names().rend(), names_.rbegin())) {
    invalid_input("its results have other columns than the first ones, {} against {}; use another --format",
                  names.size(), names_.size());
  }
  auto empty_row = has_each_row ? heads.empty_rows.begin() : heads.empty_rows.end();
  auto kept = heads.kept_cells.begin();
  std::string line;
  for (std::int64_t row = 0;; ++row) {
    for (; empty_row != heads.empty_rows.end() && *empty_row == row; ++empty_row) add_empty_row(file);
    if (row == results.rows()) return;
    line.clear();
    if (!file.empty()) append_text(file, line);
    for (std::size_t i = 0; i < kept_names.size(); ++i) append_text(*kept++, line);
    results.append_cells(row, line);
    add_line(line);
  }
}

void ResultTable::add_empty_row(const std::string& file) {
  if (!output_) return waiting_.push_back(file);
  std::string line;
  if (!file.empty()) append_text(file, line);
  add_line(line.append(names_.size(), ','));
}

// Each cell of `line` has a comma before it.
void ResultTable::add_line(std::string_view line) {
  // A blank line would be no row.
  unwritten_.append(line.size() > 1 ? line.substr(1) : R"("")").append("\n");
  ++rows_;
  if (output_ && unwritten_.size() >= kBytesInWrite) output_->write(std::exchange(unwritten_, {}));
}

bool ResultTable::commit() {
  if (!output_) return false;
  output_->write(unwritten_);
  output_->commit();
  return true;
}

}  // namespace sardonyx::tools
