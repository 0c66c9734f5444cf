#pragma once

#include <tiffio.h>

#include <optional>

#include "backends/reference/codecs/codecs.h"

namespace sardonyx::reference::codecs {

/// A file in memory that libtiff has open, at first at its first directory.
class TiffFile {
 public:
  explicit TiffFile(Bytes file);
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;

  TIFF* get() const { return tiff_.get(); }

  /// Throws the library's last error unless a call has `succeeded`.
  void check(bool succeeded) const;

  /// `T` must be the type that the library has for the tag.
  template <class T>
  std::optional<T> field(std::uint32_t tag) const {
    T value{};
    return TIFFGetField(get(), tag, &value) != 0 ? std::optional(value) : std::nullopt;
  }

  /// The same for a tag with a list of values.
  template <class Count, class T>
  std::span<const T> list(std::uint32_t tag) const {
    Count count = 0;
    const T* values = nullptr;
    if (TIFFGetField(get(), tag, &count, &values) == 0 || values == nullptr) return {};
    return {values, count};
  }

 private:
  MemoryFile source_;
  std::array<char, 200> error_{"it is damaged"};
  Handle<TIFF> tiff_{nullptr, TIFFClose};
};

}  // namespace sardonyx::reference::codecs
