#include "backends/reference/codecs/tiff_file.h"

#include <cstdio>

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

}  // namespace

TiffFile::TiffFile(Bytes file) : source_{file} {
  const Handle<TIFFOpenOptions> options(TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
  if (!options) throw std::bad_alloc();
  // Returning 1 stops the library printing the message.
  const auto keep = [](TIFF*, void* self, const char*, const char* format, va_list arguments) {
    auto& error = static_cast<TiffFile*>(self)->error_;
    static_cast<void>(std::vsnprintf(error.data(), error.size(), format, arguments));
    return 1;
  };
  const auto ignore = [](TIFF*, void*, const char*, const char*, va_list) { return 1; };
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), ignore, nullptr);

  const auto read = [](thandle_t from, void* to, tmsize_t count) -> tmsize_t {
    return file_of(from).read(to, count);
  };
  const auto write = [](thandle_t, void*, tmsize_t) -> tmsize_t { return 0; };
  const auto close = [](thandle_t) { return 0; };
  const auto size = [](thandle_t handle) -> toff_t { return file_of(handle).bytes.size(); };
  tiff_.reset(TIFFClientOpenExt("image", "rm", &source_, read, write, seek, close, size, nullptr, nullptr,
                                options.get()));
  check(tiff_ != nullptr);
}

void TiffFile::check(bool succeeded) const {
  if (!succeeded) invalid_input("{}", error_.data());
}

}  // namespace sardonyx::reference::codecs
