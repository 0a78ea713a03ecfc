#include "artifact/chunk_writer.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "artifact/chunks.h"
#include "base/os/file_system.h"

namespace camber {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to(std::string_view action, const Path& path) {
  const std::string cause = errno_text();
  fail(ErrorKind::Environment, "cannot {} {}: {}", action, quoted_path(path), cause);
}

void remove_if_there(const Path& path) {
  if (unlink(path.c_str()) != 0 && errno != ENOENT) fail_to("remove", path);
}

// Deals out bytes in blocks of a huge page, so that the page cache can hold a file, and later map it, in such pages.
class Contents {
 public:
  explicit Contents(std::span<const SharedBytes> pieces) : pieces_(pieces) {}

  // Makes a file of the next `most` bytes, or of all that are left.
  void write(const Path& path, uint64_t most = UINT64_MAX) {
    AtomicFile file(path);
    while (fill_block(std::min(most, kBlockSize))) {
      file.write(block_);
      most -= block_.size();
    }
    file.commit();
  }

 private:
  static constexpr uint64_t kBlockSize = uint64_t{2} << 20;

  bool fill_block(size_t size) {
    block_.clear();
    block_.reserve(size);
    while (block_.size() < size && !(rest_.empty() && pieces_.empty())) {
      if (rest_.empty()) rest_ = std::exchange(pieces_, pieces_.subspan(1)).front().span();
      const auto part = rest_.first(std::min(rest_.size(), size - block_.size()));
      block_.insert(block_.end(), part.begin(), part.end());
      rest_ = rest_.subspan(part.size());
    }
    return !block_.empty();
  }

