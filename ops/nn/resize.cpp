// Resize of [1, 3, h, w] by the scales {1, 1, 2, 0.5} is [1, 3, 2*h, w//2]. These are equations, so an output
// of height 10 makes h 5.
#include "ops/nn/resize.h"

#include <cmath>
#include <numeric>

#include "ops/families.h"

namespace sardonyx::ops {
namespace {

using Aspect = Resize::Aspect;
using Rounding = Resize::Rounding;
using Transform = Resize::Transform;

/// Upsample, and Resize in opset 10, whose second input is the scales.
Resize parse_scaling(NodeParser& node) {
  if (node.version() == 1) {
    const Floats scales{1, 1, node.require<float>("height_scale"), node.require<float>("width_scale")};
    node.set_input(1, Tensor({4}, scales));
  } else if (node.version() == 7) {
    node.attribute_as_input("scales", 1);
  }
  node.insert_absent_input(Resize::kRoi);
  return {.mode = node.choose<Interpolation>("mode", {{"nearest", Interpolation::Nearest},
                                                      {"linear", Interpolation::Linear},
                                                      {"bilinear", Interpolation::Linear}})};
}

Resize parse_resize(NodeParser& node) {
  if (node.version() == 10) return parse_scaling(node);
  return {
      .mode = node.choose<Interpolation>("mode", {{"nearest", Interpolation::Nearest},
                                                  {"linear", Interpolation::Linear},
                                                  {"cubic", Interpolation::Cubic}}),
      .transform = node.choose<Transform>("coordinate_transformation_mode",
                                          {{"half_pixel", Transform::HalfPixel},
                                           {"half_pixel_symmetric", Transform::HalfPixelSymmetric},
                                           {"pytorch_half_pixel", Transform::PytorchHalfPixel},
                                           {"align_corners", Transform::AlignCorners},
                                           {"asymmetric", Transform::Asymmetric},
                                           {"tf_half_pixel_for_nn", Transform::TfHalfPixelForNearest},
                                           {"tf_crop_and_resize", Transform::TfCropAndResize}}),
      .rounding = node.choose<Rounding>("nearest_mode", {{"round_prefer_floor", Rounding::PreferFloor},
                                                         {"round_prefer_ceil", Rounding::PreferCeil},
                                                         {"floor", Rounding::Floor},
                                                         {"ceil", Rounding::Ceil}}),
      .aspect = node.choose<Aspect>("keep_aspect_ratio_policy", {{"stretch", Aspect::Stretch},
                                                                 {"not_larger", Aspect::NotLarger},
                                                                 {"not_smaller", Aspect::NotSmaller}}),
      .axes = node.find<Ints>("axes"),
      .antialias = node.flag("antialias"),
      .exclude_outside = node.flag("exclude_outside"),
      .cubic_coefficient = node.get<float>("cubic_coeff_a", -0.75F),
      .extrapolation_value = node.get<float>("extrapolation_value", 0),
  };
}

/// floor(size * scale). The roi plays no part, as in ONNX's own shape inference.
std::optional<Dim> scaled_size(Dim size, float scale) {
  constexpr float kLargest = 0x1p50F;
  if (std::isnan(scale) || scale <= 0 || scale >= kLargest)
    invalid_input("a scale must be positive and finite, but is {}", scale);
  constexpr int64_t kFinestStep = 256;
  if (const float steps = scale * kFinestStep; steps == std::floor(steps)) {
    const auto numerator = static_cast<int64_t>(steps);
    const int64_t common = std::gcd(numerator, kFinestStep);
    return floor_div(size * (numerator / common), kFinestStep / common);
  }
  if (!size.is_known()) return std::nullopt;
  // Any other scale was rounded to float32. Rounding the product too makes 10 * 0.7 the 7 that was meant.
  const auto scaled = static_cast<float>(static_cast<double>(*size.known()) * scale);
  if (scaled >= kLargest) invalid_input("a scale of {} is too large for a size of {}", scale, *size.known());
  return static_cast<int64_t>(scaled);
}

/// `size` under the one scale, of all `targets[i] / sizes[i]`, that the policy picks. Halves round up.
Dim size_keeping_aspect(Aspect aspect, Dim size, const Dims& sizes, const Dims& targets) {
  Dim result;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] == 0) invalid_input("an empty axis has no aspect ratio to keep");
    const Dim scaled =
        size == sizes[i] ? targets[i] : floor_div(2 * size * targets[i] + sizes[i], 2 * sizes[i]);
    result = i == 0 ? scaled : aspect == Aspect::NotLarger ? min(result, scaled) : max(result, scaled);
  }
  return result;
}

