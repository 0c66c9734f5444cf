#include "ops/nn/image.h"

#include "ops/families.h"

namespace sardonyx::ops {
namespace {

ImageDecoder parse_image_decoder(NodeParser& node) {
  using enum PixelFormat;
  return {node.choose<PixelFormat>("pixel_format", {{"RGB", Rgb}, {"BGR", Bgr}, {"Grayscale", Grayscale}})};
}

void infer_image_decoder(const ImageDecoder& op, ShapeContext& node) {
  node.input(0).unify_type(ElementType::UInt8);
  node.input(0).with_rank(1);
  node.output(0).unify_type(ElementType::UInt8);
  const Dims image = node.output(0).with_rank(3);
  node.depends_on_data(image[0]);
  node.depends_on_data(image[1]);
  node.unify(image[2], channel_count(op.format), "the pixel format fixes the number of channels");
}

}  // namespace

Family image_operators() {
  return {{"ImageDecoder", {20}, inputs(1), outputs(1), parse_image_decoder, infer_image_decoder}};
}

}  // namespace sardonyx::ops
