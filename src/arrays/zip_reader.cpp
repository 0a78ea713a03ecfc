#include "arrays/zip_reader.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <new>

namespace camber {
namespace {

constexpr uint64_t kSeeZip64 = UINT32_MAX;

[[noreturn]] void reject_damage(std::string_view cause) { reject("it is damaged or truncated ({})", cause); }

// Reads little-endian fields in order, and never past the end.
class Fields {
 public:
  explicit Fields(std::string_view bytes) : rest_(bytes) {}

  bool empty() const { return rest_.empty(); }

  std::string_view take(uint64_t count) {
    if (count > rest_.size()) reject_damage("a record is cut short");
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }
  Fields& skip(uint64_t count) {
    take(count);
    return *this;
  }
  Fields& expect(std::string_view signature) {
    if (take(signature.size()) != signature) reject_damage("a record is missing");
    return *this;
  }
  uint64_t number(int width) {
    uint64_t value = 0;
    for (int shift = 0; const char byte : take(width)) {
      value |= uint64_t{static_cast<uint8_t>(byte)} << std::exchange(shift, shift + 8);
    }
    return value;
  }

 private:
  std::string_view rest_;
};

std::string_view central_directory(std::string_view archive) {
  constexpr size_t kEndSize = 22;
  constexpr size_t kLocatorSize = 20;
  const size_t end = archive.rfind("PK\5\6", archive.size() - std::min(archive.size(), kEndSize));
  if (end == std::string_view::npos) reject_damage("it has no directory");
  Fields record = Fields(archive).skip(end + 12);
  int width = 4;
  if (end >= kLocatorSize && archive.substr(end - kLocatorSize).starts_with("PK\6\7")) {
    const uint64_t zip64_end = Fields(archive).skip(end - kLocatorSize + 8).number(8);
    record = Fields(archive).skip(zip64_end).expect("PK\6\6").skip(36);
    width = 8;
  }
  const uint64_t size = record.number(width);
  return Fields(archive).skip(record.number(width)).take(size);
}

Fields zip64_fields(Fields extras) {
  while (!extras.empty()) {
    const uint64_t kind = extras.number(2);
    const std::string_view content = extras.take(extras.number(2));
    if (kind == 1) return Fields(content);
  }
  reject_damage("a member lacks its ZIP64 sizes");
}

ZipMember read_member(Fields& directory, std::string_view archive) {
  ZipMember member;
  member.flags = directory.expect("PK\1\2").skip(4).number(2);
  member.method = directory.number(2);
  member.crc = directory.skip(4).number(4);
  uint64_t packed_size = directory.number(4);
  member.size = directory.number(4);
  const uint64_t name_size = directory.number(2);
  const uint64_t extras_size = directory.number(2);
  const uint64_t comment_size = directory.number(2);
  uint64_t offset = directory.skip(8).number(4);
  member.name = directory.take(name_size);
  const Fields extras(directory.take(extras_size));
  directory.skip(comment_size);

  if (std::max({member.size, packed_size, offset}) == kSeeZip64) {
    Fields wide = zip64_fields(extras);
    for (uint64_t* field : {&member.size, &packed_size, &offset}) {
      if (*field == kSeeZip64) *field = wide.number(8);
    }
  }
  Fields local = Fields(archive).skip(offset).expect("PK\3\4").skip(22);
  const uint64_t local_name_size = local.number(2);
  const uint64_t local_extras_size = local.number(2);
  member.packed = local.skip(local_name_size + local_extras_size).take(packed_size);
  return member;
}

// The size that the archive claims is only a limit, and is not trusted with an allocation.
std::string inflated(std::string_view packed, uint64_t claimed_size) {
  z_stream stream = {};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> cleanup(&stream, inflateEnd);
  std::string bytes;
  std::string block(size_t{1} << 16, '\0');
  for (int status = Z_OK; status != Z_STREAM_END && bytes.size() <= claimed_size;) {
    const std::string_view next = packed.substr(stream.total_in, UINT32_MAX);
    stream.next_in = reinterpret_cast<const Bytef*>(next.data());
    stream.avail_in = next.size();
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = block.size();
    status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) reject_damage("it does not inflate");
    bytes.append(block, 0, block.size() - stream.avail_out);
  }
  return bytes;
}

}  // namespace

SharedBytes ZipMember::unpack() const {
  constexpr uint64_t kEncrypted = 1;
  constexpr uint64_t kStored = 0;
  if ((flags & kEncrypted) != 0) reject("it cannot be unpacked (it is encrypted)");
  if (method != kStored && method != Z_DEFLATED) {
    reject("it cannot be unpacked (its compression method is {}, and NumPy uses only deflate)", method);
  }
  std::string bytes = method == kStored ? std::string(packed) : inflated(packed, size);
  if (bytes.size() != size) reject_damage("its size is wrong");
  if (crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), size) != crc) reject("it is damaged (CRC error)");
  return SharedBytes::adopt(std::move(bytes));
}

std::vector<ZipMember> zip_members(std::string_view archive) {
  std::vector<ZipMember> members;
  for (Fields directory(central_directory(archive)); !directory.empty();) {
    members.push_back(read_member(directory, archive));
  }
  return members;
}

}  // namespace camber
