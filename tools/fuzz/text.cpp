// Text encodings, tables, JSON, the values of options, and the file of conformance rules.
#include "conformance/rules.h"
#include "tools/formats/text_encoding.h"
#include "tools/fuzz/harness.h"
#include "tools/inputs/json_input.h"
#include "tools/inputs/table_input.h"
#include "tools/support/options.h"

namespace sardonyx::fuzz {
namespace {

void try_options(const std::string& text) {
  attempt([&] { tools::parse_factors(text); });
  attempt([&] { tools::parse_separator(text); });
  attempt([&] { tools::parse_decimal_mark(text); });
  attempt([&] { tools::parse_memory_size(text); });
  attempt([&] { tools::parse_timeout(text); });
  ShapeQuery sizes;
  attempt([&] { tools::add_shape(text, sizes); });
  attempt([&] { tools::add_dim(text, sizes); });
}

}  // namespace

void try_input(std::string_view bytes) {
  std::optional<std::string> text;
  attempt([&] { text = tools::decode_text(bytes); });
  if (!text) return;
  const ValueInfo& input = input_for(bytes);
  attempt([&] { tools::read_table(*text, input, {}); });
  attempt(
      [&] { tools::read_table(*text, input, {.separator = ';', .decimal_mark = ',', .skipped_rows = 1}); });
  attempt([&] {
    for (const tools::InputData& member : tools::open_json(*text)) member.read(input);
  });
  if (text->starts_with('{') || text->starts_with('['))
    attempt([&] { conformance::read_rules(as_file(bytes)); });
  if (bytes.size() < 100) try_options(std::string(bytes));
}

}  // namespace sardonyx::fuzz
