#include "tools/sardonyx/outputs/result_columns.h"

#include <fmt/compile.h>

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/type_set.h"
#include "tools/sardonyx/formats/csv.h"
#include "tools/sardonyx/support/numbers.h"
#include "tools/sardonyx/support/summary.h"
#include "tools/sardonyx/support/text.h"
#include "tools/sardonyx/tables/cell_numbers.h"

namespace sardonyx::tools {
namespace {

// With the fewest digits that give the number back. The sign of a NaN means nothing.
template <ComputeType T>
void append_number(T number, ElementType type, std::string& row) {
  if (type == ElementType::Bool) {
    row += number != 0 ? ",true" : ",false";
  } else if (std::isnan(number)) {
    row += ",nan";
  } else if (std::floating_point<T> && type != ElementType::Float64) {
    fmt::format_to(std::back_inserter(row), FMT_COMPILE(",{}"), static_cast<float>(number));
  } else {
    fmt::format_to(std::back_inserter(row), FMT_COMPILE(",{}"), number);
  }
}

void append_elements(const Tensor& tensor, int64_t first, int64_t count, std::string& row) {
  if (tensor.type() == ElementType::String) {
    for (const std::string& text : tensor.data<std::string>().subspan(first, count)) append_text(text, row);
    return;
  }
  with_compute_type(tensor.type(), [&]<class T>() {
    for_each_number<T>(tensor, first, first + count,
                       [&](int64_t, T number) { append_number(number, tensor.type(), row); });
  });
}

NamedScores require_tabular(const NamedValue& output, const Ranking& ranking) {
  std::optional<NamedScores> named = ranking.name_columns(output.value);
  if (!named || kComplex.contains(named->scores.type()))
    unsupported("output {:?} is {}, which a table cannot hold; use --format json", output.name,
                headline(output.value));
  return std::move(*named);
}

}  // namespace

void append_text(std::string_view text, std::string& row) {
  row += ',';
  const bool is_formula = trim(text, " \t\r\n").find_first_of("=+-@") == 0 && !is_number(text);
  if (!is_formula && is_utf8(text)) return append_cell(text, row);
  append_cell((is_formula ? "'" : "") + encode_utf8(decode_utf8(text)), row);
}

ResultColumns::ResultColumns(const Outputs& outputs, int64_t rows, const Ranking& ranking, bool places)
    : rows_(rows) {
  std::vector<NamedScores> tables;
  for (const NamedValue& output : outputs) tables.push_back(require_tabular(output, ranking));
  const auto has_rows = [&](const NamedScores& table) {
    return rows_ == 1 || (table.scores.rank() > 0 && table.scores.shape().front() == rows_);
  };
  if (std::ranges::none_of(tables, has_rows)) rows_ = 1;
  auto table = tables.begin();
  bool has_places = false;
  for (const auto& [name, value] : outputs) {
    if (!has_rows(*table)) {
      invalid_input("output {:?} is {}, and so has no row for each of {}; choose the others with --output",
                    name, headline(value), counted(rows_, "row"));
    }
    const std::optional<NamedScores> ranked = places ? ranking.to_rank(value) : std::nullopt;
    if (ranked && count_rows(ranked->scores) == rows_) {
      has_places = true;
      add_places(name, *ranked, ranking);
    } else {
      add_elements(name, *table);
    }
    ++table;
  }
  if (places && !has_places) invalid_input("--top needs an output with several scores for each row");
}

void ResultColumns::add_elements(const std::string& output, const NamedScores& named) {
  const Shape& shape = named.scores.shape();
  const int64_t width = rows_ == 1 ? named.scores.size() : element_count(std::span(shape).subspan(1));
  for (int64_t i = 0; i < width; ++i) {
    if (std::ssize(named.names) == width) {
      names_.push_back(fmt::format("{}_{}", output, named.names[i]));
    } else {
      names_.push_back(width == 1 ? output : fmt::format("{}_{}", output, i));
    }
  }
  writers_.emplace_back([tensor = named.scores, width](int64_t row, std::string& line) {
    append_elements(tensor, row * width, width, line);
  });
}

void ResultColumns::add_places(const std::string& output, const NamedScores& ranked, const Ranking& ranking) {
  for (int64_t place = 1; place <= ranking.places_in(ranked); ++place) {
    names_.push_back(fmt::format("{}_label_{}", output, place));
    names_.push_back(fmt::format("{}_score_{}", output, place));
  }
  writers_.emplace_back([ranked, &ranking](int64_t row, std::string& line) {
    for (const auto& [index, score] : ranking.best_in(ranked, row)) {
      append_text(ranked.names.empty() ? std::to_string(index) : ranked.names[index], line);
      append_number(score, ranked.scores.type(), line);
    }
  });
}

void ResultColumns::append_cells(int64_t row, std::string& line) const {
  for (const auto& write : writers_) write(row, line);
}

}  // namespace sardonyx::tools
