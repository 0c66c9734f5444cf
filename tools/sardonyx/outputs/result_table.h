#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "tools/sardonyx/outputs/result_columns.h"
#include "tools/sardonyx/support/files.h"
#include "tools/sardonyx/tables/table_reader.h"

namespace sardonyx::tools {

/// Writes outputs.csv as the results come. The file appears only once it is complete.
class ResultTable {
 public:
  explicit ResultTable(const std::filesystem::path& folder) : path_(folder / "outputs.csv") {}

  const std::filesystem::path& path() const { return path_; }
  std::int64_t rows() const { return rows_; }

  /// `file` starts each row, unless it is empty. The first results decide the columns. For any that do not
  /// fit them, it throws `ErrorKind::InvalidInput` and adds nothing.
  void add(const std::string& file, const RowHeads& heads, const std::vector<std::string>& kept_names,
           const ResultColumns& results);
  /// For a file that could not be run, or a line of only separators.
  void add_empty_row(const std::string& file);
  /// Returns false, and writes nothing, if there were no results at all.
  bool commit();

 private:
  void start(bool has_paths, std::vector<std::string> names);
  void add_line(std::string_view line);

  std::filesystem::path path_;
  std::optional<OutputFile> output_;
  /// Without that of the files' paths.
  std::vector<std::string> names_;
  /// The files of the empty rows that came before the columns were known.
  std::vector<std::string> waiting_;
  std::string unwritten_;
  std::int64_t rows_ = 0;
};

}  // namespace sardonyx::tools
