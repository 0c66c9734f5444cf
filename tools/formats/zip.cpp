#include "tools/formats/zip.h"

#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <new>

#include "core/error.h"
#include "core/memory.h"

namespace sardonyx::tools {
namespace {

using std::uint64_t;

constexpr std::string_view kMemberMagic = "PK\3\4";
constexpr std::string_view kEntryMagic = "PK\1\2";
constexpr std::string_view kEndMagic = "PK\5\6";
constexpr std::string_view kEnd64Magic = "PK\6\6";
constexpr std::string_view kLocatorMagic = "PK\6\7";
constexpr uint64_t kLocatorSize = 20;
// A field of four bytes holds this when its value is in a zip64 record.
constexpr uint64_t kSeeZip64 = 0xFFFFFFFF;
constexpr uint64_t kMostMembers = 0xFFFF;
constexpr uint64_t kStored = 0;
constexpr uint64_t kDeflated = 8;
// An archive may unpack to any size up to the first, and beyond that to so many times what it stores.
constexpr uint64_t kHarmlessSize = uint64_t{256} << 20;
constexpr uint64_t kMostExpansion = 100;
constexpr uint64_t kFirstRoom = 1 << 16;

[[noreturn]] void refuse_damaged() { invalid_input("the zip archive is truncated or damaged"); }

// Reads little-endian fields one after another.
class ZipCursor {
 public:
  ZipCursor(std::string_view bytes, uint64_t offset) : rest_(bytes) { take(offset); }

  bool at_end() const { return rest_.empty(); }

