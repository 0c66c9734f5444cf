#include "tools/sardonyx/formats/foreign_formats.h"

#include <fmt/format.h>

namespace sardonyx::tools {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::size_t offset;
  std::string_view magic;
  std::string_view what;
  std::string_view advice;
};

constexpr std::string_view kAsPng = "save it as PNG";
constexpr std::string_view kAsCsv = "save it as CSV";
constexpr std::string_view kAsArray = "save the array with numpy.save";
constexpr std::string_view kAsSamples = "save its samples with numpy.save";
constexpr std::string_view kAsFrames = "save its frames as PNG";
constexpr std::string_view kUnpack = "unpack it first";

// The first that fits decides.
constexpr Signature kSignatures[] = {
    {0, "GIF87a", "a GIF picture", kAsPng},
    {0, "GIF89a", "a GIF picture", kAsPng},
    {4, "ftypavi", "an AVIF picture", kAsPng},
    {4, "ftyphe", "a HEIC picture", kAsPng},
    {4, "ftypmif1", "a HEIF picture", kAsPng},
    {0, "\xFF\x0A", "a JPEG XL picture", kAsPng},
    {0, "\0\0\0\x0CJXL "sv, "a JPEG XL picture", kAsPng},
    {0, "8BPS\0"sv, "a Photoshop document", kAsPng},
    {0, "\0\0\1\0"sv, "an ICO icon", kAsPng},
    {0, "v/1\1", "an OpenEXR picture", kAsArray},
    {128, "DICM\2", "a DICOM image", kAsArray},
    {0, "<svg", "an SVG drawing", kAsPng},
    {0, "%PDF-", "a PDF document", "save its tables as CSV, or its pages as PNG"},
    {8, "WAVE", "WAV audio", kAsSamples},
    {0, "fLaC", "FLAC audio", kAsSamples},
    {0, "OggS\0"sv, "Ogg audio or video", kAsSamples},
    {0, "ID3\3", "MP3 audio", kAsSamples},
    {0, "ID3\4", "MP3 audio", kAsSamples},
    {0, "\xFF\xFB", "MP3 audio", kAsSamples},
    {4, "ftypM4A", "M4A audio", kAsSamples},
    {4, "ftyp", "an MP4 or QuickTime video", kAsFrames},
    {8, "AVI LIST", "an AVI video", kAsFrames},
    {0, "\x1A\x45\xDF\xA3", "a Matroska or WebM video", kAsFrames},
    {0, "PAR1\x15", "a Parquet table", kAsCsv},
    {0, "ARROW1\0"sv, "an Arrow or Feather table", kAsCsv},
    {0, "SQLite format 3", "an SQLite database", "save a table of it as CSV"},
    {0, "\xD0\xCF\x11\xE0", "an Excel 97 workbook or another Office document", kAsCsv},
    {0, "\x89HDF", "an HDF5 file", kAsArray},
    {0, "MATLAB 5.0 MAT", "a MATLAB file", kAsArray},
    {4, "\0\0\0\0{\""sv, "a safetensors file", kAsArray},
    {0, "\x80\x04\x95", "a Python pickle", kAsArray},
    {0, "\x80\x05\x95", "a Python pickle", kAsArray},
    {0, "\x1F\x8B", "a gzip archive", kUnpack},
    {4, "1AY&SY", "a bzip2 archive", kUnpack},
    {0,
     "\xFD"
     "7zXZ",
     "an xz archive", kUnpack},
    {0, "\x28\xB5\x2F\xFD", "a Zstandard archive", kUnpack},
};

}  // namespace

std::optional<std::string> describe_foreign_format(std::string_view head) {
  for (const auto& [offset, magic, what, advice] : kSignatures) {
    if (offset < head.size() && head.substr(offset).starts_with(magic))
      return fmt::format("this is {}, which cannot be read; {}", what, advice);
  }
  return std::nullopt;
}

}  // namespace sardonyx::tools
