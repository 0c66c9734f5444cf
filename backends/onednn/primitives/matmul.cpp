// MatMul with a vector for an operand, as in attention pooling. oneDNN takes it as a matrix of one row or
// column.
#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/primitives/primitive.h"
#include "core/indexing/matmul_shape.h"

namespace sardonyx::onednn {

void claim_matmul(Planner& planner, const Node& node) {
  const Shape& left = planner.shape(node.inputs[0]);
  const Shape& right = planner.shape(node.inputs[1]);
  const bool is_packed = planner.graph().is_weight(node.inputs[1]) && right.size() <= 2;
  const MatMulShape shape = classify_matmul(left, right);
  using enum MatMulKind;
  const bool has_vector =
      shape.kind == VectorVector || shape.kind == MatrixVector || shape.kind == VectorMatrix;
  if (is_packed || !has_vector) return claim_product(planner, node);

  const int64_t batch = element_count(shape.batch);
  if (!fits_descriptor(Shape{batch, shape.rows, shape.depth, shape.columns}))
    return planner.refuse(node, "its tensors are too large for oneDNN");
  const auto left_layout = describe({1, shape.rows, shape.depth}, Layout::RowMajor);
  const auto right_layout = describe({batch, shape.depth, shape.columns}, Layout::RowMajor);
  const auto describe_matmul = [&](const dnnl::primitive_attr& attributes) {
    return dnnl::matmul::primitive_desc(engine(), left_layout, right_layout,
                                        describe({batch, shape.rows, shape.columns}, Layout::RowMajor),
                                        attributes,
                                        /*allow_empty=*/true);
  };
  const auto descriptor = fast_descriptor({multiplications(shape.result, shape.depth), describe_matmul});
  if (!descriptor) return planner.refuse(node, "oneDNN has no fast kernel for these shapes");

  Claim claim{.nodes = {&node}, .outputs = {{node.outputs[0]}}};
  Primitive primitive(*descriptor, claim);
  primitive.read_input(DNNL_ARG_SRC, left_layout, add_input(claim, {node.inputs[0]}));
  primitive.read_input(DNNL_ARG_WEIGHTS, right_layout, add_input(claim, {node.inputs[1]}));
  claim.run = std::move(primitive);
  planner.add(std::move(claim));
}

}  // namespace sardonyx::onednn
