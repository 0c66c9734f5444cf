#include <webp/decode.h>
#include <webp/demux.h>

#include "backends/reference/codecs/codecs.h"
#include "core/error.h"

namespace sardonyx::reference::codecs {
namespace {

/// Empty if there is none.
std::string chunk_of(const WebPDemuxer* container, const char* name) {
  WebPChunkIterator found;
  if (WebPDemuxGetChunk(container, name, 1, &found) == 0) return {};
  const Handle<WebPChunkIterator> release(&found, WebPDemuxReleaseChunkIterator);
  return std::string(as_text({found.chunk.bytes, found.chunk.size}));
}

}  // namespace

Picture decode_webp(Bytes file, RunContext& context) {
  WebPBitstreamFeatures header;
  if (WebPGetFeatures(file.data(), file.size(), &header) != VP8_STATUS_OK)
    invalid_input("its header is damaged");
  // The library keeps four bytes a pixel for the frame, for the one before, and while it decodes.
  Tensor image = allocate_image(header.height, header.width, kWhite, /*working_bytes=*/12, context);

  // To this decoder a still picture is an animation of one frame. It gives RGBA.
  const WebPData data{file.data(), file.size()};
  const Handle<WebPAnimDecoder> decoder(WebPAnimDecoderNew(&data, nullptr), WebPAnimDecoderDelete);
  WebPAnimInfo canvas;
  std::uint8_t* rgba = nullptr;
  int timestamp = 0;
  if (!decoder || WebPAnimDecoderGetInfo(decoder.get(), &canvas) == 0 ||
      canvas.canvas_height != image.shape()[0] || canvas.canvas_width != image.shape()[1] ||
      WebPAnimDecoderGetNext(decoder.get(), &rgba, &timestamp) == 0) {
    invalid_input("its pixels are damaged or incomplete");
  }
  for (int64_t i = 0; i < image.size() / 3; ++i, rgba += 4) set_pixel(image, i, {rgba[0], rgba[1], rgba[2]});

  const WebPDemuxer* container = WebPAnimDecoderGetDemuxer(decoder.get());
  return {.pixels = image,
          .exif = chunk_of(container, "EXIF"),
          .xmp = chunk_of(container, "XMP "),
          .sequel = canvas.frame_count > 1 ? Picture::Sequel::Frames : Picture::Sequel::None};
}

}  // namespace sardonyx::reference::codecs
