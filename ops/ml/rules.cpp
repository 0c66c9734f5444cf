#include "ops/ml/rules.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/convert.h"

namespace sardonyx::ops {
namespace {

template <class List>
void add_list(const NodeParser& node, std::string_view name, std::vector<Tensor>& lists) {
  if (const auto list = node.find<List>(name)) lists.emplace_back(Shape{std::ssize(*list)}, *list);
}

std::vector<Tensor> lists_given(const NodeParser& node, const ListNames& names) {
  std::vector<Tensor> lists;
  add_list<Strings>(node, names.strings, lists);
  add_list<Ints>(node, names.ints, lists);
  add_list<Floats>(node, names.floats, lists);
  if (const auto tensor = node.find<ConstantPtr>(names.tensor)) {
    lists.push_back((*tensor)->tensor().reshaped({(*tensor)->size()}).clone());
  }
  // Some converters write the alternatives that they do not use as empty lists.
  const auto is_empty = [](const Tensor& list) { return list.size() == 0; };
  if (!std::ranges::all_of(lists, is_empty)) std::erase_if(lists, is_empty);
  return lists;
}

}  // namespace

Tensor parse_list(const NodeParser& node, const ListNames& names) {
  const std::vector<Tensor> lists = lists_given(node, names);
  if (lists.empty() || (lists.size() > 1 && lists.front().size() > 0)) {
    std::vector all{names.strings, names.ints, names.floats, names.tensor};
    std::erase(all, "");
    invalid_model("needs exactly one of the attributes {}", fmt::join(all, ", "));
  }
  return lists.front();
}

Doubles parse_numbers(const NodeParser& node, std::string_view floats, std::string_view tensor) {
  if (!node.has(floats) && !node.has(tensor)) return {};
  return widen<double>(parse_list(node, {.floats = floats, .tensor = tensor}));
}

void require_length(std::string_view name, std::size_t actual, int64_t expected) {
  if (std::cmp_not_equal(actual, expected)) {
    invalid_model("attribute \"{}\" must have {} entries, but has {}", name, expected, actual);
  }
}

std::optional<Table> table_of(Port port) {
  const std::optional<Dims> shape = port.shape();
  if (!shape) return std::nullopt;
  if (shape->size() != 1 && shape->size() != 2) {
    invalid_input("needs a vector or a matrix, but has {}", to_string(*shape));
  }
  return Table{shape->size() == 2 ? shape->front() : 1, shape->back()};
}

PostTransform parse_post_transform(const NodeParser& node) {
  return node.choose<PostTransform>("post_transform", {{"NONE", PostTransform::None},
                                                       {"SOFTMAX", PostTransform::Softmax},
                                                       {"LOGISTIC", PostTransform::Logistic},
                                                       {"SOFTMAX_ZERO", PostTransform::SoftmaxZero},
                                                       {"PROBIT", PostTransform::Probit}});
}

Tensor parse_class_labels(const NodeParser& node, std::string_view ints) {
  Tensor labels = parse_list(node, {.strings = "classlabels_strings", .ints = ints});
  if (labels.size() == 0) invalid_model("has no class labels");
  return labels;
}

std::optional<Dim> infer_prediction(const Prediction& prediction, ShapeContext& node,
                                    ElementType score_type) {
  const Port scores = node.output(prediction.labels ? 1 : 0);
  if (score_type != ElementType::Undefined) scores.unify_type(score_type);
  const Dims shape = scores.with_rank(2);
  node.unify(shape[1], prediction.score_count, "the model fixes the number of scores");
  if (prediction.labels) {
    node.output(0).unify_type(prediction.labels->type());
    node.output(0).unify_shape({shape[0]});
  }
  const std::optional<Table> x = table_of(node.input(0));
  if (!x) return std::nullopt;
  node.unify(shape[0], x->rows, "each example has one row of scores");
  return x->columns;
}

}  // namespace sardonyx::ops
