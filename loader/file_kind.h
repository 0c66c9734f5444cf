#pragma once

#include <string>

#include "loader/mapped_file.h"

namespace sardonyx::loader {

/// For bytes that did not parse as a model: what they are instead, and what to do about it.
std::string why_not_a_model(Bytes bytes);

}  // namespace sardonyx::loader
