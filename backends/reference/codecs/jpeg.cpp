#include <algorithm>
#include <csetjmp>
#include <cstdio>
#include <string_view>
#include <vector>

// They need <cstdio> first, and the second needs the configuration that the first includes.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "backends/reference/codecs/codecs.h"
#include "core/error.h"
#include "core/function_ref.h"

namespace sardonyx::reference::codecs {
namespace {

using namespace std::string_view_literals;

/// Encoders write about ten. A small file with thousands would take very long to decode.
constexpr int kMaxScans = 500;
constexpr int kMetadataMarker = JPEG_APP0 + 1;
constexpr std::string_view kExifHeader = "Exif\0\0"sv;
constexpr std::string_view kXmpHeader = "http://ns.adobe.com/xap/1.0/\0"sv;

class JpegReader {
 public:
  explicit JpegReader(Bytes file) : file_(file) {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = this;
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
  }
  ~JpegReader() { jpeg_destroy_decompress(&jpeg_); }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;

  Picture read(RunContext& context) {
    guarded([&] {
      jpeg_create_decompress(&jpeg_);
      jpeg_.progress = &progress_;
      jpeg_mem_src(&jpeg_, file_.data(), file_.size());
      jpeg_save_markers(&jpeg_, kMetadataMarker, 0xFFFF);
      jpeg_read_header(&jpeg_, TRUE);
    });
    if (jpeg_.out_color_space == JCS_UNKNOWN)
      invalid_input("its {} channels are not grey, RGB or CMYK", jpeg_.num_components);
    // Up to four channels, each with a sample and a coefficient of two bytes.
    Picture picture{.pixels = allocate_image(jpeg_.image_height, jpeg_.image_width, white_for(highest()),
                                             /*working_bytes=*/16, context),
                    .exif = metadata(kExifHeader),
                    .xmp = metadata(kXmpHeader)};
    guarded([&] { jpeg_start_decompress(&jpeg_); });
    if (jpeg_.data_precision <= 8) {
      read_rows(jpeg_read_scanlines, picture.pixels);
    } else if (jpeg_.data_precision <= 12) {
      read_rows(jpeg12_read_scanlines, picture.pixels);
    } else {
      read_rows(jpeg16_read_scanlines, picture.pixels);
    }
    guarded([&] { jpeg_finish_decompress(&jpeg_); });
    return picture;
  }

 private:
  uint64_t highest() const { return (uint64_t{1} << jpeg_.data_precision) - 1; }

  /// What follows `header` in the segments that start with it. A long block takes several.
  std::string metadata(std::string_view header) const {
    std::string block;
    for (jpeg_saved_marker_ptr segment = jpeg_.marker_list; segment != nullptr; segment = segment->next) {
      const std::string_view content = as_text({segment->data, segment->data_length});
      if (content.starts_with(header)) block += content.substr(header.size());
    }
    return block;
  }

  /// `read_scanlines` is the library's function for samples of this width.
  template <class Sample>
  void read_rows(JDIMENSION (*read_scanlines)(j_decompress_ptr, Sample**, JDIMENSION), Tensor& image) {
    const int64_t height = image.shape()[0], width = image.shape()[1], channels = jpeg_.output_components;
    const uint64_t full = highest(), white = white_for(full);
    std::vector<Sample> samples(width * channels);
    for (int64_t row = 0; row < height; ++row) {
      Sample* start = samples.data();
      guarded([&] { read_scanlines(&jpeg_, &start, 1); });
      for (int64_t column = 0; column < width; ++column) {
        const Sample* from = &samples[column * channels];
        const auto channel = [&](int i) {
          // Inks are stored inverted, so each is the light that it lets through.
          if (channels == 4) return rescale(static_cast<uint64_t>(from[i]) * from[3], full * full, white);
          return rescale(from[channels == 1 ? 0 : i], full, white);
        };
        set_pixel(image, row * width + column, {channel(0), channel(1), channel(2)});
      }
    }
  }

  /// Whether the pixels are right in spite of the current warning.
  bool is_harmless() const {
    switch (errors_.msg_code) {
      case JWRN_ADOBE_XFORM:
      case JWRN_JFIF_MAJOR:
      case JWRN_NOT_SEQUENTIAL: return true;
      // Damaged data often decodes to too many pixels, and then what is left of it is not padding.
      case JWRN_EXTRANEOUS_DATA: return !is_in_scan_ || has_skipped_only_zeros();
      default: return false;
    }
  }

  bool has_skipped_only_zeros() const {
    const Bytes consumed = file_.first(file_.size() - std::min(jpeg_.src->bytes_in_buffer, file_.size()));
    const Bytes skipped = consumed.last(std::min<std::size_t>(errors_.msg_parm.i[0], consumed.size()));
    return std::ranges::all_of(skipped, [](std::uint8_t byte) { return byte == 0; });
  }

  /// The library reports an error by jumping out of `calls`, so they must hold nothing with a destructor.
  void guarded(FunctionRef<void()> calls) {
    if (setjmp(escape_) != 0) throw_failure();
    calls();
  }

  [[noreturn]] void throw_failure() {
    if (jpeg_.input_scan_number > kMaxScans) invalid_input("it has more than {} scans", kMaxScans);
    if (errors_.msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
    std::array<char, JMSG_LENGTH_MAX> message{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&jpeg_), message.data());
    invalid_input("{}", message.data());
  }

  static JpegReader& reader_of(j_common_ptr jpeg) { return *static_cast<JpegReader*>(jpeg->client_data); }

  static void on_error(j_common_ptr jpeg) { std::longjmp(reader_of(jpeg).escape_, 1); }

  /// A negative level is a warning. The other messages trace the markers as they are read.
  static void on_message(j_common_ptr jpeg, int level) {
    JpegReader& reader = reader_of(jpeg);
    if (level >= 0) {
      reader.is_in_scan_ = jpeg->err->msg_code == JTRC_SOS_PARAMS || jpeg->err->msg_code == JTRC_RST;
    } else if (!reader.is_harmless()) {
      on_error(jpeg);
    }
  }

  static void on_progress(j_common_ptr jpeg) {
    if (reader_of(jpeg).jpeg_.input_scan_number > kMaxScans) on_error(jpeg);
  }

  Bytes file_;
  jpeg_decompress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{.progress_monitor = on_progress};
  std::jmp_buf escape_{};
  bool is_in_scan_ = false;
};

}  // namespace

Picture decode_jpeg(Bytes file, RunContext& context) { return JpegReader(file).read(context); }

}  // namespace sardonyx::reference::codecs
