#include "ops/tensor/text.h"

#include <re2/re2.h>

#include <algorithm>
#include <memory>
#include <unordered_set>

#include "backends/reference/families.h"
#include "backends/reference/memory_budget.h"
#include "backends/reference/tensor/unicode.h"
#include "core/convert.h"
#include "core/error.h"
#include "core/indexing/broadcast.h"
#include "core/threads/parallel.h"

namespace sardonyx::reference {
namespace {

using Parts = std::vector<std::string_view>;

void regex_full_match(const ops::RegexFullMatch& op, const KernelCall& call) {
  const RE2 regex(op.pattern, RE2::Quiet);
  if (!regex.ok()) invalid_model("the pattern \"{}\" is not valid RE2: {}", op.pattern, regex.error());
  std::ranges::transform(call.input(0).data<std::string>(), call.output(0).mutable_data<bool>().begin(),
                         [&](const std::string& text) {
                           call.context().check_cancelled();
                           return RE2::FullMatch(text, regex);
                         });
}

void string_concat(const KernelCall& call) {
  const auto a = call.input(0).data<std::string>(), b = call.input(1).data<std::string>();
  const auto y = call.output(0).mutable_data<std::string>();
  const BroadcastPlan plan(call.output(0).shape(), {call.input(0).shape(), call.input(1).shape()});
  // The context counts the operands' characters no more than the result's.
  Tally characters(call.context());
  characters.add(character_count(call.input(0)) + character_count(call.input(1)));
  plan.for_each_run(0, std::ssize(y), [&](const StridedWalk::Run& run) {
    for (int64_t i = 0; i < run.length; ++i) {
      const std::string& first = a[run.offsets[0] + i * plan.step(0)];
      const std::string& second = b[run.offsets[1] + i * plan.step(1)];
      characters.add(std::ssize(first) + std::ssize(second));
      y[run.position + i] = first + second;
    }
  });
}

std::string change_case(const ops::StringNormalizer& op, const std::string& text) {
  switch (op.output_case) {
    case ops::StringNormalizer::Case::Lower: return to_lower(text, op.turkic);
    case ops::StringNormalizer::Case::Upper: return to_upper(text, op.turkic);
    default: return text;
  }
}

void string_normalizer(const ops::StringNormalizer& op, const KernelCall& call) {
  const auto comparable = [&](const std::string& word) {
    return op.case_sensitive ? word : to_lower(word, op.turkic);
  };
  std::unordered_set<std::string> stop_words;
  for (const std::string& word : op.stop_words) stop_words.insert(comparable(word));

  Strings kept;
  for (const std::string& word : call.input(0).data<std::string>()) {
    if (!stop_words.contains(comparable(word))) kept.push_back(change_case(op, word));
  }
  if (kept.empty()) kept.emplace_back();
  Shape shape = call.input(0).shape();
  shape.back() = std::ssize(kept);
  Tensor& y = call.allocate_output(0, ElementType::String, shape);
  std::ranges::move(kept, y.mutable_data<std::string>().begin());
}

Parts split_at_delimiter(std::string_view text, std::string_view delimiter, int64_t max_splits) {
  Parts parts;
  while (std::ssize(parts) < max_splits) {
    const std::size_t end = text.find(delimiter);
    if (end == std::string_view::npos) break;
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + delimiter.size());
  }
  parts.push_back(text);
  return parts;
}

Parts split_at_spaces(std::string_view text, int64_t max_splits) {
  Parts parts;
  for (text.remove_prefix(space_length(text)); !text.empty(); text.remove_prefix(space_length(text))) {
    const std::string_view word = text.substr(0, word_length(text));
    if (std::ssize(parts) <= max_splits) {
      parts.push_back(word);
    } else {
      parts.back() = {std::to_address(parts.back().begin()), std::to_address(word.end())};
    }
    text.remove_prefix(word.size());
  }
  return parts;
}

void string_split(const ops::StringSplit& op, const KernelCall& call) {
  std::vector<Parts> rows;
  int64_t width = 0;
  for (const std::string& text : call.input(0).data<std::string>()) {
    rows.push_back(op.delimiter.empty() ? split_at_spaces(text, op.max_splits)
                                        : split_at_delimiter(text, op.delimiter, op.max_splits));
    width = std::max<int64_t>(width, std::ssize(rows.back()));
  }
  Shape shape = call.input(0).shape();
  shape.push_back(width);
  const auto parts = call.allocate_output(0, ElementType::String, shape).mutable_data<std::string>();
  const auto counts = call.output(1).mutable_data<int64_t>();
  for (int64_t row = 0; row < std::ssize(rows); ++row) {
    counts[row] = std::ssize(rows[row]);
    std::ranges::copy(rows[row], parts.begin() + row * width);
  }
}

/// Counts, by their place in `op.prefixes`, the n-grams that take every `step`th token from the first on.
void count_grams(const ops::TfIdfVectorizer& op, std::span<const int64_t> tokens, int64_t step,
                 std::map<int64_t, int64_t>& counts) {
  int64_t prefix = 0;
  for (int64_t i = 0; i < std::ssize(tokens); i += step) {
    const auto& longer = op.prefixes[prefix].longer;
    const auto found = longer.find(tokens[i]);
    if (found == longer.end()) return;
    prefix = found->second;
    // A single token is the same for every step, so only the first counts it.
    if (op.prefixes[prefix].column && (i > 0 || step == 1)) ++counts[prefix];
  }
}

std::vector<double> weigh_grams(const ops::TfIdfVectorizer& op, std::span<const int64_t> tokens,
                                const RunContext& context) {
  std::map<int64_t, int64_t> counts;
  for (int64_t skip = 0; skip <= std::min<int64_t>(op.max_skip, std::ssize(tokens)); ++skip) {
    context.check_cancelled();
    for (std::size_t first = 0; first < tokens.size(); ++first)
      count_grams(op, tokens.subspan(first), skip + 1, counts);
  }
  context.require_memory(byte_size(ElementType::Float64, Shape{op.column_count}));
  std::vector<double> columns(op.column_count);
  for (const auto& [prefix, count] : counts) {
    const auto [index, weight] = *op.prefixes[prefix].column;
    columns[index] += weight * (op.presence_only ? 1.0 : count);
  }
  return columns;
}

void tf_idf_vectorizer(const ops::TfIdfVectorizer& op, const KernelCall& call) {
  const Ints tokens = op.tokens.find(call.input(0));
  const int64_t width = call.input(0).shape().back();
  Tensor& y = call.output(0);
  parallel_for(y.size() / op.column_count, grain_for(width + op.column_count),
               [&](int64_t begin, int64_t end) {
                 for (int64_t row = begin; row < end; ++row) {
                   const auto row_tokens = std::span(tokens).subspan(row * width, width);
                   narrow<double>(weigh_grams(op, row_tokens, call.context()), y, row * op.column_count);
                 }
               });
}

}  // namespace

Family text_kernels() {
  return {
      {"RegexFullMatch", kernel<regex_full_match>},    {"StringConcat", kernel<string_concat>},
      {"StringNormalizer", kernel<string_normalizer>}, {"StringSplit", kernel<string_split>},
      {"TfIdfVectorizer", kernel<tf_idf_vectorizer>},
  };
}

}  // namespace sardonyx::reference
