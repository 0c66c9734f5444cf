#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "loader/files/model_file.h"

namespace sardonyx::loader {

/// What a download leaves in place of the file that was wanted, and what to do about it: a Git LFS pointer or
/// a web page. Empty for anything else.
std::optional<std::string_view> describe_placeholder(Bytes bytes);

/// Whether the bytes start like text, and not like a placeholder.
bool is_plain_text(const Region& file);

/// For bytes that did not parse as a model: what they are instead, and what to do about it.
std::string why_not_a_model(const Region& file);

}  // namespace sardonyx::loader
