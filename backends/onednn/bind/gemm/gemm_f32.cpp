// MatMul and Gemm.
#include <cmath>

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/bind/gemm/packed_weights.h"
#include "backends/onednn/primitives/primitives.h"
#include "core/indexing/broadcast.h"
#include "core/indexing/matmul_shape.h"
#include "ops/math/matmul.h"

namespace sardonyx::onednn {
namespace {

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
  const MatMulShape& shape = product.shape;
  const Weights weights =
      packed_weights(planner, product.right, {shape.depth, shape.columns, product.right_is_transposed},
                     product.left, shape.rows);
  claim_product_with(planner, product.left, weights, std::move(product.anchor), "packed_product");
}

// For one matrix times another, where oneDNN has no kernel.
void claim_packing_on_each_run(Planner& planner, Product product) {
  const Panels panels(product.shape.depth, product.shape.columns);
  const int64_t rows = product.shape.rows;
  const bool turns_left = product.left_is_transposed, turns_right = product.right_is_transposed;
  Claim claim{.inputs = {{product.left}, {product.right}},
              .kernel = simd::kernel_name("packed_product"),
              .scratch_bytes = (panels.size() + (turns_left ? rows * panels.k : 0)) * sizeof(float)};
  Epilogue epilogue = fuse_epilogue(claim, planner, std::move(product.anchor), {.columns = panels.n});
  epilogue.split_off_tile_epilogue();
  claim.run = [=, epilogue = std::move(epilogue)](const KernelCall& call) {
    float *packed = scratch_floats(call), *turned = packed + panels.size();
    pack_matrix({{input_floats(call, 1), turns_right ? panels.k : panels.n}, turns_right}, panels, packed);
    if (turns_left) transpose_matrices(input_floats(call, 0), turned, 1, panels.k, rows);
    const OutputRows output{call, epilogue, panels.n, 0};
    Weights{packed, panels}.multiply(
        output.product({turns_left ? turned : input_floats(call, 0), panels.k}, rows), output);
  };
  planner.add(std::move(claim));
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
  const bool is_one_product = product.shape.batch.empty();
  if (is_one_product && planner.graph().is_weight(product.right) && !product.left_is_transposed)
    return claim_with_weights(planner, std::move(product));
  if (try_primitive(planner, product)) return;
  if (is_one_product && planner.shape(product.right).size() == 2)
    return claim_packing_on_each_run(planner, std::move(product));
  planner.refuse(node, "oneDNN has no fast kernel for these shapes");
}

}  // namespace sardonyx::onednn
