#include "conformance/suite/rules.h"

#include <nlohmann/json.hpp>

#include <fstream>
#include <new>

#include "conformance/suite/json_depth.h"
#include "core/error.h"
#include "core/function_ref.h"

namespace sardonyx::conformance {
namespace {

using nlohmann::json;

// Whatever goes wrong in `use` is reported as a fault of the file.
void with_document(const std::filesystem::path& path, FunctionRef<void(const json&)> use) {
  std::ifstream file(path);
  if (!file) fail(ErrorKind::Io, "{}: cannot open the file", path.string());
  try {
    file.exceptions(std::ios::badbit);
    std::string text;
    std::getline(file, text, '\0');
    require_shallow_json(text);
    use(json::parse(text));
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    invalid_input("{}: {}", path.string(), error.what());
  }
}

std::optional<double> tolerance_in(const json& object, const char* key) {
  if (!object.contains(key)) return std::nullopt;
  const double tolerance = object.at(key);
  if (tolerance < 0) invalid_input("\"{}\" is negative", key);
  return tolerance;
}

Rule parse_rule(const json& entry) {
  Rule rule{.reason = entry.at("reason"),
            .relative = tolerance_in(entry, "rtol"),
            .absolute = tolerance_in(entry, "atol"),
            .one_of = entry.value("one_of", std::vector<double>())};
  if (!rule.relative && !rule.absolute && rule.one_of.empty()) {
    invalid_input(R"(a rule needs "rtol", "atol" or "one_of")");
  }
  return rule;
}

}  // namespace

Rules read_rules(const std::filesystem::path& path) {
  Rules rules;
  with_document(path, [&](const json& document) {
    for (const json& entry : document.at("rules")) {
      for (const std::string name : entry.at("cases")) {
        if (!rules.emplace(name, parse_rule(entry)).second) invalid_input("{} has two rules", name);
      }
    }
  });
  return rules;
}

Tolerance read_tolerance(const std::filesystem::path& case_folder) {
  Tolerance tolerance;
  const std::filesystem::path path = case_folder / "data.json";
  if (!exists(path)) return tolerance;
  with_document(path, [&](const json& document) {
    tolerance = {tolerance_in(document, "rtol").value_or(tolerance.relative),
                 tolerance_in(document, "atol").value_or(tolerance.absolute)};
  });
  return tolerance;
}

}  // namespace sardonyx::conformance
