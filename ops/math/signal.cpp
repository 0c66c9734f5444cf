// A signal's last axis is 1 for real numbers and 2 for complex ones.
#include "ops/math/signal.h"

#include "ops/families.h"
#include "ops/nn/nn_rules.h"

namespace sardonyx::ops {
namespace {

/// The value of an integer input with one element, which must be at least `least`.
std::optional<Dim> count_from(ShapeContext& node, int index, std::string_view name, int64_t least) {
  const Port port = node.input(index);
  port.require_type(kIndices);
  require_single(node, port, fmt::format("{} is one number", name));
  const std::optional<Dims> elements = port.elements();
  if (!elements) return std::nullopt;
  node.require_at_most(least, elements->front(), fmt::format("{} must be at least {}", name, least));
  return elements->front();
}

void require_real_or_complex(ShapeContext& node, Dim parts) {
  constexpr std::string_view kWhy = "the last axis of a signal is 1 for real numbers or 2 for complex ones";
  node.require_at_most(1, parts, kWhy);
  node.require_at_most(parts, 2, kWhy);
}

Dim onesided_bins(Dim length) { return floor_div(length, 2) + 1; }

Dft parse_dft(NodeParser& node) {
  if (node.version() == 17) node.set_input(2, Tensor(Shape{}, Ints{node.get<int64_t>("axis", 1)}));
  return {.inverse = node.flag("inverse"), .onesided = node.flag("onesided")};
}

std::optional<int> dft_axis(Port port, int rank) {
  port.unify_type(ElementType::Int64);
  const std::optional<Ints> given = port ? port.integers() : Ints{Dft::kDefaultAxis};
  if (!given) return std::nullopt;
  if (given->size() != 1) invalid_input("axis must be one number, but is {}", to_string(*given));
  return Dft::axis_for(given->front(), rank);
}

void infer_dft(const Dft& op, ShapeContext& node) {
  const Port x = node.input(0), y = node.output(0);
  y.unify_type(x);
  x.require_type(kFloats);
  const std::optional<int> rank = node.unify_ranks({x, y});
  if (!rank) return;
  if (*rank < 2) invalid_input("a signal needs at least 2 axes, but has {}", *rank);

  Dims shape = x.with_rank(*rank);
  const Dims output = y.with_rank(*rank);
  const bool real_output = op.onesided && op.inverse;
  require_real_or_complex(node, shape.back());
  if (op.onesided) {
    node.unify(shape.back(), op.inverse ? 2 : 1, "onesided takes a real signal, or a complex one if inverse");
  }
  shape.back() = real_output ? 1 : 2;
  node.unify(output.back(), shape.back(), "only a onesided inverse is real");

  const std::optional<int> axis = dft_axis(node.input(2), *rank);
  if (node.input(1) || op.onesided) {
    if (!axis) return;
    const std::optional<Dim> length = node.input(1) ? count_from(node, 1, "dft_length", 1)
                                      : real_output ? 2 * (shape[*axis] - 1)
                                                    : shape[*axis];
    if (length) node.require_at_most(1, *length, "the signal cannot be empty");
    shape[*axis] = !length ? output[*axis] : op.onesided && !op.inverse ? onesided_bins(*length) : *length;
  }
  y.unify_shape(shape);
}

Stft parse_stft(NodeParser& node) { return {node.flag("onesided", true)}; }

std::optional<Dim> stft_frame_length(ShapeContext& node, Dim signal_length) {
  const std::optional<Dim> given = count_from(node, 3, "frame_length", 1);
  // The window alone would size the output, and the node would then run with frame_length unchecked.
  if (node.input(3) && !given) return std::nullopt;
  if (!node.input(2)) return given.value_or(signal_length);
  const Dim window = node.input(2).with_rank(1)[0];
  if (given) node.unify(window, *given, "the window is as long as a frame");
  return window;
}

// [batch, 128, 1] in frames of 16, one every 8, is [batch, 15, 9, 2] when onesided.
void infer_stft(const Stft& op, ShapeContext& node) {
  const Port x = node.input(0), y = node.output(0);
  y.unify_type(x);
  node.input(2).unify_type(x);
  x.require_type(kFloats);
  Dims shape = y.with_rank(4);
  node.unify(shape[3], 2, "a spectrum is complex");
  if (!x.rank()) return;
  // PyTorch exports a real signal without its last axis.
  const Dims signal = x.with_rank(x.rank() == 2 ? 2 : 3);
  if (signal.size() == 3) require_real_or_complex(node, signal[2]);
  if (signal.size() == 3 && op.onesided) node.unify(signal[2], 1, "onesided takes a real signal");

  shape[0] = signal[0];
  const std::optional<Dim> step = count_from(node, 1, "frame_step", 1);
  if (const std::optional<Dim> length = stft_frame_length(node, signal[1])) {
    node.require_at_most(1, *length, "a frame cannot be empty");
    node.require_at_most(*length, signal[1], "a frame must fit in the signal");
    if (step) shape[1] = floor_div(signal[1] - *length, *step) + 1;
    shape[2] = op.onesided ? onesided_bins(*length) : *length;
  }
  y.unify_shape(shape);
}

ElementType parse_output_type(const NodeParser& node) {
  const ElementType type = node.element_type("output_datatype").value_or(ElementType::Float32);
  if (!kNumbers.contains(type)) invalid_model("output_datatype cannot be {}", to_string(type));
  return type;
}

CosineWindow parse_window(const NodeParser& node, std::array<double, 3> coefficients) {
  return {parse_output_type(node), node.flag("periodic", true), coefficients};
}

CosineWindow parse_hann(NodeParser& node) { return parse_window(node, {0.5, 0.5}); }
CosineWindow parse_blackman(NodeParser& node) { return parse_window(node, {0.42, 0.5, 0.08}); }

CosineWindow parse_hamming(NodeParser& node) {
  if (node.version() < 29) return parse_window(node, {25.0 / 46, 21.0 / 46});
  return parse_window(node, {node.get("alpha", 0.54F), node.get("beta", 0.46F)});
}

void infer_window(const CosineWindow& op, ShapeContext& node) {
  node.output(0).unify_type(op.type);
  const Dim length = node.output(0).with_rank(1)[0];
  if (const auto size = count_from(node, 0, "size", 0))
    node.unify(length, *size, "a window has the size given");
}

MelWeightMatrix parse_mel_weight_matrix(NodeParser& node) { return {parse_output_type(node)}; }

void infer_mel_weight_matrix(const MelWeightMatrix& op, ShapeContext& node) {
  const Port y = node.output(0);
  y.unify_type(op.type);
  node.input(2).require_type(kIndices);
  node.input(3).require_type(kFloats);
  node.input(4).require_type(kFloats);
  Dims shape = y.with_rank(2);
  if (const auto length = count_from(node, 1, "dft_length", 1)) shape[0] = onesided_bins(*length);
  if (const auto bands = count_from(node, 0, "num_mel_bins", 0)) shape[1] = *bands;
  y.unify_shape(shape);
}

}  // namespace

int Dft::axis_for(int64_t given, int rank) {
  const int axis = normalize_axis(given, rank);
  if (axis == rank - 1) invalid_input("the last axis holds the parts of a number, and cannot be transformed");
  return axis;
}

Family signal_operators() {
  return {
      {"BlackmanWindow", {17}, inputs(1), outputs(1), parse_blackman, infer_window},
      {"DFT", {17, 20}, inputs(1, 3), outputs(1), parse_dft, infer_dft},
      {"HammingWindow", {17, 29}, inputs(1), outputs(1), parse_hamming, infer_window},
      {"HannWindow", {17}, inputs(1), outputs(1), parse_hann, infer_window},
      {"MelWeightMatrix", {17}, inputs(5), outputs(1), parse_mel_weight_matrix, infer_mel_weight_matrix},
      {"STFT", {17}, inputs(2, 4), outputs(1), parse_stft, infer_stft},
  };
}

}  // namespace sardonyx::ops
