#include <tiffio.h>

#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

#include "backends/reference/codecs/codecs.h"
#include "core/error.h"

namespace sardonyx::reference::codecs {
namespace {

MemoryFile& file_of(thandle_t handle) { return *static_cast<MemoryFile*>(handle); }

toff_t seek(thandle_t handle, toff_t offset, int origin) {
  MemoryFile& file = file_of(handle);
  if (origin == SEEK_CUR) offset += file.position;
  if (origin == SEEK_END) offset += file.bytes.size();
  return file.position = offset;
}

/// Keeps the message in the string that `to` points at, if any. Returning 1 stops the library printing it.
int keep_message(TIFF*, void* to, const char*, const char* format, va_list arguments) {
  if (to == nullptr) return 1;
  std::array<char, 200> message{};
  if (std::vsnprintf(message.data(), message.size(), format, arguments) > 0) {
    *static_cast<std::string*>(to) = message.data();
  }
  return 1;
}

Handle<TIFF> open_tiff(MemoryFile& file, std::string& error) {
  const Handle<TIFFOpenOptions> options(TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
  if (!options) throw std::bad_alloc();
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_message, &error);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), keep_message, nullptr);
  const auto read = [](thandle_t from, void* to, tmsize_t count) -> tmsize_t {
    return file_of(from).read(to, count);
  };
  const auto write = [](thandle_t, void*, tmsize_t) -> tmsize_t { return 0; };
  const auto close = [](thandle_t) { return 0; };
  const auto size = [](thandle_t handle) -> toff_t { return file_of(handle).bytes.size(); };
  return {TIFFClientOpenExt("image", "rm", &file, read, write, seek, close, size, nullptr, nullptr,
                            options.get()),
          TIFFClose};
}

/// The library multiplies the colours by their alpha, unless it believes that they already are.
void keep_colors_under_alpha(TIFF* tiff) {
  std::uint16_t count = 0;
  const std::uint16_t* given = nullptr;
  if (TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &count, &given) == 0 || count == 0) return;
  std::vector<std::uint16_t> kinds(count, EXTRASAMPLE_ASSOCALPHA);
  TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, count, kinds.data());
}

}  // namespace

Tensor decode_tiff(Bytes file, RunContext& context) {
  MemoryFile source{file};
  std::string error = "it is damaged";
  const Handle<TIFF> owner = open_tiff(source, error);
  TIFF* const tiff = owner.get();
  if (tiff == nullptr) invalid_input("{}", error);

  std::uint32_t height = 0, width = 0;
  TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &height);
  TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &width);
  // The library buffers a strip or a tile of each of up to four planes, and a tile may be larger than the
  // image.
  context.require_room(
      checked_multiply(4, TIFFIsTiled(tiff) != 0 ? TIFFTileSize(tiff) : TIFFStripSize(tiff)));
  Tensor image = allocate_image(height, width, /*working_bytes=*/4, context);

  keep_colors_under_alpha(tiff);
  std::vector<std::uint32_t> pixels(image.size() / 3);
  if (TIFFReadRGBAImageOriented(tiff, width, height, pixels.data(), ORIENTATION_TOPLEFT, /*stop=*/1) == 0) {
    invalid_input("{}", error);
  }
  for (int64_t i = 0; i < std::ssize(pixels); ++i) {
    const auto channel = [&](int index) -> std::uint8_t { return pixels[i] >> (8 * index); };
    set_pixel(image, i, {channel(0), channel(1), channel(2)});
  }
  return image;
}

}  // namespace sardonyx::reference::codecs
