#include "ops/extensions/pipeline.h"

#include "ops/extensions/families.h"
#include "ops/nn/nn_rules.h"

namespace sardonyx::ops {
namespace {

CDist parse_cdist(NodeParser& node) {
  using enum CDist::Metric;
  const auto metric = node.choose<CDist::Metric>("metric", {{"sqeuclidean", SquaredEuclidean},
                                                            {"euclidean", Euclidean},
                                                            {"cityblock", Cityblock},
                                                            {"manhattan", Cityblock},
                                                            {"chebyshev", Chebyshev},
                                                            {"minkowski", Minkowski},
                                                            {"cosine", Cosine}});
  // The schema lacks it, and skl2onnx writes an integer or a float. As an input it may be either.
  node.refuse_input(CDist::kExponent, "p");
  node.attribute_as_input("p", CDist::kExponent);
  return {metric};
}

void infer_cdist(const CDist&, ShapeContext& node) {
  unify_types({node.input(0), node.input(1), node.output(0)}, kFloats);
  require_single(node, node.input(CDist::kExponent), "p is one number");
  const Dims a = node.input(0).with_rank(2), b = node.input(1).with_rank(2);
  node.unify(a[1], b[1], "the rows of both matrices must be of one length");
  unify_sizes(node, node.output(0), {a[0], b[0]}, "each pair of rows has a distance");
}

MurmurHash3 parse_murmur_hash(NodeParser& node) {
  return {static_cast<std::uint32_t>(node.get<int64_t>("seed", 0)), node.get<int64_t>("positive", 1) == 1};
}

void infer_murmur_hash(const MurmurHash3& op, ShapeContext& node) {
  using enum ElementType;
  node.input(0).require_type({Int32, UInt32, Int64, UInt64, Float32, Float64, String});
  node.output(0).unify_type(op.is_unsigned ? UInt32 : Int32);
  node.output(0).unify_shape(node.input(0));
}

Tokenizer parse_tokenizer(NodeParser& node) {
  using enum Tokenizer::Mode;
  const auto separators = node.get<Strings>("separators", {});
  const auto expression = node.get<std::string>("tokenexp", "");
  if (separators.empty() == expression.empty())
    invalid_model("needs either separators or tokenexp, but not both");
  Tokenizer op{.mode = separators.empty() ? Matches : Separators,
               .patterns = separators.empty() ? Strings{expression} : separators,
               .min_characters = parse_positive(node, "mincharnum"),
               .mark = node.require<int64_t>("mark") != 0,
               .padding = node.require<std::string>("pad_value")};
  if (expression == "." || separators == Strings{""}) op.mode = Characters;
  if (op.mode == Characters && op.min_characters > 1)
    invalid_model("mincharnum is {}, but each token is one character", op.min_characters);
  return op;
}

void infer_tokenizer(const Tokenizer&, ShapeContext& node) {
  const Port x = node.input(0), y = node.output(0);
  unify_types({x, y}, kString);
  std::optional<Dims> shape = shape_of_at_least(x, 1);
  if (!shape) return;
  if (shape->size() > 2) invalid_input("takes a vector or a matrix, but the rank is {}", shape->size());
  // Rows without strings get no axis for tokens.
  if (shape->back() == 0) return y.unify_shape(x);
  if (may_equal(shape->back(), 0)) return;
  shape->push_back(y.with_rank(std::ssize(*shape) + 1).back());
  y.unify_shape(*shape);
  node.depends_on_data(shape->back());
}

}  // namespace

Family pipeline_extensions() {
  return {
      {"com.microsoft.CDist", {1}, inputs(2, 3), outputs(1), parse_cdist, infer_cdist},
      {"com.microsoft.MurmurHash3", {1}, inputs(1), outputs(1), parse_murmur_hash, infer_murmur_hash},
      {"com.microsoft.Tokenizer", {1}, inputs(1), outputs(1), parse_tokenizer, infer_tokenizer},
  };
}

}  // namespace sardonyx::ops
