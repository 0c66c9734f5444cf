// MatMul and Gemm.
#include <cmath>

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/kernels/gemm/gemm.h"
#include "backends/onednn/primitives/post_ops.h"
#include "core/indexing/broadcast.h"
#include "core/indexing/matmul_shape.h"
#include "ops/math/matmul.h"

namespace sardonyx::onednn {
namespace {

struct Product {
  ValueId left;
  ValueId right;
  bool left_is_transposed = false;
  bool right_is_transposed = false;
  MatMulShape shape;
  /// Gemm's alpha and C.
  Stage anchor;
};

Product describe_product(const Planner& planner, const Node& node) {
  Product product{.left = node.inputs[0], .right = node.inputs[1], .anchor = {{}, {&node}, node.outputs[0]}};
  Shape left = planner.shape(product.left);
  Shape right = planner.shape(product.right);
  if (node.is("Gemm")) {
    const auto& op = node.op->as<ops::Gemm>();
    const float alpha = op.alpha, beta = op.beta;
    product.left_is_transposed = op.transpose_a;
    product.right_is_transposed = op.transpose_b;
    if (op.transpose_a) std::swap(left[0], left[1]);
    if (op.transpose_b) std::swap(right[0], right[1]);
    // alpha AB + beta C is (alpha / beta AB + C) beta, which needs no pass over C of its own.
    const bool adds = node.input(2) != kAbsent && beta != 0;
    const float first_factor = adds ? alpha / beta : alpha;
    auto& post_ops = product.anchor.post_ops;
    if (first_factor != 1) post_ops.push_back({{ElementOp::Mul, first_factor}});
    if (adds)
      post_ops.push_back(
          post_op_with(planner, ElementOp::Add, node.inputs[2], planner.shape(node.outputs[0])));
    if (adds && beta != 1) post_ops.push_back({{ElementOp::Mul, beta}});
  }
  product.shape = classify_matmul(left, right);
  return product;
}

void claim_with_weights(Planner& planner, Product product) {
  const Panels panels(product.shape.depth, product.shape.columns);
  PackedWeights weights{packed_matrices(planner, product.right, product.right_is_transposed, panels), panels};
  weights.skip_zeros_of(planner, product.left, product.right, product.shape.rows);

  Claim claim{.inputs = {{product.left}}, .kernel = simd::kernel_name("packed_product")};
  Epilogue epilogue = fuse_epilogue(claim, planner, std::move(product.anchor), {.columns = panels.columns});
  epilogue.split_off_tile_epilogue();
  claim.may_overwrite = epilogue.residual_input();
  claim.run = [=, rows = product.shape.rows, epilogue = std::move(epilogue)](const KernelCall& call) {
    multiply_into_output(call, {input_floats(call, 0), panels.depth}, 0, rows, weights, epilogue);
  };
  planner.add(std::move(claim));
}

dnnl::memory::desc describe_matrices(Shape batch, int64_t rows, int64_t columns, bool is_transposed) {
  batch.insert(batch.end(), {rows, columns});
  Shape strides = strides_of(batch);
  if (is_transposed) std::ranges::copy(Shape{1, rows}, strides.end() - 2);
  return {batch, dnnl::memory::data_type::f32, strides};
}

void claim_with_primitive(Planner& planner, const Node& node, Product product) {
  const MatMulShape& shape = product.shape;
  const Shape& left = planner.shape(product.left);
  const Shape& right = planner.shape(product.right);
  if (left.size() < 2 || right.size() < 2) return planner.refuse(node, "an operand is a vector");
  if (!fits_descriptor(shape.result) || !fits_descriptor(left) || !fits_descriptor(right)) {
    return planner.refuse(node, "its tensors are too large for oneDNN");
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
  const auto composition = compose(planner, std::move(product.anchor), Layout::RowMajor,
                                   {multiplications(shape.result, shape.depth), describe_matmul});
  if (!composition) return planner.refuse(node, "oneDNN has no fast kernel for these shapes");

  Claim claim;
  Primitive primitive = instantiate(planner, *composition, Layout::RowMajor, claim);
  primitive.read_input(DNNL_ARG_SRC, left_layout, add_input(claim, {product.left}));
  primitive.read_input(DNNL_ARG_WEIGHTS, right_layout, add_input(claim, {product.right}));
  add_claim(planner, *composition, std::move(primitive), std::move(claim));
}

}  // namespace

void claim_product(Planner& planner, const Node& node) {
  if (node.is("Gemm")) {
    // Dividing by it, as `describe_product` does, must not come near overflow.
    const auto& op = node.op->as<ops::Gemm>();
    const float beta = std::abs(op.beta);
    if (beta != 0 && (beta < 1e-4F || beta > 1e4F || !std::isfinite(op.alpha / beta)))
      return planner.refuse(node, "its alpha or beta is extreme");
    if (op.transpose_a && planner.shape(node.inputs[0]).size() != 2)
      return planner.refuse(node, "it transposes an operand that is not one matrix");
  }
  Product product = describe_product(planner, node);
  if (planner.graph().is_weight(product.right) && product.shape.batch.empty() &&
      !product.left_is_transposed) {
    claim_with_weights(planner, std::move(product));
  } else {
    claim_with_primitive(planner, node, std::move(product));
  }
}

}  // namespace sardonyx::onednn
