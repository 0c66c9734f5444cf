#include "ops/extensions/pipeline.h"

#include <re2/re2.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <deque>
#include <functional>
#include <utility>

#include "backends/reference/extensions/families.h"
#include "backends/reference/math/elementwise.h"
#include "backends/reference/memory_budget.h"
#include "backends/reference/tensor/unicode.h"
#include "core/convert.h"
#include "core/error.h"
#include "core/threads/parallel.h"

namespace sardonyx::reference {
namespace {

using Row = std::span<const double>;
using Tokens = std::vector<std::string_view>;

double distance(ops::CDist::Metric metric, double p, Row a, Row b) {
  const auto sum = [&](auto term) {
    double total = 0;
    for (std::size_t i = 0; i < a.size(); ++i) total += term(a[i], b[i]);
    return total;
  };
  const auto squared = [](double u, double v) { return (u - v) * (u - v); };
  using enum ops::CDist::Metric;
  switch (metric) {
    case SquaredEuclidean: return sum(squared);
    case Euclidean: return std::sqrt(sum(squared));
    case Cityblock: return sum([](double u, double v) { return std::abs(u - v); });
    case Minkowski:
      if (std::isinf(p)) break;
      return std::pow(sum([&](double u, double v) { return std::pow(std::abs(u - v), p); }), 1 / p);
    case Cosine:
      return 1 - sum(std::multiplies()) / std::sqrt(sum([](double u, double) { return u * u; })) /
                     std::sqrt(sum([](double, double v) { return v * v; }));
    case Chebyshev: break;
  }
  double largest = 0;
  for (std::size_t i = 0; i < a.size() && !std::isnan(largest); ++i)
    largest = std::max(std::abs(a[i] - b[i]), largest);
  return largest;
}

void cdist(const ops::CDist& op, const KernelCall& call) {
  const Tensor* exponent = call.optional_input(ops::CDist::kExponent);
  const double p = exponent != nullptr ? scalar_of<double>(*exponent) : 2;
  if (!(p > 0)) invalid_model("attribute \"p\" must be positive, but is {}", p);
  Tensor& y = call.output(0);
  const int64_t length = call.input(0).shape()[1], columns = y.shape()[1];
  call.context().require_memory(
      byte_size(ElementType::Float64, Shape{call.input(0).size() + call.input(1).size()}));
  const std::vector<double> a = widen<double>(call.input(0)), b = widen<double>(call.input(1));
  parallel_for(y.size(), grain_for(length), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      call.context().check_cancelled();
      const double result = distance(op.metric, p, Row(a).subspan(i / columns * length, length),
                                     Row(b).subspan(i % columns * length, length));
      narrow<double>({&result, 1}, y, i);
    }
  });
}

/// Austin Appleby's MurmurHash3_x86_32.
uint32_t murmur_hash(std::span<const std::byte> key, uint32_t seed) {
  uint32_t hash = seed;
  for (std::size_t first = 0; first < key.size(); first += 4) {
    const std::size_t count = std::min<std::size_t>(4, key.size() - first);
    uint32_t word = 0;
    for (std::size_t i = 0; i < count; ++i) word |= std::to_integer<uint32_t>(key[first + i]) << (8 * i);
    hash ^= std::rotl(word * 0xCC9E2D51U, 15) * 0x1B873593U;
    if (count == 4) hash = std::rotl(hash, 13) * 5 + 0xE6546B64U;
  }
  hash ^= static_cast<uint32_t>(key.size());
  hash = (hash ^ (hash >> 16)) * 0x85EBCA6BU;
  hash = (hash ^ (hash >> 13)) * 0xC2B2AE35U;
  return hash ^ (hash >> 16);
}

std::span<const std::byte> bytes_of_element(const Tensor& tensor, int64_t index) {
  if (tensor.type() == ElementType::String)
    return std::as_bytes(std::span(tensor.data<std::string>()[index]));
  const std::size_t width = element_size(tensor.type());
  return tensor.bytes().subspan(index * width, width);
}

void murmur_hash3(const ops::MurmurHash3& op, const KernelCall& call) {
  const Tensor& x = call.input(0);
  compute_blocks<uint64_t>(call.output(0), [&](int64_t position, std::span<uint64_t> block) {
    for (uint64_t& hash : block) hash = murmur_hash(bytes_of_element(x, position++), op.seed);
  });
}

