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
  for (const Tensor* operand : {&call.input(0), &call.input(1)})
    characters.add(checked_multiply(character_count(*operand), 1 + std::ssize(y) / operand->size()));
  parallel_for(std::ssize(y), grain_for(8), [&](int64_t begin, int64_t end) {
    plan.for_each_run(begin, end, [&](const StridedWalk::Run& run) {
      for (int64_t i = 0; i < run.length; ++i)
        y[run.position + i]
            .assign(a[run.offsets[0] + i * plan.step(0)])
            .append(b[run.offsets[1] + i * plan.step(1)]);
    });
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

  std::vector<const std::string*> kept;
  for (const std::string& word : call.input(0).data<std::string>()) {
    if (stop_words.empty() || !stop_words.contains(comparable(word))) kept.push_back(&word);
  }
  Shape shape = call.input(0).shape();
  shape.back() = std::max<int64_t>(std::ssize(kept), 1);
  const auto y = call.allocate_output(0, ElementType::String, shape).mutable_data<std::string>();
  parallel_for(std::ssize(kept), grain_for(32), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) y[i] = change_case(op, *kept[i]);
  });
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
  const auto texts = call.input(0).data<std::string>();
  std::vector<Parts> rows(texts.size());
  parallel_for(std::ssize(rows), grain_for(256), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      rows[row] = op.delimiter.empty() ? split_at_spaces(texts[row], op.max_splits)
                                       : split_at_delimiter(texts[row], op.delimiter, op.max_splits);
    }
  });
  int64_t width = 0;
  for (const Parts& row : rows) width = std::max<int64_t>(width, std::ssize(row));
  Shape shape = call.input(0).shape();
  shape.push_back(width);
  const auto parts = call.allocate_output(0, ElementType::String, shape).mutable_data<std::string>();
  const auto counts = call.output(1).mutable_data<int64_t>();
  parallel_for(std::ssize(rows), grain_for(8 * width), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      counts[row] = std::ssize(rows[row]);
      std::ranges::copy(rows[row], parts.begin() + row * width);
    }
  });
}

/// Weighs the n-grams of one row after another.
class GramCounter {
 public:
  GramCounter(const ops::TfIdfVectorizer& op, const RunContext& context)
      : op_(op),
        context_(context),
        columns_(op.column_count),
        is_present_(op.presence_only ? op.prefixes.size() : 0) {}

  std::span<const double> weigh(std::span<const int64_t> tokens) {
    std::ranges::fill(columns_, 0);
    std::ranges::fill(is_present_, 0);
    for (int64_t skip = 0; skip <= std::min<int64_t>(op_.max_skip, std::ssize(tokens)); ++skip) {
      context_.check_cancelled();
      for (std::size_t first = 0; first < tokens.size(); ++first)
        count_grams(tokens.subspan(first), skip + 1);
    }
    return columns_;
  }

 private:
  /// Those that take every `step`th token from the first on.
  void count_grams(std::span<const int64_t> tokens, int64_t step) {
    int64_t prefix = 0;
    for (int64_t i = 0; i < std::ssize(tokens); i += step) {
      const auto& longer = op_.prefixes[prefix].longer;
      const auto found = longer.find(tokens[i]);
      if (found == longer.end()) return;
      prefix = found->second;
      const auto& column = op_.prefixes[prefix].column;
      // A single token is the same for every step, so only the first counts it.
      if (!column || (i == 0 && step > 1)) continue;
      if (!op_.presence_only || std::exchange(is_present_[prefix], 1) == 0)
        columns_[column->index] += column->weight;
    }
  }

  const ops::TfIdfVectorizer& op_;
  const RunContext& context_;
  std::vector<double> columns_;
  /// By prefix.
  std::vector<std::uint8_t> is_present_;
};

void tf_idf_vectorizer(const ops::TfIdfVectorizer& op, const KernelCall& call) {
  const Ints tokens = op.tokens.find(call.input(0));
  const int64_t width = call.input(0).shape().back();
  Tensor& y = call.output(0);
  call.context().require_memory(byte_size(ElementType::Float64, Shape{op.column_count}));
  parallel_for(y.size() / op.column_count, grain_for(8 * width + op.column_count),
               [&](int64_t begin, int64_t end) {
                 GramCounter counter(op, call.context());
                 for (int64_t row = begin; row < end; ++row)
                   narrow<double>(counter.weigh(std::span(tokens).subspan(row * width, width)), y,
                                  row * op.column_count);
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
