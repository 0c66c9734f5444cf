// Zip archives in memory, as .npz needs them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sardonyx::tools {

struct ZipMember {
  std::string name;
  std::string bytes;
};

bool is_zip(std::string_view bytes);

/// Reads stored and deflated members, with or without zip64, and verifies their checksums.
std::vector<ZipMember> parse_zip(std::string_view archive);

/// Stores the members as they are. Throws when they would need zip64.
std::string serialize_zip(const std::vector<ZipMember>& members);

}  // namespace sardonyx::tools
