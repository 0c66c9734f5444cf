#include "tools/sardonyx/formats/zip.h"

#include <zip.h>

#include <algorithm>
#include <memory>
#include <new>

#include "core/error.h"
#include "core/memory.h"

namespace sardonyx::tools {
namespace {

using std::uint64_t;

// An archive that reaches either needs zip64.
constexpr uint64_t kZip64Size = 0xFFFFFFFF;
constexpr uint64_t kZip64Members = 0xFFFF;
// An archive may unpack to any size up to the first, and beyond that to so many times what it stores.
constexpr uint64_t kHarmlessSize = uint64_t{256} << 20;
constexpr uint64_t kMostExpansion = 100;
constexpr uint64_t kFirstCapacity = 1 << 16;
// As an MS-DOS date. With a fixed one, the same members give the same bytes.
constexpr zip_uint16_t kFirstOfJanuary1980 = 0x21;

using Source = std::unique_ptr<zip_source_t, void (*)(zip_source_t*)>;
using Archive = std::unique_ptr<zip_t, void (*)(zip_t*)>;

[[noreturn]] void refuse_damaged() { invalid_input("the zip archive is truncated or damaged"); }

// In memory, nothing fails but an allocation or the archive's content.
[[noreturn]] void throw_zip_error(const zip_error_t* error) {
  if (zip_error_code_zip(error) == ZIP_ER_MEMORY) throw std::bad_alloc();
  refuse_damaged();
}

// Borrows the bytes.
Source source_of(std::string_view bytes) {
  Source source(zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr), zip_source_free);
  if (!source) throw std::bad_alloc();
  return source;
}

Archive open_archive(const Source& source, int flags) {
  zip_error_t error;
  zip_error_init(&error);
  const std::unique_ptr<zip_error_t, void (*)(zip_error_t*)> ending(&error, zip_error_fini);
  Archive archive(zip_open_from_source(source.get(), flags, &error), zip_discard);
  if (!archive) throw_zip_error(&error);
  // The archive has taken over the caller's reference.
  zip_source_keep(source.get());
  return archive;
}

std::vector<zip_stat_t> list_entries(zip_t* archive) {
  std::vector<zip_stat_t> entries(zip_get_num_entries(archive, 0));
  for (uint64_t index = 0; zip_stat_t& entry : entries) {
    if (zip_stat_index(archive, index++, ZIP_FL_ENC_RAW, &entry) != 0)
      throw_zip_error(zip_get_error(archive));
    if (entry.encryption_method != ZIP_EM_NONE) unsupported("the zip archive is encrypted");
  }
  return entries;
}

// Refuses a bomb by its directory alone.
void require_bearable(const std::vector<zip_stat_t>& entries, uint64_t archive_size) {
  uint64_t stored = 0;
  uint64_t unpacked = 0;
  for (const zip_stat_t& entry : entries) {
    // Such members overlap, or end beyond the archive.
    if (entry.comp_size > archive_size - stored) refuse_damaged();
    stored += entry.comp_size;
    // The other half is for the tensors that are made of the members.
    if (entry.size > usable_memory() / 2 - unpacked)
      fail(ErrorKind::LimitExceeded, "unpacked, the archive would not fit in memory");
    unpacked += entry.size;
  }
  if (unpacked > kHarmlessSize && unpacked / kMostExpansion > stored) {
    fail(ErrorKind::LimitExceeded,
         "the archive would unpack from {} to {} bytes, as a zip bomb does; if it is none, save it without "
         "compression",
         stored, unpacked);
  }
}

std::string extract(zip_t* archive, const zip_stat_t& entry) {
  // Which other methods the library knows depends on its build.
  if (entry.comp_method != ZIP_CM_STORE && entry.comp_method != ZIP_CM_DEFLATE)
    unsupported("member {:?} is compressed with something other than deflate", std::string_view(entry.name));
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen_index(archive, entry.index, 0),
                                                               zip_fclose);
  if (!file) throw_zip_error(zip_get_error(archive));
  // The size is only a claim, so the room grows with what really comes out. The library verifies the
  // checksum when it is asked for a byte beyond the end.
  std::string bytes;
  uint64_t filled = 0;
  while (filled <= entry.size) {
    if (filled == bytes.size())
      bytes.resize(std::min(entry.size + 1, std::max(2 * filled + kFirstCapacity, entry.comp_size + 1)));
    const zip_int64_t count = zip_fread(file.get(), bytes.data() + filled, bytes.size() - filled);
    if (count < 0) throw_zip_error(zip_file_get_error(file.get()));
    if (count == 0) break;
    filled += count;
  }
  if (filled != entry.size) refuse_damaged();
  bytes.resize(filled);
  return bytes;
}

void require_no_zip64(const std::vector<ZipMember>& members) {
  constexpr uint64_t kMemberHeaderSize = 30;
  uint64_t size = 0;
  for (const auto& [name, bytes] : members) size += kMemberHeaderSize + name.size() + bytes.size();
  if (size >= kZip64Size || members.size() >= kZip64Members)
    fail(ErrorKind::LimitExceeded, "the archive would be over 4 GiB or 65,534 members; use --format npy");
}

void check_written(bool succeeded, zip_error_t* error) {
  if (succeeded) return;
  if (zip_error_code_zip(error) == ZIP_ER_MEMORY) throw std::bad_alloc();
  fail(ErrorKind::Io, "cannot make the zip archive: {}", zip_error_strerror(error));
}

void store(zip_t* archive, const ZipMember& member) {
  const Source content = source_of(member.bytes);
  const zip_int64_t index = zip_file_add(archive, member.name.c_str(), content.get(), 0);
  check_written(index >= 0, zip_get_error(archive));
  zip_source_keep(content.get());
  check_written(zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0 &&
                    zip_file_set_dostime(archive, index, 0, kFirstOfJanuary1980, 0) == 0,
                zip_get_error(archive));
}

std::string content_of(zip_source_t* source) {
  zip_stat_t status;
  check_written(zip_source_stat(source, &status) == 0 && zip_source_open(source) == 0,
                zip_source_error(source));
  std::string bytes(status.size, '\0');
  check_written(zip_source_read(source, bytes.data(), bytes.size()) == std::ssize(bytes),
                zip_source_error(source));
  return bytes;
}

}  // namespace

bool is_zip(std::string_view bytes) {
  // A member, or the end of an archive that has none.
  return bytes.starts_with("PK\3\4") || bytes.starts_with("PK\5\6");
}

std::vector<ZipMember> parse_zip(std::string_view archive) {
  const Archive opened = open_archive(source_of(archive), ZIP_RDONLY);
  const std::vector<zip_stat_t> entries = list_entries(opened.get());
  require_bearable(entries, archive.size());
  std::vector<ZipMember> members;
  members.reserve(entries.size());
  for (const zip_stat_t& entry : entries) members.push_back({entry.name, extract(opened.get(), entry)});
  return members;
}

std::string serialize_zip(const std::vector<ZipMember>& members) {
  require_no_zip64(members);
  const Source buffer = source_of({});
  Archive archive = open_archive(buffer, ZIP_TRUNCATE);
  zip_set_archive_flag(archive.get(), ZIP_AFL_CREATE_OR_KEEP_FILE_FOR_EMPTY_ARCHIVE, 1);
  for (const ZipMember& member : members) store(archive.get(), member);
  // Closing writes the archive, and frees it only if that succeeds.
  zip_t* const closing = archive.release();
  if (zip_close(closing) != 0) {
    archive.reset(closing);
    check_written(false, zip_get_error(closing));
  }
  return content_of(buffer.get());
}

}  // namespace sardonyx::tools
