// Operators that move elements, and sizes that are computed while the graph runs.
#include <algorithm>
#include <numeric>

#include "ops/extensions/nchwc.h"
#include "tools/random_graphs/motifs.h"

namespace sardonyx::random_graphs {
namespace {

using enum ElementType;

int64_t axis_of(Draft& draft, ValueId x) { return draft.dice.between(0, draft.rank(x) - 1); }

// Often one that a fast kernel has left with its channels last.
ValueId image(Draft& draft) {
  const ValueId x = draft.filled(4, 4);
  if (draft.dice.coin()) return x;
  return draft.node("Conv", {x, draft.weights({draft.dice.pick({4, 6, 12}), draft.shape(x)[1], 1, 1})});
}

/// The same, or else any value with an axis.
ValueId movable(Draft& draft) { return draft.dice.chance(0.3) ? image(draft) : draft.any(1, 4); }

ValueId transpose(Draft& draft) {
  const ValueId x = draft.dice.chance(0.3) ? image(draft) : draft.any(2);
  Ints order(draft.rank(x));
  std::iota(order.begin(), order.end(), 0);
  if (draft.dice.chance(0.3)) {  // To or from channels last.
    std::rotate(order.begin() + 1, draft.dice.coin() ? order.begin() + 2 : order.end() - 1, order.end());
  } else {
    for (int64_t& axis : order) std::swap(axis, order[axis_of(draft, x)]);
  }
  return draft.node("Transpose", {x}, {{"perm", order}});
}

ValueId view(Draft& draft) {
  Dice& dice = draft.dice;
  const ValueId x = movable(draft);
  Shape shape = draft.shape(x);
  const int64_t axis = axis_of(draft, x);
  if (shape[axis] == 1 && dice.coin()) return draft.node_with_list(1, "Squeeze", x, "axes", {axis}, 13)[0];
  if (dice.chance(0.25))
    return draft.node_with_list(1, "Unsqueeze", x, "axes", {dice.pick({axis, int64_t{-1}})}, 13)[0];
  if (dice.chance(0.25)) return draft.node("Flatten", {x}, {{"axis", axis}});
  if (axis > 0 && dice.coin()) {
    shape[axis - 1] *= shape[axis];
    shape.erase(shape.begin() + axis);
  } else {
    const int64_t factor = std::gcd(shape[axis], dice.pick<int64_t>({2, 3, 4}));
    shape[axis] /= factor;
    shape.insert(shape.begin() + axis, factor);
  }
  return draft.reshape(x, shape);
}

ValueId concatenate(Draft& draft) {
  Dice& dice = draft.dice;
  std::vector inputs{movable(draft)};
  Shape shape = draft.shape(inputs[0]);
  const int64_t axis = axis_of(draft, inputs[0]);
  for (int64_t count = dice.between(0, 2); count > 0; --count) {
    const ValueId found = draft.find([&](const Shape& other) { return other == shape; });
    shape[axis] = dice.between(0, 4);
    inputs.push_back(found != kAbsent ? found : draft.data(shape));
  }
  return draft.node("Concat", inputs, {{"axis", axis}});
}

ValueId split(Draft& draft) {
  const ValueId x = movable(draft);
  const int64_t axis = axis_of(draft, x), size = draft.shape(x)[axis], first = draft.dice.between(0, size);
  return draft.dice.one_of(
      draft.node_with_list(2, "Split", x, "split", {first, size - first}, 13, {{"axis", axis}}));
}

ValueId slice(Draft& draft) {
  Dice& dice = draft.dice;
  const ValueId x = movable(draft);
  const int64_t axis = axis_of(draft, x), size = draft.shape(x)[axis], step = dice.pick({1, 1, 2, -1, -2});
  const int64_t low = dice.between(0, size / 2),
                high = dice.pick<int64_t>({size, size + 5, -1, size / 2 + 1});
  return draft.node("Slice", {x, draft.integers({step > 0 ? low : high}),
                              draft.integers({step > 0 ? high : low - 1 - size}), draft.integers({axis}),
                              draft.integers({step})});
}

ValueId gather(Draft& draft) {
  Dice& dice = draft.dice;
  const ValueId x =
      dice.chance(0.3) ? draft.weights({dice.between(1, 30), dice.between(1, 20)}) : draft.filled(2, 4);
  const int64_t axis = axis_of(draft, x);
  const auto size = static_cast<double>(draft.shape(x)[axis]);
  Shape shape(dice.between(0, 2));
  for (int64_t& count : shape) count = dice.pick({1, 2, 3, 7});
  if (size == 0) return x;
  const Tensor indices = draft.random_tensor(dice.pick({Int64, Int32}), shape, -size, size - 1);
  return draft.node("Gather", {x, dice.coin() ? draft.input(indices) : draft.constant(indices)},
                    {{"axis", axis}});
}

ValueId pad(Draft& draft) {
  Dice& dice = draft.dice;
  const ValueId x = movable(draft);
  const Shape shape = draft.shape(x);
  const bool is_empty = element_count(shape) == 0;
  const std::string mode =
      is_empty ? "constant"
               : dice.pick({"constant", "edge", "reflect", draft.opset >= 19 ? "wrap" : "constant"});
  Ints pads(2 * shape.size());
  for (std::size_t i = 0; i < pads.size(); ++i) {
    const int64_t size = shape[i % shape.size()];
    if (dice.coin())
      pads[i] = mode == "constant" ? dice.between(size > 2 ? -1 : 0, 2)
                                   : dice.between(0, std::min<int64_t>(size - 1, 2));
  }
  return draft.node("Pad", {x, draft.integers(pads), dice.coin() ? draft.number(0.25) : kAbsent},
                    {{"mode", mode}});
}

ValueId resize(Draft& draft) {
  Dice& dice = draft.dice;
  const ValueId x = image(draft);
  const auto scale = [&](int axis) {
    return draft.shape(x)[axis] > 3 ? dice.pick({0.5F, 1.F, 2.F}) : dice.pick({1.F, 2.F, 3.F});
  };
  return draft.node(
      "Resize", {x, kAbsent, draft.parameter(Tensor({4}, Floats{1, 1, scale(2), scale(3)}))},
      {{"mode", dice.pick({"nearest", "nearest", "linear", "linear", "cubic"})},
       {"coordinate_transformation_mode", dice.pick({"half_pixel", "asymmetric", "pytorch_half_pixel"})}});
}

ValueId depth_and_space(Draft& draft) {
  Dice& dice = draft.dice;
  const ValueId x = image(draft);
  const Shape shape = draft.shape(x);
  if (shape[1] % 4 == 0)
    return draft.node("DepthToSpace", {x}, {{"blocksize", 2}, {"mode", dice.pick({"DCR", "CRD"})}});
  return shape[2] % 2 == 0 && shape[3] % 2 == 0 ? draft.node("SpaceToDepth", {x}, {{"blocksize", 2}}) : x;
}

ValueId shuffle_channels(Draft& draft) {
  const ValueId x = image(draft);
  const Shape shape = draft.shape(x);
  const int64_t groups = std::gcd(shape[1], draft.dice.pick<int64_t>({2, 3, 4}));
  const ValueId grouped = draft.reshape(x, {shape[0], groups, shape[1] / groups, shape[2], shape[3]});
  const ValueId swapped = draft.node("Transpose", {grouped},
                                     {{"perm", draft.slips() ? Ints{0, 2, 1, 4, 3} : Ints{0, 2, 1, 3, 4}}});
  return draft.reshape(swapped, draft.slips() ? Shape{shape[0], shape[2], shape[1], shape[3]} : shape);
}

// As exporters write `x.view(x.shape[0], -1)` and its kin.
ValueId computed_shape(Draft& draft) {
  Dice& dice = draft.dice;
  const ValueId x = movable(draft), sizes = draft.node("Shape", {x});
  const int64_t axis = axis_of(draft, x);
  const ValueId size = draft.node("Gather", {sizes, draft.integers({axis})});
  switch (dice.between(0, 5)) {
    case 4: {
      // Each size stays on its axis, or two change places.
      std::vector<ValueId> parts;
      parts.reserve(draft.rank(x) + 1);
      for (int64_t i = 0; i < draft.rank(x); ++i)
        parts.push_back(draft.node("Gather", {sizes, draft.integers({i})}));
      if (draft.slips()) std::swap(parts.front(), parts.back());
      parts.push_back(draft.integers({1}));
      const Attributes zeros = draft.opset >= 14 ? Attributes{{"allowzero", 1}} : Attributes();
      if (zeros.empty() && element_count(draft.shape(x)) == 0) return x;
      return draft.node("Reshape", {x, draft.node("Concat", parts, {{"axis", 0}})}, zeros);
    }
    case 0: return draft.node("Add", {x, draft.node("ConstantOfShape", {sizes})});
    case 1:
      return draft.node("Expand", {x, draft.node("Concat", {draft.integers({2}), sizes}, {{"axis", 0}})});
    case 2: {
      const ValueId end = draft.node(dice.pick({"Div", "Sub", "Mod"}), {size, draft.integers({2})});
      return draft.node("Slice", {x, draft.integers({0}), end, draft.integers({axis})});
    }
    case 3: {
      const auto scalar = [&](int64_t number) { return draft.constant(Tensor(Shape{}, Ints{number})); };
      return draft.cast(draft.node("Range", {scalar(0), draft.reshape(size, {}), scalar(dice.between(1, 3))}),
                        Float32);
    }
    default:
      if (element_count(draft.shape(x)) == 0) return x;
      return draft.node("Reshape", {x, draft.node("Concat", {size, draft.integers({-1})}, {{"axis", 0}})});
  }
}

// Planning stops at these, and resumes after them.
ValueId size_from_data(Draft& draft) {
  Dice& dice = draft.dice;
  const ValueId x = movable(draft);
  const int64_t axis = axis_of(draft, x), size = draft.shape(x)[axis];
  if (size > 0 && dice.chance(0.3)) {
    const ValueId count = draft.fixed_input(Tensor({1}, Ints{dice.between(1, size)}));
    return draft.node_with_outputs(2, "TopK", {x, count}, {{"axis", axis}})[0];
  }
  const ValueId kept = draft.input(draft.random_tensor(Bool, {size}, 0, 1));
  if (dice.coin()) return draft.node("Compress", {x, kept}, {{"axis", axis}});
  const ValueId indices =
      draft.node_with_list(1, "Squeeze", draft.node("NonZero", {kept}), "axes", {0}, 13)[0];
  return draft.node("Gather", {x, indices}, {{"axis", axis}});
}

// What the operators on ONNX Runtime's blocked images stand for.
ValueId blocked_image(Draft& draft) {
  Dice& dice = draft.dice;
  const auto block = [&](ValueId x) { return draft.node("com.microsoft.nchwc.ReorderInput", {x}); };
  const auto unblock = [&](ValueId x) { return draft.node("com.microsoft.nchwc.ReorderOutput", {x}); };
  ValueId x = draft.data({draft.random_size(), ops::nchwc_block() * dice.between(1, 3), dice.between(2, 8),
                          dice.between(2, 12)});
  x = unblock(dice.chance(0.3) ? block(x) : x);
  if (dice.chance(0.3)) {
    x = draft.node(dice.pick({"GlobalMaxPool", "GlobalAveragePool"}), {x});
  } else if (dice.coin()) {
    x = draft.node(dice.pick({"MaxPool", "AveragePool"}), {x},
                   {{"kernel_shape", Ints{2, dice.between(1, 2)}}, {"strides", Ints{1, dice.between(1, 2)}}});
  } else {
    const Floats scales{1, draft.slips() ? 2.F : 1.F, 2, dice.pick({1.F, 3.F})};
    x = draft.node("Resize", {x, kAbsent, draft.parameter(Tensor({4}, scales))},
                   {{"mode", dice.pick({"nearest", "linear"})}});
  }
  return dice.chance(0.3) ? unblock(block(x)) : block(x);
}

}  // namespace

std::vector<Motif> movement_motifs() {
  return {{transpose, 4},
          {view, 5},
          {concatenate, 3},
          {split, 2},
          {slice, 2},
          {gather, 3},
          {pad, 2},
          {resize, 2.5, 13},
          {depth_and_space, 2},
          {shuffle_channels, 1.5},
          {blocked_image, 0.7, 13},
          {computed_shape, 3},
          {size_from_data, 2}};
}

}  // namespace sardonyx::random_graphs
