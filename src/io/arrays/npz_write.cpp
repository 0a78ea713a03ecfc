#include <minizip/zip.h>

#include <algorithm>
#include <exception>
#include <map>

#include "io/arrays/npy.h"
#include "io/arrays/npz.h"

namespace camber {
namespace {

// minizip goes back to each member's header to fill in its size and CRC, which a pipe does not allow. So an archive is
// made twice: first only to learn those corrections, and then for the file, with each in place as it passes.
class ForwardOutput {
 public:
  void make(const std::function<void(zipFile)>& add_members, const std::string& comment, AtomicFile* file) {
    file_ = file;
    position_ = end_ = 0;
    zlib_filefunc64_def calls = {.zopen64_file = [](void* self, const void*, int) { return self; },
                                 .zwrite_file = write,
                                 .ztell64_file = [](void* self, void*) -> ZPOS64_T { return at(self).position_; },
                                 .zseek64_file = seek,
                                 .zclose_file = [](void*, void*) { return 0; },
                                 .zerror_file = [](void*, void*) { return 0; },
                                 .opaque = this};
    const auto abandon = [this](zipFile zip) {
      file_ = nullptr;
      zipClose(zip, nullptr);
    };
    std::unique_ptr<void, decltype(abandon)> zip(zipOpen2_64("", APPEND_STATUS_CREATE, nullptr, &calls), abandon);
    if (!zip) throw std::bad_alloc();
    add_members(zip.get());
    check(zipClose(zip.release(), comment.c_str()));
  }

  void check(int status) const {
    if (failure_) std::rethrow_exception(failure_);
    ensure(status == ZIP_OK, "minizip fails only when its file does");
  }

 private:
  static ForwardOutput& at(void* address) { return *static_cast<ForwardOutput*>(address); }

  static long seek(void* self, void* /*stream*/, ZPOS64_T offset, int origin) {
    at(self).position_ = offset;
    return origin == ZLIB_FILEFUNC_SEEK_SET ? 0 : -1;
  }

  // An exception may not pass through C.
  static uLong write(void* self, void* /*stream*/, const void* bytes, uLong size) try {
    at(self).put({static_cast<const char*>(bytes), size});
    return size;
  } catch (...) {
    at(self).failure_ = std::current_exception();
    return 0;
  }

  void put(std::string_view bytes) {
    for (; position_ < end_ && !bytes.empty(); bytes.remove_prefix(1)) corrections_[position_++] = bytes.front();
    const uint64_t start = std::exchange(position_, position_ + bytes.size());
    end_ = std::max(end_, position_);
    if (file_ == nullptr) return;
    std::string corrected(bytes);
    const auto stop = corrections_.lower_bound(position_);
    for (auto each = corrections_.lower_bound(start); each != stop; ++each)
      corrected[each->first - start] = each->second;
    file_->write(corrected);
  }

  AtomicFile* file_ = nullptr;
  std::map<uint64_t, char> corrections_;
  uint64_t position_ = 0;
  uint64_t end_ = 0;
  std::exception_ptr failure_;
};

void add_member(zipFile zip, const StreamedArray& array, const ForwardOutput& output) {
  const std::string name = array.name + ".npy";
  if (name.size() > UINT16_MAX || name.find('\0') != std::string::npos) {
    reject("an .npz file cannot hold an array named {}", in_quotes(name.substr(0, 100)));
  }
  const std::string header = npy_header(array.dtype, array.shape);
  const zip_fileinfo first_of_1980 = {.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
  constexpr int kStored = 0;
  const uLong flags = is_utf8(name) ? 1U << 11 : 0;
  const bool is_zip64 = header.size() + byte_size(array.dtype, array.shape) >= UINT32_MAX;
  output.check(zipOpenNewFileInZip4_64(zip, name.c_str(), &first_of_1980, nullptr, 0, nullptr, 0, nullptr, kStored, 0,
                                       0, 0, 0, 0, nullptr, 0, 0, flags, is_zip64));
  const auto add = [&](std::span<const std::byte> bytes) {
    for (size_t count = 0; !bytes.empty(); bytes = bytes.subspan(count)) {
      count = std::min<size_t>(bytes.size(), 1 << 20);
      output.check(zipWriteInFileInZip(zip, bytes.data(), count));
    }
  };
  add(bytes_of(header));
  array.read(add);
  output.check(zipCloseFileInZip(zip));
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
  ForwardOutput output;
  const auto add_members = [&](zipFile zip) {
    for (const StreamedArray& array : arrays) add_member(zip, array, output);
  };
  output.make(add_members, std::string(comment), nullptr);
  output.make(add_members, std::string(comment), &file);
  file.commit();
}

}  // namespace camber
