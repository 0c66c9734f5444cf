#include "tools/sardonyx/support/options.h"

#include <cctype>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "core/error.h"
#include "core/shape.h"
#include "tools/sardonyx/support/text.h"

namespace sardonyx::tools {
namespace {

// At the last "=", since a name may hold one and a size may not.
std::pair<std::string, std::string> split_assignment(const std::string& argument, std::string_view form) {
  const std::size_t equals = argument.rfind('=');
  if (equals == std::string::npos || equals == 0)
    invalid_input("expected {}, but got \"{}\"", form, argument);
  return {argument.substr(0, equals), argument.substr(equals + 1)};
}

std::int64_t require_size(std::string_view text, const std::string& argument) {
  const std::optional<std::int64_t> size = parse_size(text);
  if (!size) invalid_input(R"("{}" in "{}" is not a size)", text, argument);
  return *size;
}

Dimension parse_dimension(std::string_view text, const std::string& argument) {
  if (text == "?") return {};
  const bool is_symbol = !text.empty() && text.find_first_of("0123456789+-.") != 0;
  if (is_symbol) return {.expression = std::string(text)};
  return {.size = require_size(text, argument)};
}

}  // namespace

void add_shape(const std::string& argument, ShapeQuery& sizes) {
  const auto [name, list] = split_assignment(argument, "--shape NAME=1,3,h,w");
  std::vector<Dimension> shape;
  for (const std::string_view size : split_list(trim(list, " []()"))) {
    shape.push_back(parse_dimension(size, argument));
  }
  if (shape.size() > kMaxRank)
    invalid_input("--shape gives {:?} {} axes, and the limit is {}", name, shape.size(), kMaxRank);
  sizes.shapes[name] = std::move(shape);
}

void add_dim(const std::string& argument, ShapeQuery& sizes) {
  const auto [symbol, size] = split_assignment(argument, "--dim SYMBOL=N");
  sizes.dims[symbol] = require_size(size, argument);
}

Backend parse_backend(const std::string& argument) {
  for (const Backend backend : {Backend::Auto, Backend::Reference, Backend::OneDnn}) {
    if (argument != to_string(backend)) continue;
    if (!is_available(backend)) unsupported("this build has no {} backend", argument);
    return backend;
  }
  invalid_input("--backend takes auto, reference or onednn, but got \"{}\"", argument);
}

Precision parse_precision(const std::string& argument) {
  if (argument == "full") return Precision::Full;
  if (argument == "fast") return Precision::Fast;
  invalid_input("--precision takes full or fast, but got \"{}\"", argument);
}

FileFormat parse_format(const std::string& argument) {
  if (argument == "npy") return FileFormat::Npy;
  if (argument == "npz") return FileFormat::Npz;
  if (argument == "pb") return FileFormat::Pb;
  if (argument == "json") return FileFormat::Json;
  if (argument == "csv") return FileFormat::Csv;
  invalid_input("--format takes npy, npz, pb, json or csv, but got \"{}\"", argument);
}

std::size_t parse_memory_size(const std::string& argument) {
  char* end = nullptr;
  double bytes = std::strtod(argument.c_str(), &end);
  std::string unit(trim(end));
  for (char& letter : unit) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  for (const std::string prefix : {"", "K", "M", "G", "T"}) {
    const bool matches = unit == prefix || unit == prefix + "B" || unit == prefix + "IB";
    if (matches && bytes >= 1 && bytes < std::ldexp(1.0, 63)) return static_cast<std::size_t>(bytes);
    bytes *= 1024;
  }
  invalid_input("--max-memory takes a size such as 512M or 2G, but got \"{}\"", argument);
}

double parse_timeout(const std::string& argument) {
  const auto seconds = static_cast<double>(parse_number(argument).value_or(0));
  if (std::isfinite(seconds) && seconds > 0) return seconds;
  invalid_input("--timeout takes seconds, as in 30 or 0.5, but got \"{}\"", argument);
}

double parse_tolerance(const std::string& argument) {
  const auto share = static_cast<double>(parse_number(argument).value_or(-1));
  if (std::isfinite(share) && share >= 0) return share;
  invalid_input("--tolerance takes a number from 0 up, as in 1e-3, but got \"{}\"", argument);
}

}  // namespace sardonyx::tools