void apply_scales(ShapeContext& node, const Dims& from, const Dims& to) {
  const Tensor* scales = node.input(Resize::kScales).constant();
  for (std::size_t i = 0; scales != nullptr && i < from.size(); ++i) {
    const std::optional<Dim> size = scaled_size(from[i], scales->data<float>()[i]);
    if (size) node.unify(to[i], *size, "Resize multiplies each size by its scale");
  }
}

void apply_sizes(const Resize& op, ShapeContext& node, const Dims& from, const Dims& to) {
  const std::optional<Dims> targets = node.input(Resize::kSizes).elements();
  for (std::size_t i = 0; targets && i < from.size(); ++i) {
    const Dim target = (*targets)[i];
    node.require_at_most(0, target, "Resize's sizes cannot be negative");
    node.unify(
        to[i],
        op.aspect == Aspect::Stretch ? target : size_keeping_aspect(op.aspect, from[i], from, *targets),
        "Resize gives the sizes asked for");
    if (from[i] == 0) node.unify(to[i], 0, "an empty axis has nothing to interpolate");
  }
}

/// The index of whichever of scales and sizes is given, once that is known.
std::optional<int> deciding_input(ShapeContext& node) {
  const auto length = [](Port port) { return port ? port.with_rank(1)[0] : Dim(0); };
  const Dim scales = length(node.input(Resize::kScales)), sizes = length(node.input(Resize::kSizes));
  if (scales.is_known() && sizes.is_known() && (scales == 0) == (sizes == 0)) {
    invalid_input("exactly one of scales and sizes must be given");
  }
  if (sizes == 0 || (scales.is_known() && scales != 0)) return Resize::kScales;
  if (scales == 0 || sizes.is_known()) return Resize::kSizes;
  return std::nullopt;
}

void infer_resize(const Resize& op, ShapeContext& node) {
  const Port x = node.input(0), roi = node.input(Resize::kRoi), y = node.output(0);
  y.unify_type(x);
  x.require_type(kNumbers | kBool | kComplex | kString);
  if (op.mode != Interpolation::Nearest) x.require_type(kNumbers | kBool | kComplex);
  node.input(Resize::kScales).unify_type(ElementType::Float32);
  node.input(Resize::kSizes).unify_type(ElementType::Int64);

  const std::optional<int> deciding = deciding_input(node);
  if (deciding && !op.axes) {
    if (const auto length = node.input(*deciding).with_rank(1)[0].known()) x.with_rank(*length);
  }
  const std::optional<int> rank = node.unify_ranks({x, y});
  if (!rank) return;

  const Dims input = x.with_rank(*rank), output = y.with_rank(*rank);
  Dims from, to, expected = input;
  for (const int axis : op.axes_for(*rank)) {
    from.push_back(input[axis]);
    to.push_back(output[axis]);
    expected[axis] = output[axis];
  }
  y.unify_shape(expected);
  if (op.transform == Transform::TfCropAndResize) {
    if (!roi) invalid_model("tf_crop_and_resize needs a roi");
    roi.require_type(kFloats);
    node.unify(roi.with_rank(1)[0], 2 * std::ssize(from), "the roi has a start and an end for each axis");
  }
  if (!deciding) return;
  node.unify(node.input(*deciding).with_rank(1)[0], std::ssize(from), "each axis has one scale or size");
  if (*deciding == Resize::kScales) {
    apply_scales(node, from, to);
  } else {
    apply_sizes(op, node, from, to);
  }
}

}  // namespace

std::vector<int> Resize::axes_for(int rank) const {
  if (axes) return normalize_axes(*axes, rank);
  std::vector<int> all(rank);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

Family resize_operators() {
  return {
      {"Resize", {10, 11, 13, 18, 19}, inputs(1, 4), outputs(1), parse_resize, infer_resize},
      {"Upsample", {1, 7, 9, 10}, inputs(1, 3), outputs(1), parse_scaling, infer_resize},
  };
}

}  // namespace sardonyx::ops
