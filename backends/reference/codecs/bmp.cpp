// Windows bitmaps of 1 to 32 bits a pixel: with a palette, with runs of palette indices, or with bit fields.
#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "backends/reference/codecs/codecs.h"
#include "core/error.h"

namespace sardonyx::reference::codecs {
namespace {

constexpr int64_t kFileHeaderSize = 14;
/// The header of OS/2, with narrower fields and no compression.
constexpr int64_t kCoreHeaderSize = 12;
constexpr int64_t kInfoHeaderSize = 40;

enum class Compression : std::uint32_t { None, Runs8, Runs4, BitFields, AlphaBitFields = 6 };

Bytes slice(Bytes file, int64_t offset, int64_t size) {
  if (size > std::ssize(file) - offset) invalid_input("it ends early");
  return file.subspan(offset, size);
}

std::uint32_t little_endian(Bytes file, int64_t offset, int size) {
  std::uint32_t number = 0;
  for (int shift = 0; const std::uint32_t byte : slice(file, offset, size)) {
    number |= byte << shift;
    shift += 8;
  }
  return number;
}

/// Pixel `index` of a row of packed pixels. Within a byte the first is in the highest bits.
std::uint32_t pixel_at(Bytes row, int64_t index, int bits) {
  if (bits >= 8) return little_endian(row, index * bits / 8, bits / 8);
  return (row[index * bits / 8] >> (8 - bits - index * bits % 8)) & ((1U << bits) - 1);
}

struct Header {
  int64_t size;
  int64_t width;
  /// Negative when the top row comes first.
  int64_t height;
  int bits;
  Compression compression = Compression::None;
  /// 0 stands for as many as the bits can tell apart.
  int64_t palette_size = 0;

  int64_t palette_offset() const { return kFileHeaderSize + size; }
  int64_t palette_entry_size() const { return size == kCoreHeaderSize ? 3 : 4; }
  int64_t color_count() const {
    if (bits > 8) return 0;
    const int64_t most = int64_t{1} << bits;
    return palette_size == 0 ? most : std::min(palette_size, most);
  }
};

Header read_header(Bytes file) {
  const auto field = [&](int64_t offset, int size) {
    return little_endian(file, kFileHeaderSize + offset, size);
  };
  const int64_t size = field(0, 4);
  if (size == kCoreHeaderSize) return {size, field(4, 2), field(6, 2), static_cast<int>(field(10, 2))};
  if (size < kInfoHeaderSize) invalid_input("its header has the unknown size {}", size);
  return {.size = size,
          .width = static_cast<std::int32_t>(field(4, 4)),
          .height = static_cast<std::int32_t>(field(8, 4)),
          .bits = static_cast<int>(field(14, 2)),
          .compression = static_cast<Compression>(field(16, 4)),
          .palette_size = field(32, 4)};
}

bool is_known_encoding(const Header& header) {
  const int bits = header.bits;
  switch (header.compression) {
    case Compression::None: return bits == 24 || (bits <= 32 && std::has_single_bit<unsigned>(bits));
    case Compression::Runs8: return bits == 8;
    case Compression::Runs4: return bits == 4;
    case Compression::BitFields:
    case Compression::AlphaBitFields: return bits == 16 || bits == 32;
  }
  return false;
}

int64_t pixels_offset(Bytes file, const Header& header) {
  const int64_t stated = little_endian(file, 10, 4);
  if (stated < header.palette_offset()) invalid_input("its pixels start inside its header");
  // Some writers forget to count the palette.
  return stated == header.palette_offset() ? stated + header.color_count() * header.palette_entry_size()
                                           : stated;
}

/// Turns the number that is stored for a pixel into its colour.
class Colors {
 public:
  Colors(Bytes file, const Header& header) {
    if (header.bits <= 8) {
      read_palette(file, header);
    } else if (header.compression != Compression::None) {
      for (int i = 0; i < 3; ++i)
        masks_[i] = little_endian(file, kFileHeaderSize + kInfoHeaderSize + 4 * i, 4);
    } else if (header.bits == 16) {
      masks_ = {0x7C00, 0x03E0, 0x001F};
    }
  }

