#pragma once

#include <string>
#include <vector>

#include "tools/sardonyx/formats/text_reader.h"

namespace sardonyx::tools {

/// The names of a classifier's classes: one on each line, a JSON list, an object with their numbers as names,
/// or a Hugging Face config.json, which has such an object as "id2label".
std::vector<std::string> parse_labels(TextReader text);
/// Errors start with the path.
std::vector<std::string> read_labels(const std::string& path, const std::string& encoding);

}  // namespace sardonyx::tools
