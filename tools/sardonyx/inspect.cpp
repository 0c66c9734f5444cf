#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "sardonyx/inspection.h"
#include "tools/sardonyx/commands.h"
#include "tools/sardonyx/inputs/inputs.h"
#include "tools/sardonyx/support/console.h"
#include "tools/sardonyx/support/files.h"
#include "tools/sardonyx/support/json.h"
#include "tools/sardonyx/support/text.h"

namespace sardonyx::tools {
namespace {

/// A longer name pushes the rest of its own line to the right.
constexpr std::size_t kMaxNameWidth = 44;

/// What was inferred for each of the declared values.
std::vector<ValueInfo> as_inferred(std::vector<ValueInfo> declared, const ShapeReport& report) {
  std::map<std::string_view, const ValueInfo*> by_name;
  for (const ValueInfo& value : report.values) by_name[value.name] = &value;
  for (ValueInfo& value : declared) {
    if (by_name.contains(value.name)) value = *by_name[value.name];
  }
  return declared;
}

void print_section(std::string_view title, const std::vector<std::string>& lines) {
  if (lines.empty()) return;
  print_line(fmt::format("\n{}", title));
  for (const std::string& line : lines) print_line("  " + printable(line));
}

std::vector<std::string> value_lines(const std::vector<ValueInfo>& values) {
  std::size_t name_width = 0;
  for (const ValueInfo& value : values) name_width = std::clamp(value.name.size(), name_width, kMaxNameWidth);
  std::vector<std::string> lines;
  for (const auto& [name, type, shape] : values) {
    std::string line = fmt::format("{:{}}  {}", name, name_width, to_string(type));
    if (shape) line += " " + to_string(*shape);
    if (!shape && (type.kind == ValueKind::Tensor || type.kind == ValueKind::Unknown))
      line += " of unknown rank";
    lines.push_back(std::move(line));
  }
  return lines;
}

std::vector<std::string> unknown_lines(const ShapeReport& report) {
  std::map<std::string, std::int64_t> counts;
  for (const auto& [name, cause] : report.unknown_because) ++counts[cause];
  std::vector<std::string> lines;
  lines.reserve(counts.size());
  for (const auto& [cause, count] : counts)
    lines.push_back(fmt::format("{}, because {}", counted(count, "value"), cause));
  return lines;
}

void print_list(std::string_view title, std::vector<std::string> items) {
  if (items.empty()) return;
  for (std::string& item : items) item = printable(item) + (&item == &items.back() ? "" : ",");
  print_line(wrap(fmt::format("{:13}", title), items));
}

template <class Number>
std::vector<std::string> labelled(const std::map<std::string, Number>& numbers) {
  std::vector<std::string> items;
  items.reserve(numbers.size());
  for (const auto& [name, number] : numbers) items.push_back(fmt::format("{} {}", name, number));
  return items;
}

std::string with_commas(std::int64_t number) {
  std::string text = std::to_string(number);
  for (auto end = std::ssize(text) - 3; end > 0; end -= 3) text.insert(end, ",");
  return text;
}

// The values come first, so that the summary is what stays on the screen.
void print_text(const Model& model, const Inspection& inspection) {
  const ShapeReport& report = inspection.shapes;
  print_line("Values");
  for (const std::string& line : value_lines(report.values)) print_line("  " + printable(line));
  print_line();
  print_list("Opsets", labelled(inspection.opsets));
  print_list("Operators", labelled(inspection.operators));
  print_list("Unsupported",
             {inspection.unsupported_operators.begin(), inspection.unsupported_operators.end()});
  print_list("Parameters", {with_commas(inspection.parameters)});
  const auto& [flops, expression] = inspection.flops;
  const std::string symbolic_flops = expression.empty() ? "unknown" : expression;
  print_list("FLOPs", {flops ? with_commas(*flops) : symbolic_flops});
  print_section("Inputs", value_lines(as_inferred(model.inputs(), report)));
  print_section("Outputs", value_lines(as_inferred(model.outputs(), report)));
  print_section("Conditions on the inputs", report.conditions);
  print_section("Sizes that depend on data", report.data_bounds);
  print_section("Shapes that are not fully known", unknown_lines(report));
  const auto is_symbolic = [](const ValueInfo& input) {
    return input.shape && std::ranges::any_of(*input.shape, [](const Dimension& size) { return !size.size; });
  };
  if (std::ranges::any_of(as_inferred(model.inputs(), report), is_symbolic)) {
    print_line("\nEach symbol is taken to be at least 1. For an empty input, use --dim SYMBOL=0.");
  }
}

Json to_json(const Dimension& size) {
  if (size.size) return *size.size;
  return size.expression.empty() ? Json(nullptr) : Json(size.expression);
}

Json shape_json(const std::optional<std::vector<Dimension>>& shape) {
  if (!shape) return nullptr;
  std::vector<Json> sizes;
  for (const Dimension& size : *shape) sizes.push_back(to_json(size));
  return Json::array(sizes);
}

Json values_json(const ShapeReport& report) {
  Json::Members values;
  for (const auto& [name, type, shape] : report.values) {
    Json::Members members{{"type", to_string(type)}};
    // A sequence has no shape of its own.
    const bool is_sequence = type.kind == ValueKind::Sequence;
    members.emplace_back("shape", is_sequence ? nullptr : shape_json(shape));
    if (is_sequence) members.emplace_back("item_shape", shape_json(shape));
    if (report.unknown_because.contains(name))
      members.emplace_back("unknown_because", report.unknown_because.at(name));
    values.emplace_back(name, Json::object(members));
  }
  return Json::object(values);
}

Json names_json(const std::vector<ValueInfo>& values) {
  std::vector<Json> names;
  names.reserve(values.size());
  for (const ValueInfo& value : values) names.emplace_back(value.name);
  return Json::array(names);
}

void print_json(const Model& model, const Inspection& inspection) {
  const ShapeReport& report = inspection.shapes;
  print_line(Json::object(
                 {
                     {"inputs", names_json(model.inputs())},
                     {"outputs", names_json(model.outputs())},
                     {"opsets", Json::object({inspection.opsets.begin(), inspection.opsets.end()})},
                     {"operators", Json::object({inspection.operators.begin(), inspection.operators.end()})},
                     {"unsupported_operators", Json::array_of(inspection.unsupported_operators)},
                     {"parameters", inspection.parameters},
                     {"flops", to_json(inspection.flops)},
                     {"conditions", Json::array_of(report.conditions)},
                     {"data_bounds", Json::array_of(report.data_bounds)},
                     {"warnings", Json::array_of(report.warnings)},
                     {"values", values_json(report)},
                 })
                 .text());
}

void save(const std::string& source, const ShapeReport& report, const std::string& target) {
  ModelFiles saved = with_shapes(source, report, target);
  std::vector<FileContent> files;
  if (!saved.data_path.empty()) files.push_back({saved.data_path, std::move(saved.data)});
  files.push_back({target, std::move(saved.model)});
  write_files(files);
}

}  // namespace

ExitStatus inspect_command(const Options& options) {
  const Model model = open_model(options);
  const Inspection inspection = inspect(model, options.sizes);
  if (options.save) save(options.model, inspection.shapes, *options.save);
  (options.json ? print_json : print_text)(model, inspection);
  for (const std::string& warning : inspection.shapes.warnings) print_diagnostic("warning", warning);
  return ExitStatus::Success;
}

}  // namespace sardonyx::tools
