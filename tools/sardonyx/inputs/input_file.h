// From one argument to the values in it. The content decides the format, whatever the file is called.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sardonyx/value.h"
#include "tools/sardonyx/support/options.h"
#include "tools/sardonyx/tables/table_text.h"

namespace sardonyx::tools {

/// A value that waits for its input, whose type and shape decide how text and images are read.
struct InputData {
  /// Set for a member of an .npz file or of a JSON object.
  std::optional<std::string> name;
  std::function<Value(const ValueInfo&)> read;
  bool is_image = false;
  /// Set for a table. A `TableReader` may take it in place of `read`.
  std::shared_ptr<TableText> table;
  /// Empty for a literal.
  std::string path;
};

/// One entry for most files, and one for each member of the others. What `read` gives has the input's element
/// type, and its errors start with the path.
std::vector<InputData> open_input_file(const std::string& path, const Options& options);

/// The file's only value, or else its member of that name.
InputData open_member(const std::string& path, const std::string& name, const Options& options);
Value read_input_file(const std::string& path, const ValueInfo& input, const Options& options = {});
/// Throws for an input that only a .pb file can feed.
void require_tensor(const ValueInfo& input);

/// Whether the text is JSON or a number, such as "[1,2,3]" or "5", and no file has that name.
bool is_literal(const std::string& text);
InputData open_literal(const std::string& text);

}  // namespace sardonyx::tools
