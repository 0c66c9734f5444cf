#include "tools/sardonyx/outputs/ranking.h"

#include <algorithm>

#include "core/error.h"
#include "tools/sardonyx/outputs/labels.h"
#include "tools/sardonyx/outputs/zipped_scores.h"
#include "tools/sardonyx/support/summary.h"
#include "tools/sardonyx/support/text.h"

namespace sardonyx::tools {
namespace {

constexpr int kDefaultTop = 5;

std::string table(const std::vector<ClassScore>& best, const std::vector<std::string>& names,
                  std::string_view indent) {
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
    const std::string line = names.empty() ? lead : wrap(lead, words_of(printable(names[index])));
    text.append("\n").append(line, 0, line.find_last_not_of(' ') + 1);
  }
  return text;
}

}  // namespace

Ranking::Ranking(const Options& options) : count_(options.top.value_or(options.labels ? kDefaultTop : 0)) {
  if (options.labels) labels_ = read_labels(*options.labels, options.encoding);
}

// Keys that number the classes from 0 choose their labels. Any others take them in order.
std::vector<std::string> Ranking::names_for(const Tensor& keys) const {
  const bool has_labels = keys.size() == std::ssize(labels_);
  if (keys.type() == ElementType::String) {
    const std::span words = keys.data<std::string>();
    return has_labels ? labels_ : std::vector(words.begin(), words.end());
  }
  const std::span numbers = keys.data<std::int64_t>();
  const auto is_index = [&](std::int64_t key) { return key >= 0 && key < keys.size(); };
  if (has_labels && !std::ranges::all_of(numbers, is_index)) return labels_;
  std::vector<std::string> names;
  for (const std::int64_t key : numbers) names.push_back(has_labels ? labels_[key] : std::to_string(key));
  return names;
}

std::optional<NamedScores> Ranking::name_columns(const Value& value) const {
  if (const std::optional<ZippedScores> zipped = unzip(value))
    return {{zipped->scores, names_for(zipped->keys)}};
  if (!value.is_tensor()) return std::nullopt;
  const bool has_labels = count_classes(value.tensor()) == std::ssize(labels_);
  return {{value.tensor(), has_labels ? labels_ : std::vector<std::string>()}};
}

std::optional<NamedScores> Ranking::to_rank(const Value& value) const {
  std::optional<NamedScores> named = count_ > 0 ? name_columns(value) : std::nullopt;
  const std::int64_t classes = named ? count_classes(named->scores) : 0;
  return classes > 0 && (labels_.empty() || classes == std::ssize(labels_)) ? named : std::nullopt;
}

void Ranking::require_scores(const Outputs& outputs) const {
  if (count_ == 0) return;
  std::vector<std::string> listing;
  for (const auto& [name, value] : outputs) {
    if (to_rank(value)) return;
    const std::optional<ZippedScores> zipped = unzip(value);
    listing.push_back(fmt::format("{:?}: {}", name, headline(zipped ? zipped->scores : value)));
  }
  if (labels_.empty())
    fail_with_list(ErrorKind::InvalidInput,
                   "--top needs floats of shape [batch, classes]; the outputs are:", listing);
  const std::int64_t empty = std::ranges::count(labels_, "");
  fail_with_list(ErrorKind::InvalidInput,
                 fmt::format("--labels gives {}, from {:?} on{}, and no output has that many scores:",
                             counted(std::ssize(labels_), "label"),
                             fmt::format("{:.{}}", labels_.front(), kLineWidth / 2),
                             empty > 0 ? " and counting " + counted(empty, "empty line") : ""),
                 listing);
}

std::vector<ClassScore> Ranking::best_in(const NamedScores& ranked, std::int64_t row) const {
  return best_classes(ranked.scores, row, count_);
}

std::string Ranking::text(const NamedScores& ranked) const {
  if (count_rows(ranked.scores) == 1) return table(best_in(ranked, 0), ranked.names, "  ");
  std::string text;
  for (std::int64_t row = 0; row < count_rows(ranked.scores); ++row)
    text += fmt::format("\n  row {}{}", row, table(best_in(ranked, row), ranked.names, "    "));
  return text;
}

Json Ranking::json(const NamedScores& ranked) const {
  std::vector<Json> rows;
  for (std::int64_t row = 0; row < count_rows(ranked.scores); ++row) {
    std::vector<Json> entries;
    for (const auto& [index, score] : best_in(ranked, row)) {
      Json::Members members{{"index", index}, {"score", score}};
      if (!ranked.names.empty()) members.emplace_back("label", ranked.names[index]);
      entries.push_back(Json::object(members));
    }
    rows.push_back(Json::array(entries));
  }
  return Json::array(rows);
}

}  // namespace sardonyx::tools
