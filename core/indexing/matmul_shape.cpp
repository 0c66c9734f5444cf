#include "core/indexing/matmul_shape.h"

#include "core/error.h"
#include "core/indexing/broadcast.h"

namespace sardonyx {
namespace {

ShapeView batch_of(ShapeView operand) { return operand.first(operand.size() > 2 ? operand.size() - 2 : 0); }

[[noreturn]] void cannot_multiply(ShapeView left, ShapeView right, std::string_view why) {
  invalid_input("cannot multiply {} by {}: {}", to_string(left), to_string(right), why);
}

MatMulKind kind_of(ShapeView left, ShapeView right, const MatMulShape& shape) {
  if (left.size() == 1) return right.size() == 1 ? MatMulKind::VectorVector : MatMulKind::VectorMatrix;
  if (right.size() == 1) return MatMulKind::MatrixVector;
  if (element_count(shape.right_batch) == 1) return MatMulKind::SharedRight;
  return shape.left_batch == shape.right_batch ? MatMulKind::EqualBatches : MatMulKind::BroadcastBatches;
}

}  // namespace

MatMulShape classify_matmul(ShapeView left, ShapeView right) {
  if (left.empty() || right.empty()) cannot_multiply(left, right, "MatMul takes no scalars");
  const bool has_rows = left.size() > 1;
  const bool has_columns = right.size() > 1;

  MatMulShape shape{};
  shape.rows = has_rows ? left[left.size() - 2] : 1;
  shape.depth = left.back();
  shape.columns = has_columns ? right.back() : 1;
  if (right[right.size() - (has_columns ? 2 : 1)] != shape.depth) {
    cannot_multiply(left, right, "the inner sizes differ");
  }
  try {
    shape.batch = broadcast_shapes(batch_of(left), batch_of(right));
  } catch (const Error&) {
    cannot_multiply(left, right, "the batch axes do not broadcast");
  }
  const auto batch_rank = static_cast<int>(shape.batch.size());
  shape.left_batch = align_trailing(batch_of(left), batch_rank);
  shape.right_batch = align_trailing(batch_of(right), batch_rank);
  shape.kind = kind_of(left, right, shape);

  shape.result = shape.batch;
  if (has_rows) shape.result.push_back(shape.rows);
  if (has_columns) shape.result.push_back(shape.columns);

  if (element_count(shape.right_batch) == 1) {
    shape.rows = checked_multiply(shape.rows, element_count(shape.batch));
    shape.batch = shape.left_batch = shape.right_batch = {};
  }
  return shape;
}

}  // namespace sardonyx
