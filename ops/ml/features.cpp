// The operators of ai.onnx.ml that prepare features and present results.
//
// The specification calls the results of CastMap and DictVectorizer vectors. Converted models treat them as
// tables of one row, as ONNX Runtime does, and so do we. The same goes for ArrayFeatureExtractor on a vector.
#include "ops/ml/features.h"

#include <numeric>

#include "core/convert.h"
#include "ops/families.h"
#include "ops/ml/rules.h"
#include "ops/nn/nn_rules.h"

namespace sardonyx::ops {
namespace {

constexpr TypeSet kLabelTypes = kFeatureTypes | kString | TypeSet{ElementType::Int16};

/// States that the output is float32 numbers in the shape of the input.
void unify_float_features(ShapeContext& node) {
  node.input(0).require_type(kFeatureTypes);
  node.output(0).unify_type(ElementType::Float32);
  node.output(0).unify_shape(node.input(0));
}

void unify_like_features(ShapeContext& node) {
  unify_types({node.input(0), node.output(0)}, kFeatureTypes);
  node.output(0).unify_shape(node.input(0));
}

/// States that a list of `count` parameters suits the last axis of the input.
void unify_per_feature(ShapeContext& node, int64_t count) {
  if (count == 1) return;
  if (const auto shape = shape_of_at_least(node.input(0), 1)) {
    node.unify(shape->back(), count, "the attributes have one number for each feature");
  }
}

void infer_array_feature_extractor(ShapeContext& node) {
  unify_types({node.input(0), node.output(0)}, kFeatureTypes | kString);
  node.input(1).unify_type(ElementType::Int64);
  std::optional<Dims> shape = shape_of_at_least(node.input(0), 1);
  if (!shape) return;
  if (shape->size() == 1) shape->insert(shape->begin(), 1);
  const std::optional<Dims> indices = node.input(1).shape();
  shape->back() = indices ? product(*indices) : node.output(0).with_rank(std::ssize(*shape)).back();
  node.output(0).unify_shape(*shape);
}

Binarizer parse_binarizer(NodeParser& node) { return {node.get("threshold", 0.0F)}; }

void infer_binarizer(const Binarizer&, ShapeContext& node) { unify_like_features(node); }

CastMap parse_cast_map(NodeParser& node) {
  CastMap op{node.choose<ElementType>("cast_to", {{"TO_FLOAT", ElementType::Float32},
                                                  {"TO_STRING", ElementType::String},
                                                  {"TO_INT64", ElementType::Int64}})};
  if (node.choose<bool>("map_form", {{"DENSE", false}, {"SPARSE", true}})) {
    op.length = parse_positive(node, "max_map", 1);
  }
  return op;
}

void infer_cast_map(const CastMap& op, ShapeContext& node) {
  node.input(0).unify_value_type({.kind = ValueKind::Map, .key = ElementType::Int64});
  const Port y = node.output(0);
  y.unify_type(op.to);
  const Dim length = op.length ? *op.length : y.with_rank(2)[1];
  y.unify_shape({1, length});
  if (!op.length) node.depends_on_data(length);
}

ColumnKeys parse_dict_vectorizer(NodeParser& node) {
  return {parse_list(node, {.strings = "string_vocabulary", .ints = "int64_vocabulary"})};
}

void infer_dict_vectorizer(const ColumnKeys& op, ShapeContext& node) {
  const Port x = node.input(0), y = node.output(0);
  x.unify_value_type({.kind = ValueKind::Map, .element = y.type(), .key = op.keys.type()});
  if (const ElementType type = x.value_type().element; type != ElementType::Undefined) y.unify_type(type);
  y.unify_shape({1, op.keys.size()});
}

FeatureVectorizer parse_feature_vectorizer(NodeParser& node) {
  FeatureVectorizer op{node.get<Ints>("inputdimensions", {})};
  if (!op.widths.empty()) require_length("inputdimensions", op.widths.size(), node.input_count());
  for (const int64_t width : op.widths) {
    if (width < 0) invalid_model("attribute \"inputdimensions\" holds the negative size {}", width);
  }
  return op;
}

void infer_feature_vectorizer(const FeatureVectorizer& op, ShapeContext& node) {
  node.output(0).unify_type(ElementType::Float32);
  const Dims y = node.output(0).with_rank(2);
  std::optional<Dim> total = 0;
  for (int i = 0; i < node.input_count(); ++i) {
    node.input(i).require_type(kFeatureTypes);
    const std::optional<Table> x = table_of(node.input(i));
    if (x) node.unify(x->rows, y[0], "all inputs have the same number of rows");
    if (op.widths.empty() && !x) total.reset();
    if (total) total = *total + (op.widths.empty() ? x->columns : op.widths[i]);
  }
  if (total) node.unify(y[1], *total, "the output has the columns of all inputs");
}

Imputer parse_imputer(NodeParser& node) {
  const Tensor values = parse_list(node, {.ints = "imputed_value_int64s", .floats = "imputed_value_floats"});
  if (values.type() == ElementType::Int64) {
    return {Tensor(Shape{}, Ints{node.get<int64_t>("replaced_value_int64", 0)}), values};
  }
  return {Tensor(Shape{}, Floats{node.get("replaced_value_float", 0.0F)}), values};
}

void infer_imputer(const Imputer& op, ShapeContext& node) {
  unify_like_features(node);
  node.input(0).require_type(op.missing.type() == ElementType::Int64 ? kIndices : kFloats);
  unify_per_feature(node, op.replacements.size());
  if (node.input(0).type() != ElementType::Int32) return;
  for (const int64_t value : op.replacements.data<int64_t>()) {
    if (!std::in_range<std::int32_t>(value)) invalid_model("the imputed value {} does not fit int32", value);
  }
}

Tensor parse_fallback(const NodeParser& node, ElementType type) {
  if (const auto given = node.find<ConstantPtr>("default_tensor")) {
    if ((*given)->type() != type || (*given)->size() != 1) {
      invalid_model("attribute \"default_tensor\" must hold one {}, like the values", to_string(type));
    }
    return (*given)->tensor().clone();
  }
  if (type == ElementType::String) return {{}, Strings{node.get<std::string>("default_string", "_Unused")}};
  if (kFloats.contains(type)) return make_tensor<double>(type, {}, Doubles{node.get("default_float", -0.0F)});
  return make_tensor<int64_t>(type, {}, Ints{node.get<int64_t>("default_int64", -1)});
}

LabelEncoder::Mapping parse_mapping(const NodeParser& node, const Tensor& keys, const Tensor& values) {
  if (keys.size() != values.size()) invalid_model("has {} keys and {} values", keys.size(), values.size());
  for (const ElementType type : {keys.type(), values.type()}) {
    if (!kLabelTypes.contains(type)) invalid_model("cannot have keys or values of type {}", to_string(type));
  }
  return {KeyIndex(keys), values, parse_fallback(node, values.type())};
}

LabelEncoder parse_both_ways(const NodeParser& node, const Tensor& strings, const Tensor& numbers) {
  return {{parse_mapping(node, strings, numbers), parse_mapping(node, numbers, strings)}};
}

LabelEncoder parse_category_mapper(NodeParser& node) {
  return parse_both_ways(node, parse_list(node, {.strings = "cats_strings"}),
                         parse_list(node, {.ints = "cats_int64s"}));
}

LabelEncoder parse_label_encoder(NodeParser& node) {
  if (node.version() == 1) {
    const Tensor classes = parse_list(node, {.strings = "classes_strings"});
    Ints positions(classes.size());
    std::iota(positions.begin(), positions.end(), 0);
    return parse_both_ways(node, classes, Tensor(classes.shape(), positions));
  }
  const Tensor keys = parse_list(node, {"keys_strings", "keys_int64s", "keys_floats", "keys_tensor"});
  const Tensor values =
      parse_list(node, {"values_strings", "values_int64s", "values_floats", "values_tensor"});
  return {{parse_mapping(node, keys, values)}};
}

void infer_label_encoder(const LabelEncoder& op, ShapeContext& node) {
  const Port x = node.input(0), y = node.output(0);
  y.unify_shape(x);
  if (op.mappings.size() == 1) x.unify_type(op.mappings.front().keys.type());
  if (x.type() != ElementType::Undefined) y.unify_type(op.mapping_from(x.type()).values.type());
}

Normalizer parse_normalizer(NodeParser& node) {
  using enum Normalizer::Norm;
  return {node.choose<Normalizer::Norm>("norm", {{"MAX", Max}, {"L1", L1}, {"L2", L2}})};
}

void infer_normalizer(const Normalizer&, ShapeContext& node) {
  unify_float_features(node);
  table_of(node.input(0));
}

OneHotEncoder parse_one_hot_encoder(NodeParser& node) {
  const Tensor categories = parse_list(node, {.strings = "cats_strings", .ints = "cats_int64s"});
  return {KeyIndex(categories), node.flag("zeros", true)};
}

void infer_one_hot_encoder(const OneHotEncoder& op, ShapeContext& node) {
  const Port x = node.input(0), y = node.output(0);
  x.require_type(op.categories.type() == ElementType::String ? kString : kFeatureTypes);
  y.unify_type(ElementType::Float32);
  if (const auto encoded = shape_of_at_least(y, 1)) x.with_rank(std::ssize(*encoded) - 1);
  if (std::optional<Dims> shape = x.shape()) {
    shape->emplace_back(op.categories.size());
    y.unify_shape(*shape);
  }
}

Scaler parse_scaler(NodeParser& node) {
  Scaler op{node.get<Floats>("offset", {}), node.get<Floats>("scale", {})};
  if (op.offsets.empty()) op.offsets = {0};
  if (op.scales.empty()) op.scales = {1};
  return op;
}

void infer_scaler(const Scaler& op, ShapeContext& node) {
  unify_float_features(node);
  unify_per_feature(node, std::ssize(op.offsets));
  unify_per_feature(node, std::ssize(op.scales));
}

ColumnKeys parse_zip_map(NodeParser& node) { return {parse_class_labels(node, "classlabels_int64s")}; }

void infer_zip_map(const ColumnKeys& op, ShapeContext& node) {
  node.input(0).unify_type(ElementType::Float32);
  Fact maps{.type = {.kind = ValueKind::Sequence, .element = ElementType::Float32, .key = op.keys.type()}};
  if (const std::optional<Table> x = table_of(node.input(0))) {
    node.unify(x->columns, op.keys.size(), "each column has one label");
    maps.length = x->rows;
  }
  node.output(0).unify_fact(maps);
}

}  // namespace

const LabelEncoder::Mapping& LabelEncoder::mapping_from(ElementType type) const {
  for (const Mapping& mapping : mappings) {
    if (mapping.keys.type() == type) return mapping;
  }
  invalid_input("has no keys of type {}", to_string(type));
}

Family ml_features_operators() {
  return {
      {"ai.onnx.ml.ArrayFeatureExtractor", {1}, inputs(2), outputs(1), infer_array_feature_extractor},
      {"ai.onnx.ml.Binarizer", {1}, inputs(1), outputs(1), parse_binarizer, infer_binarizer},
      {"ai.onnx.ml.CastMap", {1}, inputs(1), outputs(1), parse_cast_map, infer_cast_map},
      {"ai.onnx.ml.CategoryMapper", {1}, inputs(1), outputs(1), parse_category_mapper, infer_label_encoder},
      {"ai.onnx.ml.DictVectorizer", {1}, inputs(1), outputs(1), parse_dict_vectorizer, infer_dict_vectorizer},
      {"ai.onnx.ml.FeatureVectorizer",
       {1},
       inputs(1, kVariadic),
       outputs(1),
       parse_feature_vectorizer,
       infer_feature_vectorizer},
      {"ai.onnx.ml.Imputer", {1}, inputs(1), outputs(1), parse_imputer, infer_imputer},
      {"ai.onnx.ml.LabelEncoder", {1, 2, 4}, inputs(1), outputs(1), parse_label_encoder, infer_label_encoder},
      {"ai.onnx.ml.Normalizer", {1}, inputs(1), outputs(1), parse_normalizer, infer_normalizer},
      {"ai.onnx.ml.OneHotEncoder", {1}, inputs(1), outputs(1), parse_one_hot_encoder, infer_one_hot_encoder},
      {"ai.onnx.ml.Scaler", {1}, inputs(1), outputs(1), parse_scaler, infer_scaler},
      {"ai.onnx.ml.ZipMap", {1}, inputs(1), outputs(1), parse_zip_map, infer_zip_map},
  };
}

}  // namespace sardonyx::ops
