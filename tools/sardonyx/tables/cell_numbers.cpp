#include "tools/sardonyx/tables/cell_numbers.h"

#include <fast_float/fast_float.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "tools/sardonyx/support/text.h"

namespace sardonyx::tools {
namespace {

constexpr std::size_t kNotFound = std::string_view::npos;

std::optional<long double> parse_cell(std::string_view cell, char decimal_mark) {
  if (cell.find(decimal_mark == '.' ? ',' : '.') != kNotFound) return std::nullopt;
  std::string text(trim(cell, " \t"));
  std::ranges::replace(text, decimal_mark, '.');
  if (constexpr std::string_view kMinusSign = "\u2212"; text.starts_with(kMinusSign))
    text.replace(0, kMinusSign.size(), "-");
  return parse_number(text);
}

// A template, so that the parser is compiled with its options.
template <char kDecimalMark>
[[gnu::flatten]] bool parse_plain(std::string_view cell, double& number) {
  constexpr fast_float::parse_options kOptions(fast_float::chars_format::general, kDecimalMark);
  const char* end = cell.data() + cell.size();
  // Signs come at random, so the parser's own branch on them would be mispredicted.
  const int minus = cell.starts_with('-') ? 1 : 0;
  double size = 0;
  const auto result = fast_float::from_chars_advanced(cell.data() + minus, end, size, kOptions);
  number = std::copysign(size, -minus);
  return result.ec == std::errc() && result.ptr == end && !std::signbit(size) && size < 0x1p53;
}

}  // namespace

bool is_missing(std::string_view cell) {
  cell = trim(cell, " \t");
  return cell.empty() || cell == "NA";
}

bool is_number(std::string_view cell) { return parse_cell(cell, '.') || parse_cell(cell, ','); }

bool looks_like_number(std::string_view cell) {
  static const RE2 kLikeNumber(
      R"((?i)[-+<>=~($'\x{2212}\x{2264}\x{2265}\x{20AC}\x{A3}\x{A0} ]*[.,]?\d[^a-z]*(\w{0,3}))"
      R"(|[-?]|n/?a|<na>|null|none|#\S+[!?A])");
  return is_number(cell) || RE2::FullMatch(cell, kLikeNumber);
}

NumberReader::NumberReader(std::optional<char> decimal_mark, char separator)
    : decimal_mark_(decimal_mark), separator_(separator) {}

void NumberReader::learn_from(std::string_view cell) {
  static const RE2 kGrouped(R"(\s*[-+\x{2212}]?[1-9]\d{0,2}[.,]\d{3}\s*)");
  const std::size_t mark = decimal_mark_ ? kNotFound : cell.find_first_of(".,");
  if (mark == kNotFound || !is_number(cell)) return;
  if (cell[mark] == usual_mark() || !RE2::FullMatch(cell, kGrouped)) decimal_mark_ = cell[mark];
}

bool NumberReader::has_nothing_to_learn_from(std::string_view text) const {
  // Between commas, only a cell in quotes can hold one.
  return decimal_mark_ ||
         (text.find('.') == kNotFound && text.find(separator_ == ',' ? '"' : ',') == kNotFound);
}

bool NumberReader::read_plain(std::string_view cell, double& number) const {
  // No text has a null character, so until the mark is known only integers pass.
  if (!decimal_mark_) return parse_plain<'\0'>(cell, number);
  return decimal_mark_ == '.' ? parse_plain<'.'>(cell, number) : parse_plain<','>(cell, number);
}

std::optional<long double> NumberReader::read(std::string_view cell) {
  if (decimal_mark_) return parse_cell(cell, *decimal_mark_);
  const auto mark = std::ranges::find_if(cell, [](char letter) { return letter == '.' || letter == ','; });
  if (mark == cell.end()) return parse_cell(cell, '.');
  learn_from(cell);
  if (!decimal_mark_ && is_number(cell)) {
    invalid_input(R"(the "{0}" in {1:?} can mark decimals or thousands; give --decimal {0} or save the file )"
                  "without thousands separators",
                  *mark, cell);
  }
  return parse_cell(cell, *mark);
}

std::string NumberReader::explain(std::string_view cell) const {
  static const RE2 kDigitsAndMarks(R"([-+]?\d[\d.,' \x{A0}\x{202F}]*)");
  std::string problem = fmt::format("{:?} is not a number", fmt::format("{:.{}}", cell, kLineWidth / 2));
  if (!RE2::FullMatch(cell, kDigitsAndMarks)) return problem;
  return fmt::format(R"({} with "{}" as the decimal mark and no thousands separators)", problem,
                     decimal_mark_.value_or(usual_mark()));
}

}  // namespace sardonyx::tools
