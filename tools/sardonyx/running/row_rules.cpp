#include "tools/sardonyx/running/row_rules.h"

#include <algorithm>
#include <map>

#include "graph/symbolic/polynomial.h"
#include "ops/nn/normalization.h"
#include "ops/nn/resize.h"
#include "ops/nn/softmax.h"
#include "ops/tensor/indexing.h"
#include "tools/sardonyx/support/text.h"

namespace sardonyx::tools {
namespace {

using Rule = bool (*)(const NodeOnRows&);

bool has_rows(const NodeOnRows& step, ValueId value) {
  return value != kAbsent && step.uses[value].kind == RowUse::Kind::Rows;
}

Dims shape_of(const NodeOnRows& step, ValueId value) {
  return resolved(step.facts.stated(value).shape.value_or(Dims()));
}

int row_axis(const NodeOnRows& step) { return step.uses[step.node.input(0)].axis; }
int rank_of_first(const NodeOnRows& step) {
  return static_cast<int>(shape_of(step, step.node.input(0)).size());
}
int axis_of_first(const NodeOnRows& step, int64_t axis) { return normalize_axis(axis, rank_of_first(step)); }

// Summing over rows, joining, splitting or pairing them would change that size, or give a result a second
// such axis.
bool keeps_size(const NodeOnRows& step) {
  const ValueId result = step.node.outputs.front();
  if (!has_rows(step, result)) return false;
  const Dim size = shape_of(step, result)[step.uses[result].axis];
  const auto agrees = [&](ValueId value) {
    return !has_rows(step, value) || shape_of(step, value)[step.uses[value].axis] == size;
  };
  return std::ranges::all_of(step.node.inputs, agrees) && std::ranges::all_of(step.node.outputs, agrees);
}

bool in_one_input(const NodeOnRows& step) {
  return std::ranges::count_if(step.node.inputs, [&](ValueId value) { return has_rows(step, value); }) == 1 &&
         keeps_size(step);
}

bool in_first_input(const NodeOnRows& step) {
  return has_rows(step, step.node.input(0)) && in_one_input(step);
}

// To these operators a vector is one sample.
bool as_batch(const NodeOnRows& step) {
  return in_first_input(step) && row_axis(step) == 0 && rank_of_first(step) > 1;
}

bool all_as_batch(const NodeOnRows& step) {
  return keeps_size(step) && std::ranges::all_of(step.node.inputs, [&](ValueId value) {
           return has_rows(step, value) && step.uses[value].axis == 0 && shape_of(step, value).size() > 1;
         });
}

// MaxPool's indices count from the start of the batch.
bool as_batch_with_one_output(const NodeOnRows& step) {
  return as_batch(step) && step.node.output(1) == kAbsent;
}

// Each row's elements stay where they were if as much comes before its axis.
bool view(const NodeOnRows& step) {
  const auto outer = [&](ValueId value) {
    const Dims shape = shape_of(step, value);
    return product(std::span(shape).first(step.uses[value].axis));
  };
  return has_rows(step, step.node.input(0)) && outer(step.node.input(0)) == outer(step.node.output(0));
}

bool softmax(const NodeOnRows& step) {
  const auto& op = step.node.op->as<ops::Softmax>();
  const int axis = axis_of_first(step, op.axis);
  return in_first_input(step) && (op.flatten ? row_axis(step) < axis : row_axis(step) != axis);
}

bool layer_normalization(const NodeOnRows& step) {
  return in_first_input(step) &&
         row_axis(step) < axis_of_first(step, step.node.op->as<ops::LayerNormalization>().axis);
}

bool lp_normalization(const NodeOnRows& step) {
  return in_first_input(step) &&
         row_axis(step) != axis_of_first(step, step.node.op->as<ops::LpNormalization>().axis);
}

bool batch_normalization(const NodeOnRows& step) {
  return as_batch(step) && !step.node.op->as<ops::BatchNormalization>().training;
}

bool gather_elements(const NodeOnRows& step) {
  return all_as_batch(step) && axis_of_first(step, step.node.op->as<ops::Gather>().axis) != 0;
}

bool resize(const NodeOnRows& step) {
  return as_batch(step) &&
         step.node.op->as<ops::Resize>().transform != ops::Resize::Transform::TfCropAndResize;
}

bool trilu(const NodeOnRows& step) {
  return in_first_input(step) && row_axis(step) < rank_of_first(step) - 2;
}

// Whether each integer of that input, if the node has it, is known to pass the test.
template <class Test>
bool all_integers(const NodeOnRows& step, int input, const Test& test) {
  const ValueId value = step.node.input(input);
  const std::optional<Ints> integers = value == kAbsent ? Ints() : step.facts.integers(value);
  return in_first_input(step) && integers && std::ranges::all_of(*integers, test);
}

bool cumulative(const NodeOnRows& step) {
  return all_integers(step, 1, [&](int64_t axis) { return axis_of_first(step, axis) != row_axis(step); });
}

// These three could reverse, shift or drop at random, all at the same size.
bool slice(const NodeOnRows& step) {
  return all_integers(step, 4, [](int64_t stride) { return stride > 0; });
}
bool pad(const NodeOnRows& step) {
  return all_integers(step, 1, [](int64_t amount) { return amount >= 0; });
}
bool dropout(const NodeOnRows& step) {
  return all_integers(step, 2, [](int64_t training) { return training == 0; });
}

struct Family {
  Rule rule;
  std::string_view operators;
};

constexpr Family kFamilies[] = {
    {keeps_size,
     "Abs Acos Acosh Add And ArgMax ArgMin Asin Asinh Atan Atanh BitShift BitwiseAnd BitwiseNot BitwiseOr "
     "BitwiseXor "
     "Cast Ceil Celu Clip Concat Cos Cosh Div Elu Equal Erf Exp Floor Gelu Gemm Greater GreaterOrEqual "
     "HardSigmoid "
     "HardSwish IsInf IsNaN LeakyRelu Less LessOrEqual Log MatMul Max Mean Min Mish Mod Mul Neg Not Or PRelu "
     "Pow "
     "Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Sqrt StringConcat Sub Sum "
     "Swish Tan "
     "Tanh ThresholdedRelu Where Xor"},
    {in_first_input,
     "CastLike DequantizeLinear Expand MatMulInteger OneHot QLinearMatMul QuantizeLinear ReduceL1 ReduceL2 "
     "ReduceLogSum "
     "ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare RegexFullMatch "
     "Split Tile TopK "
     "Transpose ai.onnx.ml.Binarizer ai.onnx.ml.CategoryMapper ai.onnx.ml.LabelEncoder "
     "ai.onnx.ml.OneHotEncoder "
     "com.microsoft.MatMulNBits"},
    {in_one_input, "Einsum Gather ai.onnx.ml.ArrayFeatureExtractor"},
    {as_batch,
     "AveragePool Conv ConvInteger ConvTranspose DepthToSpace GlobalAveragePool GlobalLpPool GlobalMaxPool "
     "GroupNormalization InstanceNormalization LRN LpPool QLinearConv SpaceToDepth TfIdfVectorizer "
     "ai.onnx.ml.Imputer "
     "ai.onnx.ml.LinearClassifier ai.onnx.ml.LinearRegressor ai.onnx.ml.Normalizer ai.onnx.ml.SVMClassifier "
     "ai.onnx.ml.SVMRegressor ai.onnx.ml.Scaler ai.onnx.ml.TreeEnsemble ai.onnx.ml.TreeEnsembleClassifier "
     "ai.onnx.ml.TreeEnsembleRegressor com.microsoft.CDist"},
    {all_as_batch, "ai.onnx.ml.FeatureVectorizer"},
    {as_batch_with_one_output, "MaxPool"},
    {view, "Flatten Identity Reshape Squeeze Unsqueeze"},
    {softmax, "Hardmax LogSoftmax Softmax"},
    {layer_normalization, "LayerNormalization RMSNormalization"},
    {lp_normalization, "LpNormalization"},
    {batch_normalization, "BatchNormalization"},
    {gather_elements, "GatherElements"},
    {resize, "Resize Upsample"},
    {trilu, "Trilu"},
    {cumulative, "CumProd CumSum"},
    {slice, "Slice"},
    {pad, "Pad"},
    {dropout, "Dropout"},
};

}  // namespace

bool is_shape_input(const Node& node, int input) {
  if (node.is("Reshape") || node.is("Expand") || node.is("Tile")) return input == 1;
  return (node.is("ConstantOfShape") && input == 0) || (node.is("Resize") && input == ops::Resize::kSizes);
}

bool keeps_rows_apart(const NodeOnRows& step) {
  static const auto kRules = [] {
    std::map<std::string, Rule, std::less<>> rules;
    for (const auto& [rule, operators] : kFamilies) {
      for (const std::string& name : words_of(operators)) rules[name] = rule;
    }
    return rules;
  }();
  const auto found = kRules.find(step.node.op->name());
  return found != kRules.end() && found->second(step);
}

}  // namespace sardonyx::tools
