#include "tools/sardonyx/formats/exif.h"

#include "core/build_options.h"

#if SARDONYX_CODECS
#include <libexif/exif-data.h>

#include <memory>
#include <new>
#include <string>
#endif

namespace sardonyx::tools {

#if SARDONYX_CODECS

std::optional<std::int64_t> orientation_in_exif(std::string_view exif) {
  // The library wants the header of JPEG's segment, which only some writers of the other formats keep.
  constexpr std::string_view kHeader("Exif\0\0", 6);
  const std::string block = std::string(exif.starts_with(kHeader) ? "" : kHeader).append(exif);
  const std::unique_ptr<ExifData, void (*)(ExifData*)> data(exif_data_new(), exif_data_unref);
  if (!data) throw std::bad_alloc();
  // Otherwise it would make up the tags that are missing.
  exif_data_unset_option(data.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
  exif_data_load_data(data.get(), reinterpret_cast<const unsigned char*>(block.data()), block.size());

  const ExifEntry* entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->data == nullptr) return std::nullopt;
  const ExifByteOrder order = exif_data_get_byte_order(data.get());
  if (entry->format == EXIF_FORMAT_SHORT && entry->size >= 2) return exif_get_short(entry->data, order);
  if (entry->format == EXIF_FORMAT_LONG && entry->size >= 4) return exif_get_long(entry->data, order);
  return std::nullopt;
}

#else

// Such a build decodes no picture.
std::optional<std::int64_t> orientation_in_exif(std::string_view) { return std::nullopt; }

#endif

}  // namespace sardonyx::tools
