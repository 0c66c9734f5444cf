#pragma once

#include <string>
#include <unordered_map>

namespace sardonyx {

/// Hands out each name once: "conv", then "conv#2", "conv#3" and so on. The empty name is never free.
class UniqueNames {
 public:
  std::string claim(const std::string& wanted) {
    std::string name = wanted;
    while (!uses_.try_emplace(name, 1).second) name = wanted + '#' + std::to_string(++uses_[wanted]);
    return name;
  }

 private:
  std::unordered_map<std::string, int> uses_{{"", 0}};
};

}  // namespace sardonyx
