#include <png.h>

#include <bit>
#include <csetjmp>
#include <string>

#include "backends/reference/codecs/codecs.h"
#include "core/error.h"
#include "core/function_ref.h"

namespace sardonyx::reference::codecs {
namespace {

constexpr std::size_t kChecksumSize = 4;

class PngReader {
 public:
  explicit PngReader(Bytes file)
      : file_{file},
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error,
                                    [](png_structp, png_const_charp) {})),
        info_(png_create_info_struct(png_)) {
    png_set_read_fn(png_, &file_, on_read);
  }
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;

  Picture read(RunContext& context) {
    if (info_ == nullptr) throw std::bad_alloc();
    guarded([&] {
      // The library would unpack text and colour profiles, which may be compressed from any size.
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      png_set_chunk_malloc_max(png_, file_.bytes.size());
      png_set_read_user_chunk_fn(png_, this, on_chunk);
      png_read_info(png_, info_);
    });
    // An animation may leave out the picture, which is then a still that comes before its frames.
    const bool is_animated = frame_count_ > (has_begun_frame_ ? 1U : 0U);
    const int64_t height = png_get_image_height(png_, info_), width = png_get_image_width(png_, info_);
    const bool is_deep = png_get_bit_depth(png_, info_) > 8;
    Tensor image = allocate_image(height, width, is_deep ? kDeepWhite : kWhite, /*working_bytes=*/0, context);
    auto* const rows = is_deep ? reinterpret_cast<png_bytep>(image.mutable_data<std::uint16_t>().data())
                               : image.mutable_data<std::uint8_t>().data();
    const int64_t row_size = width * (is_deep ? 6 : 3);
    guarded([&] {
      for (int passes = ask_for_rgb(); passes > 0; --passes) {
        for (int64_t row = 0; row < height; ++row) png_read_row(png_, rows + row * row_size, nullptr);
      }
    });
    // Damage after the last pixel is no reason to refuse the picture.
    succeeds([&] { png_read_end(png_, info_); });
    return {.pixels = image,
            .exif = std::string(exif_),
            .xmp = std::string(xmp_),
            .sequel = is_animated ? Picture::Sequel::Frames : Picture::Sequel::None};
  }

 private:
  /// Returns the number of passes over the rows.
  int ask_for_rgb() {
    png_set_expand(png_);
    if constexpr (std::endian::native == std::endian::little) png_set_swap(png_);
    png_set_strip_alpha(png_);
    png_set_gray_to_rgb(png_);
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    return passes;
  }

  /// The library reports an error by jumping out of `calls`, so they must hold nothing with a destructor.
  bool succeeds(FunctionRef<void()> calls) {
    if (setjmp(png_jmpbuf(png_)) != 0) return false;
    calls();
    return true;
  }

  void guarded(FunctionRef<void()> calls) {
    if (!succeeds(calls)) invalid_input("{}", error_);
  }

  /// Gets each chunk that the pixels do not need, just after it was read.
  static int on_chunk(png_structp png, png_unknown_chunkp chunk) {
    PngReader& reader = *static_cast<PngReader*>(png_get_user_chunk_ptr(png));
    const std::string_view name = as_text({chunk->name, 4});
    // The library's copy does not last.
    const std::string_view content =
        as_text(reader.file_.bytes.first(reader.file_.position - kChecksumSize).last(chunk->size));
    if (name == "eXIf") reader.exif_ = content;
    if (content.starts_with("XML:com.adobe.xmp")) reader.xmp_ = content;
    if (name == "acTL" && chunk->size >= 4) reader.frame_count_ = png_get_uint_32(chunk->data);
    if (name == "fcTL") reader.has_begun_frame_ = true;
    return 1;
  }

  static void on_error(png_structp png, png_const_charp message) {
    static_cast<PngReader*>(png_get_error_ptr(png))->error_ = message;
    png_longjmp(png, 1);
  }

  static void on_read(png_structp png, png_bytep to, std::size_t count) {
    if (static_cast<MemoryFile*>(png_get_io_ptr(png))->read(to, count) != count)
      png_error(png, "it ends early");
  }

  MemoryFile file_;
  std::string error_;
  std::string_view exif_;
  std::string_view xmp_;
  png_uint_32 frame_count_ = 0;
  bool has_begun_frame_ = false;
  png_structp png_;
  png_infop info_;
};

}  // namespace

Picture decode_png(Bytes file, RunContext& context) { return PngReader(file).read(context); }

}  // namespace sardonyx::reference::codecs
