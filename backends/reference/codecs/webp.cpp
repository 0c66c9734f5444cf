#include <webp/decode.h>

#include "backends/reference/codecs/codecs.h"
#include "core/error.h"

namespace sardonyx::reference::codecs {

Tensor decode_webp(Bytes file, RunContext& context) {
  WebPBitstreamFeatures header;
  if (WebPGetFeatures(file.data(), file.size(), &header) != VP8_STATUS_OK)
    invalid_input("its header is damaged");
  if (header.has_animation != 0) invalid_input("it is an animation");
  Tensor image = allocate_image(header.height, header.width, /*working_bytes=*/4, context);
  const std::span<std::uint8_t> samples = image.mutable_data<std::uint8_t>();
  if (WebPDecodeRGBInto(file.data(), file.size(), samples.data(), samples.size(), 3 * header.width) ==
      nullptr) {
    invalid_input("its pixels are damaged or incomplete");
  }
  return image;
}

}  // namespace sardonyx::reference::codecs
