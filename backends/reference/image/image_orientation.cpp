#include "backends/reference/image/image_orientation.h"

#include "core/indexing/strided_view.h"

namespace sardonyx::reference {

Tensor turn_upright(const Tensor& pixels, std::int64_t orientation, RunContext& context) {
  if (orientation < 2 || orientation > 8) return pixels;
  StridedView view(pixels.shape());
  const auto flip = [&](int axis) { view.narrow(axis, view.shape()[axis] - 1, view.shape()[axis], -1); };
  // 2, 3 and 4 mirror the columns, both axes and the rows. 5 to 8 are 1 to 4 after a transposition.
  if (orientation > 4) view.permute({{1, 0, 2}});
  if (orientation % 4 == 2 || orientation % 4 == 3) flip(1);
  if (orientation % 4 == 3 || orientation % 4 == 0) flip(0);
  Tensor upright = context.allocate(pixels.type(), view.shape());
  view.read(pixels, upright);
  return upright;
}

int orientation_in_xmp(std::string_view xmp) {
  // The property is an attribute or an element. Pillow too finds it without parsing the XML.
  for (const std::string_view opening : {"tiff:Orientation=\"", "tiff:Orientation>"}) {
    const std::size_t start = xmp.find(opening);
    if (start != std::string_view::npos && start + opening.size() < xmp.size())
      return xmp[start + opening.size()] - '0';
  }
  return kUpright;
}

}  // namespace sardonyx::reference
