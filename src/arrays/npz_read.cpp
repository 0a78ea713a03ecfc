#include <zip.h>

#include <memory>

#include "arrays/npy.h"
#include "arrays/npz.h"
#include "base/foreign_files.h"

namespace camber {
namespace {

using ZipArchive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

ZipArchive open_zip(const SharedBytes& bytes) {
  if (bytes.text().starts_with("\223NUMPY")) reject("it is a single .npy array; save named arrays with numpy.savez");
  if (!bytes.text().starts_with("PK")) {
    reject("it is {}", describe_foreign_file(bytes.span()).value_or("not an .npz file, as numpy.savez writes"));
  }
  zip_error_t error;
  zip_error_init(&error);
  zip_source_t* source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, &error);
  ZipArchive archive(source != nullptr ? zip_open_from_source(source, ZIP_RDONLY, &error) : nullptr, zip_discard);
  const std::string cause = zip_error_strerror(&error);
  zip_error_fini(&error);
  if (!archive) {
    zip_source_free(source);
    reject("it is damaged or truncated ({})", cause);
  }
  return archive;
}

// Reads to the end, where libzip checks the CRC. The size that the archive claims is not trusted with an allocation.
SharedBytes read_member(zip_t* archive, zip_uint64_t index) {
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> member(zip_fopen_index(archive, index, 0), zip_fclose);
  if (!member) reject("it cannot be unpacked ({})", zip_strerror(archive));
  std::vector<std::byte> bytes;
  std::vector<std::byte> block(size_t{1} << 16);
  while (const zip_int64_t count = zip_fread(member.get(), block.data(), block.size())) {
    if (count < 0) reject("it is damaged ({})", zip_file_strerror(member.get()));
    bytes.insert(bytes.end(), block.begin(), block.begin() + count);
  }
  return SharedBytes::adopt(std::move(bytes));
}

NamedTensor read_array(zip_t* archive, zip_uint64_t index) {
  const char* member = zip_get_name(archive, index, ZIP_FL_ENC_RAW);
  if (member == nullptr) reject("it is damaged ({})", zip_strerror(archive));
  std::string name = member;
  if (name.ends_with(".npy")) name.resize(name.size() - 4);
  try {
    return {name, parse_npy(read_member(archive, index))};
  } catch (const Error& fault) {
    reject("array {}: {}", in_quotes(name), fault.what());
  }
}

}  // namespace

std::vector<NamedTensor> read_npz(const Path& path) {
  const SharedBytes bytes = map_file(path);
  try {
    const ZipArchive archive = open_zip(bytes);
    std::vector<NamedTensor> arrays(zip_get_num_entries(archive.get(), 0));
    for (size_t index = 0; index < arrays.size(); ++index) arrays[index] = read_array(archive.get(), index);
    return arrays;
  } catch (const Error& fault) {
    reject("cannot read {}: {}", in_quotes(path.string()), fault.what());
  }
}

}  // namespace camber
