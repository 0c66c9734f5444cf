#include "ops/extensions/experimental.h"

#include "backends/reference/extensions/families.h"
#include "core/convert.h"
#include "core/indexing/strided_view.h"

namespace sardonyx::reference {
namespace {

void crop(const ops::Crop& op, const KernelCall& call) {
  Tensor& y = call.output(0);
  StridedView view(call.input(0).shape());
  for (const int axis : {0, 1}) view.narrow(2 + axis, op.before[axis], y.shape()[2 + axis]);
  view.read(call.input(0), y);
}

void image_scaler(const ops::ImageScaler& op, const KernelCall& call) {
  const Tensor& x = call.input(0);
  const int64_t channels = x.shape()[1], planes = x.shape()[0] * channels, pixels = x.size() / planes;
  call.context().require_memory(byte_size(ElementType::Float64, Shape{pixels}));
  std::vector<double> values(pixels);
  for (int64_t plane = 0; plane < planes; ++plane) {
    widen<double>(x, plane * pixels, values);
    const double bias = op.bias.empty() ? 0 : op.bias[plane % channels];
    for (double& value : values) value = op.scale * value + bias;
    narrow<double>(values, call.output(0), plane * pixels);
  }
}

}  // namespace

Family experimental_extension_kernels() {
  return {{"Crop", kernel<crop>}, {"ImageScaler", kernel<image_scaler>}};
}

}  // namespace sardonyx::reference