class TokenFinder {
 public:
  TokenFinder(const ops::Tokenizer& op, const RunContext& context) : op_(op), context_(context) {
    RE2::Options options(RE2::Quiet);
    options.set_longest_match(true);
    for (const std::string& pattern : op.patterns) {
      const RE2& regex = patterns_.emplace_back(pattern, options);
      if (!regex.ok()) invalid_model("the pattern \"{}\" is not valid RE2: {}", pattern, regex.error());
    }
  }

  Tokens operator()(std::string_view text) const {
    // Counting also refuses what is not UTF-8.
    context_.require_memory(count_characters(text) * sizeof(std::string_view));
    if (op_.mode == ops::Tokenizer::Mode::Characters) return characters(text);
    if (op_.mode == ops::Tokenizer::Mode::Matches) return matches(text);
    Tokens tokens{text};
    for (const RE2& separator : patterns_) {
      Tokens parts;
      for (const std::string_view token : tokens) split(token, separator, parts);
      tokens = std::move(parts);
    }
    return tokens;
  }

 private:
  struct Match {
    std::size_t begin;
    std::size_t end;
  };

  std::optional<Match> search(const RE2& regex, std::string_view text, std::size_t from) const {
    context_.check_cancelled();
    re2::StringPiece found;
    if (from >= text.size() || !regex.Match(text, from, text.size(), RE2::UNANCHORED, &found, 1)) return {};
    const std::size_t begin = found.data() - text.data();
    if (begin == text.size()) return {};
    return Match{begin, begin + found.size()};
  }

  bool is_long_enough(std::string_view token) const {
    return std::cmp_greater_equal(count_characters(token), op_.min_characters);
  }

  static std::size_t after_character(std::string_view text, std::size_t position) {
    return position + character_length(text.substr(position));
  }

  static Tokens characters(std::string_view text) {
    Tokens tokens;
    for (; !text.empty(); text.remove_prefix(tokens.back().size()))
      tokens.push_back(text.substr(0, character_length(text)));
    return tokens;
  }

  /// A match that is too short counts as none, so a longer one may start inside it.
  Tokens matches(std::string_view text) const {
    Tokens tokens;
    std::size_t from = 0;
    while (const std::optional<Match> match = search(patterns_.front(), text, from)) {
      const std::string_view token = text.substr(match->begin, match->end - match->begin);
      const bool is_kept = is_long_enough(token);
      if (is_kept) tokens.push_back(token);
      from = is_kept ? match->end : after_character(text, match->begin);
    }
    return tokens;
  }

  /// A separator that matches no characters cuts the text there, and removes nothing.
  void split(std::string_view text, const RE2& separator, Tokens& parts) const {
    std::size_t start = 0, from = 0;
    const auto cut = [&](std::size_t end) {
      const std::string_view part = text.substr(start, end - start);
      if (is_long_enough(part)) parts.push_back(part);
    };
    while (const std::optional<Match> match = search(separator, text, from)) {
      cut(match->begin);
      start = match->end;
      from = match->end > match->begin ? match->end : after_character(text, match->end);
    }
    cut(text.size());
  }

  const ops::Tokenizer& op_;
  const RunContext& context_;
  // An RE2 cannot be moved.
  std::deque<RE2> patterns_;
};

void tokenizer(const ops::Tokenizer& op, const KernelCall& call) {
  const TokenFinder find_tokens(op, call.context());
  Tally bytes(call.context());
  std::vector<Tokens> rows;
  int64_t width = 0;
  for (const std::string& text : call.input(0).data<std::string>()) {
    const int64_t count = std::ssize(rows.emplace_back(find_tokens(text)));
    bytes.add(std::ssize(text) + count * int64_t{sizeof(std::string_view)});
    width = std::max(width, count);
  }
  // Without a token anywhere there are no marks either.
  const bool marks = op.mark && width > 0;
  if (marks) width += 2;
  Shape shape = call.input(0).shape();
  shape.push_back(width);
  const auto y = call.allocate_output(0, ElementType::String, shape).mutable_data<std::string>();
  for (int64_t row = 0; row < std::ssize(rows); ++row) {
    const auto cells = y.subspan(row * width, width);
    auto next = cells.begin();
    if (marks) *next++ = '\x02';
    next = std::ranges::copy(rows[row], next).out;
    if (marks) *next++ = '\x03';
    bytes.add(checked_multiply(cells.end() - next, std::ssize(op.padding)));
    std::fill(next, cells.end(), op.padding);
  }
}

}  // namespace

Family pipeline_extension_kernels() {
  return {
      {"com.microsoft.CDist", kernel<cdist>},
      {"com.microsoft.MurmurHash3", kernel<murmur_hash3>},
      {"com.microsoft.Tokenizer", kernel<tokenizer>},
  };
}

}  // namespace sardonyx::reference
