#include <png.h>

#include <csetjmp>
#include <string>

#include "backends/reference/codecs/codecs.h"
#include "core/error.h"
#include "core/function_ref.h"

namespace sardonyx::reference::codecs {
namespace {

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

  Tensor read(RunContext& context) {
    if (info_ == nullptr) throw std::bad_alloc();
    guarded([&] {
      // Text and colour profiles are of no use here, and may be compressed from any size.
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      png_read_info(png_, info_);
    });
    const int64_t height = png_get_image_height(png_, info_), width = png_get_image_width(png_, info_);
    Tensor image = allocate_image(height, width, /*working_bytes=*/0, context);
    std::uint8_t* const samples = image.mutable_data<std::uint8_t>().data();
    guarded([&] {
      for (int passes = ask_for_rgb(); passes > 0; --passes) {
        for (int64_t row = 0; row < height; ++row) png_read_row(png_, samples + row * width * 3, nullptr);
      }
    });
    return image;
  }

 private:
  /// Returns the number of passes over the rows.
  int ask_for_rgb() {
    png_set_expand(png_);
    png_set_scale_16(png_);
    png_set_strip_alpha(png_);
    png_set_gray_to_rgb(png_);
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    return passes;
  }

  /// The library reports an error by jumping out of `calls`, so they must hold nothing with a destructor.
  void guarded(FunctionRef<void()> calls) {
    if (setjmp(png_jmpbuf(png_)) != 0) invalid_input("{}", error_);
    calls();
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
  png_structp png_;
  png_infop info_;
};

}  // namespace

Tensor decode_png(Bytes file, RunContext& context) { return PngReader(file).read(context); }

}  // namespace sardonyx::reference::codecs
