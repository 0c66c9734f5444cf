#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sardonyx::passes {

/// A place where a pass has rewritten the graph, or nearly did.
struct PassRecord {
  std::string_view pass;
  /// As the model names them.
  std::vector<std::string> nodes;
  /// Why they stay. Empty if they were rewritten.
  std::string refusal;
};

using PassLog = std::vector<PassRecord>;

}  // namespace sardonyx::passes
