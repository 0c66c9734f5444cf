#include "ops/math/quantized_product.h"

#include "graph/shapes/shape_context.h"
#include "ops/math/matmul.h"

namespace sardonyx::ops {
namespace {

// The pass has checked the types, and the shapes of the scales and zero points.
void infer(const QuantizedProduct& op, ShapeContext& node) {
  const Port weights = node.input(QuantizedProduct::kWeights);
  node.output(0).unify_type(op.result_type);
  if (op.conv) {
    unify_convolution(*op.conv, node, weights, node.input(QuantizedProduct::kBias));
  } else {
    unify_product(node, node.input(QuantizedProduct::kInput), weights);
  }
}

}  // namespace

std::shared_ptr<const Operation> make_operation(const QuantizedProduct& product) {
  return std::make_shared<OperationWith<QuantizedProduct>>(QuantizedProduct::kName, OperatorTraits(), product,
                                                           infer);
}

}  // namespace sardonyx::ops
