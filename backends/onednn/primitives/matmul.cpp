// Products of any two operands, by oneDNN.
#include "backends/onednn/primitives/post_ops.h"
#include "backends/onednn/primitives/primitives.h"
#include "core/indexing/broadcast.h"

namespace sardonyx::onednn {
namespace {

dnnl::memory::desc describe_matrices(Shape batch, int64_t rows, int64_t columns, bool is_transposed) {
  batch.insert(batch.end(), {rows, columns});
  Shape strides = strides_of(batch);
  if (is_transposed) std::ranges::copy(Shape{1, rows}, strides.end() - 2);
  return {batch, dnnl::memory::data_type::f32, strides};
}

// A vector, as in attention pooling, is a matrix of one row or column.
bool try_with_vector(Planner& planner, const Product& product) {
  const Node& node = *product.anchor.nodes.front();
  const MatMulShape& shape = product.shape;
  if (!node.is("MatMul")) return false;
  const int64_t batch = element_count(shape.batch);
  if (!fits_descriptor(Shape{batch, shape.rows, shape.depth, shape.columns})) return false;
  const auto left_layout = describe({1, shape.rows, shape.depth}, Layout::RowMajor);
  const auto right_layout = describe({batch, shape.depth, shape.columns}, Layout::RowMajor);
  const auto describe_matmul = [&](const dnnl::primitive_attr& attributes) {
    return dnnl::matmul::primitive_desc(engine(), left_layout, right_layout,
                                        describe({batch, shape.rows, shape.columns}, Layout::RowMajor),
                                        attributes,
                                        /*allow_empty=*/true);
  };
  const auto descriptor = fast_descriptor({multiplications(shape.result, shape.depth), describe_matmul});
  if (!descriptor) return false;

  Claim claim{.nodes = {&node}, .outputs = {{node.outputs[0]}}};
  Primitive primitive(*descriptor, claim);
  primitive.read_input(DNNL_ARG_SRC, left_layout, add_input(claim, {node.inputs[0]}));
  primitive.read_input(DNNL_ARG_WEIGHTS, right_layout, add_input(claim, {node.inputs[1]}));
  claim.run = std::move(primitive);
  planner.add(std::move(claim));
  return true;
}

}  // namespace

bool try_primitive(Planner& planner, Product product) {
  const MatMulShape& shape = product.shape;
  const Shape& left = planner.shape(product.left);
  const Shape& right = planner.shape(product.right);
  if (left.size() < 2 || right.size() < 2) return try_with_vector(planner, product);
  if (!fits_descriptor(shape.result) || !fits_descriptor(left) || !fits_descriptor(right)) {
    return false;
  }

  // Post-ops need the result in its own shape, so the batch is not folded into the rows here.
  const auto batch_rank = static_cast<int>(shape.result.size()) - 2;
  const auto batch_of = [&](ShapeView operand) {
    return align_trailing(operand.first(operand.size() - 2), batch_rank);
  };
  const auto left_layout =
      describe_matrices(batch_of(left), shape.result[batch_rank], shape.depth, product.left_is_transposed);
  const auto right_layout =
      describe_matrices(batch_of(right), shape.depth, shape.columns, product.right_is_transposed);
  const auto describe_matmul = [&](const dnnl::primitive_attr& attributes) {
    return dnnl::matmul::primitive_desc(engine(), left_layout, right_layout,
                                        describe(shape.result, Layout::RowMajor), attributes,
                                        /*allow_empty=*/true);
  };
  const auto composition =
      compose(planner, std::move(product.anchor), Layout::RowMajor,
              {multiplications(shape.result, shape.depth), describe_matmul, primitives_may_round(planner)});
  if (!composition) return false;

  Claim claim;
  Primitive primitive = instantiate(planner, *composition, Layout::RowMajor, claim);
  primitive.read_input(DNNL_ARG_SRC, left_layout, add_input(claim, {product.left}));
  primitive.read_input(DNNL_ARG_WEIGHTS, right_layout, add_input(claim, {product.right}));
  add_claim(planner, *composition, std::move(primitive), std::move(claim));
  return true;
}

}  // namespace sardonyx::onednn
