// libtiff's own conversion to RGBA has only 8 bits and few layouts. So grey, RGB, CMYK and palettes are put
// together here from the decompressed samples, and only the other colour spaces are left to it.
#include <algorithm>
#include <cstring>
#include <vector>

#include "backends/reference/codecs/codecs.h"
#include "backends/reference/codecs/tiff_file.h"
#include "backends/reference/image/image_orientation.h"
#include "core/error.h"

namespace sardonyx::reference::codecs {
namespace {

using std::uint16_t;
using std::uint32_t;

/// More thumbnails than any pyramid has. Directories can share their content, so each may be slow to read.
constexpr int kMaxThumbnails = 64;

struct Layout {
  int64_t height;
  int64_t width;
  int bits;
  int samples_per_pixel;
  int sample_format;
  std::optional<uint16_t> photometric;

  uint64_t highest() const { return (uint64_t{1} << bits) - 1; }
};

Layout read_layout(const TiffFile& tiff) {
  const Layout layout{.height = tiff.field<uint32_t>(TIFFTAG_IMAGELENGTH).value_or(0),
                      .width = tiff.field<uint32_t>(TIFFTAG_IMAGEWIDTH).value_or(0),
                      .bits = tiff.field<uint16_t>(TIFFTAG_BITSPERSAMPLE).value_or(1),
                      .samples_per_pixel = tiff.field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL).value_or(1),
                      .sample_format = tiff.field<uint16_t>(TIFFTAG_SAMPLEFORMAT).value_or(SAMPLEFORMAT_UINT),
                      .photometric = tiff.field<uint16_t>(TIFFTAG_PHOTOMETRIC)};
  const auto refuse = [](std::string_view kind) {
    invalid_input("it has {} samples, and only integers of up to 16 bits are read; save them as .npy", kind);
  };
  if (layout.sample_format == SAMPLEFORMAT_IEEEFP) refuse(fmt::format("{}-bit floating-point", layout.bits));
  if (layout.sample_format > SAMPLEFORMAT_VOID) refuse("complex");
  if (layout.bits < 1 || layout.bits > 16) refuse(fmt::format("{}-bit", layout.bits));
  return layout;
}

/// How many of a pixel's samples give its colour, or 0 in a colour space that is left to the library.
int color_count(const TiffFile& tiff, const Layout& layout) {
  if (!layout.photometric) return 0;
  switch (*layout.photometric) {
    case PHOTOMETRIC_MINISWHITE:
    case PHOTOMETRIC_MINISBLACK:
    case PHOTOMETRIC_PALETTE: return 1;
    case PHOTOMETRIC_RGB: return 3;
    case PHOTOMETRIC_SEPARATED:
      return tiff.field<uint16_t>(TIFFTAG_INKSET).value_or(INKSET_CMYK) == INKSET_CMYK ? 4 : 0;
    default: return 0;
  }
}

/// The unit of compression: a tile, which may be larger than the image, or a strip of whole rows.
struct Block {
  bool is_tile;
  int64_t height;
  int64_t width;
  int64_t row_bytes;
};

Block block_of(const TiffFile& tiff, const Layout& layout) {
  if (TIFFIsTiled(tiff.get()) != 0) {
    return {true, tiff.field<uint32_t>(TIFFTAG_TILELENGTH).value_or(0),
            tiff.field<uint32_t>(TIFFTAG_TILEWIDTH).value_or(0), TIFFTileRowSize(tiff.get())};
  }
  return {false, tiff.field<uint32_t>(TIFFTAG_ROWSPERSTRIP).value_or(layout.height), layout.width,
          TIFFScanlineSize(tiff.get())};
}

/// The library has put samples of 16 bits in this machine's order. Others are packed from the highest bit.
uint16_t sample_at(Bytes row, int64_t index, int bits) {
  if (bits == 8) return row[index];
  uint16_t sample = 0;
  if (bits == 16) {
    std::memcpy(&sample, row.subspan(2 * index, 2).data(), 2);
    return sample;
  }
  for (int64_t bit = index * bits; bit < (index + 1) * bits; ++bit)
    sample = 2 * sample + ((row[bit / 8] >> (7 - bit % 8)) & 1);
  return sample;
}

/// The first `channels` samples of each pixel, as [height, width, channels].
std::vector<uint16_t> read_samples(const TiffFile& tiff, const Layout& layout, int channels,
                                   const RunContext& context) {
  const bool has_planes = tiff.field<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  const int planes = has_planes ? channels : 1, kept_per_plane = has_planes ? 1 : channels;
  const int64_t stride = has_planes ? 1 : layout.samples_per_pixel;
  const Block block = block_of(tiff, layout);
  tiff.check(block.height > 0 && block.width > 0 &&
             block.row_bytes >= ceil_div(block.width * stride * layout.bits, 8));
  std::vector<uint16_t> samples(layout.height * layout.width * channels);
  std::vector<std::uint8_t> bytes(std::min(block.height, layout.height) * block.row_bytes);

  const auto read_block = [&](int plane, int64_t top, int64_t left) {
    TIFF* const file = tiff.get();
    const int64_t rows = std::min(block.height, layout.height - top), size = rows * block.row_bytes;
    const int64_t columns = std::min(block.width, layout.width - left);
    tiff.check(size == (block.is_tile ? TIFFReadEncodedTile(file, TIFFComputeTile(file, left, top, 0, plane),
                                                            bytes.data(), size)
                                      : TIFFReadEncodedStrip(file, TIFFComputeStrip(file, top, plane),
                                                             bytes.data(), size)));
    for (int64_t y = 0; y < rows; ++y) {
      const Bytes row = Bytes(bytes).subspan(y * block.row_bytes, block.row_bytes);
      for (int64_t x = 0; x < columns; ++x) {
        const int64_t first = ((top + y) * layout.width + left + x) * channels + plane;
        for (int i = 0; i < kept_per_plane; ++i)
          samples[first + i] = sample_at(row, x * stride + i, layout.bits);
      }
    }
  };
  for (int plane = 0; plane < planes; ++plane) {
    for (int64_t top = 0; top < layout.height; top += block.height) {
      context.check_cancelled();
      for (int64_t left = 0; left < layout.width; left += block.width) read_block(plane, top, left);
    }
  }
  if (layout.sample_format == SAMPLEFORMAT_INT && std::ranges::max(samples) > layout.highest() / 2)
    invalid_input("it has negative samples; save them as .npy");
  return samples;
}

std::vector<Color> read_palette(const TiffFile& tiff, const Layout& layout) {
  const uint16_t *red = nullptr, *green = nullptr, *blue = nullptr;
  if (TIFFGetField(tiff.get(), TIFFTAG_COLORMAP, &red, &green, &blue) == 0)
    invalid_input("it has no palette");
  std::vector<Color> palette(layout.highest() + 1);
  for (std::size_t i = 0; i < palette.size(); ++i) palette[i] = {red[i], green[i], blue[i]};
  // The entries should have 16 bits, but old programs wrote 8.
  if (std::ranges::any_of(palette, [](Color color) { return std::ranges::max(color) > kWhite; })) {
    for (Color& color : palette) std::ranges::for_each(color, [](uint16_t& level) { level >>= 8; });
  }
  return palette;
}

Tensor read_indexed(const TiffFile& tiff, const Layout& layout, RunContext& context) {
  Tensor image = allocate_image(layout.height, layout.width, kWhite, /*working_bytes=*/2, context);
  const std::vector<Color> palette = read_palette(tiff, layout);
  for (int64_t i = 0; const uint16_t index : read_samples(tiff, layout, 1, context))
    set_pixel(image, i++, palette[index]);
  return image;
}

/// `pixel` is its colour's samples, and then any alpha that they were multiplied by.
Color color_of(std::span<const uint16_t> pixel, int colors, const Layout& layout) {
  const uint64_t full = layout.highest(), white = white_for(full);
  const auto sample = [&](int i) -> uint64_t {
    if (std::ssize(pixel) == colors) return pixel[i];
    return pixel.back() == 0 ? 0 : std::min(pixel[i] * full / pixel.back(), full);
  };
  const auto channel = [&](int i) {
    if (colors == 4) return rescale((full - sample(i)) * (full - sample(3)), full * full, white);
    if (colors == 3) return rescale(sample(i), full, white);
    return rescale(layout.photometric == PHOTOMETRIC_MINISWHITE ? full - sample(0) : sample(0), full, white);
  };
  return {channel(0), channel(1), channel(2)};
}

Tensor read_direct(const TiffFile& tiff, const Layout& layout, int colors, RunContext& context) {
  const std::span extras = tiff.list<uint16_t, uint16_t>(TIFFTAG_EXTRASAMPLES);
  const bool is_premultiplied =
      layout.samples_per_pixel > colors && !extras.empty() && extras[0] == EXTRASAMPLE_ASSOCALPHA;
  const int channels = colors + (is_premultiplied ? 1 : 0);
  Tensor image = allocate_image(layout.height, layout.width, white_for(layout.highest()),
                                /*working_bytes=*/2 * channels, context);
  const std::vector<uint16_t> samples = read_samples(tiff, layout, channels, context);
  for (int64_t i = 0; i < layout.height * layout.width; ++i)
    set_pixel(image, i, color_of(std::span(samples).subspan(i * channels, channels), colors, layout));
  return image;
}

Tensor read_converted(const TiffFile& tiff, const Layout& layout, RunContext& context) {
  Tensor image = allocate_image(layout.height, layout.width, kWhite, /*working_bytes=*/4, context);
  std::vector<uint32_t> pixels(layout.height * layout.width);
  // Asked for the file's own orientation, the library mirrors nothing. It could not transpose.
  const int as_stored = tiff.field<uint16_t>(TIFFTAG_ORIENTATION).value_or(kUpright);
  tiff.check(TIFFReadRGBAImageOriented(tiff.get(), layout.width, layout.height, pixels.data(), as_stored,
                                       /*stop=*/1) != 0);
  for (int64_t i = 0; i < std::ssize(pixels); ++i) {
    const auto channel = [&](int index) -> std::uint8_t { return pixels[i] >> (8 * index); };
    set_pixel(image, i, {channel(0), channel(1), channel(2)});
  }
  return image;
}

Tensor read_pixels(const TiffFile& tiff, RunContext& context) {
  const Layout layout = read_layout(tiff);
  // The library buffers a strip or a tile of each of up to four planes.
  const int64_t block_bytes =
      TIFFIsTiled(tiff.get()) != 0 ? TIFFTileSize(tiff.get()) : TIFFStripSize(tiff.get());
  tiff.check(block_bytes > 0);
  context.require_memory(checked_multiply(4, block_bytes));

  const int colors = color_count(tiff, layout);
  if (colors == 0) return read_converted(tiff, layout, context);
  if (layout.samples_per_pixel < colors)
    invalid_input("its colours need {} samples, and a pixel has {}", colors, layout.samples_per_pixel);
  if (layout.photometric == PHOTOMETRIC_PALETTE) return read_indexed(tiff, layout, context);
  return read_direct(tiff, layout, colors, context);
}

int orientation_of(const TiffFile& tiff) {
  if (const auto tag = tiff.field<uint16_t>(TIFFTAG_ORIENTATION)) return *tag;
  return orientation_in_xmp(as_text(tiff.list<uint32_t, std::uint8_t>(TIFFTAG_XMLPACKET)));
}

/// Moves on through the directories. Thumbnails and masks are no pages.
bool find_next_page(const TiffFile& tiff) {
  for (int passed = 0; TIFFReadDirectory(tiff.get()) != 0; ++passed) {
    const uint32_t kind = tiff.field<uint32_t>(TIFFTAG_SUBFILETYPE).value_or(0);
    if ((kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0 || passed == kMaxThumbnails) return true;
  }
  return false;
}

}  // namespace

Picture decode_tiff(Bytes file, RunContext& context) {
  const TiffFile tiff(file);
  // Pillow turns this format as it decodes, and so ONNX's reference for ImageDecoder does.
  Picture picture{.pixels = turn_upright(read_pixels(tiff, context), orientation_of(tiff), context)};
  if (find_next_page(tiff)) picture.sequel = Picture::Sequel::Pages;
  return picture;
}

}  // namespace sardonyx::reference::codecs
