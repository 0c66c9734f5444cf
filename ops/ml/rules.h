// What the parsers and shape rules of ai.onnx.ml share.
#pragma once

#include <string_view>
#include <vector>

#include "graph/shapes/shape_context.h"
#include "ops/node_parser.h"

namespace sardonyx::ops {

using Doubles = std::vector<double>;

inline constexpr TypeSet kFeatureTypes = kIndices | TypeSet{ElementType::Float32, ElementType::Float64};

/// The attributes through which one list can be given, according to its type.
struct ListNames {
  std::string_view strings;
  std::string_view ints;
  std::string_view floats;
  std::string_view tensor;
};

/// The list as a vector. Throws unless exactly one of the attributes gives it.
Tensor parse_list(const NodeParser& node, const ListNames& names);

/// From the floats or the tensor `name`, whichever is given. Empty when neither is.
Doubles parse_numbers(const NodeParser& node, std::string_view floats, std::string_view tensor = {});

/// Throws unless the attribute `name`, which has `actual` entries, has `expected`.
void require_length(std::string_view name, std::size_t actual, int64_t expected);

/// A table with one row for each example and one column for each feature.
struct Table {
  Dim rows;
  Dim columns;
};

/// The sizes of a matrix, or of a vector as one row, once the rank is known. Throws for other ranks.
std::optional<Table> table_of(Port port);

/// In the order of their numbers in TreeEnsemble.
enum class PostTransform { None, Softmax, Logistic, SoftmaxZero, Probit };

/// What a classifier or a regressor makes of the raw scores of each example.
struct Prediction {
  PostTransform transform;
  int64_t score_count;
  /// The labels of a classifier's classes.
  std::optional<Tensor> labels;
};

PostTransform parse_post_transform(const NodeParser& node);

/// From "classlabels_strings" or the attribute `ints`. There is at least one.
Tensor parse_class_labels(const NodeParser& node, std::string_view ints);

/// States the outputs of a model whose first input is a table: a label for each row if it is a classifier,
/// then the scores. Returns the number of features once the input's rank is known.
std::optional<Dim> infer_prediction(const Prediction& prediction, ShapeContext& node,
                                    ElementType score_type = ElementType::Float32);

}  // namespace sardonyx::ops
