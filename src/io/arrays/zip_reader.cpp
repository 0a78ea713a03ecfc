#include "io/arrays/zip_reader.h"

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

constexpr size_t kEndSize = 22;

size_t end_record_of(std::string_view archive) {
  const size_t end = archive.rfind("PK\5\6", archive.size() - std::min(archive.size(), kEndSize));
  if (end == std::string_view::npos) reject_damage("it has no directory");
  return end;
}

std::string_view central_directory(std::string_view archive) {
  constexpr size_t kLocatorSize = 20;
  const size_t end = end_record_of(archive);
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

}  // namespace

struct ZipStream::Inflater {
  Inflater() {
    if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream); }

  // Fills less than all of `out` only at the end.
  size_t fill(std::string_view packed, std::span<char> out) {
    stream.next_out = reinterpret_cast<Bytef*>(out.data());
    stream.avail_out = out.size();
    while (stream.avail_out > 0 && status != Z_STREAM_END) {
      const std::string_view next = packed.substr(stream.total_in, UINT32_MAX);
      stream.next_in = reinterpret_cast<const Bytef*>(next.data());
      stream.avail_in = next.size();
      status = inflate(&stream, Z_NO_FLUSH);
      if (status != Z_OK && status != Z_STREAM_END) reject_damage("it does not inflate");
    }
    return out.size() - stream.avail_out;
  }

  z_stream stream = {};
  int status = Z_OK;
};

ZipStream::ZipStream(ZipMember member) : member_(std::move(member)) {
  constexpr uint64_t kEncrypted = 1;
  constexpr uint64_t kStored = 0;
  if ((member_.flags & kEncrypted) != 0) reject("it cannot be unpacked (it is encrypted)");
  if (member_.method == Z_DEFLATED) {
    inflater_ = std::make_unique<Inflater>();
  } else if (member_.method != kStored) {
    reject("it cannot be unpacked (its compression method is {}, and NumPy uses only deflate)", member_.method);
  } else if (member_.packed.size() != member_.size) {
    reject_damage("its size is wrong");
  }
}

ZipStream::~ZipStream() = default;

std::string_view ZipStream::consumed() const {
  return member_.packed.substr(0, inflater_ ? inflater_->stream.total_in : position_);
}

// The size that the archive claims is only a limit, and is not trusted with an allocation.
void ZipStream::append_to(std::string& bytes, uint64_t count) {
  if (count > remaining()) reject("it is truncated");
  const size_t start = bytes.size();
  if (!inflater_) bytes += member_.packed.substr(position_, count);
  while (bytes.size() - start < count) {
    const size_t block = std::min<uint64_t>(count - (bytes.size() - start), 1 << 16);
    bytes.resize(bytes.size() + block);
    if (inflater_->fill(member_.packed, std::span(bytes).last(block)) != block) reject_damage("its size is wrong");
  }
  crc_ = crc32_z(crc_, reinterpret_cast<const Bytef*>(bytes.data() + start), count);
  position_ += count;
  if (remaining() > 0) return;
  if (char extra = 0; inflater_ && inflater_->fill(member_.packed, {&extra, 1}) > 0) reject_damage("its size is wrong");
  if (crc_ != member_.crc) reject("it is damaged (CRC error)");
}

SharedBytes ZipMember::unpack() const {
  std::string bytes;
  ZipStream(*this).append_to(bytes, size);
  return SharedBytes::adopt(std::move(bytes));
}

std::string_view zip_comment(std::string_view archive) {
  return archive.substr(std::min(end_record_of(archive) + kEndSize, archive.size()));
}

std::vector<ZipMember> zip_members(std::string_view archive) {
  std::vector<ZipMember> members;
  for (Fields directory(central_directory(archive)); !directory.empty();) {
    members.push_back(read_member(directory, archive));
  }
  return members;
}

}  // namespace camber
