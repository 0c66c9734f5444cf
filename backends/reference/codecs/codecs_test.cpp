#include "backends/reference/codecs/codecs.h"

#include <png.h>
#include <turbojpeg.h>
#include <webp/encode.h>

#include "backends/reference/image/image.h"
#include "conformance/test_support.h"

namespace sardonyx::test {
namespace {

using namespace std::string_literals;
using File = std::vector<std::uint8_t>;

File text_file(const std::string& text) { return {text.begin(), text.end()}; }

void append(File& file, int size, const Ints& numbers) {
  for (const int64_t number : numbers) {
    for (int i = 0; i < size; ++i) file.push_back(number >> (8 * i));
  }
}

Tensor decode(const File& file, ops::PixelFormat format = ops::PixelFormat::Rgb) {
  RunContext context(1 << 20);
  return reference::decode_image(file, format, context);
}

testing::AssertionResult decodes_to_gray(const File& file, int64_t height,
                                         const std::vector<double>& levels) {
  const Tensor expected = tensor(ElementType::UInt8, {height, std::ssize(levels) / height, 1}, levels);
  return close(decode(file, ops::PixelFormat::Grayscale), expected);
}

/// `table` is the palette or the bit fields.
File bmp(int64_t width, int64_t height, int bits, int compression, const Ints& table, const File& pixels) {
  File file = text_file("BM");
  append(file, 4, {0, 0, 54 + 4 * std::ssize(table), 40, width, height});
  append(file, 2, {1, bits});
  append(file, 4, {compression, 0, 0, 0, std::ssize(table), 0});
  append(file, 4, table);
  file.insert(file.end(), pixels.begin(), pixels.end());
  return file;
}

const Ints kGrays{0x000000, 0x0A0A0A, 0x141414};
/// One row of two pixels with alpha, and the same without.
const File kRgba{200, 100, 50, 128, 1, 2, 3, 255};
const File kRgb{200, 100, 50, 1, 2, 3};

File png() {
  png_image image{.version = PNG_IMAGE_VERSION, .width = 2, .height = 1, .format = PNG_FORMAT_RGBA};
  File file(1000);
  png_alloc_size_t size = file.size();
  png_image_write_to_memory(&image, file.data(), &size, 0, kRgba.data(), 0, nullptr);
  file.resize(size);
  return file;
}

File webp() {
  std::uint8_t* bytes = nullptr;
  const std::size_t size = WebPEncodeLosslessRGBA(kRgba.data(), 2, 1, 8, &bytes);
  const reference::codecs::Handle<void> owner(bytes, WebPFree);
  return {bytes, bytes + size};
}

File lossless_jpeg() {
  const reference::codecs::Handle<void> encoder(tj3Init(TJINIT_COMPRESS), tj3Destroy);
  tj3Set(encoder.get(), TJPARAM_LOSSLESS, 1);
  std::uint8_t* bytes = nullptr;
  std::size_t size = 0;
  tj3Compress8(encoder.get(), kRgb.data(), 2, 0, 1, TJPF_RGB, &bytes, &size);
  const reference::codecs::Handle<void> owner(bytes, tj3Free);
  return {bytes, bytes + size};
}

File tiff(int orientation = 1) {
  const std::vector<Ints> tags{{256, 2},           {257, 1}, {258, 8}, {262, 2}, {273, 8},
                               {274, orientation}, {277, 4}, {279, 8}, {338, 2}};
  File file = text_file("II*\0\x10\0\0\0"s);
  file.insert(file.end(), kRgba.begin(), kRgba.end());
  append(file, 2, {std::ssize(tags)});
  for (const Ints& tag : tags) append(file, 2, {tag[0], /*type=*/3, /*count=*/1, 0, tag[1], 0});
  append(file, 4, {0});
  return file;
}

std::vector<File> same_image_in_each_format() {
  return {png(),
          webp(),
          lossless_jpeg(),
          tiff(),
          text_file("P6 2 1 255\n\xC8\x64\x32\1\2\3"),
          bmp(2, 1, 32, 0, {}, {50, 100, 200, 128, 3, 2, 1, 255})};
}

TEST(Codecs, DropAlphaAndKeepTheColors) {
  for (const File& file : same_image_in_each_format())
    EXPECT_TRUE(close(decode(file), Tensor({1, 2, 3}, kRgb))) << file[0];
}

TEST(Codecs, ATruncatedFileIsEmptyOrWholeAndNothingIsPrinted) {
  const Op decoder("ImageDecoder");
  testing::internal::CaptureStderr();
  for (File file : same_image_in_each_format()) {
    while (!file.empty()) {
      file.pop_back();
      const Value image = decoder(Tensor({std::ssize(file)}, file));
      EXPECT_TRUE(image.shape() == Shape({0, 0, 3}) || close(image, Tensor({1, 2, 3}, kRgb))) << file.size();
    }
  }
  EXPECT_TRUE(fails_with("JPEG 2000", [] { decode(text_file("\xFF\x4F\xFF\x51\0\1"s)); }));
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST(Codecs, TiffIsTurnedUpright) {
  EXPECT_TRUE(close(decode(tiff(6)), Tensor({2, 1, 3}, kRgb)));
  EXPECT_TRUE(close(decode(tiff(8)), Tensor({2, 1, 3}, File{1, 2, 3, 200, 100, 50})));
}

TEST(Codecs, APictureKeepsDeepSamples) {
  RunContext context(1 << 20);
  EXPECT_TRUE(close(reference::decode_picture(text_file("P3 1 1 65535 1 1000 65535"), context).pixels,
                    Tensor({1, 1, 3}, std::vector<std::uint16_t>{1, 1000, 65535})));
}

TEST(Codecs, SizesGoThroughTheMemoryLimit) {
  EXPECT_TRUE(fails_with("memory limit", [] { decode(bmp(30000, 30000, 8, 1, kGrays, {0, 1})); }));
  EXPECT_TRUE(fails_with("its size is -1 by 1", [] { decode(bmp(-1, 1, 24, 0, {}, {})); }));
}

TEST(Codecs, Jpeg2000TilesGoThroughTheMemoryLimit) {
  File file = text_file("\xFF\x4F\xFF\x51\0\x29\0\0"s);
  // An image of 255 by 255 in tiles of one pixel, each size and origin with its high byte first.
  append(file, 4, {0xFF000000, 0xFF000000, 0, 0, 0x01000000, 0x01000000, 0, 0});
  append(file, 1, {0, /*components=*/1, 7, 1, 1});
  EXPECT_TRUE(fails_with("memory limit", [&] { decode(file); }));
}

TEST(Codecs, PnmVariants) {
  EXPECT_TRUE(decodes_to_gray(text_file("P1 # a comment\n3 1 10 1"), 1, {0, 255, 0}));
  EXPECT_TRUE(decodes_to_gray(text_file("P4 2 2\n\x80\x40"), 2, {0, 255, 255, 0}));
  EXPECT_TRUE(decodes_to_gray(text_file("P2 2 1 15 1 15"), 1, {17, 255}));
  EXPECT_TRUE(decodes_to_gray(text_file("P5 1 1 65535\n\x80\x80"), 1, {128}));
  EXPECT_TRUE(decodes_to_gray(text_file("P3 1 1 255 255 0 0"), 1, {76}));
  EXPECT_TRUE(fails_with("above the highest", [] { decode(text_file("P2 1 1 15 16")); }));
  EXPECT_TRUE(fails_with("too large", [] { decode(text_file("P2 99999999999 1 15 1")); }));
}

TEST(Codecs, BmpVariants) {
  EXPECT_TRUE(decodes_to_gray(bmp(2, 2, 4, 0, kGrays, {0x01, 0, 0, 0, 0x20}), 2, {20, 0, 0, 10}));
  EXPECT_TRUE(decodes_to_gray(bmp(2, -2, 1, 0, {0, 0xFFFFFF}, {0x40, 0, 0, 0, 0x80}), 2, {0, 255, 255, 0}));
  EXPECT_TRUE(
      decodes_to_gray(bmp(2, 1, 16, 3, {0xF800, 0x07E0, 0x001F}, {0, 0xF8, 0xFF, 0xFF}), 1, {76, 255}));
  // A run, a new row, a move of one pixel, three literal pixels, and the end.
  EXPECT_TRUE(decodes_to_gray(bmp(4, 2, 8, 1, kGrays, {3, 2, 0, 0, 0, 2, 1, 0, 0, 3, 1, 2, 1, 0, 0, 1}), 2,
                              {0, 10, 20, 10, 20, 20, 20, 0}));
  EXPECT_TRUE(decodes_to_gray(bmp(3, 1, 4, 2, kGrays, {9, 0x12, 0, 1}), 1, {10, 20, 10}));
  EXPECT_TRUE(fails_with("outside its palette", [] { decode(bmp(1, 1, 8, 0, kGrays, {3})); }));
}

}  // namespace
}  // namespace sardonyx::test
