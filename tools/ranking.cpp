#include "tools/ranking.h"

#include <algorithm>

#include "core/error.h"
#include "tools/formats/text_encoding.h"
#include "tools/inputs/json_input.h"
#include "tools/support/files.h"
#include "tools/support/summary.h"
#include "tools/support/text.h"

namespace sardonyx::tools {
namespace {

constexpr int kDefaultTop = 5;

std::vector<std::string> parse_json_labels(std::string_view text) {
  if (text.starts_with('{'))
    invalid_input("labels must be a JSON list or one on each line, and this is an object");
  const Value list = open_json(text).front().read({"labels", {ValueKind::Tensor, ElementType::String}});
  return {list.data<std::string>().begin(), list.data<std::string>().end()};
}

std::vector<std::string> parse_labels(std::string_view bytes) {
  const std::optional<std::string> text = decode_text(bytes);
  if (!text) invalid_input("labels must be text, with one on each line");
  const std::string_view content = trim(*text, " \t\n");
  if (content.empty()) invalid_input("it has no labels");
  // A vocabulary's lines can be in brackets too, as "[PAD]" is.
  const bool is_json = content.find_first_of("[{") == 0 && trim(content.substr(1), " \t\n").starts_with('"');
  if (is_json) return parse_json_labels(content);
  std::vector<std::string> labels;
  // An empty line counts, unless it is at the end: dropping it would shift every label after it.
  for (std::string_view rest = *text; rest.find_first_not_of(" \t\n") != std::string_view::npos;
       rest.remove_prefix(rest.find('\n') + 1)) {
    labels.emplace_back(trim(rest.substr(0, rest.find('\n'))));
  }
  return labels;
}

std::vector<std::string> read_labels(const std::string& path) {
  const std::string bytes = read_file(path);
  try {
    return parse_labels(bytes);
  } catch (const Error& error) {
    rethrow_in(path, error);
  }
}

}  // namespace

Ranking::Ranking(const Options& options) : count_(options.top.value_or(options.labels ? kDefaultTop : 0)) {
  if (options.labels) labels_ = read_labels(*options.labels);
}

bool Ranking::applies_to(const Value& value) const {
  if (count_ == 0 || !value.is_tensor()) return false;
  const std::int64_t classes = count_classes(value.tensor());
  return classes > 0 && (labels_.empty() || classes == std::ssize(labels_));
}

void Ranking::require_scores(const Outputs& outputs) const {
  if (count_ == 0) return;
  std::vector<std::string> listing;
  for (const auto& [name, value] : outputs) {
    if (applies_to(value)) return;
    listing.push_back(fmt::format("{:?}: {}", name, headline(value)));
  }
  const std::string message = labels_.empty()
                                  ? "--top needs floats of shape [batch, classes]; the outputs are:"
                                  : fmt::format("--labels gives {}, and no output has that many scores:",
                                                counted(std::ssize(labels_), "label"));
  fail_with_list(ErrorKind::InvalidInput, message, listing);
}

std::string Ranking::table(const std::vector<ClassScore>& best, std::string_view indent) const {
  std::size_t index_width = 0;
  std::size_t score_width = 0;
  for (const auto& [index, score] : best) {
    index_width = std::max(index_width, fmt::formatted_size("{}", index));
    score_width = std::max(score_width, fmt::formatted_size("{:.6g}", score));
  }
  std::string text;
  for (const auto& [index, score] : best) {
    const std::string lead =
        fmt::format("{}{:{}}  {:<{}.6g}  ", indent, index, index_width, score, score_width);
    const std::string line = labels_.empty() ? lead : wrap(lead, words_of(printable(labels_[index])));
    text.append("\n").append(line, 0, line.find_last_not_of(' ') + 1);
  }
  return text;
}

std::string Ranking::text(const NamedValue& scores) const {
  std::string text = fmt::format("{}: {}", printable(scores.name), headline(scores.value));
  const Tensor& tensor = scores.value.tensor();
  if (count_rows(tensor) == 1) return text + table(best_classes(tensor, 0, count_), "  ");
  for (std::int64_t row = 0; row < count_rows(tensor); ++row)
    text += fmt::format("\n  row {}{}", row, table(best_classes(tensor, row, count_), "    "));
  return text;
}

Json Ranking::json(const Tensor& scores) const {
  std::vector<Json> rows;
  for (std::int64_t row = 0; row < count_rows(scores); ++row) {
    std::vector<Json> entries;
    for (const auto& [index, score] : best_classes(scores, row, count_)) {
      Json::Members members{{"index", index}, {"score", score}};
      if (!labels_.empty()) members.emplace_back("label", labels_[index]);
      entries.push_back(Json::object(members));
    }
    rows.push_back(Json::array(entries));
  }
  return Json::array(rows);
}

}  // namespace sardonyx::tools
