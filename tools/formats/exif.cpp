#include "tools/formats/exif.h"

#include <algorithm>

#include "core/strided_view.h"

namespace sardonyx::tools {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kOrientationTag = 0x0112;

// Whatever part of the range exists.
std::string_view part_of(std::string_view bytes, std::size_t offset, std::size_t size) {
  return bytes.substr(std::min(offset, bytes.size()), size);
}

std::size_t number_at(std::string_view bytes, std::size_t offset, std::size_t size, bool big_endian = true) {
  std::string digits(part_of(bytes, offset, size));
  if (!big_endian) std::ranges::reverse(digits);
  std::size_t number = 0;
  for (const unsigned char digit : digits) number = (number << 8) | digit;
  return number;
}

// A segment is 0xFF, a marker, and a length that counts itself.
std::string_view exif_of_jpeg(std::string_view file) {
  constexpr std::string_view kHeader = "Exif\0\0"sv;
  for (std::size_t at = 2; part_of(file, at, 1) == "\xFF"; at += 2 + number_at(file, at + 2, 2)) {
    const std::string_view content = part_of(file, at + 4, number_at(file, at + 2, 2) - 2);
    if (part_of(file, at + 1, 1) == "\xE1" && content.starts_with(kHeader))
      return content.substr(kHeader.size());
  }
  return {};
}

// A chunk is a length, a type, the content and a checksum.
std::string_view exif_of_png(std::string_view file) {
  for (std::size_t at = 8; at < file.size(); at += 12 + number_at(file, at, 4)) {
    if (part_of(file, at + 4, 4) == "eXIf") return part_of(file, at + 8, number_at(file, at, 4));
  }
  return {};
}

// The data names its byte order, and points to a count of entries of twelve bytes.
std::size_t orientation_in(std::string_view exif) {
  const bool big_endian = exif.starts_with("MM");
  const std::size_t directory = number_at(exif, 4, 4, big_endian);
  for (std::size_t i = 0; i < number_at(exif, directory, 2, big_endian); ++i) {
    const std::size_t entry = directory + 2 + 12 * i;
    if (number_at(exif, entry, 2, big_endian) == kOrientationTag)
      return number_at(exif, entry + 8, 2, big_endian);
  }
  return 1;
}

}  // namespace

Tensor turn_upright(const Tensor& pixels, std::string_view file) {
  const std::size_t orientation = orientation_in(file.starts_with("\xFF\xD8")  ? exif_of_jpeg(file)
                                                 : file.starts_with("\x89PNG") ? exif_of_png(file)
                                                                               : "");
  if (orientation < 2 || orientation > 8) return pixels;
  StridedView view(pixels.shape());
  const auto flip = [&](int axis) { view.narrow(axis, view.shape()[axis] - 1, view.shape()[axis], -1); };
  // 2, 3 and 4 mirror the columns, both axes and the rows. 5 to 8 are 1 to 4 after a transposition.
  if (orientation > 4) view.permute({{1, 0, 2}});
  if (orientation % 4 == 2 || orientation % 4 == 3) flip(1);
  if (orientation % 4 == 3 || orientation % 4 == 0) flip(0);
  Tensor upright(pixels.type(), view.shape());
  view.read(pixels, upright);
  return upright;
}

}  // namespace sardonyx::tools
