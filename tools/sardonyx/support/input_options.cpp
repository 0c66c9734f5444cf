#include "tools/sardonyx/support/input_options.h"

#include <cmath>

#include "core/error.h"
#include "tools/sardonyx/support/text.h"

namespace sardonyx::tools {

char parse_separator(const std::string& argument) {
  if (argument == "tab" || argument == "\\t") return '\t';
  if (argument == "space") return ' ';
  if (argument == "none") return '\n';
  if (argument.size() != 1 || argument == "\"" || !is_utf8(argument))
    invalid_input("--separator takes one character, tab, space or none, but got \"{}\"", argument);
  return argument.front();
}

char parse_decimal_mark(const std::string& argument) {
  if (argument != "." && argument != ",")
    invalid_input("--decimal takes a point or a comma, but got \"{}\"", argument);
  return argument.front();
}

double parse_factor(const std::string& argument) {
  const std::size_t slash = argument.find('/');
  const auto numerator = parse_number(argument.substr(0, slash));
  const auto denominator = parse_number(slash == std::string::npos ? "1" : argument.substr(slash + 1));
  const double factor = numerator && denominator ? static_cast<double>(*numerator / *denominator) : NAN;
  if (!std::isfinite(factor))
    invalid_input("expected a number such as 0.5 or 1/255, but got \"{}\"", argument);
  return factor;
}

std::vector<double> parse_factors(const std::string& argument) {
  std::vector<double> factors;
  for (const std::string_view item : split_list(trim(argument, " []()"))) {
    factors.push_back(parse_factor(std::string(item)));
  }
  return factors;
}

}  // namespace sardonyx::tools
