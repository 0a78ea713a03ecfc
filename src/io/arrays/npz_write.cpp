// With no compression every size and CRC is known beforehand, so nothing seeks back and a pipe will do. The archive is
// a few records of the ZIP specification (APPNOTE 4.3).
#include <zlib.h>

#include <algorithm>

#include "io/arrays/npy.h"
#include "io/arrays/npz.h"

namespace camber {
namespace {

constexpr uint16_t kZip64Version = 45;
constexpr uint32_t kInZip64 = UINT32_MAX;  // in place of a size or an offset

class Record {
 public:
  Record& u16(uint64_t value) { return put(value, 2); }
  Record& u32(uint64_t value) { return put(value, 4); }
  Record& u64(uint64_t value) { return put(value, 8); }
  Record& text(std::string_view value) {
    bytes_ += value;
    return *this;
  }
  const std::string& bytes() const { return bytes_; }

 private:
  Record& put(uint64_t value, int width) {
    for (int index = 0; index < width; ++index) bytes_ += static_cast<char>(value >> (8 * index));
    return *this;
  }

  std::string bytes_;
};

struct Member {
  std::string name;
  uint64_t offset;
  uint64_t size;
  uint64_t crc;
};

uint64_t crc_after(uint64_t crc, std::span<const std::byte> bytes) {
  return bytes.empty() ? crc : crc32_z(crc, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

// What a member's local header and its entry in the central directory have in common.
std::string shared_fields(const Member& member, size_t extra_size) {
  const unsigned flags = is_utf8(member.name) ? 1U << 11 : 0;
  constexpr unsigned kStored = 0;
  constexpr unsigned kMidnight = 0;
  constexpr unsigned kFirstOfJanuary1980 = 0x21;
  Record fields;
  fields.u16(kZip64Version).u16(flags).u16(kStored).u16(kMidnight).u16(kFirstOfJanuary1980);
  fields.u32(member.crc).u32(kInZip64).u32(kInZip64).u16(member.name.size()).u16(extra_size);
  return fields.bytes();
}

std::string local_header(const Member& member) {
  const std::string zip64 = Record().u16(1).u16(16).u64(member.size).u64(member.size).bytes();
  return "PK\3\4" + shared_fields(member, zip64.size()) + member.name + zip64;
}

std::string directory_entry(const Member& member) {
  const std::string zip64 = Record().u16(1).u16(24).u64(member.size).u64(member.size).u64(member.offset).bytes();
  Record entry;
  entry.text("PK\1\2").u16(kZip64Version).text(shared_fields(member, zip64.size()));
  entry.u16(0).u16(0).u16(0).u32(0);  // no comment, the first disk, no attributes
  return entry.u32(kInZip64).text(member.name).text(zip64).bytes();
}

std::string end_records(uint64_t members, uint64_t directory_offset, uint64_t directory_size,
                        std::string_view comment) {
  Record end;
  // NumPy knows an empty archive only by the plain record at its start.
  if (members > 0) {
    end.text("PK\6\6").u64(44).u16(kZip64Version).u16(kZip64Version).u32(0).u32(0);
    end.u64(members).u64(members).u64(directory_size).u64(directory_offset);
    end.text("PK\6\7").u32(0).u64(directory_offset + directory_size).u32(1);
  }
  const uint64_t count = std::min<uint64_t>(members, UINT16_MAX);
  end.text("PK\5\6").u16(0).u16(0).u16(count).u16(count);
  end.u32(std::min<uint64_t>(directory_size, kInZip64)).u32(std::min<uint64_t>(directory_offset, kInZip64));
  return end.u16(comment.size()).text(comment).bytes();
}

}  // namespace

void write_npz(const Path& path, std::span<const NamedTensor> arrays) {
  std::vector<StreamedArray> streams;
  for (const NamedTensor& array : arrays) {
    const auto read = [&array](const StreamedArray::Sink& sink) { sink(array.tensor.bytes().span()); };
    streams.push_back({array.name, array.tensor.dtype(), array.tensor.shape(), read});
  }
  write_streamed_npz(path, streams);
}

void write_streamed_npz(const Path& path, std::span<const StreamedArray> arrays, std::string_view comment) {
  ensure(comment.size() <= kLongestNpzComment, "an archive's comment fits its field");
  AtomicFile file(path);
  std::string directory;
  uint64_t offset = 0;
  for (const auto& [name, dtype, shape, read] : arrays) {
    const std::string header = npy_header(dtype, shape);
    const size_t size = byte_size(dtype, shape);
    Member member = {name + ".npy", offset, header.size() + size, crc_after(0, bytes_of(header))};
    read([&](std::span<const std::byte> block) { member.crc = crc_after(member.crc, block); });
    if (member.name.size() > UINT16_MAX || name.find('\0') != std::string::npos) {
      reject("an .npz file cannot hold an array named {}", in_quotes(name.substr(0, 100)));
    }
    const std::string front = local_header(member) + header;
    file.write(front);
    read([&](std::span<const std::byte> block) { file.write(block); });
    offset += front.size() + size;
    directory += directory_entry(member);
  }
  file.write(directory + end_records(arrays.size(), offset, directory.size(), comment));
  file.commit();
}

}  // namespace camber
