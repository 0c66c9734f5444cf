#include <openjpeg.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "backends/reference/codecs/codecs.h"
#include "core/error.h"

namespace sardonyx::reference::codecs {
namespace {

Handle<opj_stream_t> open_stream(MemoryFile& file) {
  Handle<opj_stream_t> stream(opj_stream_default_create(OPJ_TRUE), opj_stream_destroy);
  if (!stream) throw std::bad_alloc();
  opj_stream_set_user_data(stream.get(), &file, nullptr);
  opj_stream_set_user_data_length(stream.get(), file.bytes.size());
  opj_stream_set_read_function(stream.get(), [](void* to, OPJ_SIZE_T count, void* source) {
    const OPJ_SIZE_T read = static_cast<MemoryFile*>(source)->read(to, count);
    return read > 0 ? read : static_cast<OPJ_SIZE_T>(-1);
  });
  opj_stream_set_skip_function(stream.get(), [](OPJ_OFF_T count, void* source) {
    static_cast<MemoryFile*>(source)->position += count;
    return count;
  });
  opj_stream_set_seek_function(stream.get(), [](OPJ_OFF_T position, void* source) -> OPJ_BOOL {
    static_cast<MemoryFile*>(source)->position = position;
    return OPJ_TRUE;
  });
  return stream;
}

/// The library sets up each component of each tile while it reads the header, before it tells any size.
void require_memory_for_tiles(Bytes file, const RunContext& context) {
  constexpr std::array<std::uint8_t, 4> kStartAndSizeMarkers{0xFF, 0x4F, 0xFF, 0x51};
  constexpr int64_t kBytesPerTile = 8192, kBytesPerTileComponent = 1280;
  const Bytes header(std::ranges::search(file, kStartAndSizeMarkers).begin(), file.end());
  if (header.size() < 42) return;
  const auto field = [&](int offset, int size) {
    int64_t number = 0;
    for (const std::uint8_t byte : header.subspan(offset, size)) number = 256 * number + byte;
    return number;
  };
  const auto tiles_along = [&](int axis) {
    const int64_t end = field(8 + 4 * axis, 4), size = field(24 + 4 * axis, 4),
                  start = field(32 + 4 * axis, 4);
    return size > 0 && end > start ? ceil_div(end - start, size) : 0;
  };
  const int64_t components = field(40, 2);
  context.require_memory(element_count(
      Shape{tiles_along(0), tiles_along(1), kBytesPerTile + components * kBytesPerTileComponent}));
}

/// The sample that covers a pixel. A component may have fewer samples than the image has pixels.
std::uint16_t sample_at(const opj_image_comp_t& component, int64_t y, int64_t x, std::uint16_t white) {
  const int64_t row = std::min<int64_t>(y / component.dy, component.h - 1);
  const int64_t column = std::min<int64_t>(x / component.dx, component.w - 1);
  const int64_t levels = int64_t{1} << component.prec;
  const int64_t sample = component.data[row * component.w + column] + (component.sgnd != 0 ? levels / 2 : 0);
  return rescale(std::clamp<int64_t>(sample, 0, levels - 1), levels - 1, white);
}

/// A bare codestream names no colour space, but only chroma is ever stored at a lower resolution.
bool is_ycc(const opj_image_t& decoded) {
  if (decoded.color_space > OPJ_CLRSPC_UNSPECIFIED) return decoded.color_space == OPJ_CLRSPC_SYCC;
  return decoded.comps[1].dx > decoded.comps[0].dx || decoded.comps[1].dy > decoded.comps[0].dy;
}

Color from_ycc(Color ycc, std::uint16_t white) {
  const int neutral = (white + 1) / 2;
  const double luma = ycc[0], blue = ycc[1] - neutral, red = ycc[2] - neutral;
  const auto round = [&](double value) -> std::uint16_t {
    return std::clamp<long>(std::lround(value), 0, white);
  };
  return {round(luma + 1.402 * red), round(luma - 0.344136 * blue - 0.714136 * red),
          round(luma + 1.772 * blue)};
}

Color color_at(const opj_image_t& decoded, int64_t y, int64_t x, std::uint16_t white) {
  const auto sample = [&](int component) { return sample_at(decoded.comps[component], y, x, white); };
  if (decoded.numcomps < 3) return {sample(0), sample(0), sample(0)};
  Color color{sample(0), sample(1), sample(2)};
  if (is_ycc(decoded)) return from_ycc(color, white);
  if (decoded.color_space == OPJ_CLRSPC_CMYK && decoded.numcomps > 3) {
    const uint64_t full = white;
    for (std::uint16_t& ink : color) ink = rescale((full - ink) * (full - sample(3)), full * full, white);
  }
  return color;
}

Tensor pixels_of(const opj_image_t& decoded, int64_t height, int64_t width, RunContext& context) {
  const auto is_usable = [](const opj_image_comp_t& c) {
    return c.data != nullptr && std::min({c.w, c.h, c.dx, c.dy, c.prec}) > 0 && c.prec <= 32;
  };
  if (decoded.numcomps == 0 || !std::ranges::all_of(std::span(decoded.comps, decoded.numcomps), is_usable)) {
    invalid_input("a component is missing or has an impossible size");
  }
  const std::span colors(decoded.comps, decoded.numcomps < 3 ? 1 : 3);
  const std::uint16_t white =
      std::ranges::max(colors, {}, &opj_image_comp_t::prec).prec > 8 ? kDeepWhite : kWhite;
  Tensor image = allocate_image(height, width, white, /*working_bytes=*/0, context);
  for (int64_t i = 0; i < height * width; ++i)
    set_pixel(image, i, color_at(decoded, i / width, i % width, white));
  return image;
}

}  // namespace

Picture decode_jpeg2000(Bytes file, RunContext& context) {
  require_memory_for_tiles(file, context);
  MemoryFile source{file};
  std::string error = "it is damaged";
  const Handle<opj_stream_t> stream = open_stream(source);
  // A bare codestream starts with a marker, and a JP2 container with a length.
  const Handle<opj_codec_t> codec(opj_create_decompress(file[0] == 0xFF ? OPJ_CODEC_J2K : OPJ_CODEC_JP2),
                                  opj_destroy_codec);
  if (!codec) throw std::bad_alloc();
  const auto keep_message = [](const char* message, void* to) { *static_cast<std::string*>(to) = message; };
  opj_set_error_handler(codec.get(), keep_message, &error);
  const auto check = [&](OPJ_BOOL succeeded) {
    if (succeeded == OPJ_FALSE) invalid_input("{}", error.substr(0, error.find('\n')));
  };

  opj_dparameters_t parameters;
  opj_set_default_decoder_parameters(&parameters);
  check(opj_setup_decoder(codec.get(), &parameters));
  opj_image_t* header = nullptr;
  const OPJ_BOOL has_header = opj_read_header(stream.get(), codec.get(), &header);
  const Handle<opj_image_t> decoded(header, opj_image_destroy);
  check(has_header);

  const int64_t height = int64_t{decoded->y1} - decoded->y0, width = int64_t{decoded->x1} - decoded->x0;
  if (height <= 0 || width <= 0) invalid_input("its size is {} by {}", width, height);
  // The library keeps four bytes for each sample, once in its tile and once in the image. Our own pixels take
  // up to six: a palette can change their depth, so it is known only afterwards.
  context.require_memory(element_count(Shape{height, width, 8 * int64_t{decoded->numcomps} + 6}));
  check(opj_decode(codec.get(), stream.get(), decoded.get()));
  return {pixels_of(*decoded, height, width, context)};
}

}  // namespace sardonyx::reference::codecs
