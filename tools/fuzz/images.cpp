// BMP, PNM and EXIF, which are our own parsers, and our use of the libraries for the other formats.
#include "backends/reference/image.h"
#include "tools/formats/exif.h"
#include "tools/fuzz/harness.h"
#include "tools/inputs/image_input.h"

namespace sardonyx::fuzz {

void try_input(std::string_view bytes) {
  // By itself, since few mutations leave a JPEG or PNG file that decodes.
  attempt([&] { tools::turn_upright(Tensor(ElementType::UInt8, {2, 3, 1}), bytes); });
  const bool decodes = attempt([&] {
    RunContext context;
    reference::decode_image({reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()},
                            ops::PixelFormat::Grayscale, context);
  });
  if (!decodes) return;
  const tools::ImageOptions cropped{.crop = 0.9, .bicubic = true};
  attempt([&] {
    tools::read_image(bytes, input_for(bytes), bytes.size() % 2 == 0 ? cropped : tools::ImageOptions{});
  });
}

}  // namespace sardonyx::fuzz