  std::span<const SharedBytes> pieces_;
  std::span<const std::byte> rest_;  // of the piece that was last begun
  std::vector<std::byte> block_;
};

// The sole right to change the chunks of one file, and a hidden folder beside it for their drafts. Whatever a killed
// writer left there goes with the next one.
class Rewrite {
 public:
  explicit Rewrite(Path path) : path_(std::move(path)), drafts_(drafts_folder(path_)) {
    std::error_code ignored;
    do {
      if (mkdir(drafts_.c_str(), 0700) != 0 && errno != EEXIST) fail_to("write", path_);
      lock_ = Descriptor(open(drafts_.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
      if (!lock_ && errno != ENOENT) fail_to("open", drafts_);
      while (lock_ && flock(lock_.number(), LOCK_EX) != 0 && errno == EINTR) {
      }
    } while (!lock_ || !holds_drafts_folder());
    for (const Path& leftover : fs::directory_iterator(drafts_)) fs::remove(leftover, ignored);
    for (const Path& earlier : {manifest_path(path_), path_}) {
      if (const fs::file_status status = fs::status(earlier, ignored); exists(status)) mode_ = status.permissions();
    }
  }
  Rewrite(const Rewrite&) = delete;
  Rewrite& operator=(const Rewrite&) = delete;
  ~Rewrite() {
    std::error_code ignored;
    fs::remove_all(drafts_, ignored);
  }

  static Path drafts_folder(const Path& path) {
    return path.parent_path() / formatted(".{}.drafts", path.filename().string());
  }

  // Readers refuse a plain file beside other chunks. So in both of these, the two forms meet only with equal contents.
  void to_plain(Contents& contents) const {
    if (has_manifest() && !has_plain_file()) {
      const Path whole = drafts_ / "whole";
      contents.write(whole);
      switch_to({whole});
      move_in(whole, path_);
    } else {
      contents.write(path_);
      keep_mode(path_);
    }
    sync();
    while (const std::optional<Path> chunked = chunked_name(path_)) remove_if_there(manifest_path(*chunked));
    sync();
    remove_chunks_but(0);
  }

  void to_chunks(Contents& contents, size_t count, uint64_t chunk_size) const {
    std::vector<Path> chunks;
    for (size_t index = 0; index < count; ++index) {
      contents.write(chunks.emplace_back(drafts_ / std::to_string(index)), chunk_size);
    }
    if (has_plain_file() && !has_manifest()) {
      switch_to({path_});
      remove_if_there(path_);
    }
    switch_to(std::move(chunks));
    remove_if_there(path_);
    remove_chunks_but(count);
  }

 private:
  // The writer before this one removes the folder as it leaves.
  bool holds_drafts_folder() const {
    struct stat held = {};
    struct stat named = {};
    return fstat(lock_.number(), &held) == 0 && stat(drafts_.c_str(), &named) == 0 && held.st_ino == named.st_ino;
  }

  bool has_plain_file() const { return access(path_.c_str(), F_OK) == 0; }
  bool has_manifest() const { return access(manifest_path(path_).c_str(), F_OK) == 0; }

  size_t count_in_use() const try { return chunk_count(path_); } catch (const Error&) {
    return 0;
  }

  static void duplicate(const Path& from, const Path& to) {
    if (link(from.c_str(), to.c_str()) != 0) write_file(to, map_file(from).span());
  }

  // Makes these files the chunks that readers find.
  void switch_to(std::vector<Path> files) const {
    if (files.size() == count_in_use()) {
      // Those names cannot all be replaced at once, so readers are sent to a copy with one more, empty, chunk.
      write_file(files.emplace_back(drafts_ / "empty"), {});
      publish(files);
      files.pop_back();
    }
    publish(files);
  }

  void publish(const std::vector<Path>& files) const {
    const Path manifest = drafts_ / "manifest";
    write_file(manifest, bytes_of(std::to_string(files.size())));
    for (size_t index = 0; index < files.size(); ++index) {
      const Path chunk = chunk_path(path_, index, files.size());
      remove_if_there(chunk);  // no manifest names it
      duplicate(files[index], chunk);
      keep_mode(chunk);
    }
    sync();
    move_in(manifest, manifest_path(path_));
    sync();
  }

  void move_in(const Path& drafted, const Path& target) const {
    keep_mode(drafted);
    if (rename(drafted.c_str(), target.c_str()) != 0) fail_to("write", target);
  }

  void keep_mode(const Path& file) const {
    std::error_code unsupported;
    if (mode_) fs::permissions(file, *mode_ & fs::perms::all, unsupported);
  }

  // Keeps the changes so far ahead of later ones through a power cut, where the file system can.
  void sync() const {
    const Descriptor folder(openat(lock_.number(), "..", O_RDONLY | O_CLOEXEC));
    if (folder) sync_to_disk(folder);
  }

  void remove_chunks_but(size_t count) const {
    const std::string kept = formatted("of{:02}", count);
    for (const Path& chunk : chunks_beside(path_)) {
      if (!chunk.string().ends_with(kept)) remove_if_there(chunk);
    }
  }

  Path path_;
  Path drafts_;
  Descriptor lock_;
  std::optional<fs::perms> mode_;  // of the file as it was
};

}  // namespace

uint64_t total_size(std::span<const SharedBytes> pieces) {
  uint64_t size = 0;
  for (const SharedBytes& piece : pieces) size += piece.size();
  return size;
}

size_t chunks_needed(uint64_t size, uint64_t chunk_size) { return size == 0 ? 1 : (size - 1) / chunk_size + 1; }

void check_chunkable(const Path& path) {
  check_output_path(path);
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(path, ignored);
  if (exists(status) && !is_regular_file(status)) {
    reject("cannot write {} as chunks: it is {}", quoted_path(path),
           is_symlink(status) ? "a symbolic link; name the file that it leads to" : "not a regular file");
  }
}

void write_plain(const Path& path, std::span<const SharedBytes> pieces) {
  Contents contents(pieces);
  const std::optional<Path> chunked = chunked_name(path);
  std::error_code ignored;
  if (chunked || fs::exists(Rewrite::drafts_folder(path), ignored) || !chunks_beside(path).empty()) {
    Rewrite(chunked.value_or(path)).to_plain(contents);
  } else {
    contents.write(path);
  }
}

void write_chunks(const Path& path, std::span<const SharedBytes> pieces, size_t count, uint64_t chunk_size) {
  check_chunkable(path);
  const uint64_t size = total_size(pieces);
  if (const size_t needed = chunks_needed(size, chunk_size); needed > count) {
    reject("{} has {} bytes, so it needs {} chunks of {} bytes, not {}", quoted_path(path), size, needed, chunk_size,
           count);
  }
  Contents contents(pieces);
  Rewrite(path).to_chunks(contents, count, chunk_size);
}

}  // namespace camber
