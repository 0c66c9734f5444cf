#pragma once

#include <string>
#include <string_view>

namespace sardonyx {

/// The parts of a name such as "com.microsoft.Gelu". The default domain is empty.
struct OperatorName {
  explicit OperatorName(std::string_view name) : op_type(name) {
    if (const std::size_t dot = name.rfind('.'); dot != std::string_view::npos) {
      domain = name.substr(0, dot);
      op_type = name.substr(dot + 1);
    }
  }

  std::string domain;
  std::string op_type;
};

}  // namespace sardonyx
