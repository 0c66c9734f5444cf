#pragma once

#include <string>

#include "loader/mapped_file.h"

namespace sardonyx::loader {

/// Whether the bytes start like text, and not like a web page.
bool is_plain_text(Bytes bytes);

/// For bytes that did not parse as a model: what they are instead, and what to do about it.
std::string why_not_a_model(Bytes bytes);

}  // namespace sardonyx::loader
