#include <algorithm>

#include "base/foreign_files.h"
#include "base/os/pages.h"
#include "io/arrays/npz.h"
#include "io/arrays/npz_file.h"

namespace camber {
namespace {

void require_zip(const SharedBytes& bytes) {
  if (bytes.text().starts_with("\223NUMPY")) reject("it is a single .npy array; save named arrays with numpy.savez");
  if (!bytes.text().starts_with("PK")) {
    reject("it is {}", describe_foreign_file(bytes.span()).value_or("not an .npz file, as numpy.savez writes"));
  }
}

template <class Read>
auto naming_faults(const Path& path, const std::string& array, const Read& read) {
  try {
    return read();
  } catch (const Error& fault) {
    reject("cannot read {}: array {}: {}", quoted_path(path), in_quotes(array), fault.what());
  }
}

}  // namespace

NpzFile::NpzFile(Path path) : path_(std::move(path)), bytes_(map_file(path_)) {
  try {
    require_zip(bytes_);
    members_ = zip_members(bytes_.text());
  } catch (const Error& fault) {
    reject("cannot read {}: {}", quoted_path(path_), fault.what());
  }
  for (const ZipMember& each : members_) {
    names_.push_back(each.name.substr(0, each.name.size() - (each.name.ends_with(".npy") ? 4 : 0)));
    places_.emplace(names_.back(), names_.size() - 1);
  }
}

bool NpzFile::has(std::string_view name) const { return places_.contains(name); }

const ZipMember& NpzFile::member(std::string_view name) const {
  if (places_.count(name) > 1) reject("it is in the file twice");
  ensure(has(name), "an array is looked for before it is read");
  return members_[places_.find(name)->second];
}

Tensor NpzFile::read(const std::string& name) const {
  return naming_faults(path_, name, [&] { return parse_npy(member(name).unpack()); });
}

std::vector<NamedTensor> read_npz(const Path& path) {
  const NpzFile file(path);
  std::vector<NamedTensor> arrays;
  for (const std::string& name : file.names()) arrays.push_back({name, file.read(name)});
  return arrays;
}

ArrayReader::ArrayReader(const NpzFile& file, std::string name) : file_(file), name_(std::move(name)) {
  layout_ = naming_faults(file_.path(), name_, [&] {
    ZipStream& stream = stream_.emplace(file_.member(name_));
    std::string header;
    stream.append_to(header, kNpyPrefixSize);
    stream.append_to(header, std::max(npy_header_size(SharedBytes::adopt(header)), kNpyPrefixSize) - kNpyPrefixSize);
    return parse_npy_header(SharedBytes::adopt(header), stream.remaining());
  });
}

Tensor ArrayReader::read(int64_t count) {
  const size_t width = size_of(dtype());
  const int64_t start = std::exchange(position_, position_ + count);
  if (!layout_.is_native) {
    if (!whole_) whole_ = file_.read(name_);
    return {dtype(), {count}, whole_->bytes().slice(start * width, count * width)};
  }
  std::string bytes;
  naming_faults(file_.path(), name_, [&] { stream_->append_to(bytes, count * width); });
  // A page fault also maps the pages round it, up to a huge page, so each release goes back over the last.
  constexpr size_t kReleaseEvery = size_t{2} << 20;
  const std::string_view done = stream_->consumed();
  if (done.size() - released_ >= kReleaseEvery || stream_->remaining() == 0) {
    release_file_pages(bytes_of(done.substr(released_ - std::min(released_, kReleaseEvery))));
    released_ = done.size();
  }
  return {dtype(), {count}, SharedBytes::adopt(std::move(bytes))};
}

void ArrayReader::skip(int64_t count) {
  constexpr int64_t kBlock = 1 << 16;
  for (; count > 0; count -= kBlock) read(std::min(count, kBlock));
}

}  // namespace camber
