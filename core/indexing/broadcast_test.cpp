#include "core/indexing/broadcast.h"

#include "conformance/test_support.h"
#include "core/error.h"
#include "core/indexing/matmul_shape.h"

namespace sardonyx::test {
namespace {

TEST(Broadcast, Multidirectional) {
  EXPECT_EQ(broadcast_shapes(Shape{2, 1, 2}, Shape{3, 1}), (Shape{2, 3, 2}));
  EXPECT_EQ(broadcast_shapes(Shape{3, 1}, Shape{2, 1, 2}), (Shape{2, 3, 2}));
  EXPECT_EQ(broadcast_shapes(Shape{1}, Shape{0}), Shape{0});
  EXPECT_EQ(broadcast_shapes(Shape{}, Shape{}), Shape{});
  EXPECT_TRUE(
      fails_with("cannot broadcast [2, 3] with [4]", [] { broadcast_shapes(Shape{2, 3}, Shape{4}); }));
}

TEST(Broadcast, UnidirectionalNeverEnlarges) {
  EXPECT_TRUE(broadcasts_to(Shape{3, 1}, Shape{2, 3, 4}));
  EXPECT_FALSE(broadcasts_to(Shape{3, 4}, Shape{3, 1}));
  EXPECT_FALSE(broadcasts_to(Shape{1, 3}, Shape{3}));
}

TEST(Broadcast, AlignsAtAnAxisOrByAMapping) {
  EXPECT_EQ(align_at_axis(Shape{3, 4}, 4, 1), (Shape{1, 3, 4, 1}));
  EXPECT_EQ(align_to_axes(Shape{2, 5}, 4, std::vector{0, 3}), (Shape{2, 1, 1, 5}));
  EXPECT_TRUE(fails_with("cannot place [3, 4]", [] { align_at_axis(Shape{3, 4}, 4, 3); }));
  EXPECT_TRUE(fails_with("cannot place [2, 5]", [] { align_to_axes(Shape{2, 5}, 4, std::vector{3, 0}); }));
}

TEST(BroadcastPlan, ClassifiesOperands) {
  using enum BroadcastKind;
  const std::pair<Shape, BroadcastKind> cases[] = {
      {{2, 3, 4}, SameShape},     {{}, Scalar},      {{4}, RepeatedOuter}, {{3, 4}, RepeatedOuter},
      {{2, 3, 1}, RepeatedInner}, {{3, 1}, General}, {{2, 1, 4}, General}};
  for (const auto& [operand, kind] : cases) {
    const BroadcastPlan plan(Shape{2, 3, 4}, {{2, 3, 4}, operand});
    EXPECT_EQ(plan.kind(0), SameShape);
    EXPECT_EQ(plan.kind(), kind) << to_string(operand);
  }
  EXPECT_EQ(BroadcastPlan(Shape{2, 1, 3, 4}, {{3, 4}}).shape(), (Shape{2, 12}));
}

TEST(BroadcastPlan, VisitsTheRightElementsOfAnyPartOfTheResult) {
  const Shape result{2, 3, 4, 5};
  for (unsigned pattern = 0; pattern < 16; ++pattern) {
    Shape operand = result;
    for (unsigned axis = 0; axis < 4; ++axis) operand[axis] = (pattern >> axis & 1U) != 0 ? 1 : operand[axis];
    const BroadcastPlan plan(result, {operand});
    int64_t position = 7;
    plan.for_each_run(position, 113, [&](const BroadcastPlan::Run& run) {
      ASSERT_EQ(run.position, position);
      for (int64_t i = 0; i < run.length; ++i, ++position) {
        int64_t offset = 0;
        for (int axis = 0; axis < 4; ++axis)
          offset = offset * operand[axis] + index_at(position, result)[axis] % operand[axis];
        ASSERT_EQ(run.offsets[0] + i * plan.step(0), offset);
      }
    });
    EXPECT_EQ(position, 113);
  }
}

TEST(MatMulShape, ClassifiesEveryKind) {
  using enum MatMulKind;
  const std::tuple<Shape, Shape, MatMulKind, Shape> cases[] = {
      {{4}, {4}, VectorVector, {}},
      {{2, 3, 4}, {4}, MatrixVector, {2, 3}},
      {{4}, {2, 4, 5}, VectorMatrix, {2, 5}},
      {{2, 3, 4}, {4, 5}, SharedRight, {2, 3, 5}},
      {{2, 3, 4}, {2, 4, 5}, EqualBatches, {2, 3, 5}},
      {{2, 1, 3, 4}, {6, 4, 5}, BroadcastBatches, {2, 6, 3, 5}}};
  for (const auto& [left, right, kind, result] : cases) {
    EXPECT_EQ(classify_matmul(left, right).kind, kind);
    EXPECT_EQ(classify_matmul(left, right).result, result);
  }
  EXPECT_EQ(classify_matmul(Shape{2, 3, 4}, Shape{1, 4, 5}).rows, 6);
  EXPECT_TRUE(fails_with("[3, 4] by [5, 6]", [] { classify_matmul(Shape{3, 4}, Shape{5, 6}); }));
  EXPECT_TRUE(fails_with("batch axes", [] { classify_matmul(Shape{2, 3, 4}, Shape{3, 4, 6}); }));
}

}  // namespace
}  // namespace sardonyx::test
