#include "backends/reference/image/image.h"

#include <algorithm>

#include "backends/reference/codecs/codecs.h"
#include "backends/reference/families.h"
#include "core/build_options.h"
#include "core/error.h"

namespace sardonyx::reference {
namespace {

using ops::PixelFormat;

template <class Sample>
Tensor with_channels(Tensor pixels, PixelFormat format, RunContext& context) {
  if (format == PixelFormat::Rgb) return pixels;
  if (format == PixelFormat::Bgr) {
    const std::span<Sample> samples = pixels.mutable_data<Sample>();
    for (std::size_t i = 0; i < samples.size(); i += 3) std::swap(samples[i], samples[i + 2]);
    return pixels;
  }
  Tensor gray = context.allocate(pixels.type(), {pixels.shape()[0], pixels.shape()[1], 1});
  const Sample* rgb = pixels.data<Sample>().data();
  for (Sample& luma : gray.mutable_data<Sample>()) {
    // The weights of ITU-R BT.601, which are 0.299, 0.587 and 0.114, in 65536ths.
    luma = (19595U * rgb[0] + 38470U * rgb[1] + 7471U * rgb[2] + 32768) >> 16;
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

Picture decode_picture([[maybe_unused]] codecs::Bytes file, [[maybe_unused]] RunContext& context) {
#if SARDONYX_CODECS
  return codecs::decode(file, context);
#else
  unsupported("this build cannot decode images: it was configured with SARDONYX_CODECS=OFF");
#endif
}

Tensor to_8_bits(const Tensor& pixels, RunContext& context) {
  if (pixels.type() == ElementType::UInt8) return pixels;
  Tensor shallow = context.allocate(ElementType::UInt8, pixels.shape());
  std::ranges::transform(
      pixels.data<std::uint16_t>(), shallow.mutable_data<std::uint8_t>().begin(),
      [](std::uint16_t sample) { return codecs::rescale(sample, codecs::kDeepWhite, codecs::kWhite); });
  return shallow;
}

Tensor to_format(Tensor pixels, PixelFormat format, RunContext& context) {
  if (pixels.type() == ElementType::UInt8)
    return with_channels<std::uint8_t>(std::move(pixels), format, context);
  return with_channels<std::uint16_t>(std::move(pixels), format, context);
}

Tensor decode_image(std::span<const std::uint8_t> file, PixelFormat format, RunContext& context) {
  Tensor pixels = to_8_bits(decode_picture(file, context).pixels, context);
  return to_format(std::move(pixels), format, context);
}

Family image_kernels() { return {{"ImageDecoder", kernel<image_decoder>}}; }

}  // namespace sardonyx::reference
