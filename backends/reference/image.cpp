#include "backends/reference/image.h"

#include "backends/reference/codecs/codecs.h"
#include "backends/reference/families.h"
#include "core/build_options.h"
#include "core/error.h"

namespace sardonyx::reference {
namespace {

using ops::PixelFormat;

Tensor decode_rgb([[maybe_unused]] codecs::Bytes file, [[maybe_unused]] RunContext& context) {
#if SARDONYX_CODECS
  return codecs::decode(file, context);
#else
  unsupported("this build cannot decode images: it was configured with SARDONYX_CODECS=OFF");
#endif
}

Tensor to_grayscale(const Tensor& image, RunContext& context) {
  Tensor gray = context.allocate(ElementType::UInt8, {image.shape()[0], image.shape()[1], 1});
  const std::uint8_t* rgb = image.data<std::uint8_t>().data();
  for (std::uint8_t& luma : gray.mutable_data<std::uint8_t>()) {
    // The weights of ITU-R BT.601, which are 0.299, 0.587 and 0.114, in 65536ths.
    luma = (19595 * rgb[0] + 38470 * rgb[1] + 7471 * rgb[2] + 32768) >> 16;
    rgb += 3;
  }
  return gray;
}

void image_decoder(const ops::ImageDecoder& op, const KernelCall& call) {
  try {
    call.set_output(0, decode_image(call.input(0).data<std::uint8_t>(), op.format, call.context()));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::InvalidInput) throw;
    // The specification asks for an empty image, and not for an error.
    call.allocate_output(0, ElementType::UInt8, {0, 0, channel_count(op.format)});
  }
}

}  // namespace

Tensor decode_image(std::span<const std::uint8_t> file, PixelFormat format, RunContext& context) {
  Tensor image = decode_rgb(file, context);
  if (format == PixelFormat::Grayscale) return to_grayscale(image, context);
  if (format == PixelFormat::Bgr) {
    const std::span<std::uint8_t> samples = image.mutable_data<std::uint8_t>();
    for (std::size_t i = 0; i < samples.size(); i += 3) std::swap(samples[i], samples[i + 2]);
  }
  return image;
}

Family image_kernels() { return {{"ImageDecoder", kernel<image_decoder>}}; }

}  // namespace sardonyx::reference
