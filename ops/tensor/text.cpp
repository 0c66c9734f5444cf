#include "ops/tensor/text.h"

#include <algorithm>

#include "ops/families.h"
#include "ops/ml/rules.h"
#include "ops/nn/nn_rules.h"

namespace sardonyx::ops {
namespace {

RegexFullMatch parse_regex_full_match(NodeParser& node) { return {node.get<std::string>("pattern", "")}; }

void infer_regex_full_match(const RegexFullMatch&, ShapeContext& node) {
  node.input(0).unify_type(ElementType::String);
  node.output(0).unify_type(ElementType::Bool);
  node.output(0).unify_shape(node.input(0));
}

void infer_string_concat(ShapeContext& node) {
  for (const Port port : {node.input(0), node.input(1), node.output(0)}) port.unify_type(ElementType::String);
  node.unify_broadcast(node.output(0), {node.input(0), node.input(1)});
}

StringNormalizer parse_string_normalizer(NodeParser& node) {
  using enum StringNormalizer::Case;
  const auto locale = node.get<std::string>("locale", "");
  const std::string language = locale.substr(0, locale.find_first_of("_-."));
  return {.output_case = node.choose<StringNormalizer::Case>(
              "case_change_action", {{"NONE", Kept}, {"LOWER", Lower}, {"UPPER", Upper}}),
          .stop_words = node.get<Strings>("stopwords", {}),
          .case_sensitive = node.flag("is_case_sensitive"),
          .turkic = language == "tr" || language == "az"};
}

void infer_string_normalizer(const StringNormalizer& op, ShapeContext& node) {
  const Port x = node.input(0), y = node.output(0);
  x.unify_type(ElementType::String);
  y.unify_type(x);
  if (!node.unify_ranks({x, y})) return;
  const Table from = *table_of(x), to = *table_of(y);
  for (const Dim rows : {from.rows, to.rows}) node.unify(rows, 1, "the strings are in one row");
  // When nothing is left, the result is one empty string.
  const Dim most = max(from.columns, 1);
  if (op.stop_words.empty()) return node.unify(to.columns, most, "without stop words every string is kept");
  node.depends_on_data(to.columns, 1, most);
}

StringSplit parse_string_split(NodeParser& node) {
  const auto max_splits = node.get<int64_t>("maxsplit", -1);
  return {node.get<std::string>("delimiter", ""),
          max_splits < 0 ? std::numeric_limits<int64_t>::max() : max_splits};
}

void infer_string_split(const StringSplit&, ShapeContext& node) {
  const Port x = node.input(0), parts = node.output(0), counts = node.output(1);
  x.unify_type(ElementType::String);
  parts.unify_type(x);
  counts.unify_type(ElementType::Int64);
  counts.unify_shape(x);
  std::optional<Dims> shape = x.shape();
  if (!shape) return;
  shape->push_back(parts.with_rank(std::ssize(*shape) + 1).back());
  parts.unify_shape(*shape);
  node.depends_on_data(shape->back());
}

/// Cuts the pool into its n-grams: first those of one token, then those of two, and so on.
std::vector<std::span<const int64_t>> split_pool(std::span<const int64_t> pool, Ints starts) {
  starts.push_back(std::ssize(pool));
  if (starts.front() < 0 || !std::ranges::is_sorted(starts)) {
    invalid_model("attribute \"ngram_counts\" must hold increasing positions in the pool");
  }
  std::vector<std::span<const int64_t>> grams;
  for (int64_t length = 1; length < std::ssize(starts); ++length) {
    const int64_t begin = starts[length - 1], end = starts[length];
    if ((end - begin) % length != 0)
      invalid_model("{} tokens do not make whole {}-grams", end - begin, length);
    for (int64_t i = begin; i < end; i += length) grams.push_back(pool.subspan(i, length));
  }
  return grams;
}

void add_gram(std::span<const int64_t> gram, TfIdfVectorizer::Column column, TfIdfVectorizer& op) {
  int64_t prefix = 0;
  for (const int64_t token : gram) {
    prefix = op.prefixes[prefix].longer.try_emplace(token, std::ssize(op.prefixes)).first->second;
    if (prefix == std::ssize(op.prefixes)) op.prefixes.emplace_back();
  }
  if (op.prefixes[prefix].column) invalid_model("the pool has the same {}-gram twice", gram.size());
  op.prefixes[prefix].column = column;
}

TfIdfVectorizer parse_tf_idf_vectorizer(NodeParser& node) {
  enum class Mode { Tf, Idf, TfIdf };
  const Mode mode = node.choose<Mode>("mode", {{"TF", Mode::Tf}, {"IDF", Mode::Idf}, {"TFIDF", Mode::TfIdf}});
  const Tensor pool = parse_list(node, {.strings = "pool_strings", .ints = "pool_int64s"});
  TfIdfVectorizer op{.tokens = KeyIndex(pool),
                     .prefixes = {{}},
                     .max_skip = node.require<int64_t>("max_skip_count"),
                     .presence_only = mode == Mode::Idf};
  if (op.max_skip < 0) invalid_model("attribute \"max_skip_count\" is negative");
  const int64_t shortest = parse_positive(node, "min_gram_length"),
                longest = parse_positive(node, "max_gram_length");
  if (shortest > longest) invalid_model("min_gram_length {} is above max_gram_length {}", shortest, longest);

  const Ints tokens = op.tokens.find(pool);
  const auto grams = split_pool(tokens, node.require<Ints>("ngram_counts"));
  const Ints columns = node.require<Ints>("ngram_indexes");
  Floats weights = node.get<Floats>("weights", {});
  if (mode == Mode::Tf || weights.empty()) weights.assign(grams.size(), 1);
  require_length("ngram_indexes", columns.size(), std::ssize(grams));
  require_length("weights", weights.size(), std::ssize(grams));
  for (std::size_t i = 0; i < grams.size(); ++i) {
    if (columns[i] < 0) invalid_model("attribute \"ngram_indexes\" holds the negative index {}", columns[i]);
    op.column_count = std::max(op.column_count, checked_add(columns[i], 1));
    const int64_t length = std::ssize(grams[i]);
    if (shortest <= length && length <= longest) add_gram(grams[i], {columns[i], weights[i]}, op);
  }
  return op;
}

void infer_tf_idf_vectorizer(const TfIdfVectorizer& op, ShapeContext& node) {
  const Port x = node.input(0), y = node.output(0);
  x.require_type(op.tokens.type() == ElementType::String ? kString : kIndices);
  y.unify_type(ElementType::Float32);
  if (!node.unify_ranks({x, y})) return;
  const Table from = *table_of(x), to = *table_of(y);
  node.unify(from.rows, to.rows, "each row of tokens gives one row of counts");
  node.unify(to.columns, op.column_count, "the highest of ngram_indexes is the last column");
}

}  // namespace

Family text_operators() {
  return {
      {"RegexFullMatch", {20}, inputs(1), outputs(1), parse_regex_full_match, infer_regex_full_match},
      {"StringConcat", {20}, inputs(2), outputs(1), infer_string_concat},
      {"StringNormalizer", {10}, inputs(1), outputs(1), parse_string_normalizer, infer_string_normalizer},
      {"StringSplit", {20}, inputs(1), outputs(2), parse_string_split, infer_string_split},
      {"TfIdfVectorizer", {9}, inputs(1), outputs(1), parse_tf_idf_vectorizer, infer_tf_idf_vectorizer},
  };
}

}  // namespace sardonyx::ops