  Color of(std::uint32_t pixel) const {
    if (palette_.empty()) {
      const auto field = [&](std::uint32_t mask) -> std::uint16_t {
        // Pillow too rounds down.
        return mask == 0 ? 0 : uint64_t{pixel & mask} * kWhite / mask;
      };
      return {field(masks_[0]), field(masks_[1]), field(masks_[2])};
    }
    if (pixel >= palette_.size())
      invalid_input("colour {} is outside its palette of {}", pixel, palette_.size());
    return palette_[pixel];
  }

 private:
  void read_palette(Bytes file, const Header& header) {
    // OS/2's header has no count, so a short palette just ends where the pixels start.
    const int64_t capacity =
        ceil_div(pixels_offset(file, header) - header.palette_offset(), header.palette_entry_size());
    for (int64_t i = 0; i < std::min(header.color_count(), capacity); ++i) {
      const Bytes bgr = slice(file, header.palette_offset() + i * header.palette_entry_size(), 3);
      palette_.push_back({bgr[2], bgr[1], bgr[0]});
    }
  }

  std::vector<Color> palette_;
  std::array<std::uint32_t, 3> masks_{0xFF0000, 0x00FF00, 0x0000FF};
};

/// The image, with its rows numbered in the order of the file.
struct Canvas {
  Header header;
  Colors colors;
  Tensor image;

  int64_t rows() const { return image.shape()[0]; }

  void paint(int64_t row, int64_t column, std::uint32_t pixel) {
    // Some encoders let a run continue into the padding of its row.
    if (column >= header.width) return;
    set_pixel(image, (header.height < 0 ? row : rows() - 1 - row) * header.width + column, colors.of(pixel));
  }
};

void read_rows(Bytes data, Canvas& canvas) {
  const Header& header = canvas.header;
  const int64_t row_size = ceil_div(header.width * header.bits, 8);
  for (int64_t row = 0; row < canvas.rows(); ++row) {
    const Bytes pixels = slice(data, row * round_up(row_size, 4), row_size);
    for (int64_t column = 0; column < header.width; ++column)
      canvas.paint(row, column, pixel_at(pixels, column, header.bits));
  }
}

/// Each pair of bytes is a count and the pixels to repeat, or else 0 and a command.
void read_runs(Bytes data, Canvas& canvas) {
  constexpr int kNextRow = 0, kEnd = 1, kMove = 2;
  const int bits = canvas.header.bits;
  auto take = [&, offset = int64_t{0}](int64_t size) mutable {
    return slice(data, std::exchange(offset, offset + size), size);
  };
  // Pixels that the runs pass over keep the first colour.
  for (int64_t i = 0; i < canvas.image.size() / 3; ++i) set_pixel(canvas.image, i, canvas.colors.of(0));
  for (int64_t row = 0, column = 0; row < canvas.rows();) {
    // The last command may be missing.
    if (row == canvas.rows() - 1 && column >= canvas.header.width) return;
    const Bytes pair = take(2);
    if (pair[0] > 0) {
      for (int i = 0; i < pair[0]; ++i)
        canvas.paint(row, column++, pixel_at(pair.last(1), i % (8 / bits), bits));
    } else if (pair[1] == kEnd) {
      return;
    } else if (pair[1] == kNextRow) {
      column = 0;
      ++row;
    } else if (pair[1] == kMove) {
      const Bytes distance = take(2);
      column += distance[0];
      row += distance[1];
    } else {
      const Bytes literal = take(round_up(pair[1] * bits, 16) / 8);
      for (int i = 0; i < pair[1]; ++i) canvas.paint(row, column++, pixel_at(literal, i, bits));
    }
  }
}

}  // namespace

Picture decode_bmp(Bytes file, RunContext& context) {
  const Header header = read_header(file);
  if (!is_known_encoding(header)) {
    invalid_input("compression {} with {} bits a pixel is unknown", fmt::underlying(header.compression),
                  header.bits);
  }
  const Bytes data = file.subspan(slice(file, 0, pixels_offset(file, header)).size());
  Canvas canvas{header, Colors(file, header),
                allocate_image(std::abs(header.height), header.width, kWhite, /*working_bytes=*/0, context)};
  const bool has_runs = header.compression == Compression::Runs8 || header.compression == Compression::Runs4;
  (has_runs ? read_runs : read_rows)(data, canvas);
  return {canvas.image};
}

}  // namespace sardonyx::reference::codecs