  std::string_view take(uint64_t count) {
    if (count > rest_.size()) refuse_damaged();
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  uint64_t number(std::size_t size) {
    uint64_t value = 0;
    std::memcpy(&value, take(size).data(), size);
    return value;
  }

  // Passes a record's signature, and the `unused` bytes after it.
  ZipCursor& enter(std::string_view magic, uint64_t unused) {
    if (take(magic.size()) != magic) refuse_damaged();
    take(unused);
    return *this;
  }

 private:
  std::string_view rest_;
};

struct ZipEntry {
  std::string_view name;
  uint64_t method;
  uint64_t checksum;
  uint64_t stored_size;
  uint64_t size;
  uint64_t offset;
};

uint64_t checksum_of(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

std::string_view find_directory(std::string_view archive) {
  const std::size_t end = archive.rfind(kEndMagic);
  const bool is_zip64 = end != std::string_view::npos && end >= kLocatorSize &&
                        archive.substr(end - kLocatorSize).starts_with(kLocatorMagic);
  ZipCursor record(archive, end);
  if (is_zip64) {
    record = {archive, ZipCursor(archive, end - kLocatorSize).enter(kLocatorMagic, 4).number(8)};
    record.enter(kEnd64Magic, 36);
  } else {
    record.enter(kEndMagic, 8);
  }
  const uint64_t size = record.number(is_zip64 ? 8 : 4);
  return ZipCursor(archive, record.number(is_zip64 ? 8 : 4)).take(size);
}

void apply_zip64(ZipCursor extras, ZipEntry& entry) {
  while (!extras.at_end()) {
    const bool is_zip64 = extras.number(2) == 1;
    ZipCursor values(extras.take(extras.number(2)), 0);
    for (uint64_t* field : {&entry.size, &entry.stored_size, &entry.offset}) {
      if (is_zip64 && *field == kSeeZip64) *field = values.number(8);
    }
  }
}

ZipEntry next_entry(ZipCursor& directory) {
  const uint64_t flags = directory.enter(kEntryMagic, 4).number(2);
  if ((flags & 1) != 0) unsupported("the zip archive is encrypted");
  ZipEntry entry{.method = directory.number(2)};
  directory.take(4);  // The time and date.
  for (uint64_t* field : {&entry.checksum, &entry.stored_size, &entry.size}) *field = directory.number(4);
  const uint64_t name_size = directory.number(2);
  const uint64_t extras_size = directory.number(2);
  const uint64_t comment_size = directory.number(2);
  directory.take(8);  // The disk and the attributes.
  entry.offset = directory.number(4);
  entry.name = directory.take(name_size);
  apply_zip64({directory.take(extras_size), 0}, entry);
  directory.take(comment_size);
  return entry;
}

// Refuses a bomb by its directory alone.
void require_bearable(const std::vector<ZipEntry>& entries, uint64_t archive_size) {
  uint64_t stored = 0;
  uint64_t unpacked = 0;
  for (const ZipEntry& entry : entries) {
    // Such members overlap, or end beyond the archive.
    if (entry.stored_size > archive_size - stored) refuse_damaged();
    stored += entry.stored_size;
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

// `size` is only a claim, so the room grows with what really comes out.
std::string inflate_all(std::string_view deflated, uint64_t size) {
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(deflated.data()))};
  // A negative window means that the data has no header.
  int status = inflateInit2(&stream, -MAX_WBITS);
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ending(&stream, inflateEnd);
  std::string bytes;
  while (status == Z_OK) {
    if (stream.total_out == bytes.size()) bytes.resize(std::min(size, 2 * bytes.size() + kFirstRoom));
    stream.next_out = reinterpret_cast<Bytef*>(bytes.data()) + stream.total_out;
    stream.avail_in = std::min(deflated.size() - stream.total_in, kSeeZip64);
    stream.avail_out = std::min(bytes.size() - stream.total_out, kSeeZip64);
    status = inflate(&stream, Z_NO_FLUSH);
  }
  if (status == Z_MEM_ERROR) throw std::bad_alloc();
  if (status != Z_STREAM_END || stream.total_out != size) refuse_damaged();
  return bytes;
}

std::string extract(std::string_view archive, const ZipEntry& entry) {
  if (entry.method != kStored && entry.method != kDeflated)
    unsupported("member {:?} is compressed with something other than deflate", entry.name);
  ZipCursor member(archive, entry.offset);
  const uint64_t name_size = member.enter(kMemberMagic, 22).number(2);
  member.take(name_size + member.number(2));
  const std::string_view stored = member.take(entry.stored_size);
  std::string bytes = entry.method == kStored ? std::string(stored) : inflate_all(stored, entry.size);
  if (bytes.size() != entry.size || checksum_of(bytes) != entry.checksum) refuse_damaged();
  return bytes;
}

std::string field(uint64_t value, std::size_t size) { return {reinterpret_cast<const char*>(&value), size}; }

std::string zeros(std::size_t size) { return std::string(size, '\0'); }

}  // namespace

bool is_zip(std::string_view bytes) {
  return bytes.starts_with(kMemberMagic) || bytes.starts_with(kEndMagic);
}

std::vector<ZipMember> parse_zip(std::string_view archive) {
  std::vector<ZipEntry> entries;
  for (ZipCursor directory(find_directory(archive), 0); !directory.at_end();)
    entries.push_back(next_entry(directory));
  require_bearable(entries, archive.size());
  std::vector<ZipMember> members;
  members.reserve(entries.size());
  for (const ZipEntry& entry : entries) members.push_back({std::string(entry.name), extract(archive, entry)});
  return members;
}

std::string serialize_zip(const std::vector<ZipMember>& members) {
  const std::string version = field(20, 2);
  const std::string first_of_january_1980 = field(0x21, 2);
  std::string archive;
  std::string directory;
  for (const auto& [name, bytes] : members) {
    const std::string size = field(bytes.size(), 4);
    // The zeros are the flags, the method and the time, and then the size of the extras.
    const std::string header =
        fmt::format("{}{}{}{}{}{}{}{}", version, zeros(6), first_of_january_1980,
                    field(checksum_of(bytes), 4), size, size, field(name.size(), 2), zeros(2));
    directory +=
        fmt::format("{}{}{}{}{}{}", kEntryMagic, version, header, zeros(10), field(archive.size(), 4), name);
    archive.append(kMemberMagic).append(header).append(name).append(bytes);
  }
  if (archive.size() >= kSeeZip64 || members.size() >= kMostMembers)
    fail(ErrorKind::LimitExceeded, "the archive would be over 4 GiB or 65,534 members; use --format npy");
  const std::string count = field(members.size(), 2);
  return fmt::format("{}{}{}{}{}{}{}{}{}", archive, directory, kEndMagic, zeros(4), count, count,
                     field(directory.size(), 4), field(archive.size(), 4), zeros(2));
}

}  // namespace sardonyx::tools
