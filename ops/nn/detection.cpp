#include "ops/nn/detection.h"

#include "ops/families.h"

namespace sardonyx::ops {
namespace {

RoiBins parse_bins(const NodeParser& node, int64_t height, int64_t width) {
  if (height < 1 || width < 1)
    invalid_model("the pooled size must be positive, but is {} by {}", height, width);
  return {height, width, node.get<float>("spatial_scale", 1)};
}

RoiBins parse_max_roi_pool(NodeParser& node) {
  const auto shape = node.require<Ints>("pooled_shape");
  if (shape.size() != 2)
    invalid_model("pooled_shape must be a height and a width, but is {}", to_string(shape));
  return parse_bins(node, shape[0], shape[1]);
}

RoiAlign parse_roi_align(NodeParser& node) {
  const auto sampling_ratio = node.get<int64_t>("sampling_ratio", 0);
  if (sampling_ratio < 0) invalid_model("sampling_ratio cannot be negative, but is {}", sampling_ratio);
  return {
      .bins = parse_bins(node, node.get<int64_t>("output_height", 1), node.get<int64_t>("output_width", 1)),
      .sampling_ratio = sampling_ratio,
      .takes_maximum = node.choose<bool>("mode", {{"avg", false}, {"max", true}}),
      .half_pixel =
          node.version() >= 16 && node.choose<bool>("coordinate_transformation_mode",
                                                    {{"half_pixel", true}, {"output_half_pixel", false}}),
  };
}

/// [N, C, H, W] pooled over [regions, `columns`] is [regions, C, height, width]. Returns `regions`.
Dim infer_pooled_regions(const RoiBins& bins, int64_t columns, ShapeContext& node) {
  const Port x = node.input(0), rois = node.input(1), y = node.output(0);
  y.unify_type(x);
  rois.unify_type(x);
  x.require_type(kFloats);
  const Dims regions = rois.with_rank(2);
  node.unify(regions[1], columns, "a region has four coordinates, after its image's index for MaxRoiPool");
  y.unify_shape({regions[0], x.with_rank(4)[1], bins.height, bins.width});
  return regions[0];
}

void infer_max_roi_pool(const RoiBins& bins, ShapeContext& node) { infer_pooled_regions(bins, 5, node); }

void infer_roi_align(const RoiAlign& op, ShapeContext& node) {
  const Port images = node.input(2);
  images.unify_type(ElementType::Int64);
  node.unify(images.with_rank(1)[0], infer_pooled_regions(op.bins, 4, node), "each region has a batch index");
}

NonMaxSuppression parse_non_max_suppression(NodeParser& node) { return {node.flag("center_point_box")}; }

void infer_non_max_suppression(const NonMaxSuppression& /*op*/, ShapeContext& node) {
  for (const int index : {0, 1, 3, 4}) node.input(index).unify_type(ElementType::Float32);
  node.input(2).unify_type(ElementType::Int64);
  node.output(0).unify_type(ElementType::Int64);

  const Dims boxes = node.input(0).with_rank(3), scores = node.input(1).with_rank(3);
  node.unify(boxes[0], scores[0], "the boxes and the scores have one batch size");
  node.unify(boxes[1], scores[2], "each box has a score in each class");
  node.unify(boxes[2], 4, "a box has four coordinates");
  const Dims selected = node.output(0).with_rank(2);
  node.unify(selected[1], 3, "a selection is a batch, a class and a box");
  node.depends_on_data(selected[0], 0, product(scores));
}

}  // namespace

Family detection_operators() {
  return {
      {"MaxRoiPool", {1, 22}, inputs(2), outputs(1), parse_max_roi_pool, infer_max_roi_pool},
      {"NonMaxSuppression",
       {10, 11},
       inputs(2, 5),
       outputs(1),
       parse_non_max_suppression,
       infer_non_max_suppression},
      {"RoiAlign", {10, 16, 22}, inputs(3), outputs(1), parse_roi_align, infer_roi_align},
  };
}

}  // namespace sardonyx::ops
