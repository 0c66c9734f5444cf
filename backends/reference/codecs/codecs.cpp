#include "backends/reference/codecs/codecs.h"

#include <algorithm>
#include <string_view>

#include "core/error.h"

namespace sardonyx::reference::codecs {
namespace {

using namespace std::string_view_literals;

struct Format {
  std::string_view name;
  std::string_view signature;
  Picture (*decode)(Bytes, RunContext&);
};

constexpr Format kFormats[] = {
    {"BMP", "BM", decode_bmp},
    {"JPEG", "\xFF\xD8\xFF", decode_jpeg},
    {"JPEG 2000", "\0\0\0\x0CjP  "sv, decode_jpeg2000},
    {"JPEG 2000", "\xFF\x4F\xFF\x51", decode_jpeg2000},
    {"PNG", "\x89PNG", decode_png},
    {"PNM", "P", decode_pnm},
    {"TIFF", "II", decode_tiff},
    {"TIFF", "MM", decode_tiff},
    {"WebP", "RIFF", decode_webp},
};

}  // namespace

Picture decode(Bytes file, RunContext& context) {
  for (const Format& format : kFormats) {
    try {
      if (as_text(file).starts_with(format.signature)) return format.decode(file, context);
    } catch (const Error& error) {
      rethrow_in(fmt::format("cannot decode the {} image", format.name), error);
    }
  }
  invalid_input("not a BMP, JPEG, JPEG 2000, PNG, PNM, TIFF or WebP image");
}

Tensor allocate_image(int64_t height, int64_t width, std::uint16_t white, int64_t working_bytes,
                      RunContext& context) {
  if (height <= 0 || width <= 0) invalid_input("its size is {} by {}", width, height);
  const bool is_deep = white == kDeepWhite;
  context.require_memory(element_count(Shape{height, width, (is_deep ? 6 : 3) + working_bytes}));
  return context.allocate(is_deep ? ElementType::UInt16 : ElementType::UInt8, {height, width, 3});
}

void set_pixel(Tensor& image, int64_t pixel, Color color) {
  if (image.type() == ElementType::UInt16) {
    std::ranges::copy(color, image.mutable_data<std::uint16_t>().begin() + 3 * pixel);
  } else {
    std::ranges::copy(color, image.mutable_data<std::uint8_t>().begin() + 3 * pixel);
  }
}

std::size_t MemoryFile::read(void* to, std::size_t count) {
  if (position >= bytes.size()) return 0;
  count = std::min<std::size_t>(count, bytes.size() - position);
  std::copy_n(bytes.begin() + position, count, static_cast<std::uint8_t*>(to));
  position += count;
  return count;
}

}  // namespace sardonyx::reference::codecs
