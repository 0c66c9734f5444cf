// As much of the zip format as .npz needs. An archive is its members, then a directory that says where each
// is, then a record that says where the directory is.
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
