// Convolutions, products, pooling and recurrent layers.
#include <algorithm>
#include <cmath>

#include "tools/random_graphs/motifs.h"

namespace sardonyx::random_graphs {
namespace {

/// Scaled so that results stay near 1.
ValueId weights_for_sum(Draft& draft, const Shape& shape, int64_t terms) {
  const double bound = 2 / std::sqrt(std::max<double>(static_cast<double>(terms), 4));
  return draft.weights(shape, -bound, bound);
}

Ints kernel_for(Draft& draft, const Shape& input) {
  Ints kernel(input.size() - 2, draft.dice.pick({1, 2, 3, 3, 5}));
  for (std::size_t axis = 0; axis < kernel.size(); ++axis) {
    if (draft.dice.chance(0.15)) kernel[axis] = draft.dice.between(1, 4);
    kernel[axis] = std::min(kernel[axis], input[axis + 2]);
  }
  return kernel;
}

ValueId convolve(Draft& draft, ValueId x, int64_t filters, const Ints& kernel, int64_t groups,
                 Attributes attributes) {
  Shape shape{filters, draft.shape(x)[1] / groups};
  shape.insert(shape.end(), kernel.begin(), kernel.end());
  attributes["group"] = groups;
  return draft.node("Conv",
                    {x, weights_for_sum(draft, shape, element_count(shape) / filters),
                     draft.dice.coin() ? draft.weights({filters}) : kAbsent},
                    std::move(attributes));
}

ValueId pad_image(Draft& draft, ValueId x) {
  const int64_t rank = draft.rank(x);
  Ints pads(2 * rank);
  for (int64_t i = 0; i < 2 * rank; ++i)
    pads[i] = i % rank >= 2 || draft.slips() ? draft.dice.between(0, 2) : 0;
  const ValueId filler = draft.slips() ? draft.number(0.5) : draft.dice.coin() ? draft.number(0) : kAbsent;
  const bool repeats_edge = draft.slips() && draft.shape(x)[0] > 0;
  return draft.node("Pad", {x, draft.integers(pads), filler}, {{"mode", repeats_edge ? "edge" : "constant"}});
}

ValueId convolution(Draft& draft) {
  Dice& dice = draft.dice;
  ValueId x =
      dice.chance(0.15)
          ? draft.data({dice.between(1, 2), dice.between(11, 20), dice.between(1, 8), dice.between(3, 9)})
      : dice.chance(0.75) ? draft.filled(4, 4)
                          : draft.filled(3, 5);
  if (dice.chance(0.15)) x = pad_image(draft, x);
  const Shape input = draft.shape(x);
  const int64_t groups = dice.chance(0.25) ? input[1] : input[1] % 2 == 0 && dice.chance(0.25) ? 2 : 1;
  const int64_t filters =
      groups > 1 ? groups * dice.pick({1, 1, 1, 2}) : dice.pick({1, 2, 3, 4, 8, 16, 17, 24, 32});
  const Ints kernel = kernel_for(draft, input);
  return convolve(draft, x, filters, kernel, groups, window_for(draft, input, kernel));
}

// Wide enough for Winograd's transform.
ValueId wide_convolution(Draft& draft) {
  Dice& dice = draft.dice;
  const ValueId x = add_chain(
      draft,
      draft.data({dice.between(1, 2), dice.between(23, 35), dice.between(9, 15), dice.between(11, 15)}), 1,
      true);
  return convolve(draft, x, dice.between(23, 35), {3, 3}, 1,
                  draft.slips() ? window_for(draft, draft.shape(x), {3, 3})
                                : Attributes{{"pads", Ints{dice.between(0, 2), 1, 1, dice.between(0, 2)}}});
}

// An image between the layers that is too large for the cache.
ValueId mobile_block(Draft& draft) {
  Dice& dice = draft.dice;
  const int64_t channels = dice.between(120, 240);
  const Shape input{1, dice.between(1, 4), dice.between(38, 46), dice.between(38, 46)};
  ValueId x = add_chain(draft, convolve(draft, draft.data(input), channels, {1, 1}, 1, {}), 1, true);
  const Ints kernel(2, dice.pick({3, 3, 5}));
  x = add_chain(
      draft, convolve(draft, x, channels, kernel, channels, window_for(draft, input, kernel, draft.slips())),
      1, true);
  return convolve(draft, x, input[1], {1, 1}, 1, {});
}

ValueId transposed_convolution(Draft& draft) {
  Dice& dice = draft.dice;
  const ValueId x = draft.filled(3, 4);
  const int64_t channels = draft.shape(x)[1], groups = channels % 2 == 0 && dice.chance(0.2) ? 2 : 1;
  const int64_t axes = draft.rank(x) - 2, filters = dice.between(1, 9), size = dice.between(1, 3);
  Shape shape{channels, filters};
  shape.resize(2 + axes, size);
  Attributes attributes{{"group", groups}, {"strides", Ints(axes, size)}};
  if (dice.coin()) {
    const int64_t stride = dice.between(1, 2);
    attributes["strides"] = Ints(axes, stride);
    attributes["dilations"] = Ints(axes, dice.between(1, 2));
    attributes["output_padding"] = Ints(axes, dice.between(0, stride - 1));
    attributes["pads"] = Ints(2 * axes, dice.between(0, (size - 1) / 2));
  }
  return draft.node(
      "ConvTranspose",
      {x, weights_for_sum(draft, shape, channels), dice.coin() ? draft.weights({filters * groups}) : kAbsent},
      attributes);
}

ValueId pooling(Draft& draft) {
  Dice& dice = draft.dice;
  const ValueId x = draft.filled(3, 5);
  if (dice.chance(0.25)) return draft.node(dice.pick({"GlobalAveragePool", "GlobalMaxPool"}), {x});
  const bool is_max = dice.coin();
  const Ints kernel = kernel_for(draft, draft.shape(x));
  Attributes attributes = window_for(draft, draft.shape(x), kernel, is_max || draft.opset >= 19);
  attributes["kernel_shape"] = kernel;
  // Before opset 22, a last window that lies in the padding has no defined value.
  if (draft.opset >= 22 && attributes.contains("pads")) attributes["ceil_mode"] = dice.flag();
  if (!is_max) attributes["count_include_pad"] = dice.flag();
  return draft.node_with_outputs(is_max && draft.slips() ? 2 : 1, is_max ? "MaxPool" : "AveragePool", {x},
                                 attributes)[0];
}

ValueId product(Draft& draft) {
  Dice& dice = draft.dice;
  const ValueId x = draft.any(1, 4);
  const Shape left = draft.shape(x);
  Shape right{left.back(), draft.random_size()};
  if (dice.chance(0.1)) right.pop_back();
  for (auto axis = std::ssize(left) - 3; axis >= -1 && right.size() > 1 && dice.chance(0.3); --axis) {
    right.insert(right.begin(),
                 axis >= 0 && left[axis] != 1 ? dice.pick({left[axis], int64_t{1}}) : dice.between(1, 3));
  }
  if (left.size() == 2 && dice.chance(0.1))
    return draft.node("MatMul", {weights_for_sum(draft, {draft.random_size(), left[0]}, left[0]), x});
  return draft.node("MatMul",
                    {x, is_dynamic(right) || dice.chance(0.2) ? draft.data(right)
                                                              : weights_for_sum(draft, right, left.back())});
}

// Large enough to be split between threads, and for the zeros of a Relu to be worth skipping.
ValueId large_product(Draft& draft) {
  Dice& dice = draft.dice;
  const int64_t depth = dice.pick({40, 130, 260, 800}) + dice.between(0, 9);
  const ValueId x =
      draft.node("Relu", {draft.data({dice.between(1, 12000 / depth), depth}, dice.pick({-1., -9.}), 1)});
  return draft.node("MatMul", {x, weights_for_sum(draft, {depth, dice.between(20, 150)}, depth)});
}

ValueId general_product(Draft& draft) {
  Dice& dice = draft.dice;
  const ValueId x = draft.any(2, 2);
  const int64_t turns_left = dice.chance(0.2) ? 1 : 0, turns_right = dice.flag();
  const int64_t rows = draft.shape(x)[turns_left], depth = draft.shape(x)[1 - turns_left],
                columns = draft.random_size();
  const Shape right = turns_right != 0 ? Shape{columns, depth} : Shape{depth, columns};
  return draft.node("Gemm",
                    {x, weights_for_sum(draft, right, depth),
                     dice.chance(0.7) ? operand_for(draft, {rows, columns}) : kAbsent},
                    {{"transA", turns_left},
                     {"transB", turns_right},
                     {"alpha", dice.pick({1.F, 1.F, -0.5F})},
                     {"beta", dice.pick({1.F, 1.F, 0.F, 2.F})}});
}

ValueId recurrent(Draft& draft) {
  Dice& dice = draft.dice;
  const ValueId x = draft.filled(3, 3);
  const Shape input = draft.shape(x);
  if (input[0] == 0) return x;
  const auto [op, gates] = dice.pick({std::pair("RNN", 1), {"GRU", 3}, {"LSTM", 4}});
  const std::string direction = dice.pick({"forward", "reverse", "bidirectional"});
  const int64_t directions = direction == "bidirectional" ? 2 : 1, hidden = dice.between(1, 18);
  const auto state = [&] { return dice.coin() ? draft.data({directions, input[1], hidden}) : kAbsent; };
  std::vector inputs{x,
                     weights_for_sum(draft, {directions, gates * hidden, input[2]}, input[2]),
                     weights_for_sum(draft, {directions, gates * hidden, hidden}, 4 * hidden),
                     dice.coin() ? draft.weights({directions, 2 * hidden * gates}) : kAbsent,
                     dice.chance(0.3) ? draft.input(draft.random_tensor(ElementType::Int32, {input[1]}, 1,
                                                                        static_cast<double>(input[0])))
                                      : kAbsent,
                     state(),
                     gates == 4 ? state() : kAbsent};
  Attributes attributes{{"hidden_size", hidden}, {"direction", direction}};
  if (gates == 3) attributes["linear_before_reset"] = dice.flag();
  return dice.one_of(draft.node_with_outputs(dice.between(1, gates == 4 ? 3 : 2), op, inputs, attributes));
}

}  // namespace

Attributes window_for(Draft& draft, const Shape& input, const Ints& kernel, bool may_dilate) {
  Dice& dice = draft.dice;
  const std::size_t axes = kernel.size();
  Ints strides(axes, dice.pick({1, 1, 1, 2})), dilations(axes, 1), pads(2 * axes);
  if (dice.chance(0.2)) strides.back() = dice.between(1, 3);
  if (dice.chance(0.1))
    return {{"strides", strides}, {"auto_pad", dice.pick({"SAME_UPPER", "SAME_LOWER", "VALID"})}};
  for (std::size_t axis = 0; axis < axes; ++axis) {
    if (may_dilate && 2 * kernel[axis] - 1 <= input[axis + 2] && dice.chance(0.15)) dilations[axis] = 2;
    for (const std::size_t side : {axis, axis + axes})
      pads[side] = dice.chance(0.7) ? kernel[axis] / 2 : dice.between(0, kernel[axis] - 1);
  }
  Attributes attributes{{"strides", strides}, {"pads", pads}};
  if (may_dilate) attributes["dilations"] = dilations;
  return attributes;
}

std::vector<Motif> layer_motifs() {
  return {{convolution, 14},    {wide_convolution, 0.4},
          {mobile_block, 0.2},  {transposed_convolution, 2},
          {pooling, 5},         {product, 8},
          {large_product, 0.6}, {general_product, 4},
          {recurrent, 1.5}};
}

}  // namespace sardonyx::random_graphs
