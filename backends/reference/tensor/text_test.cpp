#include "conformance/test_support.h"

namespace sardonyx::test {
namespace {

TEST(TextOperators, ConcatBroadcastsBothWays) {
  EXPECT_TRUE(close(Op("StringConcat")(strings({2, 1}, {"a", "b"}), strings({2}, {"x", "y"})),
                    strings({2, 2}, {"ax", "ay", "bx", "by"})));
}

TEST(TextOperators, AnInvalidPatternIsAnErrorAndIsNotLogged) {
  testing::internal::CaptureStderr();
  EXPECT_TRUE(
      fails_with("not valid RE2", [] { Op("RegexFullMatch", {{"pattern", "(a"}})(strings({1}, {"a"})); }));
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST(TextOperators, NormalizerKnowsUnicode) {
  const Op upper("StringNormalizer", {{"case_change_action", "UPPER"}, {"stopwords", Strings{"ÉTÉ"}}});
  EXPECT_TRUE(close(upper(strings({1, 3}, {"été", "мир", ""})), strings({1, 2}, {"МИР", ""})));
  EXPECT_TRUE(close(upper(strings({0}, {})), strings({1}, {""})));
  EXPECT_TRUE(fails_with("UTF-8", [&] { upper(strings({1}, {"\xC3"})); }));
  EXPECT_TRUE(fails_with("one row", [&] { upper(strings({2, 1}, {"a", "b"})); }));
  const Op turkish("StringNormalizer", {{"case_change_action", "LOWER"}, {"locale", "tr_TR.UTF-8"}});
  EXPECT_TRUE(close(turkish(strings({1}, {"Iİ"})), strings({1}, {"ıi"})));
}

TEST(TextOperators, SplitTrimsAnyWhiteSpace) {
  const std::vector<Value> y =
      Op("StringSplit", {{"maxsplit", 1}}).run({strings({2}, {"\ta\u3000b  c\n", " "})}, 2);
  EXPECT_TRUE(close(y[0], strings({2, 2}, {"a", "b  c", "", ""})));
  EXPECT_TRUE(close(y[1], ints({2, 0})));
}

TEST(TextOperators, SplitKeepsEmptyPartsBetweenDelimiters) {
  const std::vector<Value> y = Op("StringSplit", {{"delimiter", "::"}}).run({strings({}, {"::a:b::"})}, 2);
  EXPECT_TRUE(close(y[0], strings({3}, {"", "a:b", ""})));
  EXPECT_TRUE(close(y[1], i64({}, {3})));
}

/// Counts "a" in column 1 and "a b" in column 0, with any number of tokens between the two.
Op vectorizer(const std::string& mode, const Ints& starts = {0, 1}) {
  return Op("TfIdfVectorizer", {{"mode", mode},
                                {"pool_strings", Strings{"a", "a", "b"}},
                                {"ngram_counts", starts},
                                {"ngram_indexes", Ints{1, 0}},
                                {"weights", Floats{10, 100}},
                                {"min_gram_length", 1},
                                {"max_gram_length", 2},
                                {"max_skip_count", std::numeric_limits<int64_t>::max()}});
}

TEST(TextOperators, TfIdfWeighsEachGramOfThePool) {
  const Tensor x = strings({4}, {"a", "b", "a", "b"});
  EXPECT_TRUE(close(vectorizer("TF")(x), f32({2}, {3, 2})));
  EXPECT_TRUE(close(vectorizer("IDF")(x), f32({2}, {100, 10})));
  EXPECT_TRUE(close(vectorizer("TFIDF")(x), f32({2}, {300, 20})));
  EXPECT_TRUE(close(vectorizer("TF")(strings({1, 0}, {})), f32({1, 2}, {0, 0})));
  EXPECT_TRUE(fails_with("positions in the pool", [&] { vectorizer("TF", {0, 4})(x); }));
  EXPECT_TRUE(fails_with("whole 2-grams", [&] { vectorizer("TF", {0, 2})(x); }));
}

}  // namespace
}  // namespace sardonyx::test
