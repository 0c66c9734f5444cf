#include <turbojpeg.h>

#include <vector>

#include "backends/reference/codecs/codecs.h"
#include "core/error.h"

namespace sardonyx::reference::codecs {
namespace {

/// Encoders write about ten. A small file with thousands would take very long to decode.
constexpr int kMaxScans = 500;

void check(tjhandle decoder, int status) {
  if (status != 0) invalid_input("{}", tj3GetErrorStr(decoder));
}

/// `decompress` is the library's function for samples of this width.
template <class Sample>
void read_pixels(tjhandle decoder, Bytes file, Tensor& image,
                 int (*decompress)(tjhandle, const unsigned char*, std::size_t, Sample*, int, int)) {
  const int space = tj3Get(decoder, TJPARAM_COLORSPACE);
  const bool has_inks = space == TJCS_CMYK || space == TJCS_YCCK;
  const int64_t pixels = image.size() / 3, channels = has_inks ? 4 : 3;
  std::vector<Sample> samples(pixels * channels);
  check(decoder,
        decompress(decoder, file.data(), file.size(), samples.data(), 0, has_inks ? TJPF_CMYK : TJPF_RGB));

  const uint64_t highest = (uint64_t{1} << tj3Get(decoder, TJPARAM_PRECISION)) - 1;
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    const Sample* from = &samples[pixel * channels];
    // Inks are stored inverted, so each is the light that it lets through.
    const uint64_t light = has_inks ? from[3] : highest;
    const auto channel = [&](int i) { return to_8_bits(from[i] * light, highest * highest); };
    set_pixel(image, pixel, {channel(0), channel(1), channel(2)});
  }
}

}  // namespace

Tensor decode_jpeg(Bytes file, RunContext& context) {
  const Handle<void> owner(tj3Init(TJINIT_DECOMPRESS), tj3Destroy);
  tjhandle decoder = owner.get();
  if (decoder == nullptr) throw std::bad_alloc();
  check(decoder, tj3Set(decoder, TJPARAM_STOPONWARNING, 1));
  check(decoder, tj3Set(decoder, TJPARAM_SCANLIMIT, kMaxScans));
  check(decoder, tj3DecompressHeader(decoder, file.data(), file.size()));

  // Up to four channels, each with a sample and a coefficient of two bytes.
  Tensor image = allocate_image(tj3Get(decoder, TJPARAM_JPEGHEIGHT), tj3Get(decoder, TJPARAM_JPEGWIDTH),
                                /*working_bytes=*/16, context);
  const int precision = tj3Get(decoder, TJPARAM_PRECISION);
  if (precision <= 8) {
    read_pixels(decoder, file, image, tj3Decompress8);
  } else if (precision <= 12) {
    read_pixels(decoder, file, image, tj3Decompress12);
  } else {
    read_pixels(decoder, file, image, tj3Decompress16);
  }
  return image;
}

}  // namespace sardonyx::reference::codecs
