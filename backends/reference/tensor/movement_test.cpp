// What the conformance suite leaves out for the operators that move elements.
#include <complex>
#include <limits>

#include "conformance/test_support.h"

namespace sardonyx::test {
namespace {

constexpr int64_t kMax = std::numeric_limits<int64_t>::max();
constexpr int64_t kMin = std::numeric_limits<int64_t>::min();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

Tensor scalar(int64_t value) { return i64({}, {value}); }
Tensor floats(const std::vector<double>& values) { return f32({std::ssize(values)}, values); }

template <class... Inputs>
testing::AssertionResult refuses(std::string_view text, const Op& op, const Inputs&... inputs) {
  return fails_with(text, [&] { op(inputs...); });
}

TEST(ReshapeKernels, ReadOldAttributes) {
  EXPECT_TRUE(close(Op("Reshape", {{"shape", Ints{0, -1}}}).opset(1)(ramp({2, 3, 2})), ramp({2, 6})));
  EXPECT_TRUE(close(Op("Squeeze", {{"axes", Ints{-1}}}).opset(11)(ramp({1, 3, 1})), ramp({1, 3})));
  EXPECT_TRUE(close(Op("Unsqueeze", {{"axes", Ints{2, 0}}}).opset(1)(ramp({3})), ramp({1, 3, 1})));
}

TEST(ReshapeKernels, HandleEmptyTensorsAndLists) {
  EXPECT_TRUE(close(Op("Reshape")(ramp({0, 2, 3}), ints({0, -1})), ramp({0, 6})));
  EXPECT_TRUE(close(Op("Reshape")(ramp({0, 6}), ints({-1, 4})), ramp({0, 4})));
  EXPECT_TRUE(close(Op("Reshape")(ramp({1, 1}), ints({})), ramp({})));
  EXPECT_TRUE(close(Op("Squeeze")(ramp({1, 2}), ints({})), ramp({1, 2})));
  EXPECT_TRUE(close(Op("Shape", {{"start", 2}, {"end", 1}})(ramp({1, 2, 3})), ints({})));
}

TEST(ReshapeKernels, RefuseBadTargets) {
  const Op reshape("Reshape");
  const Tensor x = ramp({2, 3});
  EXPECT_TRUE(refuses("element count", reshape, x, ints({4, -1})));
  EXPECT_TRUE(refuses("element count", reshape, x, ints({7})));
  EXPECT_TRUE(refuses("more than one -1", reshape, x, ints({-1, -1})));
  EXPECT_TRUE(refuses("below -1", reshape, x, ints({-2, -3})));
  EXPECT_TRUE(refuses("copies axis 2", reshape, x, ints({2, 3, 0})));
  EXPECT_TRUE(refuses("overflows", reshape, x, ints({kMax, kMax})));
  EXPECT_TRUE(refuses("both a 0 and a -1", Op("Reshape", {{"allowzero", 1}}), ramp({0}), ints({0, -1})));
  EXPECT_TRUE(refuses("has size 1", Op("Squeeze"), x, ints({0})));
  EXPECT_TRUE(refuses("twice", Op("Unsqueeze"), x, ints({0, -4})));
}

TEST(GeneratorKernels, ConstantTakesEveryForm) {
  EXPECT_TRUE(close(Op("Constant", {{"value_int", 3}})(), scalar(3)));
  EXPECT_TRUE(close(Op("Constant", {{"value_ints", Ints{}}})(), ints({})));
  EXPECT_TRUE(close(Op("Constant", {{"value_float", 0.5F}})(), f32({}, {0.5})));
  EXPECT_TRUE(close(Op("Constant", {{"value_floats", Floats{1, 2}}})(), ramp({2})));
  EXPECT_TRUE(close(Op("Constant", {{"value_string", "a"}})(), strings({}, {"a"})));
  EXPECT_TRUE(close(Op("Constant", {{"value_strings", Strings{"a", "b"}}})(), strings({2}, {"a", "b"})));
  EXPECT_TRUE(refuses("exactly one", Op("Constant", {{"value_int", 3}, {"value_float", 1.0F}})));
}

TEST(GeneratorKernels, RangeIsExactAndChecked) {
  const Op range("Range");
  EXPECT_TRUE(close(range(scalar(kMax - 3), scalar(kMax), scalar(2)), ints({kMax - 3, kMax - 1})));
  EXPECT_TRUE(close(range(scalar(1), scalar(5001), scalar(1)), Op("Cast", {{"to", 7}})(ramp({5000}))));
  EXPECT_TRUE(close(range(f32({}, {3}), f32({}, {1}), f32({}, {1})), floats({})));
  EXPECT_TRUE(refuses("must not be 0", range, scalar(0), scalar(1), scalar(0)));
  EXPECT_TRUE(refuses("cannot cover", range, f32({}, {0}), f32({}, {kNan}), f32({}, {1})));
}

TEST(GeneratorKernels, LeaveOutWhatIsOutOfRange) {
  const Tensor indices = ints({-1, 2}), values = strings({2}, {"off", "on"});
  EXPECT_TRUE(close(Op("OneHot")(indices, scalar(2), values), strings({2, 2}, {"off", "on", "off", "off"})));
  EXPECT_TRUE(close(Op("OneHot").opset(9)(indices, scalar(2), values), strings({2, 2}, Strings(4, "off"))));
  EXPECT_TRUE(close(Op("EyeLike", {{"k", kMin}})(ramp({1, 2})), f32({1, 2}, {0, 0})));
  EXPECT_TRUE(refuses("negative", Op("ConstantOfShape"), ints({2, -1})));
}

TEST(SlicingKernels, SliceClampsAsSpecified) {
  const auto slice = [](int64_t start, int64_t end, int64_t step) {
    return Op("Slice")(ramp({5}), ints({start}), ints({end}), Value(), ints({step}));
  };
  EXPECT_TRUE(close(slice(-1, kMax, -1), floats({})));
  EXPECT_TRUE(close(slice(kMax, kMin, -2), floats({5, 3, 1})));
  EXPECT_TRUE(close(slice(-40, kMin, -1), floats({1})));
  EXPECT_TRUE(close(slice(kMin, kMax, kMax), floats({1})));
  EXPECT_TRUE(close(slice(kMax, kMin, kMin), floats({5})));
  EXPECT_TRUE(fails_with("step must not be 0", [&] { slice(0, 1, 0); }));
  EXPECT_TRUE(refuses("one length", Op("Slice"), ramp({2, 2}), ints({0, 0}), ints({1})));
}

TEST(SlicingKernels, ReadOldVersions) {
  EXPECT_TRUE(
      close(Op("Slice", {{"starts", Ints{1}}, {"ends", Ints{9}}}).opset(1)(ramp({3})), floats({2, 3})));
  EXPECT_TRUE(close(Op("Concat").opset(1)(ramp({2, 1}), ramp({2, 1})), f32({2, 2}, {1, 1, 2, 2})));
  EXPECT_TRUE(close(Op("Split").opset(1).run({ramp({3}), floats({1, 2})}, 2)[1], floats({2, 3})));
}

TEST(SlicingKernels, RefusePartsThatDoNotFit) {
  EXPECT_TRUE(refuses("one axis only", Op("Concat", {{"axis", 0}}), ramp({1, 2}), ramp({1, 3})));
  EXPECT_TRUE(fails_with("add up", [] { Op("Split").run({ramp({4}), ints({1, 2})}, 2); }));
  EXPECT_TRUE(fails_with("negative", [] { Op("Split").run({ramp({4}), ints({5, -1})}, 2); }));
  EXPECT_TRUE(fails_with("equal parts", [] { Op("Split").opset(13).run({ramp({5})}, 2); }));
}

TEST(RearrangeKernels, MoveEveryType) {
  const Tensor words = strings({2, 2}, {"a", "b", "c", "d"});
  EXPECT_TRUE(close(Op("Transpose")(words), strings({2, 2}, {"a", "c", "b", "d"})));
  EXPECT_TRUE(close(Op("Trilu")(words), strings({2, 2}, {"a", "b", "", "d"})));
  EXPECT_TRUE(close(Op("Trilu")(words, scalar(kMin)), words));
  EXPECT_TRUE(close(Op("Expand")(tensor(ElementType::Int4, {1}, {-3}), ints({2})),
                    tensor(ElementType::Int4, {2}, {-3, -3})));
  EXPECT_TRUE(
      close(Op("Tile").opset(1)(ramp({1, 2}), f32({}, {2}), f32({}, {1})), f32({1, 4}, {1, 2, 1, 2})));
  EXPECT_TRUE(close(Op("Tile")(ramp({1, 2}), ints({0, 2})), ramp({0, 4})));
}

TEST(RearrangeKernels, RefuseBadArguments) {
  EXPECT_TRUE(refuses("each axis", Op("Transpose", {{"perm", Ints{0, 0}}}), ramp({2, 2})));
  EXPECT_TRUE(refuses("negative", Op("Expand"), ramp({1}), ints({-1})));
  EXPECT_TRUE(refuses("divide", Op("SpaceToDepth", {{"blocksize", 2}}), ramp({1, 1, 3, 2})));
  EXPECT_TRUE(refuses("length 3", Op("ReverseSequence"), ramp({2, 1}), ints({3})));
}

TEST(IndexingKernels, CheckEveryIndex) {
  const Tensor x = ramp({2, 2});
  Tensor many(ElementType::Int64, {200, 1});
  many.mutable_data<int64_t>().back() = -3;
  for (const char* name : {"Gather", "GatherElements", "GatherND"}) {
    EXPECT_TRUE(refuses("index -3 is out of range", Op(name), x, many)) << name;
  }
  EXPECT_TRUE(refuses("index -3 is out of range", Op("ScatterElements"), x, many, ramp({200, 1})));
  EXPECT_TRUE(refuses("index -3 is out of range", Op("ScatterND"), x, many, ramp({200, 2})));
  EXPECT_TRUE(refuses("must fit", Op("GatherElements"), x, i64({1, 3}, {0, 0, 0})));
  EXPECT_TRUE(refuses("do not fit", Op("TensorScatter"), ramp({1, 3, 1}), ramp({1, 2, 1}), ints({2})));
}

TEST(IndexingKernels, ReduceInEveryKindOfType) {
  const auto scatter = [](const char* reduction, const Tensor& data, const Tensor& updates) {
    return Op("ScatterElements", {{"reduction", reduction}})(data, ints({0, -1}), updates);
  };
  EXPECT_TRUE(close(scatter("add", ints({kMax}), ints({1, 1})), ints({kMin + 1})));
  EXPECT_TRUE(close(scatter("max", floats({1}), floats({kNan, 2})), floats({kNan})));
  EXPECT_TRUE(close(scatter("none", strings({1}, {"a"}), strings({2}, {"b", "c"})), strings({1}, {"c"})));
  using Complex = std::vector<std::complex<float>>;
  EXPECT_TRUE(close(scatter("mul", {{1}, Complex{{2, 0}}}, {{2}, Complex{{0, 1}, {0, 1}}}),
                    Tensor({1}, Complex{{-2, 0}})));
}

TEST(PaddingKernels, RepeatFurtherThanTheInputReaches) {
  const auto pad = [](const char* mode, const Ints& pads) {
    return Op("Pad", {{"mode", mode}})(ramp({3}), ints(pads));
  };
  EXPECT_TRUE(close(pad("reflect", {5, 0}), floats({2, 1, 2, 3, 2, 1, 2, 3})));
  EXPECT_TRUE(close(pad("wrap", {4, 1}), floats({3, 1, 2, 3, 1, 2, 3, 1})));
  EXPECT_TRUE(close(pad("wrap", {-1, 3}), floats({2, 3, 2, 3, 2})));
  EXPECT_TRUE(close(pad("constant", {-4, 3}), floats({0, 0})));
  EXPECT_TRUE(fails_with("no elements left", [&] { pad("edge", {-3, 1}); }));
  EXPECT_TRUE(fails_with("more than there is", [&] { pad("constant", {-2, -2}); }));
}

TEST(PaddingKernels, ConvertTheOldConstantToTheDatasType) {
  const Op pad = Op("Pad", {{"paddings", Ints{1, 0}}, {"value", 0.5F}}).opset(1);
  EXPECT_TRUE(
      close(pad(tensor(ElementType::Float16, {1}, {2})), tensor(ElementType::Float16, {2}, {0.5, 2})));
}

TEST(SelectionKernels, SortNanLastAndIntegersExactly) {
  EXPECT_TRUE(close(Op("TopK").run({floats({1, kNan, 3, 3}), ints({3})}, 2)[1], ints({1, 2, 3})));
  EXPECT_TRUE(close(Op("TopK").run({ints({kMax - 1, kMax}), ints({1})}, 2)[1], ints({1})));
  EXPECT_TRUE(close(Op("TopK", {{"k", 1}}).opset(1).run({ramp({3})}, 2)[0], floats({3})));
  EXPECT_TRUE(close(Op("Unique")(floats({kNan, 1, kNan, 0})), floats({0, 1, kNan})));
  EXPECT_TRUE(fails_with("K cannot exceed", [] { Op("TopK").run({ramp({3}), ints({4})}, 2); }));
}

TEST(SelectionKernels, HandleStringsScalarsAndNothing) {
  const Tensor words = strings({3}, {"b", "", "b"});
  EXPECT_TRUE(close(Op("Unique", {{"sorted", 0}})(words), strings({2}, {"b", ""})));
  EXPECT_TRUE(close(Op("NonZero")(words), i64({1, 2}, {0, 2})));
  EXPECT_TRUE(close(Op("NonZero")(scalar(7)), i64({0, 1}, {})));
  EXPECT_TRUE(close(Op("NonZero")(ramp({0, 2})), i64({2, 0}, {})));
  EXPECT_TRUE(close(Op("Compress")(words, tensor(ElementType::Bool, {1}, {0})), strings({0}, {})));
  EXPECT_TRUE(refuses("only 3 slices", Op("Compress"), words, tensor(ElementType::Bool, {4}, {0, 0, 0, 1})));
}

TEST(MovementKernels, CheckInputsThatTheOutputShapeDoesNotNeed) {
  EXPECT_TRUE(close(Op("Squeeze")(ramp({1, 1}), ints({1, 0})), ramp({})));
  EXPECT_TRUE(refuses("axis 7", Op("Squeeze"), ramp({1}), ints({7})));
  EXPECT_TRUE(refuses("has size 1", Op("Squeeze"), ramp({0}), ints({0})));
  EXPECT_TRUE(refuses("cannot exceed", Op("TopK"), ramp({0}), ints({3})));
  EXPECT_TRUE(refuses("a step", Op("Slice"), ramp({0}), ints({0}), ints({0}), Value(), ints({0})));
  EXPECT_TRUE(refuses("no axis", Op("Tile").opset(1), ramp({}), scalar(2), scalar(0)));
}

}  // namespace
}  // namespace sardonyx::test
