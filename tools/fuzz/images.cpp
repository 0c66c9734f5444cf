// BMP, PNM and TIFF's samples, which we parse ourselves, and our use of the libraries for the rest.
#include "backends/reference/image/image.h"
#include "backends/reference/image/image_orientation.h"
#include "tools/fuzz/harness.h"
#include "tools/sardonyx/formats/exif.h"
#include "tools/sardonyx/inputs/image_input.h"

namespace sardonyx::fuzz {

void try_input(std::string_view bytes) {
  tools::is_image(bytes);
  // By themselves, since few mutations leave a file that decodes. A TIFF file is also a block of EXIF data.
  tools::orientation_in_exif(bytes);
  reference::orientation_in_xmp(bytes);
  const bool decodes = attempt([&] {
    RunContext context;
    reference::decode_image({reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()},
                            ops::PixelFormat::Grayscale, context);
  });
  if (!decodes) return;
  const tools::ImageOptions options = bytes.size() % 2 == 0
                                          ? tools::ImageOptions{.crop = 0.9, .bicubic = true, .bgr = true}
                                          : tools::ImageOptions{};
  static const ValueInfo deep_grey{
      "x", {ValueKind::Tensor, ElementType::UInt16}, std::vector<Dimension>{{1}, {5}, {7}}};
  for (const ValueInfo* input : {&input_for(bytes), &deep_grey})
    attempt([&] { tools::read_image(bytes, *input, options); });
}

}  // namespace sardonyx::fuzz
